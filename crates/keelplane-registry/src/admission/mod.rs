//! Admission: the plugins that may edit or refuse a write after it has been authorized.

mod attempt;
mod certificates;
mod definition_lifecycle;
mod escalation;
mod namespace_lifecycle;
mod storage;
mod table;

use keelplane_object::Value;
use keelplane_store::Store;

pub(crate) use self::attempt::{Attempt, Operation};
use crate::Result;

/// One admission plugin. In a deletion, `object` is null.
pub(crate) trait Plugin: Send + Sync {
    /// Whether the other two are called at all. Every write asks this, so it reads nothing but the attempt.
    fn concerns(&self, attempt: &Attempt) -> bool;

    /// Runs before the kind's validation, and may edit the object.
    fn mutate(&self, _attempt: &Attempt, _object: &mut Value) -> Result<()> {
        Ok(())
    }

    /// Runs on the object as it will be stored.
    fn validate(&self, _attempt: &Attempt, _object: &Value) -> Result<()> {
        Ok(())
    }
}

/// The enabled plugins, in Kubernetes' order.
pub(crate) struct Chain {
    plugins: Vec<Box<dyn Plugin>>,
}

impl Chain {
    pub(crate) fn new(store: &Store) -> Self {
        Self { plugins: table::PLUGINS.iter().map(|(_, make)| make(store)).collect() }
    }

    pub(crate) async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
        self.concerned(attempt).try_for_each(|plugin| plugin.mutate(attempt, object))
    }

    pub(crate) async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<()> {
        self.concerned(attempt).try_for_each(|plugin| plugin.validate(attempt, object))
    }

    fn concerned<'a>(&'a self, attempt: &'a Attempt) -> impl Iterator<Item = &'a dyn Plugin> {
        self.plugins.iter().map(Box::as_ref).filter(|plugin| plugin.concerns(attempt))
    }
}
