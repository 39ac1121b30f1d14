//! No object is created while its kind's definition is being deleted, so that the clean-up can finish.

use keelplane_object::{Status, Value};

use super::{Attempt, Operation, Plugin};
use crate::Result;

pub(super) struct DefinitionLifecycle;

impl Plugin for DefinitionLifecycle {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.operation == Operation::Create && attempt.request.kind().custom.is_some()
    }

    fn mutate(&self, attempt: &Attempt, object: &mut Value) -> Result<()> {
        self.validate(attempt, object)
    }

    fn validate(&self, attempt: &Attempt, _: &Value) -> Result<()> {
        let kind = attempt.request.kind();
        // Asked at the last moment, since the definition may have changed since the request was routed.
        if attempt.api.catalog().is_open(kind) {
            return Ok(());
        }
        let why = "create not allowed while custom resource definition is terminating";
        Err(Status::forbidden(&kind.resource, attempt.name, why))
    }
}
