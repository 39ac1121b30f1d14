//! A policy can quote its parameters in a message, so whoever names them must be allowed to read them.

use keelplane_object::{Fault, FieldError, Meta, Status, Value, split_api_version};

use super::{GROUP, set::POLICIES};
use crate::{
    Action, ResourceAction, Result,
    admission::{Attempt, Plugin},
};

const ANY: &str = "*";

pub(in crate::admission) struct ParamAccess;

impl Plugin for ParamAccess {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.writes(GROUP, "validatingadmissionpolicies")
            || attempt.writes(GROUP, "validatingadmissionpolicybindings")
    }

    fn validate(&self, attempt: &Attempt, object: &Value) -> Result<()> {
        let spec = &object["spec"];
        let changes = |field: &str| spec[field] != attempt.old["spec"][field];
        if spec.has("paramKind") && changes("paramKind") {
            let every = ResourceAction { verb: "get", namespace: ANY, name: ANY, ..ResourceAction::default() };
            return require(attempt, object, "spec.paramKind", &spec["paramKind"], every);
        }
        if spec.has("paramRef") && (changes("paramRef") || changes("policyName")) {
            let policy = attempt.get(POLICIES, "", spec["policyName"].text())?.unwrap_or_default();
            let (namespace, name) = (spec.at("paramRef.namespace").text(), spec.at("paramRef.name").text());
            let verb = if name.is_empty() { "list" } else { "get" };
            let named = ResourceAction { verb, namespace, name, ..ResourceAction::default() };
            return require(attempt, object, "spec.paramRef", policy.at("spec.paramKind"), named);
        }
        Ok(())
    }
}

/// Requires `action` on the resource of a `paramKind`. Where that is not known yet, it could turn out to be any.
fn require(attempt: &Attempt, object: &Value, field: &str, param_kind: &Value, action: ResourceAction) -> Result<()> {
    let (catalog, api_version) = (attempt.api.catalog(), param_kind["apiVersion"].text());
    let group = if param_kind.is_null() { ANY } else { split_api_version(api_version).0 };
    let resource = catalog.resource_of(api_version, param_kind["kind"].text()).map_or(ANY, |it| it.kind.plural());
    let (user, action) = (&attempt.request.user, Action::Resource(ResourceAction { group, resource, ..action }));
    if attempt.api.allows(user, &action) {
        return Ok(());
    }
    let why = format_args!("user {:?} must be able to read the parameters, but cannot {action}", user.name);
    let error = FieldError::new(Fault::Forbidden, field, why);
    Err(Status::invalid(&attempt.request.kind().group_kind(), object.name(), &[error]))
}
