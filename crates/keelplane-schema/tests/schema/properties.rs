//! What holds for every kind, tried on seeded random objects.

use std::collections::BTreeSet;

use fastrand::Rng;
use keelplane_object::{Value, json, yaml};
use keelplane_schema::{Format, Schema, builtin, protobuf};

use crate::arbitrary;

/// Calls `check` with objects in normal form, and with a name for each that says how to make it again.
fn for_objects(seeds: u64, mut check: impl FnMut(&Schema, &Value, &mut Rng, &str)) {
    for name in builtin::kinds().iter().map(|kind| kind.type_name).collect::<BTreeSet<_>>() {
        let schema = builtin::named(name).unwrap();
        for seed in 0..seeds {
            let case = format!("{name}, seed {seed}");
            let mut rng = Rng::with_seed(seed);
            let mut object = arbitrary::value(&schema, &mut rng, 12);
            assert_eq!(schema.conform(&mut object), Ok(Vec::new()), "{case}");
            check(&schema, &object, &mut rng, &case);
        }
    }
}

fn message(schema: &Schema, object: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    protobuf::encode(schema, object, &mut out);
    out
}

#[test]
fn normal_form_survives_conform_and_json() {
    for_objects(20, |schema, object, _, case| {
        let mut again = object.clone();
        schema.conform(&mut again).unwrap();
        assert_eq!(&again, object, "{case}");
        assert_eq!(&schema.decode(Format::Json, &json::to_vec(object)).unwrap().value, object, "{case}");
    });
}

#[test]
fn normal_form_survives_yaml() {
    for_objects(4, |schema, object, _, case| {
        let mut text = Vec::new();
        yaml::write(&mut text, object);
        assert_eq!(&schema.decode(Format::Yaml, &text).expect(case).value, object, "{case}");
    });
}

#[test]
fn normal_form_survives_protobuf() {
    for_objects(20, |schema, object, _, case| {
        // Kubernetes has no message for a Table.
        if schema.field("columnDefinitions").is_none() {
            assert_eq!(&protobuf::decode(schema, &message(schema, object)).expect(case), object, "{case}");
        }
    });
}

#[test]
fn damaged_protobuf_is_refused_or_reads_as_a_sound_object() {
    let (mut refused, mut read) = (0, 0);
    for_objects(4, |schema, object, rng, case| {
        let whole = message(schema, object);
        for _ in 0..whole.len().min(20) {
            let mut damaged = whole.clone();
            let at = rng.usize(..whole.len());
            match rng.u8(..4) {
                0 => damaged.truncate(at),
                1 => damaged[at] = rng.u8(..),
                2 => drop(damaged.splice(at..at, [0xFF; 9])),
                _ => damaged.extend_from_slice(&whole[at..]),
            }
            let Ok(value) = protobuf::decode(schema, &damaged) else {
                refused += 1;
                continue;
            };
            read += 1;
            assert_eq!(schema.decode(Format::Json, &json::to_vec(&value)).expect(case).value, value, "{case}");
        }
    });
    assert!(refused > 1000 && read > 1000, "{refused} refused, {read} read");
}
