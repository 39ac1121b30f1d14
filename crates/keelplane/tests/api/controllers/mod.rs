//! What the controllers do.

mod selection;
mod stateful_sets;
