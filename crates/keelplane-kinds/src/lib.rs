//! Descriptors and strategies of Kubernetes' built-in kinds, and of those that users define.

pub mod apiextensions;
mod apps;
mod autoscaling;
mod column;
mod coordination;
mod core;
pub mod custom;
mod events;
mod kind;
mod strategy;
mod verb;
mod webhook_client;

pub use autoscaling::scale::scale;
pub use column::Column;
pub use kind::{Conversion, Endpoint, Habits, Kind, ScalePaths, Selectable, Source};
pub use strategy::{Plain, Strategy};
pub use verb::{Verb, Verbs};

/// Every built-in kind that is served.
pub fn builtin() -> Vec<Kind> {
    vec![
        core::config_map::kind(),
        core::event::kind(),
        core::namespace::kind(),
        core::secret::kind(),
        core::service_account::kind(),
        apps::controller_revision::kind(),
        events::event::kind(),
        apiextensions::definition::kind(),
        coordination::lease::kind(),
    ]
}
