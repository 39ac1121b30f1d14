//! No object is created while its kind's definition is being deleted, so that the clean-up can finish.

use keelplane_object::{Status, Value};

use super::{Attempt, Operation, Plugin};
use crate::Result;

pub(super) struct DefinitionLifecycle;

impl Plugin for DefinitionLifecycle {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.operation == Operation::Create && attempt.request.kind().custom.is_some()
    }

    fn mutate(&self, attempt: &Attempt, _: &mut Value) -> Result<()> {
        attempt.check_definition()
    }
}

impl Attempt<'_> {
    /// A create asks this again at the last moment, since the definition may have gone while it waited for a webhook.
    pub(crate) fn check_definition(&self) -> Result<()> {
        let kind = self.request.kind();
        if kind.custom.is_none() || self.api.catalog().is_open(kind) {
            return Ok(());
        }
        let why = "create not allowed while custom resource definition is terminating";
        Err(Status::forbidden(&kind.resource, self.name, why))
    }
}
