//! The condition `Available`.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
    time::Duration,
};

use super::*;
use crate::support::{CONFIGMAPS, MERGE_PATCH, eventually};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";

#[tokio::test]
async fn the_condition_names_what_the_service_lacks() {
    let peer = Peer::start_as(HOST, |_| async { peer::text(200, "") }).await;
    let plane = Plane::start().await;
    plane.post(API_SERVICES, &api_service(&peer, peer.port())).await.expect(201);
    assert_eq!(await_reason(&plane, NAME, "ServiceNotFound").await["status"], "False");
    let refused = plane.get(SHIPS).await;
    assert_eq!((refused.code, refused.text().as_str()), (503, "service unavailable\n"));
    plane.get(CONFIGMAPS).await.expect(200);
    let table = plane.get(OBJECT).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").await.expect(200);
    assert_eq!(table["rows"].items()[0]["cells"].items()[1..3], ["default/fleet", "False (ServiceNotFound)"]);

    // It is headless, so that there is no address to dial.
    let service = value!({"metadata": {"name": "fleet"}, "spec": {"clusterIP": "None", "ports": [{"port": 1}]}});
    plane.post(SERVICES, &service).await.expect(201);
    await_reason(&plane, NAME, "ServicePortError").await;
    let (service, ports) = (format!("{SERVICES}/fleet"), value!([{"name": "api", "port": i64::from(peer.port())}]));
    plane.patch(&service, MERGE_PATCH, &value!({"spec": {"ports": &ports}})).await.expect(200);
    await_reason(&plane, NAME, "EndpointsNotFound").await;
    let slice = value!({
        "metadata": {"name": "fleet-a", "labels": {"kubernetes.io/service-name": "fleet"}},
        "addressType": "FQDN",
        "ports": ports,
        "endpoints": [{"addresses": ["fleet.localhost"], "conditions": {"ready": false}}],
    });
    plane.post(SLICES, &slice).await.expect(201);
    await_reason(&plane, NAME, "MissingEndpoints").await;

    plane.delete(&service).await.expect(200);
    await_reason(&plane, NAME, "ServiceNotFound").await;
    let external = value!({"type": "ExternalName", "externalName": "localhost"});
    plane.post(SERVICES, &value!({"metadata": {"name": "fleet"}, "spec": external})).await.expect(201);
    assert_eq!(await_reason(&plane, NAME, "Passed").await["status"], "True");
    assert_eq!(plane.get(SHIPS).await.code, 200);

    plane.patch(OBJECT, MERGE_PATCH, &value!({"spec": {"service": null, "caBundle": null}})).await.expect(200);
    await_reason(&plane, NAME, "Local").await;
    assert_eq!(plane.get(SHIPS).await.code, 404);
}

#[tokio::test]
async fn an_extension_is_checked_again_with_no_change_and_only_news_is_written() {
    let code = Arc::new(AtomicU16::new(500));
    let current = code.clone();
    let peer = Peer::start_as(HOST, move |_| std::future::ready(peer::text(current.load(Ordering::Relaxed), ""))).await;
    let plane = Plane::start_with(ControlPlane::builder().route_service("default/fleet", peer.address())).await;
    plane.post(API_SERVICES, &api_service(&peer, 443)).await.expect(201);
    let failed = await_reason(&plane, NAME, "FailedDiscoveryCheck").await;
    assert!(failed["message"].text().ends_with("bad status 500"), "{failed}");
    let check = &peer.seen()[0];
    assert_eq!(check.header("x-remote-user"), "system:kube-aggregator");
    assert_eq!(check.header("x-remote-group"), "system:masters");

    let (before, checks) = (plane.get(OBJECT).await.expect(200), peer.seen().len());
    eventually(async {
        while peer.seen().len() < checks + 9 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
    assert_eq!(plane.get(OBJECT).await.expect(200), before);

    code.store(200, Ordering::Relaxed);
    await_reason(&plane, NAME, "Passed").await;
}

#[tokio::test]
async fn an_untrusted_or_dead_extension_is_unavailable() {
    let (plane, peer) = extended(|_| peer::text(200, "")).await;
    let trust = |spec: Value| plane.patch(OBJECT, MERGE_PATCH, &value!({"spec": spec}));
    trust(value!({"caBundle": Peer::start(|_| async { peer::text(200, "") }).await.ca_bundle()})).await.expect(200);
    assert_eq!(plane.get(SHIPS).await.code, 503);
    let failed = await_reason(&plane, NAME, "FailedDiscoveryCheck").await;
    assert!(failed["message"].text().contains("certificate"), "{failed}");

    trust(value!({"caBundle": null, "insecureSkipTLSVerify": true})).await.expect(200);
    await_reason(&plane, NAME, "Passed").await;
    assert_eq!(plane.get(SHIPS).await.code, 200);
    drop(peer);
    trust(value!({"versionPriority": 8})).await.expect(200);
    await_reason(&plane, NAME, "FailedDiscoveryCheck").await;
    assert_eq!(plane.get(SHIPS).await.code, 503);
}
