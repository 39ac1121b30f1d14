//! What the schema says about merging a field.
//!
//! It is asked only where an object meets an object, or a list a list. Kubernetes knows strategies for the fields of
//! structs alone, so such a meeting is refused under the key of a map, and inside a raw value.

use keelplane_schema::{Field, Schema};

use crate::PatchError;

pub(super) fn field<'s>(parent: &'s Schema, name: &str) -> Result<&'s Field, PatchError> {
    let unknown =
        || PatchError::unmergeable("the schema does not say how this merges: use a merge patch or a JSON Patch");
    parent.field(name).ok_or_else(unknown)
}

pub(super) struct ListRules<'s> {
    pub(super) merges: bool,
    pub(super) merge_key: Option<&'s str>,
    pub(super) items: &'s Schema,
}

impl<'s> ListRules<'s> {
    pub(super) fn of(parent: &'s Schema, name: &str) -> Result<Self, PatchError> {
        let Field { schema, patch, .. } = field(parent, name)?;
        // A field that takes any JSON may hold a list, which is then replaced.
        let items = schema.as_list().map_or(schema, |list| &list.items);
        Ok(Self { merges: patch.merges(), merge_key: patch.merge_key, items })
    }
}
