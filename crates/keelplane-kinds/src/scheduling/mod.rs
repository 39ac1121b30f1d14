//! The group `scheduling.k8s.io`.

mod priority_class;

pub use priority_class::{is_system_class, system_classes};

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    vec![priority_class::kind()]
}
