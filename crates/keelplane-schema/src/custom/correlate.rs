//! Which old value a new one replaces.
//!
//! Fields and map entries pair up by name, and the items of a list of type map by their keys. The items of other lists
//! have no identity, and so no old value. Transition rules compare these pairs, and ratcheting forgives a fault
//! anywhere inside a value that equals its old one.

use std::collections::HashMap;

use keelplane_object::{Text, Value, check::Field, json};

use crate::{List, ListType, Schema};

/// The items of the list at `field`, each with the old item that has its keys, if there is one.
pub fn correlated_items<'a>(list: &'a List, field: Field<'a>) -> impl Iterator<Item = Field<'a>> {
    let old_items = field.old().and_then(|old| OldItems::index(list, old));
    field.items().map(move |item| item.replacing(old_items.as_ref().and_then(|old| old.find(item.value()))))
}

/// Whether an update leaves the value at `field` as it was. The order of a list of type map does not count.
pub fn is_unchanged(schema: &Schema, field: Field) -> bool {
    field.old().is_some_and(|old| same(schema, field.value(), old))
}

pub(super) fn same(schema: &Schema, new: &Value, old: &Value) -> bool {
    match (new, old, schema.as_list()) {
        (Value::Object(new), Value::Object(old), _) => {
            new.len() == old.len()
                && new.iter().zip(old.iter()).all(|((key, new), (old_key, old))| {
                    key == old_key && schema.child(key).map_or_else(|| new == old, |schema| same(schema, new, old))
                })
        }
        _ if new == old => true,
        (Value::Array(items), Value::Array(old_items), Some(list)) if items.len() == old_items.len() => {
            OldItems::index(list, old).is_some_and(|old| {
                items.iter().all(|item| old.find(item).is_some_and(|old| same(&list.items, item, old)))
            })
        }
        _ => false,
    }
}

/// What tells an item of a list of type map from the others. An absent key differs from every value.
pub(super) fn identity(keys: &[Text], item: &Value) -> Vec<u8> {
    let mut identity = Vec::new();
    for key in keys {
        identity.extend(item.get(key).map(json::to_vec).unwrap_or_default());
        identity.push(b',');
    }
    identity
}

/// The old items of a list of type map.
pub(super) struct OldItems<'a> {
    keys: &'a [Text],
    by_identity: HashMap<Vec<u8>, &'a Value>,
}

impl<'a> OldItems<'a> {
    pub(super) fn index(list: &'a List, old: &'a Value) -> Option<Self> {
        let Some(ListType::Map(keys)) = &list.list_type else { return None };
        // In reverse, so that the first of two items with the same keys counts.
        let by_identity = old.as_array()?.iter().rev().map(|item| (identity(keys, item), item)).collect();
        Some(Self { keys, by_identity })
    }

    pub(super) fn find(&self, item: &Value) -> Option<&'a Value> {
        self.by_identity.get(&identity(self.keys, item)).copied()
    }
}
