//! Objects that are very deep, very wide or much edited.

use keelplane_object::{Map, Value, json, value};

use super::{Subject, owned};

fn open() -> Subject {
    Subject::new(&value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}))
}

#[test]
fn the_deepest_object_can_be_read_back_with_its_owners() {
    let nested = |leaf: i64| (2..json::MAX_DEPTH).fold(value!(leaf), |inner, _| value!({"a": inner}));
    let mut subject = open();
    subject.update("eve", &nested(1));
    assert_eq!(subject.apply("ann", &nested(2), false).unwrap_err().code, 409);
    subject.apply("ann", &nested(2), true).unwrap();
    assert!(json::parse(&json::to_vec(subject.object())).unwrap()["spec"] == nested(2));
    subject.apply("ann", &value!({"b": 1}), false).unwrap();
}

#[test]
fn conflicts_beyond_the_limit_are_only_counted() {
    let wide = |value: i64| Value::Object((0..1500).map(|key| (format!("k{key}"), value)).collect());
    let mut subject = open();
    subject.apply("ann", &wide(1), false).unwrap();
    let refusal = subject.apply("bob", &wide(2), false).unwrap_err();
    assert!(refusal.message.starts_with("Apply failed with 1500 conflicts"));
    assert_eq!(refusal.details.unwrap().causes.len(), 1000);
}

#[test]
fn the_oldest_updaters_are_folded_into_one() {
    let (mut subject, mut spec) = (open(), Map::new());
    for name in "abcdefghijkl".chars().map(String::from) {
        spec.insert(&name, 1);
        subject.update(&name, &spec.clone().into());
    }
    assert_eq!(subject.object().at("metadata.managedFields").items().len(), 10);
    assert_eq!(owned(subject.object(), "ancient-changes"), value!({".": {}, "f:a": {}, "f:b": {}, "f:c": {}}));
}
