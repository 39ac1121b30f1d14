//! What is particular to each built-in kind.

mod config;
mod definitions;
mod events;
mod namespaces;
mod revisions;
