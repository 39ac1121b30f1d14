//! The small languages that speak of an object's fields.

use keelplane_object::{JsonPath, Value, value};
use keelplane_patch::apply::FieldSet;

use crate::{Target, seeds, text};

pub(crate) const FIELD_SET: Target = Target {
    name: "field_set",
    check: |input| {
        let set = FieldSet::parse(input)?;
        let written = set.encode();
        assert_eq!(FieldSet::parse(written.as_str().as_bytes()), Some(set), "{}", written.as_str());
        Some(())
    },
    seeds: || {
        seeds(&[
            r#"{"f:spec": {".": {}, "f:size": {}, "f:tags": {"v:\"a\"": {}, "v:1.5": {}, "v:[null]": {}, "i:3": {}}}}"#,
            r#"{"f:ports": {"k:{\"port\":80,\"protocol\":\"TCP\"}": {".": {}, "f:name": {}}, "k:{\"a\":true}": {}}}"#,
        ])
    },
};

pub(crate) const JSON_PATH: Target = Target {
    name: "json_path",
    check: |input| {
        JsonPath::parse(text(input)?).ok()?.find(&object());
        Some(())
    },
    seeds: || {
        seeds(&[
            ".items[?(@.name==\"a\")].size",
            ".items[?(@.size >= 1.5)]['name','size']",
            ".items[?(@.name)]..size",
            ".items[-1:].*",
            ".items[0:2:1].name",
            ".items[*,0]",
            r".labels.example\.com/a",
        ])
    },
};

fn object() -> Value {
    value!({
        "count": 3,
        "items": [{"name": "a", "size": 1.5}, {"name": "é", "size": 2.5}],
        "labels": {"example.com/a": "b"},
        "name": "web-1",
    })
}
