//! JSON merge patch (RFC 7386): objects merge, null removes a key, and anything else replaces.

use keelplane_object::{Map, Value};

use crate::{PatchError, entries, raw};

/// Descends first and changes this level afterwards, which keeps the frames of the recursion small.
pub(crate) fn apply(target: &mut Map, changes: &Map) -> Result<(), PatchError> {
    for (key, change) in changes.iter() {
        if let (Some(stored), Value::Object(changes)) = (target.get_mut(key), change) {
            raw::open(stored)?;
            if let Value::Object(stored) = stored {
                apply(stored, changes)?;
            }
        }
    }
    let changes = changes.iter().map(|(key, change)| (key.as_str(), change));
    entries::update(target, changes, |_, stored, change| Ok(outcome(stored, change)))
}

/// What a key ends up with, once the objects that meet have been merged.
fn outcome(stored: Option<Value>, change: &Value) -> Option<Value> {
    match (stored, change) {
        (_, Value::Null) => None,
        (merged @ Some(Value::Object(_)), Value::Object(_)) => merged,
        (Some(Value::Object(_) | Value::Raw(_)), _) => Some(change.clone()),
        _ => {
            let mut value = change.clone();
            drop_null_fields(&mut value);
            Some(value)
        }
    }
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
