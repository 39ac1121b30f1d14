//! The group `apps`.

pub(crate) mod controller_revision;
