//! Laying a configuration over an object. A merge adds and replaces, and never removes.

use std::{collections::BTreeMap, mem};

use keelplane_object::{Map, Text, Value};

use super::shape::{Parts, Shape, same};

pub(super) fn merge(shape: Shape, live: &mut Value, config: &Value) {
    let has_parts = matches!(shape.parts(live), Parts::Fields([_, ..]) | Parts::Items([_, ..]));
    match (shape.parts(config), live) {
        (Parts::Fields(fields), Value::Object(map)) => merge_fields(shape, map, fields),
        (Parts::Items(applied), Value::Array(items)) => merge_items(shape, items, applied),
        _ if config.is_null() && has_parts => {}
        // A raw value keeps its spelling for as long as it keeps its meaning.
        (_, live) if same(live, config) => {}
        (_, live) => live.clone_from(config),
    }
}

fn merge_fields(shape: Shape, live: &mut Map, config: &[(Text, Value)]) {
    let mut added = Vec::new();
    for (name, value) in config {
        match live.get_mut(name) {
            Some(present) => merge(shape.field(name), present, value),
            None => added.push((name.clone(), value.clone())),
        }
    }
    if !added.is_empty() {
        live.extend(added);
    }
}

/// The applied items come out in the order in which they were applied, and the others keep theirs. Each of the others
/// stays ahead of the applied item that it preceded, and of any new ones that come before that: `x b` merged into
/// `a b c` is `a x b c`. Once the applied order contradicts the stored one, all the others that are left go first.
fn merge_items(shape: Shape, live: &mut Vec<Value>, config: &[Value]) {
    if live == config {
        return;
    }
    let wanted: BTreeMap<_, _> = config.iter().map(|item| shape.step_to(item)).zip(0..).collect();
    // Where each applied item was in the stored list, and what it was.
    let mut found: Vec<Option<(usize, Value)>> = vec![None; config.len()];
    let mut others = Vec::new();
    for (position, item) in mem::take(live).into_iter().enumerate() {
        match wanted.get(&shape.step_to(&item)).map(|&index: &usize| &mut found[index]) {
            None => others.push((position, item)),
            // There is no telling which of several twins is meant, so the applied item replaces them all.
            Some(Some((_, twin))) => *twin = Value::Null,
            Some(slot) => *slot = Some((position, item)),
        }
    }

    let anchors: Vec<usize> = found.iter().flatten().map(|(position, _)| *position).collect();
    let (mut anchors, mut others, mut passed) = (anchors.into_iter().peekable(), others.into_iter().peekable(), 0);
    for (applied, found) in config.iter().zip(found) {
        passed = anchors.peek().copied().filter(|&anchor| anchor >= passed).unwrap_or(usize::MAX);
        while let Some((_, other)) = others.next_if(|(position, _)| *position < passed) {
            live.push(other);
        }
        let mut item = Value::Null;
        if let Some((_, stored)) = found {
            anchors.next();
            item = stored;
        }
        merge(shape.item(), &mut item, applied);
        live.push(item);
    }
    live.extend(others.map(|(_, other)| other));
}
