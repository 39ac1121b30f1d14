//! What the controllers do.

mod collector;
mod daemon_sets;
mod deployments;
mod history;
mod replica_sets;
mod selection;
mod stateful_sets;
