//! Nobody may grant more than they hold, unless they may `escalate` the role or `bind` it.

use keelplane_kinds::rbac::GROUP;
use keelplane_object::{Meta, Status, Value};

use super::{Attempt, Operation, Plugin};
use crate::{
    Action, ResourceAction, Result,
    rbac::{RoleRef, Rule, uncovered},
};

/// Rules multiply their lists, so a small role could otherwise take hours to check.
const MAX_RIGHTS: usize = 100_000;
const MAX_COMPARISONS: usize = 100_000_000;
const MAX_RIGHTS_SHOWN: usize = 20;

/// All that bears on what an object grants. Labels decide which roles are aggregated.
const SIGNIFICANT: [&str; 6] =
    ["aggregationRule", "metadata.annotations", "metadata.labels", "roleRef", "rules", "subjects"];

pub(super) struct Escalation;

impl Plugin for Escalation {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.request.kind().group() == GROUP && attempt.operation != Operation::Delete
    }

    /// An attempt to escalate gets 403 even where its object is invalid too.
    fn mutate(&self, attempt: &Attempt, object: &mut Value) -> Result<()> {
        self.validate(attempt, object)
    }

    fn validate(&self, attempt: &Attempt, object: &Value) -> Result<()> {
        // The garbage collector edits owners and finalizers without holding every right.
        if attempt.operation == Operation::Update && SIGNIFICANT.iter().all(|it| object.at(it) == attempt.old.at(it)) {
            return Ok(());
        }
        match attempt.request.kind().plural() {
            "roles" | "clusterroles" => check_role(attempt, object),
            _ => check_binding(attempt, object),
        }
    }
}

fn check_role(attempt: &Attempt, role: &Value) -> Result<()> {
    if may(attempt, "escalate", attempt.request.kind().plural(), &attempt.request.name) {
        return Ok(());
    }
    check_held(attempt, role, &Vec::from_iter(Rule::all_of(role)))?;
    // A selector can gather any role's rules.
    if [role, attempt.old].iter().any(|role| !role.at("aggregationRule.clusterRoleSelectors").is_empty()) {
        let why = "must have cluster-admin privileges to use the aggregationRule";
        check_held(attempt, role, &Rule::everything()).map_err(|_| attempt.forbidden(role, why))?;
    }
    Ok(())
}

fn check_binding(attempt: &Attempt, binding: &Value) -> Result<()> {
    let name = binding["roleRef"]["name"].text();
    if may(attempt, "bind", if binding["roleRef"]["kind"] == "Role" { "roles" } else { "clusterroles" }, name) {
        return Ok(());
    }
    let policy = attempt.api.policy();
    // Kubernetes names the role, but with the resource of the binding.
    let missing = || Status::not_found(&attempt.request.kind().resource, name);
    check_held(attempt, binding, policy.role(&RoleRef::of(binding)).ok_or_else(missing)?)
}

fn may(attempt: &Attempt, verb: &str, resource: &str, name: &str) -> bool {
    let request = attempt.request;
    let action = ResourceAction { verb, group: GROUP, resource, subresource: "", namespace: &request.namespace, name };
    attempt.api.allows(&request.user, &Action::Resource(action))
}

/// Refuses `object` unless its writer holds all of `rules` where it would apply.
fn check_held(attempt: &Attempt, object: &Value, rules: &[Rule]) -> Result<()> {
    let (user, policy) = (&attempt.request.user, attempt.api.policy());
    let held = policy.rules(user, object.namespace());
    let rights = rules.iter().map(Rule::size).fold(0, usize::saturating_add);
    if rights > MAX_RIGHTS || rights.saturating_mul(held.iter().map(|rule| rule.length()).sum()) > MAX_COMPARISONS {
        let why = format_args!("the role spells out {rights} rights, too many to compare with the user's own");
        return Err(attempt.forbidden(object, why));
    }
    let missing: Vec<_> = uncovered(rules, &held).take(MAX_RIGHTS_SHOWN).map(|right| right.to_string()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let (name, groups, missing) = (&user.name, &user.groups, missing.join("\n"));
    let why = format_args!(
        "user {name:?} (groups={groups:?}) is attempting to grant RBAC permissions not currently held:\n{missing}"
    );
    Err(attempt.forbidden(object, why))
}
