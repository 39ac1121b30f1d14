//! Values that keep their spelling.

use keelplane_object::{RawJson, Value, value};
use keelplane_patch::PatchType::{self, Json, Merge, Strategic};

use crate::patch;

const SPELLED: &str = r#"{"b": 1.50, "a": {"x": 1}, "b": 2}"#;

fn patched_data(data: &str, patch_type: PatchType, text: &str) -> Result<Value, u16> {
    let revision = value!({"data": RawJson::new(data.as_bytes()).unwrap(), "revision": 1});
    let patched = patch("apps/v1 ControllerRevision", &revision, patch_type, text);
    patched.map(|mut revision| revision.take("data")).map_err(|status| status.code)
}

#[test]
fn spelling_survives_a_patch_that_keeps_the_meaning() {
    for (patch_type, text) in [
        (Merge, r#"{"revision": 2}"#),
        (Merge, r#"{"data": {"a": {"x": 1}, "absent": null}}"#),
        (Strategic, r#"{"metadata": {"labels": {"a": "b"}}}"#),
        (Strategic, r#"{"data": {"b": 2}}"#),
        (Json, r#"[{"op": "test", "path": "", "value": {"data": {"a": {"x": 1}, "b": 2}, "revision": 1}}]"#),
        (Json, r#"[{"op": "replace", "path": "/data", "value": {"a": {"x": 1}, "b": 2}}]"#),
        (Json, r#"[{"op": "move", "from": "/data/a", "path": "/a"}, {"op": "move", "from": "/a", "path": "/data/a"}]"#),
    ] {
        assert_eq!(patched_data(SPELLED, patch_type, text).unwrap().to_string(), SPELLED, "{text}");
    }
}

#[test]
fn a_patch_can_change_what_is_inside() {
    let changed = Ok(value!({"a": {"x": 1}, "b": 3}));
    assert_eq!(patched_data(SPELLED, Merge, r#"{"data": {"b": 3}}"#), changed);
    assert_eq!(patched_data(SPELLED, Strategic, r#"{"data": {"b": 3}}"#), changed);
    assert_eq!(patched_data(SPELLED, Json, r#"[{"op": "replace", "path": "/data/b", "value": 3}]"#), changed);
    assert_eq!(patched_data(SPELLED, Strategic, r#"{"data": {"a": {"x": 2}}}"#), Err(500));
}

#[test]
fn a_value_that_cannot_be_opened_only_stops_a_patch_that_reaches_into_it() {
    let huge = r#"{"a":1e999}"#;
    assert_eq!(patched_data(huge, Merge, r#"{"revision": 2}"#).unwrap().to_string(), huge);
    assert_eq!(patched_data(huge, Merge, r#"{"data": {"b": 1}}"#), Err(422));
}
