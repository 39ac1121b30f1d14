//! What the controllers do.

mod collector;
mod daemon_sets;
mod history;
mod selection;
mod stateful_sets;
