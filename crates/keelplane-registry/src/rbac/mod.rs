//! Role-based access control: what the stored roles and bindings allow.

pub(crate) mod defaults;
mod policy;
mod rule;

pub(crate) use policy::{Policy, RoleRef};
pub(crate) use rule::{Rule, uncovered};
