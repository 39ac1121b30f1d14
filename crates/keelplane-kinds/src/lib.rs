//! Descriptors and strategies of the built-in Kubernetes kinds.
