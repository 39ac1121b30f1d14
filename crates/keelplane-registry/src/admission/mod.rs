//! Admission: the plugins that may edit or refuse a write after it has been authorized.

mod definition_lifecycle;
mod namespace_lifecycle;

use std::sync::Arc;

use keelplane_object::Value;
use keelplane_store::Store;

use crate::{Catalog, Request, Result, derived::Derived};

/// The kind of write that is being admitted. A patch is an update, or a create if it makes the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
}

/// A write as admission sees it, apart from the new object.
pub(crate) struct Attempt<'a> {
    pub request: &'a Request,
    pub operation: Operation,
    /// Empty while the name is still to be generated.
    pub name: &'a str,
}

/// One admission plugin. In a deletion, `object` is null.
pub(crate) trait Plugin: Send + Sync {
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
    pub(crate) fn new(store: &Store, catalog: &Arc<Derived<Catalog>>) -> Self {
        Self {
            plugins: vec![
                Box::new(definition_lifecycle::DefinitionLifecycle { catalog: catalog.clone() }),
                Box::new(namespace_lifecycle::NamespaceLifecycle::new(store)),
            ],
        }
    }

    pub(crate) async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<()> {
        self.plugins.iter().try_for_each(|plugin| plugin.mutate(attempt, object))
    }

    pub(crate) async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<()> {
        self.plugins.iter().try_for_each(|plugin| plugin.validate(attempt, object))
    }
}
