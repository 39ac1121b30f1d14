//! The normal form of a custom object.
//!
//! Fields that the schema does not have are dropped, and so are nulls that are neither allowed nor about to be
//! defaulted. A resource's `metadata` is read as the built-in type. Nothing else is converted: a value of the wrong
//! type stays for validation to report.

use keelplane_object::{Map, Value};

use crate::{DecodeError, Notice, Schema, error::Path};

type Outcome<T = ()> = Result<T, DecodeError>;

pub(crate) fn prune(schema: &Schema, value: &mut Value, notices: &mut Vec<Notice>) -> Outcome {
    if schema.says(|keywords| keywords.embedded) && value.as_map().is_none() {
        return Err(Path::Root.error("expected an object"));
    }
    Pruner { notices, reads_metadata: true }.value(schema, value, false, &Path::Root)
}

/// Whether pruning would drop a field other than from a resource's metadata.
pub(super) fn has_unknown_fields(schema: &Schema, value: &Value) -> bool {
    let mut notices = Vec::new();
    _ = Pruner { notices: &mut notices, reads_metadata: false }.value(schema, &mut value.clone(), false, &Path::Root);
    !notices.is_empty()
}

struct Pruner<'a> {
    notices: &'a mut Vec<Notice>,
    reads_metadata: bool,
}

impl Pruner<'_> {
    /// A list that preserves unknown fields does so for its items too, which `in_open_list` says.
    fn value(&mut self, schema: &Schema, value: &mut Value, in_open_list: bool, path: &Path) -> Outcome {
        let is_open = in_open_list || schema.says(|keywords| keywords.preserves_unknown);
        match (&mut *value, schema.items()) {
            (Value::Object(map), _) => self.fields(schema, map, is_open, path)?,
            (Value::Array(items), Some(schema)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(schema, item, is_open, &Path::Index(path, index))?;
                }
            }
            (Value::Raw(raw), _) => {
                *value = raw.parse()?;
                self.value(schema, value, in_open_list, path)?;
            }
            _ if is_open => {}
            _ => self.hollow_out(value, path),
        }
        Ok(())
    }

    fn fields(&mut self, schema: &Schema, map: &mut Map, is_open: bool, path: &Path) -> Outcome {
        let mut failure = None;
        map.retain(|key, value| {
            self.field(schema, key, value, is_open, &Path::Key(path, key)).unwrap_or_else(|error| {
                failure.get_or_insert(error);
                true
            })
        });
        failure.map_or(Ok(()), Err)
    }

    /// Says whether the field stays.
    fn field(&mut self, parent: &Schema, key: &str, value: &mut Value, is_open: bool, path: &Path) -> Outcome<bool> {
        match parent.child(key) {
            Some(schema) if value.is_null() => {
                return Ok(schema.says(|keywords| keywords.nullable || keywords.default.is_some()));
            }
            Some(schema) if schema.keywords.is_none() && !self.reads_metadata => {}
            Some(schema) if schema.keywords.is_none() => schema.conform_builtin(value, path, self.notices)?,
            Some(_) if is_type_field(parent, key) && value.as_str().is_none() => {
                return Err(path.error("must be a string"));
            }
            Some(schema) => self.value(schema, value, false, path)?,
            None if parent.says(|keywords| keywords.additional_properties.is_some()) => self.hollow_out(value, path),
            None if is_open => {}
            None => {
                path.note_unknown(self.notices);
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Drops the fields of every object in a value for which the schema names none.
    fn hollow_out(&mut self, value: &mut Value, path: &Path) {
        match value {
            Value::Object(map) => {
                std::mem::take(map).keys().for_each(|key| Path::Key(path, key).note_unknown(self.notices));
            }
            Value::Array(items) => {
                items.iter_mut().enumerate().for_each(|(index, item)| self.hollow_out(item, &Path::Index(path, index)));
            }
            _ => {}
        }
    }
}

fn is_type_field(parent: &Schema, key: &str) -> bool {
    parent.says(|keywords| keywords.embedded) && matches!(key, "apiVersion" | "kind")
}
