//! What is particular to each built-in kind.

mod certificates;
mod config;
mod definitions;
mod events;
mod namespaces;
mod rbac;
mod revisions;
