//! No object is created while its kind's definition is being deleted, so that the clean-up can finish.

use std::sync::Arc;

use keelplane_object::{Status, Value};

use super::{Attempt, Operation, Plugin};
use crate::{Catalog, Result, derived::Derived};

pub(super) struct DefinitionLifecycle {
    /// Asked at the last moment, since the definition may have changed since the request was routed.
    pub(super) catalog: Arc<Derived<Catalog>>,
}

impl Plugin for DefinitionLifecycle {
    fn mutate(&self, attempt: &Attempt, object: &mut Value) -> Result<()> {
        self.validate(attempt, object)
    }

    fn validate(&self, attempt: &Attempt, _: &Value) -> Result<()> {
        let kind = attempt.request.kind();
        if attempt.operation != Operation::Create || kind.custom.is_none() || self.catalog.get().is_open(kind) {
            return Ok(());
        }
        let why = "create not allowed while custom resource definition is terminating";
        Err(Status::forbidden(&kind.resource, attempt.name, why))
    }
}
