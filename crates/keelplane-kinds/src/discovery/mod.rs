//! The group `discovery.k8s.io`.

mod endpoint_slice;

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    vec![endpoint_slice::kind()]
}
