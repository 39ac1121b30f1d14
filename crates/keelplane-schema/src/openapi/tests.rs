use keelplane_object::{Value, value};

use super::Components;
use crate::builtin;

fn components_of(api_version: &str, kind: &str) -> Value {
    let descriptions = value!({"io.k8s.api.core.v1.Pod": "A pod.", "io.k8s.api.core.v1.Pod/spec": "Its spec."});
    let mut components = Components::new(&descriptions);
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
