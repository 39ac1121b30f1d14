use keelplane_object::{Value, value};

use super::{Components, CustomKind, Dialect, Encoding};
use crate::builtin;

fn components_of(api_version: &str, kind: &str) -> Value {
    let descriptions = value!({"io.k8s.api.core.v1.Pod": "A pod.", "io.k8s.api.core.v1.Pod/spec": "Its spec."});
    let mut components = Components::new(Dialect::V3, &descriptions);
    components.mention(&builtin::kind(api_version, kind).unwrap());
    components.finish()
}

fn reference(name: &str) -> Value {
    value!({"$ref": format!("#/components/schemas/io.k8s.{name}")})
}

#[test]
fn a_kind_has_its_name_and_descriptions() {
    let pod = &components_of("v1", "Pod")["io.k8s.api.core.v1.Pod"];
    assert_eq!(pod["description"], "A pod.");
    assert_eq!(pod["x-kubernetes-group-version-kind"], value!([{"group": "", "version": "v1", "kind": "Pod"}]));
    assert_eq!(
        pod["properties"]["spec"],
        value!({"allOf": [reference("api.core.v1.PodSpec")], "default": {}, "description": "Its spec."})
    );
}

#[test]
fn fields_have_the_keywords_that_clients_merge_by() {
    let components = components_of("v1", "Pod");
    let spec = &components["io.k8s.api.core.v1.PodSpec"];
    assert_eq!(spec["required"], value!(["containers"]));
    let expected = value!({
        "volumes": {
            "type": "array",
            "items": {"allOf": [reference("api.core.v1.Volume")], "default": {}},
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
            "x-kubernetes-patch-merge-key": "name",
            "x-kubernetes-patch-strategy": "merge,retainKeys",
        },
        "nodeSelector": {
            "type": "object",
            "additionalProperties": {"type": "string", "default": ""},
            "x-kubernetes-map-type": "atomic",
        },
        "overhead": {"type": "object", "additionalProperties": reference("apimachinery.pkg.api.resource.Quantity")},
        "priority": {"type": "integer", "format": "int32"},
        "restartPolicy": {"type": "string", "enum": ["Always", "Never", "OnFailure"]},
    });
    for (field, expected) in expected.entries() {
        assert_eq!(&spec["properties"][field.as_str()], expected, "{field}");
    }
}

#[test]
fn every_reference_leads_to_a_component_even_in_a_cycle() {
    let components = components_of("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    let text = components.to_string();
    let names: Vec<_> = text.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(names.iter().any(|name| name.ends_with(".JSONSchemaProps")));
    assert_eq!(names.iter().find(|name| !components.has(name)), None);
}

#[test]
fn v2_has_plain_references_and_no_defaults_or_alternatives() {
    let mut components = Components::new(Dialect::V2, Value::NULL);
    components.mention(&builtin::known("v1", "Pod"));
    let definitions = components.finish();
    let spec = &definitions["io.k8s.api.core.v1.Pod"]["properties"]["spec"];
    assert_eq!(spec, &value!({"$ref": "#/definitions/io.k8s.api.core.v1.PodSpec"}));
    assert_eq!(definitions["io.k8s.apimachinery.pkg.api.resource.Quantity"], value!({"type": "string"}));
}

fn published(dialect: Dialect, schema: Value) -> Value {
    let mut components = Components::new(dialect, Value::NULL);
    let (api_version, selectable) = ("toys.example.com/v1", vec!["spec.size"]);
    components.define(CustomKind { api_version, kind: "Kite", list_kind: "Flock", schema, selectable });
    components.finish()
}

fn published_field(dialect: Dialect, field: &Value) -> Value {
    let root = value!({"type": "object", "properties": {"field": field}});
    published(dialect, root)["com.example.toys.v1.Kite"]["properties"]["field"].clone()
}

#[test]
fn a_custom_kind_gets_metadata_and_a_list() {
    let schemas = published(Dialect::V3, value!({"type": "object", "properties": {"metadata": {"type": "object"}}}));
    let (kite, flock) = (&schemas["com.example.toys.v1.Kite"], &schemas["com.example.toys.v1.Flock"]);
    assert_eq!(kite["properties"]["metadata"], reference("apimachinery.pkg.apis.meta.v1.ObjectMeta"));
    assert_eq!(kite["x-kubernetes-selectable-fields"], value!([{"fieldPath": "spec.size"}]));
    assert_eq!(flock["properties"]["metadata"], reference("apimachinery.pkg.apis.meta.v1.ListMeta"));
    assert_eq!(flock.at("properties.items.items.$ref"), "#/components/schemas/com.example.toys.v1.Kite");
    assert_eq!(flock["x-kubernetes-group-version-kind"][0]["kind"], "Flock");
}

#[test]
fn v3_keeps_a_definitions_keywords_and_unfolds_int_or_string() {
    let either = value!([{"type": "integer"}, {"type": "string"}]);
    let cases = value!([
        [
            {"type": "string", "nullable": true, "default": "a", "example": "b", "not": {"enum": ["c"], "example": "d"}},
            {"type": "string", "nullable": true, "default": "a", "not": {"enum": ["c"]}},
        ],
        [
            {"type": "object", "properties": {"example": {"type": "string"}}, "default": {"example": "a"}},
            {"type": "object", "properties": {"example": {"type": "string"}}, "default": {"example": "a"}},
        ],
        [{"x-kubernetes-int-or-string": true}, {"x-kubernetes-int-or-string": true, "anyOf": &either}],
        [
            {"x-kubernetes-int-or-string": true, "anyOf": &either},
            {"x-kubernetes-int-or-string": true, "anyOf": &either},
        ],
        [
            {"x-kubernetes-int-or-string": true, "anyOf": [{"maxLength": 3}]},
            {"x-kubernetes-int-or-string": true, "anyOf": [{"maxLength": 3}], "allOf": [{"anyOf": &either}]},
        ],
    ]);
    for case in cases.items() {
        assert_eq!(published_field(Dialect::V3, &case[0]), case[1]);
    }
}

#[test]
fn v2_lets_through_all_that_the_server_would() {
    let (text, maybe) = (value!({"type": "string"}), value!({"type": "string", "nullable": true}));
    let cases = value!([
        [{"type": "string", "default": "a", "maxLength": 3, "oneOf": [{}]}, {"type": "string", "maxLength": 3}],
        [{"type": "array", "items": &text, "nullable": true}, {}],
        [
            {"type": "object", "properties": {"a": &text, "b": &maybe}, "required": ["a", "b"]},
            {"type": "object", "properties": {"a": &text, "b": {}}, "required": ["a"]},
        ],
        [
            {"type": "object", "additionalProperties": &maybe, "required": ["a"]},
            {"type": "object", "additionalProperties": {}},
        ],
        [
            {"type": "object", "properties": {"a": &text}, "x-kubernetes-preserve-unknown-fields": true},
            {"x-kubernetes-preserve-unknown-fields": true},
        ],
    ]);
    for case in cases.items() {
        assert_eq!(published_field(Dialect::V2, &case[0]), case[1]);
    }
    let open = value!({"type": "object", "required": ["spec"], "x-kubernetes-preserve-unknown-fields": true});
    let kite = &published(Dialect::V2, open)["com.example.toys.v1.Kite"];
    assert!(kite["type"] == "object" && !kite.has("properties") && !kite.has("required"), "{kite}");
}

#[test]
fn an_embedded_resource_gets_its_header_unless_that_would_close_it() {
    let mut embedded = value!({"type": "object", "required": ["kind"], "x-kubernetes-embedded-resource": true});
    assert_eq!(published_field(Dialect::V2, &embedded)["required"], value!(["kind", "apiVersion"]));
    embedded.set("x-kubernetes-preserve-unknown-fields", true);
    assert!(published_field(Dialect::V3, &embedded)["properties"].has("metadata"));
    assert!(!published_field(Dialect::V2, &embedded).has("properties"));
}

#[test]
fn chapters_join_into_one_document_with_shared_definitions_once() {
    let document = |encoding: Encoding| {
        let shared = value!({"S": {"type": "t"}});
        let chapters = ["/b", "/a"].map(|path| encoding.chapter(&value!({(path): {}}), &shared));
        encoding.v2(&value!({"swagger": "2.0"}), &chapters.each_ref()).concat()
    };
    let json = br#"{"swagger":"2.0","paths":{"/a":{},"/b":{}},"definitions":{"S":{"type":"t"}}}"#;
    assert_eq!(document(Encoding::Json), json);
    let swagger = b"\x0a\x032.0";
    let paths = b"\x42\x10\x12\x06\x0a\x02/a\x12\x00\x12\x06\x0a\x02/b\x12\x00";
    let definitions = b"\x4a\x0d\x0a\x0b\x0a\x01S\x12\x06\xb2\x01\x03\x0a\x01t";
    assert_eq!(document(Encoding::Protobuf), [&swagger[..], paths, definitions].concat());
}

#[test]
fn v3_protobuf_tells_references_from_schemas() {
    let document = value!({"components": {"schemas": {"A": {"items": {"$ref": "r"}, "x-a": true}}}});
    let items = b"\xf2\x01\x07\x0a\x05\x12\x03\x0a\x01r";
    let extension = b"\xa2\x02\x0e\x0a\x03x-a\x12\x07\x12\x05true\n";
    let expected = [&b"\x2a\x26\x0a\x24\x0a\x22\x0a\x01A\x12\x1d\x0a\x1b"[..], items, extension].concat();
    assert_eq!(*Encoding::Protobuf.v3(&document), expected);
}
