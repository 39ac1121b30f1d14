//! Changing many entries of a map in one pass.

use std::mem;

use keelplane_object::{Map, Value};

use crate::PatchError;

/// For each of `changes`, which come in key order, asks `update` what the key should hold, given what it holds now.
///
/// A map is a sorted vector, so making the changes one by one would be quadratic.
pub(crate) fn update<'a>(
    map: &mut Map,
    changes: impl Iterator<Item = (&'a str, &'a Value)>,
    mut update: impl FnMut(&'a str, Option<Value>, &'a Value) -> Result<Option<Value>, PatchError>,
) -> Result<(), PatchError> {
    let mut changes = changes.peekable();
    if changes.peek().is_none() {
        return Ok(());
    }
    let mut updated = Vec::with_capacity(map.len());
    let mut rest = mem::take(map).into_iter().peekable();
    for (key, change) in changes {
        while let Some(untouched) = rest.next_if(|(name, _)| name.as_str() < key) {
            updated.push(untouched);
        }
        let stored = rest.next_if(|(name, _)| name == key).map(|(_, value)| value);
        if let Some(value) = update(key, stored, change).map_err(|error| error.within(key))? {
            updated.push((key.into(), value));
        }
    }
    updated.extend(rest);
    *map = Map::from_entries(updated);
    Ok(())
}
