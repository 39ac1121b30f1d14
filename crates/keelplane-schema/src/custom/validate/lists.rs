//! The members of a set are unique, and so are the keys of a list of type map.

use std::collections::HashMap;

use keelplane_object::{
    Fault, FieldError, Map, Text, Value,
    check::{Field, Report},
    json,
};

use super::for_children;
use crate::{ListType, Schema, custom::correlate::identity};

pub(super) fn validate(schema: &Schema, object: Field) {
    let faults = faults_of(schema, object.value());
    if !faults.is_empty() && object.old().is_none_or(|old| faults_of(schema, old).is_empty()) {
        for fault in faults {
            object.report(|_| fault);
        }
    }
}

fn faults_of(schema: &Schema, object: &Value) -> Vec<FieldError> {
    let report = Report::default();
    walk(schema, report.root(object, None));
    report.finish().0
}

fn walk(schema: &Schema, field: Field) {
    if !schema.says(|keywords| keywords.leads_to.unique_items) {
        return;
    }
    match schema.as_list().and_then(|list| list.list_type.as_ref()) {
        Some(ListType::Set) => report_repeats(field, json::to_vec, Value::clone),
        Some(ListType::Map(keys)) => keyed(field, keys),
        _ => {}
    }
    for_children(schema, field, &mut walk);
}

fn keyed(list: Field, keys: &[Text]) {
    if let Some(item) = list.items().find(|item| item.is_set() && item.value().as_map().is_none()) {
        item.invalid("must be an object for an array of list-type map");
    } else {
        let shown =
            |item: &Value| keys.iter().filter_map(|key| Some((key.clone(), item.get(key)?))).collect::<Map>().into();
        report_repeats(list, |item| identity(keys, item), shown);
    }
}

/// Of several items with one identity, only the second is reported.
fn report_repeats(list: Field, identity: impl Fn(&Value) -> Vec<u8>, shown: impl Fn(&Value) -> Value) {
    if list.value().items().len() < 2 {
        return;
    }
    let mut counts = HashMap::<_, usize>::new();
    for item in list.items() {
        let count = counts.entry(identity(item.value())).or_default();
        *count += 1;
        item.when(*count == 2).report(|path| FieldError::new(Fault::Duplicate, path, "").showing(&shown(item.value())));
    }
}
