//! What the controllers do.

mod daemon_sets;
mod history;
mod selection;
mod stateful_sets;
