use keelplane_object::value;

use crate::support::*;

const SECRETS: &str = "/api/v1/namespaces/default/secrets";

#[tokio::test]
async fn every_fault_of_a_config_map_is_reported() {
    let plane = Plane::start().await;
    let sent = value!({"metadata": {"name": "A"}, "data": {"a/b": "", "k": ""}, "binaryData": {"k": ""}});
    assert_eq!(faults(&plane.post(CONFIGMAPS, &sent).await.expect(422)), ["data[a/b]", "data[k]", "metadata.name"]);
}

#[tokio::test]
async fn an_immutable_secret_keeps_its_data_and_shows_it_in_no_error() {
    let plane = Plane::start().await;
    let sent = value!({"metadata": {"name": "a"}, "immutable": true, "stringData": {"k": "hunter2"}});
    let made = plane.post(SECRETS, &sent).await.expect(201);
    assert_eq!((made["type"].text(), &made["data"]), ("Opaque", &value!({"k": "aHVudGVyMg=="})));
    let refusal = plane.patch(&format!("{SECRETS}/a"), MERGE_PATCH, &value!({"data": {"l": "aHVudGVyMw=="}})).await;
    assert_eq!(faults(&refusal.expect(422)), ["data"]);
    assert!(!refusal.text().contains("aHVudGVy"));
}

#[tokio::test]
async fn a_lease_is_made_by_an_update_and_renewed_only_at_its_version() {
    let plane = Plane::start().await;
    let path = "/apis/coordination.k8s.io/v1/namespaces/default/leases/a";
    let made = plane.put(path, &named("a")).await.expect(201);
    assert_eq!(faults(&plane.put(path, &named("a")).await.expect(422)), ["metadata.resourceVersion"]);
    plane.put(path, &made).await.expect(200);
}
