//! The group `apiregistration.k8s.io`.

mod api_service;
mod local;

pub use local::{AUTOMANAGED, Automanaged, Priority};

use crate::Kind;

pub const GROUP: &str = "apiregistration.k8s.io";

/// The condition that says whether an APIService's requests can be answered.
pub const AVAILABLE: &str = "Available";

/// The reason and the message of that condition, where this server answers them itself.
pub const ALWAYS_AVAILABLE: (&str, &str) = ("Local", "Local APIServices are always available");

pub(crate) fn kinds() -> Vec<Kind> {
    vec![api_service::kind()]
}
