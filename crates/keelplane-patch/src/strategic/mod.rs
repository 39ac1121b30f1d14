//! Strategic merge patch: a merge patch whose lists can merge, and which can carry directives.
//!
//! A list is replaced unless its field has the patch strategy `merge`. Then scalars merge as a set, and objects are
//! matched by the field's merge key and merged in turn. [`order`] says where the items end up.
//!
//! | Directive | Effect |
//! |---|---|
//! | `$patch: replace` | In an object, or as an item of a list: the rest replaces what is stored |
//! | `$patch: delete` | Empties an object, or removes the items that have this item's merge key |
//! | `$retainKeys: [..]` | Removes every other key of the object |
//! | `$setElementOrder/f: [..]` | Gives the order of the list `f`, without having to repeat its items |
//! | `$deleteFromPrimitiveList/f: [..]` | Removes these scalars from the list `f` |
//!
//! Directives act only where the patch meets something stored. In a part that is added or replaced whole, they are
//! dropped or stay behind as unknown fields, in the same cases as in Kubernetes.

mod list;
mod order;
mod rules;

use std::{collections::HashSet, mem};

use keelplane_object::{Map, Value};
use keelplane_schema::Schema;

use crate::{PatchError, entries, merge::drop_null_fields, raw};
use rules::ListRules;

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM: &str = "$deleteFromPrimitiveList";

/// How many objects deep a patch may merge. Only a type that contains itself can come near this.
const MAX_MERGE_DEPTH: usize = 100;

pub(crate) fn apply(target: &mut Map, changes: &Map, schema: &Schema) -> Result<(), PatchError> {
    Merger::default().merge_map(target, changes, schema)
}

/// One application of a patch.
#[derive(Default)]
struct Merger {
    depth: usize,
    remerged_bytes: usize,
}

impl Merger {
    fn merge_map(&mut self, target: &mut Map, changes: &Map, schema: &Schema) -> Result<(), PatchError> {
        if self.depth == MAX_MERGE_DEPTH {
            return Err(PatchError::too_large(format_args!("objects merge at most {MAX_MERGE_DEPTH} deep")));
        }
        self.depth += 1;
        self.merge_entries(target, changes, schema)?;
        self.depth -= 1;
        Ok(())
    }

    fn merge_entries(&mut self, target: &mut Map, changes: &Map, schema: &Schema) -> Result<(), PatchError> {
        if let Some(directive) = changes.get(DIRECTIVE) {
            return replacement(directive, changes).map(|replacement| *target = replacement);
        }
        retain_keys(target, changes)?;

        let orders = list_directives(changes, SET_ORDER)?;
        entries::update(target, orders.iter().copied(), |field, stored, order| {
            self.order_field(stored, changes.get(field), order, &ListRules::of(schema, field)?)
        })?;

        let is_ordered = |field: &str| orders.iter().any(|(ordered, _)| *ordered == field);
        let fields = changes.iter().map(|(key, change)| (key.as_str(), change));
        let fields = fields.filter(|(key, _)| *key != RETAIN_KEYS && !is_list_directive(key) && !is_ordered(key));
        entries::update(target, fields, |field, stored, change| self.merge_field(field, stored, change, schema))?;

        entries::update(target, list_directives(changes, DELETE_FROM)?.into_iter(), |field, stored, doomed| {
            self.delete_from_field(field, stored, doomed, schema)
        })
    }

    fn merge_field(
        &mut self,
        field: &str,
        stored: Option<Value>,
        change: &Value,
        schema: &Schema,
    ) -> Result<Option<Value>, PatchError> {
        if change.is_null() {
            return Ok(None);
        }
        let mut stored = stored.unwrap_or_default();
        if change.as_map().is_some() {
            raw::open(&mut stored)?;
        }
        match (stored, change) {
            (Value::Object(mut target), Value::Object(changes)) => match rules::field(schema, field)? {
                rules if rules.patch.replaces() => Ok(Some(change.clone())),
                rules => self.merge_map(&mut target, changes, &rules.schema).map(|()| Some(target.into())),
            },
            (Value::Array(items), Value::Array(changes)) => match ListRules::of(schema, field)? {
                rules if rules.merges => self.merge_list(items, changes, &rules).map(Some),
                _ => Ok(Some(change.clone())),
            },
            _ => {
                let mut value = change.clone();
                drop_null_fields(&mut value);
                Ok(added(value))
            }
        }
    }

    fn order_field(
        &mut self,
        stored: Option<Value>,
        change: Option<&Value>,
        order: &Value,
        rules: &ListRules,
    ) -> Result<Option<Value>, PatchError> {
        let not_lists =
            || PatchError::unmergeable("$setElementOrder must be a list, and so must the field that it orders");
        let order = order.as_array().ok_or_else(not_lists)?;
        let changes = change.map(|change| change.as_array().ok_or_else(not_lists)).transpose()?;
        let stored = stored.map(|mut stored| stored.as_array_mut().map(mem::take).ok_or_else(not_lists)).transpose()?;
        self.order_list(stored, changes.map(Vec::as_slice), order, rules)
    }

    /// Given anything but two lists, Kubernetes ignores the directive or takes it for the field itself.
    fn delete_from_field(
        &mut self,
        field: &str,
        stored: Option<Value>,
        doomed: &Value,
        schema: &Schema,
    ) -> Result<Option<Value>, PatchError> {
        match (stored, doomed) {
            (Some(Value::Array(items)), Value::Array(doomed)) => {
                self.delete_from_list(items, doomed, &ListRules::of(schema, field)?).map(Some)
            }
            (Some(stored), _) if doomed.is_null() || stored.type_name() == doomed.type_name() => {
                self.merge_field(field, Some(stored), doomed, schema)
            }
            (stored, _) => Ok(stored),
        }
    }
}

/// What an object becomes under `$patch`.
fn replacement(directive: &Value, changes: &Map) -> Result<Map, PatchError> {
    match directive.text() {
        "delete" => Ok(Map::new()),
        "replace" => {
            Ok(changes.iter().filter(|(key, _)| *key != DIRECTIVE).map(|(key, new)| (key.clone(), new)).collect())
        }
        _ => Err(unknown_directive(directive)),
    }
}

fn unknown_directive(directive: &Value) -> PatchError {
    PatchError::unmergeable(format_args!(
        "unknown patch type: {:.64}: $patch is delete or replace",
        directive.to_string()
    ))
}

fn retain_keys(target: &mut Map, changes: &Map) -> Result<(), PatchError> {
    let Some(retained) = changes.get(RETAIN_KEYS) else { return Ok(()) };
    if retained.as_array().is_none() {
        return Err(PatchError::malformed("$retainKeys must be a list"));
    }
    let retained: HashSet<&str> = retained.texts().collect();
    let is_set = |key: &str, change: &Value| key != RETAIN_KEYS && !is_list_directive(key) && !change.is_null();
    if let Some((key, _)) = changes.iter().find(|(key, change)| is_set(key, change) && !retained.contains(key.as_str()))
    {
        return Err(PatchError::malformed("it is set, but not listed in $retainKeys").within(key.clone()));
    }
    target.retain(|key, _| retained.contains(key.as_str()));
    Ok(())
}

fn is_list_directive(key: &str) -> bool {
    key.starts_with(SET_ORDER) || key.starts_with(DELETE_FROM)
}

/// The entries of `changes` whose key is `directive/field`, by field.
fn list_directives<'a>(changes: &'a Map, directive: &str) -> Result<Vec<(&'a str, &'a Value)>, PatchError> {
    let malformed =
        || PatchError::malformed(format_args!("{directive} must be followed by a slash and a field's name"));
    let suffixes = changes.iter().filter_map(|(key, argument)| Some((key.strip_prefix(directive)?, argument)));
    suffixes.map(|(suffix, argument)| Ok((suffix.strip_prefix('/').ok_or_else(malformed)?, argument))).collect()
}

/// What is kept of a value that has nothing to merge with: every object in it that holds `$patch` is left out.
fn added(mut value: Value) -> Option<Value> {
    fn keep(value: &mut Value) -> bool {
        match value {
            Value::Object(map) if map.contains_key(DIRECTIVE) => return false,
            Value::Object(map) => map.retain(|_, field| keep(field)),
            Value::Array(items) => items.retain_mut(keep),
            _ => {}
        }
        true
    }
    keep(&mut value).then_some(value)
}
