//! Descriptors and strategies of the built-in Kubernetes kinds.

mod column;
mod kind;
mod strategy;
mod verb;

pub use column::Column;
pub use kind::{Conversion, Endpoint, Habits, Kind, Selectable, Source};
pub use strategy::{Plain, Strategy};
pub use verb::{Verb, Verbs};

/// Every built-in kind that is served.
pub fn builtin() -> Vec<Kind> {
    Vec::new()
}
