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
