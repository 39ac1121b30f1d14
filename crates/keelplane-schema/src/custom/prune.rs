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
    Pruner { notices, headers: Headers::Read }.value(schema, value, false, &Path::Root)
}

/// For an object that was written under another schema, in which what is now a resource may have been anything.
pub(crate) fn prune_stored(schema: &Schema, value: &mut Value) -> Outcome {
    Pruner { notices: &mut Vec::new(), headers: Headers::Repair }.value(schema, value, false, &Path::Root)
}

/// Whether pruning would drop a field other than from a resource's metadata.
pub(super) fn has_unknown_fields(schema: &Schema, value: &Value) -> bool {
    let mut notices = Vec::new();
    _ = Pruner { notices: &mut notices, headers: Headers::Skip }.value(schema, &mut value.clone(), false, &Path::Root);
    !notices.is_empty()
}

struct Pruner<'a> {
    notices: &'a mut Vec<Notice>,
    headers: Headers,
}

/// What to do with each resource's `apiVersion`, `kind` and `metadata`.
#[derive(Clone, Copy, PartialEq)]
enum Headers {
    /// Refuse what is malformed.
    Read,
    /// Drop what is malformed.
    Repair,
    Skip,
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
            _ if value.is_null() && parent.declared(key).is_some_and(drops_null) => return Ok(false),
            Some(schema) if is_in_header(parent, key) => return self.header_field(schema, value, path),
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

    /// Says whether the field stays.
    fn header_field(&mut self, schema: &Schema, value: &mut Value, path: &Path) -> Outcome<bool> {
        let is_metadata = schema.as_struct().is_some();
        match self.headers {
            Headers::Skip => {}
            _ if is_metadata => {
                if self.headers == Headers::Repair {
                    repair(schema, value);
                }
                schema.conform_builtin(value, path, self.notices)?;
            }
            _ if value.as_str().is_some() => {}
            Headers::Repair => return Ok(false),
            Headers::Read => return Err(path.error("must be a string")),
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

fn is_in_header(parent: &Schema, key: &str) -> bool {
    parent.says(|keywords| keywords.embedded) && matches!(key, "apiVersion" | "kind" | "metadata")
}

fn drops_null(schema: &Schema) -> bool {
    schema.says(|keywords| !keywords.nullable && keywords.default.is_none())
}

/// Keeps those fields of `metadata` that can be read.
fn repair(schema: &Schema, metadata: &mut Value) {
    let is_readable =
        |key: &str, value: &mut Value| schema.child(key).is_some_and(|field| field.conform(value).is_ok());
    metadata.make_map().retain(|key, value| value.is_null() || is_readable(key, value));
}
