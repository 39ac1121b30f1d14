//! Deleting a namespace in which an extension keeps objects.

use keelplane::ControlPlane;
use keelplane_object::{Meta, value};

use super::{API_SERVICES, HOST, NAME, OBJECT, api_service, await_reason, is_for_ships};
use crate::support::{
    MERGE_PATCH, Plane,
    custom::condition,
    named,
    peer::{self, Peer, Seen},
};

const PORT: &str = "/api/v1/namespaces/port";

#[tokio::test]
async fn a_namespace_waits_for_an_extension_and_has_it_delete_its_objects() {
    let peer = Peer::start_as(HOST, |seen: Seen| async move {
        let ships = value!({"name": "ships", "namespaced": true, "verbs": ["delete", "deletecollection", "list"]});
        peer::json(200, &if is_for_ships(&seen) { value!({"items": []}) } else { value!({"resources": [ships]}) })
    })
    .await;
    let builder = ControlPlane::builder().controllers("namespace").route_service("default/fleet", peer.address());
    let plane = Plane::start_with(builder).await;
    let mut unreachable = api_service(&peer, 443);
    unreachable.object_mut("spec").object_mut("service").set("name", "absent");
    plane.post(API_SERVICES, &unreachable).await.expect(201);
    plane.post("/api/v1/namespaces", &named("port")).await.expect(201);
    assert!(plane.delete(PORT).await.expect(200).is_terminating());
    plane.until(PORT, |port| condition(port, "NamespaceDeletionDiscoveryFailure")["status"] == "True").await;

    plane.patch(OBJECT, MERGE_PATCH, &value!({"spec": {"service": {"name": "fleet"}}})).await.expect(200);
    await_reason(&plane, NAME, "Passed").await;
    plane.until_gone(PORT).await;
    let deletion = peer.seen().into_iter().find(|seen| seen.method == "DELETE").unwrap();
    assert_eq!(deletion.uri.path(), "/apis/fleet.test/v1/namespaces/port/ships");
    assert_eq!(deletion.header("x-remote-user"), "system:serviceaccount:kube-system:namespace-controller");
}
