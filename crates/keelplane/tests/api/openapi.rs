//! The OpenAPI documents, and how they follow definitions.

use keelplane_object::{Value, value};

use crate::support::{custom::*, *};

const KITES: &str = "apis/test.io/v1";
const KITE: &str = "io.test.v1.Kite";

fn kites(description: &str) -> Value {
    let spec = value!({"type": "object", "description": description, "properties": {"count": {"type": "integer"}}});
    let mut v1 = version("v1", &spec);
    let scale = value!({"specReplicasPath": ".spec.count", "statusReplicasPath": ".status.count"});
    v1.set("subresources", value!({"scale": scale}));
    let mut kites = definition("Kite", [v1]);
    kites.object_mut("spec").set("scope", "Cluster");
    kites
}

async fn links(plane: &Plane) -> Value {
    plane.get("/openapi/v3").await.expect(200).take("paths")
}

fn link<'a>(links: &'a Value, key: &str) -> &'a str {
    links[key]["serverRelativeURL"].text()
}

fn keys(object: &Value) -> Vec<&str> {
    object.entries().map(|(key, _)| key.as_str()).collect()
}

#[tokio::test]
async fn the_index_leads_to_described_schemas() {
    let plane = Plane::start().await;
    let links = links(&plane).await;
    let document = plane.get(link(&links, "api/v1")).await.expect(200);
    let data = &document["components"]["schemas"]["io.k8s.api.core.v1.ConfigMap"]["properties"]["data"];
    assert_eq!(data["additionalProperties"]["type"], "string");
    assert!(data["description"].text().contains("configuration data"), "{data}");
    let patches = document["paths"]["/api/v1/namespaces/{namespace}/configmaps/{name}"].at("patch.requestBody.content");
    assert!(patches.has(STRATEGIC_PATCH) && patches.has("application/apply-patch+yaml"), "{patches}");
}

#[tokio::test]
async fn a_custom_kind_has_only_the_operations_that_it_takes() {
    let plane = Plane::start().await;
    plane.define(&kites("At first.")).await;
    let paths = plane.get(&format!("/openapi/v3/{KITES}")).await.expect(200).take("paths");
    let [all, one, scale] = ["", "/{name}", "/{name}/scale"].map(|rest| format!("/{KITES}/kites{rest}"));
    assert_eq!(keys(&paths), [&all, &one, &scale]);
    let patches = paths[one.as_str()].at("patch.requestBody.content");
    assert_eq!(keys(patches), ["application/apply-patch+yaml", JSON_PATCH, MERGE_PATCH]);
    let answers = paths[scale.as_str()].at("get.responses.200.content");
    assert_eq!(keys(answers), ["application/json", "application/yaml"]);
    assert_eq!(answers["application/json"]["schema"]["$ref"], "#/components/schemas/io.k8s.api.autoscaling.v1.Scale");
}

#[tokio::test]
async fn both_versions_follow_a_definition_to_its_end() {
    let plane = Plane::start().await;
    plane.define(&kites("At first.")).await;
    let (before, swagger) = (links(&plane).await, plane.get("/openapi/v2").await);
    assert_eq!(swagger.expect(200)["definitions"][KITE].at("properties.spec.description"), "At first.");
    let swagger_if_changed = || plane.get("/openapi/v2").header("if-none-match", swagger.header("etag"));
    assert_eq!(swagger_if_changed().await.code, 304);

    let definition = format!("{DEFINITIONS}/kites.test.io");
    plane.patch(&definition, MERGE_PATCH, &kites("Later.")).await.expect(200);
    let after = links(&plane).await;
    assert_eq!(after["api/v1"], before["api/v1"]);
    let stale = plane.get(link(&before, KITES)).await;
    assert_eq!((stale.code, stale.header("location")), (301, link(&after, KITES)));
    let document = plane.get(link(&after, KITES)).await.expect(200);
    assert_eq!(document["components"]["schemas"][KITE].at("properties.spec.description"), "Later.");
    assert_eq!(swagger_if_changed().await.expect(200)["definitions"][KITE].at("properties.spec.description"), "Later.");

    let mut changes = plane.watch(&format!("{DEFINITIONS}?watch=1")).await;
    plane.delete(&definition).await.expect(200);
    while changes.event().await["type"] != "DELETED" {}
    assert!(!links(&plane).await.has(KITES));
    assert_eq!(plane.get(&format!("/openapi/v3/{KITES}")).await.code, 404);
    assert!(!plane.get("/openapi/v2").await.expect(200)["definitions"].has(KITE));
}

#[tokio::test]
async fn v2_has_its_own_spelling_and_no_dangling_reference() {
    let plane = Plane::start().await;
    plane.define(&kites("At first.")).await;
    let answer = plane.get("/openapi/v2").await;
    let (text, document) = (answer.text(), answer.expect(200));
    let mut references = text.split(r#""$ref":""#).skip(1).filter_map(|rest| rest.split('"').next());
    let is_defined = |name| document["definitions"].has(name);
    assert_eq!(references.find(|reference| !reference.strip_prefix("#/definitions/").is_some_and(is_defined)), None);

    let put = &document["paths"]["/apis/test.io/v1/kites/{name}"]["put"];
    let kite = value!({"$ref": format!("#/definitions/{KITE}")});
    assert_eq!(put["consumes"], value!(["application/json", "application/yaml"]));
    assert_eq!(put["parameters"][0], value!({"name": "body", "in": "body", "required": true, "schema": &kite}));
    assert_eq!(put["parameters"][1]["type"], "string");
    assert_eq!(put["responses"]["200"], value!({"description": "OK", "schema": kite}));
}

#[tokio::test]
async fn protobuf_is_asked_for_by_either_name() {
    let plane = Plane::start().await;
    for (path, major, start) in [("/openapi/v2", 2, "\x0a\x032.0"), ("/openapi/v3/api/v1", 3, "\x0a\x053.0.0")] {
        let name = |joint| format!("application/com.github.proto-openapi.spec.v{major}{joint}v1.0+protobuf");
        for accept in [name('@'), format!("*/*, {}", name('.'))] {
            let answer = plane.get(path).header("accept", &accept).await;
            assert_eq!(answer.header("content-type"), name('.'));
            assert!(answer.bytes.starts_with(start.as_bytes()));
        }
        assert_eq!(plane.get(path).header("accept", "application/yaml").await.code, 406);
    }
}
