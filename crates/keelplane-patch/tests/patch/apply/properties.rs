//! What holds for any schema, after any history of writes.

use fastrand::Rng;
use keelplane_object::{Map, Value, value};
use keelplane_patch::apply::FieldSet;

use super::{Subject, owned};

const APPLIERS: [&str; 3] = ["ann", "bob", "cy"];
/// Few, so that managers often meet.
const NAMES: [&str; 3] = ["p", "q", "r\"<"];

fn any_schema(rng: &mut Rng, depth: u32) -> Value {
    let text = value!({"type": "string"});
    match if depth == 0 { rng.u32(..3) } else { rng.u32(..10) } {
        0 => text,
        1 => value!({"type": "array", "items": text}),
        2 => value!({"type": "array", "x-kubernetes-list-type": "set", "items": text}),
        3 => value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        4 => value!({"type": "object", "x-kubernetes-map-type": "atomic", "additionalProperties": text}),
        5 => value!({"type": "object", "additionalProperties": any_schema(rng, depth - 1)}),
        6 | 7 => any_struct(rng, depth - 1),
        _ => {
            let mut items = any_struct(rng, depth - 1);
            items.object_mut("properties").set("id", text);
            let keys = value!(["id"]);
            value!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys, "items": items})
        }
    }
}

fn any_struct(rng: &mut Rng, depth: u32) -> Value {
    value!({"type": "object", "properties": Map::from_iter(NAMES.map(|name| (name, any_schema(rng, depth))))})
}

fn any_value(rng: &mut Rng, schema: &Value) -> Value {
    let mut names = NAMES.to_vec();
    rng.shuffle(&mut names);
    names.truncate(rng.usize(1..=2));
    match schema["type"].text() {
        "array" if schema["x-kubernetes-list-type"] == "map" => {
            let item = |name| {
                let mut item = any_value(rng, &schema["items"]);
                item.set("id", name);
                item
            };
            names.into_iter().map(item).collect()
        }
        "array" => names.into(),
        "object" => {
            let schema_of = |name| schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            Value::Object(names.into_iter().map(|name| (name, any_value(rng, schema_of(name)))).collect())
        }
        "" if rng.bool() => any_value(rng, &value!({"type": "object", "additionalProperties": {"type": "string"}})),
        _ => names[0].into(),
    }
}

/// Checks `property` after each of a few writes, for many schemas. It gets a manager, and a spec for it to apply.
fn always(updates: bool, property: impl Fn(&mut Subject, &str, &Value, &str)) {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let schema = any_struct(rng, 2);
        let mut subject = Subject::new(&schema);
        for step in 0..8 {
            let (manager, spec) = (APPLIERS[rng.usize(..APPLIERS.len())], any_value(rng, &schema));
            match rng.u32(..4) {
                0 if updates => subject.update("editor", &spec),
                0 | 1 => subject.apply(manager, &spec, true).unwrap(),
                _ => property(&mut subject, manager, &spec, &format!("seed {seed}, step {step}: {spec}")),
            }
        }
    }
}

fn includes(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(name, part)| includes(&whole[name.as_str()], part)),
        Value::Array(items) => items.iter().all(|part| whole.items().iter().any(|item| includes(item, part))),
        scalar => whole == scalar,
    }
}

#[test]
fn applying_twice_changes_nothing() {
    always(true, |subject, manager, spec, case| {
        subject.apply(manager, spec, true).unwrap();
        let once = subject.object().clone();
        subject.apply(manager, spec, false).unwrap();
        assert_eq!(subject.object(), &once, "{case}");
    });
}

#[test]
fn a_forced_apply_sets_and_owns_what_it_sent() {
    always(true, |subject, manager, spec, case| {
        let mut alone = Subject { schema: subject.schema.clone(), object: None, writes: 0 };
        alone.apply(manager, spec, false).unwrap();
        subject.apply(manager, spec, true).unwrap();
        assert!(includes(&subject.object()["spec"], spec), "{case}");
        assert_eq!(owned(subject.object(), manager), owned(alone.object(), manager), "{case}");
    });
}

#[test]
fn an_unforced_apply_takes_nothing_from_another_applier() {
    always(true, |subject, manager, spec, case| {
        let others = |subject: &Subject| APPLIERS.map(|each| (each != manager).then(|| owned(subject.object(), each)));
        let before = others(subject);
        if let Err(status) = subject.apply(manager, spec, false) {
            assert_eq!(status.code, 409, "{case}");
        }
        assert_eq!(others(subject), before, "{case}");
    });
}

#[test]
fn nothing_is_left_once_every_applier_has_withdrawn() {
    always(false, |subject, _, _, case| {
        APPLIERS.iter().for_each(|each| subject.apply(each, Value::NULL, false).unwrap());
        assert_eq!(subject.object(), &super::manifest("v1", Value::NULL), "{case}");
    });
}

#[test]
fn stored_field_sets_read_back_as_they_were_written() {
    always(true, |subject, _, _, case| {
        for entry in subject.object().at("metadata.managedFields").items() {
            let text = entry["fieldsV1"].to_string();
            assert_eq!(FieldSet::parse(text.as_bytes()).unwrap().encode().as_str(), text, "{case}");
        }
    });
}
