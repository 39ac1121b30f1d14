//! The group `autoscaling`.

mod autoscaler;
pub(crate) mod scale;

use std::sync::Arc;

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    let stored = autoscaler::kind();
    vec![autoscaler::v1::kind(Arc::new(stored.clone())), stored]
}
