//! The group `apps`.

mod controller_revision;

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    vec![controller_revision::kind()]
}
