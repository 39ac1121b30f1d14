//! What a CustomResourceDefinition must look like. Its parts are written in YAML.

use keelplane_object::{Value, value, yaml};

use crate::support::*;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

fn version(name: &str, spec: Value) -> Value {
    let schema = value!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    value!({"name": name, "served": true, "storage": name == "v1", "schema": schema})
}

fn definition(spec: Value) -> Value {
    value!({
        "metadata": {"name": "boats.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Boat", "plural": "boats"},
            "versions": [version("v1", spec)],
        },
    })
}

fn plain() -> Value {
    definition(parse("{type: object, properties: {name: {type: string}}}"))
}

/// The fields that are blamed, without `prefix`.
async fn refusal(plane: &Plane, definition: &Value, prefix: &str) -> String {
    let status = plane.post(DEFINITIONS, definition).await.expect(422);
    let mut fields = faults(&status);
    fields.dedup();
    fields.join(" ").replace(prefix, "")
}

#[tokio::test]
async fn a_definition_is_defaulted_and_remembers_its_storage_versions() {
    let plane = Plane::start().await;
    let made = plane.post(DEFINITIONS, &plain()).await.expect(201);
    assert_eq!(made["spec"]["names"], parse("{kind: Boat, listKind: BoatList, plural: boats, singular: boat}"));
    assert_eq!(made["spec"]["conversion"], parse("{strategy: None}"));
    assert_eq!(made["status"]["storedVersions"], value!(["v1"]));

    let url = format!("{DEFINITIONS}/boats.example.com");
    let [mut old, mut new] = ["v1", "v2"].map(|name| version(name, value!({"type": "string"})));
    old.set("storage", false);
    new.set("storage", true);
    let moved = plane.patch(&url, MERGE_PATCH, &value!({"spec": {"versions": [old, &new]}})).await.expect(200);
    assert_eq!(moved["status"]["storedVersions"], value!(["v1", "v2"]));
    assert_eq!(moved["metadata"]["generation"], 2);
    let dropped = plane.patch(&url, MERGE_PATCH, &value!({"spec": {"versions": [new]}})).await.expect(422);
    assert_eq!(faults(&dropped), ["status.storedVersions[0]"]);

    let deleted = plane.delete(&url).await.expect(200);
    assert_eq!(deleted["metadata"]["finalizers"], value!(["customresourcecleanup.apiextensions.k8s.io"]));
    assert_eq!(deleted["metadata"]["generation"], 2);
}

#[tokio::test]
async fn a_broken_schema_is_refused_with_its_path() {
    let plane = Plane::start().await;
    for (schema, blamed) in [
        ("{type: object, properties: {a: {minimum: 1}}}", "properties[a].type"),
        ("{type: array}", "items"),
        ("{type: string, pattern: 'a++'}", "pattern"),
        ("{type: string, additionalItems: true}", "additionalItems"),
        ("{type: string, oneOf: [{not: {title: t}}]}", "oneOf[0].not.title"),
        ("{type: object, x-kubernetes-embedded-resource: true}", "properties"),
        ("{type: array, x-kubernetes-list-type: set, items: {type: object}}", "items.x-kubernetes-map-type"),
        (
            "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, b], \
              items: {type: object, properties: {a: {type: string}}}}",
            "items.properties[a].default x-kubernetes-list-map-keys",
        ),
        ("{type: object, default: {a: 1}}", "default"),
        ("{type: object, properties: {a: {type: string}}, default: {a: 1}}", "default.a"),
        (
            "{type: object, x-kubernetes-embedded-resource: true, properties: {metadata: \
              {type: object, properties: {name: {type: string, default: a/b}}}}}",
            "properties[metadata].properties[name].default",
        ),
    ] {
        let prefix = "spec.validation.openAPIV3Schema.properties[spec].";
        assert_eq!(refusal(&plane, &definition(parse(schema)), prefix).await, blamed, "{schema}");
    }
}

#[tokio::test]
async fn broken_settings_are_refused_with_their_paths() {
    let plane = Plane::start().await;
    for (of_spec, of_version, blamed) in [
        ("{scope: Planet}", "{}", "scope"),
        ("{names: {kind: Boat, plural: ships, shortNames: [B]}}", "{}", "metadata.name names.shortNames[0]"),
        (
            "{conversion: {strategy: Webhook, webhook: {clientConfig: {url: 'http://localhost'}, conversionReviewVersions: [v9]}}}",
            "{}",
            "conversion.conversionReviewVersions conversion.webhookClientConfig.url",
        ),
        ("{}", r#"{deprecated: true, deprecationWarning: "a\u200b"}"#, "versions[0].deprecationWarning"),
        (
            "{}",
            "{additionalPrinterColumns: [{name: A, type: string, jsonPath: a}]}",
            "additionalPrinterColumns[0].JSONPath",
        ),
        ("{}", "{selectableFields: [{jsonPath: .spec.name}, {jsonPath: .spec}]}", "selectableFields[1].jsonPath"),
        (
            "{}",
            "{subresources: {scale: {specReplicasPath: .spec.n, statusReplicasPath: .spec.n}}}",
            "subresources.scale.statusReplicasPath",
        ),
    ] {
        let mut definition = plain();
        let spec = definition.object_mut("spec");
        spec.make_map().extend(parse(of_spec).make_map().clone());
        spec.array_mut("versions")[0].make_map().extend(parse(of_version).make_map().clone());
        assert_eq!(refusal(&plane, &definition, "spec.").await, blamed);
    }
}

#[tokio::test]
async fn a_group_of_kubernetes_needs_approval() {
    let plane = Plane::start().await;
    let mut definition = plain();
    definition.object_mut("spec").set("group", "sea.k8s.io");
    definition.set("metadata", value!({"name": "boats.sea.k8s.io"}));
    assert_eq!(refusal(&plane, &definition, "metadata.").await, "annotations[api-approved.kubernetes.io]");
    definition.object_mut("metadata").set("annotations", value!({"api-approved.kubernetes.io": "unapproved so far"}));
    plane.post(DEFINITIONS, &definition).await.expect(201);
}

#[tokio::test]
async fn an_unknown_format_draws_a_warning() {
    let plane = Plane::start().await;
    let answer = plane.post(DEFINITIONS, &definition(parse("{type: string, format: knots}"))).await;
    answer.expect(201);
    assert!(answer.header("warning").contains(r#"unrecognized format \"knots\""#));
}

#[tokio::test]
async fn a_schema_may_nest_deeply_but_not_without_end() {
    let plane = Plane::start().await;
    for (depth, code) in [(240, 201), (300, 400)] {
        let mut schema = (0..depth).fold(value!({}), |inner, _| value!({"not": inner}));
        schema.make_map().extend([("type", "string"), ("default", "a")]);
        plane.post(DEFINITIONS, &definition(schema)).await.expect(code);
    }
}
