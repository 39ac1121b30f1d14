//! The group `batch`.

mod cron_job;
pub(crate) mod job;
pub(crate) mod schedule;

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    vec![cron_job::kind(), job::kind()]
}
