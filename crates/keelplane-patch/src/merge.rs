//! JSON merge patch (RFC 7386): objects merge, null removes a key, and anything else replaces.

use keelplane_object::{Map, Value};

use crate::{PatchError, entries, raw};

pub(crate) fn apply(target: &mut Map, changes: &Map) -> Result<(), PatchError> {
    let changes = changes.iter().map(|(key, change)| (key.as_str(), change));
    entries::update(target, changes, |_, stored, change| merge(stored.unwrap_or_default(), change))
}

fn merge(mut stored: Value, change: &Value) -> Result<Option<Value>, PatchError> {
    if change.is_null() {
        return Ok(None);
    }
    raw::open(&mut stored)?;
    match (&mut stored, change) {
        (Value::Object(target), Value::Object(changes)) => apply(target, changes)?,
        (Value::Object(_), _) => stored = change.clone(),
        _ => {
            stored = change.clone();
            drop_null_fields(&mut stored);
        }
    }
    Ok(Some(stored))
}

/// Unlike the RFC, Kubernetes also drops them from the objects inside a list.
pub(crate) fn drop_null_fields(value: &mut Value) {
    match value {
        Value::Object(map) => map.retain(|_, field| {
            drop_null_fields(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_null_fields),
        _ => {}
    }
}
