//! What the server says of itself.

use crate::support::*;

#[tokio::test]
async fn legacy_and_aggregated_discovery_name_the_same_resources() {
    let plane = Plane::start().await;
    let accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    let aggregated = plane.get("/api").header("accept", accept).await;
    let (document, legacy) = (aggregated.expect(200), plane.get("/api/v1").await.expect(200));
    let resources = document["items"][0]["versions"][0]["resources"].items().iter().map(|each| each["resource"].text());
    let listed = legacy["resources"].items().iter().map(|each| each["name"].text()).filter(|name| !name.contains('/'));
    assert_eq!(Vec::from_iter(resources), Vec::from_iter(listed));

    let again = plane.get("/api").header("accept", accept).header("if-none-match", aggregated.header("etag")).await;
    assert_eq!(again.code, 304);
}

#[tokio::test]
async fn the_openapi_index_leads_to_described_schemas() {
    let plane = Plane::start().await;
    let index = plane.get("/openapi/v3").await.expect(200);
    let document = plane.get(index["paths"]["api/v1"]["serverRelativeURL"].text()).await.expect(200);
    let data = &document["components"]["schemas"]["io.k8s.api.core.v1.ConfigMap"]["properties"]["data"];
    assert_eq!(data["additionalProperties"]["type"], "string");
    assert!(data["description"].text().contains("configuration data"), "{data}");
    assert!(document["paths"]["/api/v1/namespaces/{namespace}/configmaps/{name}"].has("patch"));
}
