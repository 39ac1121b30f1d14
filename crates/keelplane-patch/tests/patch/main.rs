//! Patches applied to objects of the built-in kinds.

#![cfg(test)]

mod apply;
mod cases;
mod limits;
mod properties;
mod raw;

use keelplane_object::{Status, Value};
use keelplane_patch::{Patch, PatchType};
use keelplane_schema::builtin;

/// Patches an object of a kind such as `apps/v1 Deployment`.
fn patch(kind: &str, object: &Value, patch_type: PatchType, text: &str) -> Result<Value, Status> {
    let schema = kind.split_once(' ').and_then(|(version, kind)| builtin::kind(version, kind)).unwrap();
    Ok(Patch::parse(patch_type, text.as_bytes())?.apply(&schema, object)?)
}
