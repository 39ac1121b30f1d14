//! The life of a CustomResourceDefinition.
//!
//! Both controllers decide from the outlines in the catalog, so a definition is parsed whole only to be written.

mod cleanup;
mod naming;

use keelplane_object::{Meta, Value};
use keelplane_registry::{Api, Definition, Request, Result, WriteOptions};

pub(crate) use cleanup::Cleanup;
pub(crate) use naming::Naming;

/// Writes a definition through `/status`, unless it has changed since it was `seen`, which brings another reconcile.
async fn write(api: &Api, seen: &Definition, edit: impl FnOnce(&mut Value)) -> Result<()> {
    let definitions = api.own_request("apiextensions.k8s.io", "v1", "customresourcedefinitions")?;
    let request = Request { subresource: "status".into(), ..definitions.for_object("", seen.outline.name()) };
    let mut definition = api.read(&request).await?;
    if definition.resource_version() == seen.outline.resource_version() {
        edit(&mut definition);
        api.update(&request, definition, &WriteOptions::by(WriteOptions::SERVER)).await?;
    }
    Ok(())
}
