//! The group `events.k8s.io`.

mod event;

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    vec![event::kind()]
}
