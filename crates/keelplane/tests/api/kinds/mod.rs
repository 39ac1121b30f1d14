//! What is particular to each built-in kind.

mod config;
mod events;
mod namespaces;
mod revisions;
