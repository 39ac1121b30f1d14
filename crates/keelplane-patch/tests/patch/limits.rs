//! Patches that are large, deep, or small with a large effect.

use keelplane_object::{RawJson, Value, json, value};
use keelplane_patch::{
    Patch, PatchFault,
    PatchType::{Json, Merge, Strategic},
};
use keelplane_schema::builtin;

use crate::patch;

fn json_patch(object: &Value, operations: Vec<Value>) -> Result<Value, u16> {
    patch("v1 Pod", object, Json, &Value::Array(operations).to_string()).map_err(|status| status.code)
}

fn nested(depth: usize) -> Value {
    (1..depth).fold(value!({}), |inner, _| value!({"a": inner}))
}

#[test]
fn a_json_patch_has_at_most_ten_thousand_operations() {
    let additions = |count| (0..count).map(|n| value!({"op": "add", "path": format!("/{n}"), "value": 1})).collect();
    assert_eq!(json_patch(&value!({}), additions(10_000)).unwrap().entries().len(), 10_000);
    assert_eq!(json_patch(&value!({}), additions(10_001)), Err(413));
}

#[test]
fn copies_cannot_multiply() {
    let object = value!({"l": ["x".repeat(1000)]});
    let doublings = |count| vec![value!({"op": "copy", "from": "/l", "path": "/l/-"}); count];
    assert_eq!(json_patch(&object, doublings(11)).unwrap()["l"].items().len(), 12);
    assert_eq!(json_patch(&object, doublings(12)), Err(422));
}

#[test]
fn a_long_list_cannot_be_shifted_without_end() {
    let object = value!({"l": vec![0; 20_000]});
    let additions = |path| vec![value!({"op": "add", "path": path, "value": 1}); 10_000];
    assert_eq!(json_patch(&object, additions("/l/-")).unwrap()["l"].items().len(), 30_000);
    assert_eq!(json_patch(&object, additions("/l/0")), Err(413));
}

#[test]
fn no_operation_nests_deeper_than_json_may() {
    let half = json::MAX_DEPTH / 2;
    let object = value!({"a": nested(half + 1), "tree": nested(half), "raw": RawJson::of(&nested(half))});
    for (op, from) in [("add", ""), ("replace", ""), ("copy", "/tree"), ("move", "/tree"), ("move", "/raw")] {
        let at = |depth| vec![value!({"op": op, "from": from, "path": "/a".repeat(depth), "value": nested(half)})];
        let deepest = json_patch(&object, at(half)).unwrap();
        assert!(json::parse(&json::to_vec(&deepest)).is_ok(), "{op} {from}");
        assert_eq!(json_patch(&object, at(half + 1)), Err(422), "{op} {from}");
    }
}

#[test]
fn the_deepest_merge_fits_on_the_stack() {
    let deepest = nested(json::MAX_DEPTH);
    assert_eq!(patch("v1 Pod", &deepest, Merge, &deepest.to_string()).unwrap(), deepest);
}

#[test]
fn a_type_that_contains_itself_merges_to_a_limited_depth() {
    let schema = builtin::named("io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps").unwrap();
    let negations = |depth| (1..depth).fold(value!({}), |inner, _| value!({"not": inner}));
    let merged = |tree: Value| Patch::parse(Strategic, &json::to_vec(&tree))?.apply(&schema, &tree);
    assert_eq!(merged(negations(100)).unwrap(), negations(100));
    assert_eq!(merged(negations(json::MAX_DEPTH)).unwrap_err().fault, PatchFault::TooLarge);
}

#[test]
fn large_lists_and_maps_merge() {
    let pod = |numbers: Vec<u32>| {
        let names = || numbers.iter().map(u32::to_string);
        let labels = Value::Object(names().map(|name| (name, "")).collect());
        let volumes: Value = names().map(|name| value!({"name": name})).collect();
        value!({"metadata": {"labels": labels, "finalizers": names().collect::<Value>()}, "spec": {"volumes": volumes}})
    };
    let (stored, added) = (pod((20_000..40_000).collect()), pod((0..20_000).collect()));
    assert!(patch("v1 Pod", &stored, Strategic, &added.to_string()).unwrap() == pod((0..40_000).collect()));
}

#[test]
fn one_item_cannot_be_merged_without_end() {
    let pod = value!({"spec": {"containers": [{"name": "a", "image": "i".repeat(100_000)}]}});
    let repeats = |count| value!({"spec": {"containers": vec![value!({"name": "a"}); count]}}).to_string();
    assert_eq!(patch("v1 Pod", &pod, Strategic, &repeats(10)).unwrap(), pod);
    assert_eq!(patch("v1 Pod", &pod, Strategic, &repeats(100)).unwrap_err().code, 413);
}
