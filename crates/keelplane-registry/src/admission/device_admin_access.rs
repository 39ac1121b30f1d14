//! Administrative access to devices reaches those that others use, so only namespaces marked for it may have it.

use keelplane_object::{Fault, FieldError, Meta, Status, Value};

use super::{Attempt, Operation, Plugin};
use crate::Result;

const GROUP: &str = "resource.k8s.io";
const LABEL: &str = "resource.kubernetes.io/admin-access";

pub(super) struct DeviceAdminAccess;

impl Plugin for DeviceAdminAccess {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.creates(GROUP, "resourceclaims")
            || attempt.creates(GROUP, "resourceclaimtemplates")
            || attempt.updates(GROUP, "resourceclaims/status")
    }

    fn validate(&self, attempt: &Attempt, object: &Value) -> Result<()> {
        let (list, flag) = match attempt.operation {
            Operation::Update => ("status.allocation.devices.results", "adminAccess"),
            _ if object["spec"].has("spec") => ("spec.spec.devices.requests", "exactly.adminAccess"),
            _ => ("spec.devices.requests", "exactly.adminAccess"),
        };
        let first_use = |object: &Value| object.at(list).items().iter().position(|item| item.at(flag).is_true());
        // What has been granted may stay, even if the label has gone since.
        let (Some(index), None) = (first_use(object), first_use(attempt.old)) else { return Ok(()) };
        let namespace = attempt.get("namespaces", "", &attempt.request.namespace)?.unwrap_or_default();
        if namespace.metadata()["labels"][LABEL] == "true" {
            return Ok(());
        }
        let why = format_args!("admin access to devices requires the `{LABEL}: true` label on the namespace");
        // Kubernetes gives a template the path that a claim would have.
        let path = format!("{}[{index}].adminAccess", list.replace("spec.spec", "spec"));
        let error = FieldError::new(Fault::Forbidden, path, why);
        Err(Status::invalid(&attempt.request.kind().group_kind(), object.name(), &[error]))
    }
}
