//! The group `policy`.

mod disruption_budget;

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    vec![disruption_budget::kind()]
}
