//! Ownership through `/scale`.
//!
//! A Scale has one field that can be written. Whoever owns the replicas of the object owns those of its Scale, and the
//! other way round. In both functions, `path_in` gives the dotted path of the replicas in a version of the object.

use std::collections::BTreeSet;

use keelplane_object::Value;

use super::{
    FieldSet,
    owners::{Entry, Owners},
};

const REPLICAS: &str = "spec.replicas";

/// The `managedFields` of an object's Scale. The entries keep the versions of the object.
pub fn owners_of_replicas<'p>(object: &Value, path_in: impl Fn(&str) -> Option<&'p str>) -> Value {
    let mut owners = Owners::of(object);
    for entry in owners.entries() {
        let owns = path_in(entry.owner.api_version).is_some_and(|path| entry.fields().contains(path));
        *entry.fields() = if owns { FieldSet::of_path(REPLICAS) } else { FieldSet::default() };
    }
    owners.into_value()
}

/// The `managedFields` of an object whose Scale has become `scale`.
pub fn owners_after_scaling<'p>(object: &Value, scale: &Value, path_in: impl Fn(&str) -> Option<&'p str>) -> Value {
    let mut owners = Owners::of(object);
    let mut scalers = Owners::of(scale);
    let scalers = scalers.entries().filter_map(|entry| entry.fields().contains(REPLICAS).then_some(entry.owner));
    let mut newcomers: BTreeSet<_> = scalers.collect();
    for entry in owners.entries() {
        if let Some(path) = path_in(entry.owner.api_version)
            && !(entry.fields().contains(path) && newcomers.remove(&entry.owner))
        {
            entry.fields().remove_member(path);
        }
    }
    for owner in newcomers {
        let Some(path) = path_in(owner.api_version) else { continue };
        owners.remove(owner);
        owners.insert(Entry::new(owner, FieldSet::of_path(path)));
    }
    owners.into_value()
}
