//! The verbs of the Kubernetes API, written once for every kind.
