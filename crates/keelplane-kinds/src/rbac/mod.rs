//! The group `rbac.authorization.k8s.io`. What its objects allow is decided in the registry.

mod binding;
mod role;

use keelplane_object::names;

use crate::{Habits, Kind};

/// The group's name.
pub const GROUP: &str = "rbac.authorization.k8s.io";
const API_VERSION: &str = "rbac.authorization.k8s.io/v1";

pub(crate) fn kinds() -> Vec<Kind> {
    let habits = Habits { update_creates: true, ..Habits::default() };
    let kinds = role::kinds().into_iter().chain(binding::kinds());
    kinds.map(|kind| kind.name_rule(names::path_segment).habits(habits)).collect()
}
