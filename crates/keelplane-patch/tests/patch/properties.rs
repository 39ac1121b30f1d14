//! What holds for any patch.

use keelplane_object::{Map, RawJson, Value, value};
use keelplane_patch::PatchType::{Json, Merge, Strategic};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};

use crate::patch;

const NAMES: &[&str] = &["a", "b", "c", "d", "e", "f"];
const FIELDS: &[&str] = &["spec", "volumes", "name", "metadata", "finalizers", "a/b", "~"];
const DIRECTED: &[&str] = &[
    "volumes",
    "name",
    "tolerations",
    "$patch",
    "$retainKeys",
    "$setElementOrder/volumes",
    "$deleteFromPrimitiveList/volumes",
];

/// An object with these keys at every level, and no null.
fn object(keys: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let map = |entries: Vec<(&str, Value)>| Value::Object(entries.into_iter().collect());
    let scalar = prop_oneof![select(&["a", "name", "delete", "replace"][..]).prop_map(Value::from), Just(value!(1))];
    let tree = scalar.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::Array), vec((select(keys), inner), 0..3).prop_map(map)]
    });
    vec((select(keys), tree), 0..4).prop_map(map)
}

fn names() -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(NAMES, 0..=NAMES.len()).prop_shuffle()
}

fn items(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| value!({"name": *name})).collect()
}

fn volumes_after(stored: &[&str], spec: Value) -> Vec<Value> {
    let pod = value!({"spec": {"volumes": items(stored)}});
    let patched = patch("v1 Pod", &pod, Strategic, &value!({"spec": spec}).to_string()).unwrap();
    patched["spec"]["volumes"].items().to_vec()
}

fn merge_diff(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return to.clone() };
    let mut diff: Map = from.keys().map(|key| (key.clone(), Value::Null)).collect();
    diff.extend(to.iter().map(|(key, to)| (key.clone(), merge_diff(from.get(key).unwrap_or(Value::NULL), to))));
    diff.into()
}

fn json_diff(path: &str, from: &Value, to: &Value, operations: &mut Vec<Value>) {
    let (Value::Object(from), Value::Object(to)) = (from, to) else {
        operations.push(value!({"op": "test", "path": path, "value": from}));
        return operations.push(value!({"op": "replace", "path": path, "value": to}));
    };
    let below = |key: &str| format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
    let removed = from.keys().filter(|key| !to.contains_key(key));
    operations.extend(removed.map(|key| value!({"op": "remove", "path": below(key)})));
    for (key, to) in to.iter() {
        json_diff(&below(key), from.get(key).unwrap_or(Value::NULL), to, operations);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_diff_leads_from_one_object_to_the_other(from in object(FIELDS), to in object(FIELDS)) {
        let mut operations = Vec::new();
        json_diff("", &from, &to, &mut operations);
        prop_assert_eq!(&patch("v1 Pod", &from, Json, &Value::Array(operations).to_string())?, &to);
        prop_assert_eq!(&patch("v1 Pod", &from, Merge, &merge_diff(&from, &to).to_string())?, &to);
    }

    #[test]
    fn a_raw_value_merges_like_its_tree(stored in object(FIELDS), changes in object(FIELDS)) {
        let text = value!({"data": changes}).to_string();
        let merged = |data: Value| patch("v1 Pod", &value!({"data": data}), Merge, &text).map(|all| all.to_string());
        prop_assert_eq!(merged(RawJson::of(&stored).into())?, merged(stored)?);
    }

    #[test]
    fn named_items_keep_the_order_of_the_patch_and_others_their_own(stored in names(), named in names()) {
        let merged = volumes_after(&stored, value!({"volumes": items(&named)}));
        let (ours, others): (Vec<_>, Vec<_>) = merged.into_iter().partition(|item| named.contains(&item["name"].text()));
        let unnamed: Vec<_> = stored.into_iter().filter(|name| !named.contains(name)).collect();
        prop_assert_eq!((ours, others), (items(&named), items(&unnamed)));
    }

    #[test]
    fn the_patch_that_kubectl_would_send_gives_the_wanted_list(stored in names(), wanted in names()) {
        prop_assume!(!stored.is_empty());
        let added = wanted.iter().filter(|name| !stored.contains(name)).map(|name| value!({"name": *name}));
        let deleted = stored.iter().filter(|name| !wanted.contains(name));
        let changes: Value = added.chain(deleted.map(|name| value!({"name": *name, "$patch": "delete"}))).collect();
        let spec = value!({"volumes": changes, "$setElementOrder/volumes": items(&wanted)});
        prop_assert_eq!(volumes_after(&stored, spec), items(&wanted));
    }

    #[test]
    fn any_directives_leave_other_fields_alone_or_are_refused(spec in object(DIRECTED)) {
        let pod = value!({"metadata": {"name": "p"}, "spec": {"volumes": items(NAMES), "tolerations": [{}]}});
        match patch("v1 Pod", &pod, Strategic, &value!({"spec": spec}).to_string()) {
            Ok(patched) => prop_assert_eq!(&patched["metadata"], &pod["metadata"]),
            Err(status) => prop_assert!(status.message.contains(": spec"), "{status}"),
        }
    }
}
