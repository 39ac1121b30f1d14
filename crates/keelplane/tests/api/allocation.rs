//! Cluster IPs, node ports and the `kubernetes` Service.

use std::collections::HashSet;

use futures_util::future::join_all;
use keelplane::ControlPlane;
use keelplane_object::{Meta, Value, value};

use crate::support::{Answer, MERGE_PATCH, Plane, faults, named, names};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const ENDPOINTS: &str = "/api/v1/namespaces/default/endpoints";
const ADDRESSES: &str = "/apis/networking.k8s.io/v1/ipaddresses";
const RANGES: &str = "/apis/networking.k8s.io/v1/servicecidrs";

async fn create(plane: &Plane, name: &str, mut spec: Value) -> Answer {
    spec.set_default("ports", value!([{"port": 25}]));
    plane.post(SERVICES, &value!({"metadata": {"name": name}, "spec": spec})).await
}

async fn edit(plane: &Plane, name: &str, patch: Value) -> Value {
    plane.patch(&format!("{SERVICES}/{name}"), MERGE_PATCH, &patch).await.expect(200)
}

async fn addresses(plane: &Plane) -> Vec<String> {
    names(&plane.get(ADDRESSES).await.expect(200)).into_iter().map(String::from).collect()
}

fn pinned() -> Value {
    value!({"type": "NodePort", "clusterIP": "127.100.0.9", "ports": [{"port": 25, "nodePort": 30050}]})
}

#[tokio::test]
async fn concurrent_services_fill_the_ranges_with_no_value_given_twice() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ControlPlane::builder().data_dir(folder.path()).service_cluster_ip_range("127.109.0.0/27");
    let plane = &Plane::start_with(builder.service_node_port_range(4001..=4029)).await;
    let make =
        |index| async move { create(plane, &format!("s{index}"), value!({"type": "NodePort"})).await.expect(201) };
    let made = join_all((0..29).map(make)).await;
    let ports: HashSet<_> = made.iter().map(|service| service["spec"]["ports"][0]["nodePort"].int()).collect();
    assert_eq!(ports, (4001..=4029).collect());
    let given: HashSet<_> = made.iter().map(|service| service["spec"]["clusterIP"].text().to_owned()).collect();
    assert_eq!(given, (2..=30).map(|host| format!("127.109.0.{host}")).collect());
    assert!(create(plane, "late", Value::object()).await.expect(500)["message"].text().contains("range is full"));

    plane
        .post(RANGES, &value!({"metadata": {"name": "more"}, "spec": {"cidrs": ["127.108.0.0/24"]}}))
        .await
        .expect(201);
    let late = create(plane, "late", Value::object()).await.expect(201);
    assert!(late["spec"]["clusterIP"].text().starts_with("127.108.0."));
}

#[tokio::test]
async fn a_write_that_stores_nothing_takes_nothing() {
    let plane = Plane::start().await;
    let service = value!({"metadata": {"name": "a"}, "spec": pinned()});
    plane.post(&format!("{SERVICES}?dryRun=All"), &service).await.expect(201);
    create(&plane, "1st", pinned()).await.expect(422);
    create(&plane, "kubernetes", pinned()).await.expect(409);
    plane.post(SERVICES, &service).await.expect(201);
    plane.delete(&format!("{SERVICES}/a?dryRun=All")).await.expect(200);

    assert_eq!(faults(&create(&plane, "b", pinned()).await.expect(422)), ["spec.clusterIPs"]);
    let same_port = value!({"type": "NodePort", "ports": [{"port": 26, "nodePort": 30050}]});
    assert_eq!(faults(&create(&plane, "b", same_port).await.expect(422)), ["spec.ports[0].nodePort"]);
    assert_eq!(addresses(&plane).await, ["127.100.0.1", "127.100.0.9"]);
}

#[tokio::test]
async fn values_are_free_again_as_soon_as_their_service_lets_go() {
    let plane = Plane::start().await;
    create(&plane, "a", pinned()).await.expect(201);
    edit(&plane, "a", value!({"spec": {"type": "ExternalName", "externalName": "test.io"}})).await;
    create(&plane, "b", pinned()).await.expect(201);
    plane.delete(&format!("{SERVICES}/b")).await.expect(200);
    create(&plane, "c", pinned()).await.expect(201);

    plane.post(ENDPOINTS, &named("c")).await.expect(201);
    edit(&plane, "c", value!({"metadata": {"finalizers": ["test.io/hold"]}})).await;
    plane.delete(&format!("{SERVICES}/c")).await.expect(200);
    create(&plane, "d", pinned()).await.expect(422);
    edit(&plane, "c", value!({"metadata": {"finalizers": null}})).await;
    create(&plane, "d", pinned()).await.expect(201);
    plane.get(&format!("{ENDPOINTS}/c")).await.expect(404);
}

#[tokio::test]
async fn a_dual_stack_service_gains_and_loses_its_second_address() {
    let plane = Plane::start_with(ControlPlane::builder().service_cluster_ip_range("fd00::/64,127.109.0.0/24")).await;
    let single = create(&plane, "a", Value::object()).await.expect(201);
    assert_eq!(single["spec"]["ipFamilies"], value!(["IPv6"]));
    let dual = edit(&plane, "a", value!({"spec": {"ipFamilyPolicy": "RequireDualStack"}})).await;
    assert_eq!(dual["spec"]["clusterIPs"][0], single["spec"]["clusterIP"]);
    assert!(addresses(&plane).await.iter().any(|address| dual["spec"]["clusterIPs"][1] == address.as_str()));
    let again = edit(&plane, "a", value!({"spec": {"ipFamilyPolicy": "SingleStack"}})).await;
    assert_eq!(again["spec"], single["spec"]);
    assert_eq!(addresses(&plane).await.len(), 2);
}

#[tokio::test]
async fn a_restart_keeps_allocations_and_points_the_kubernetes_service_at_the_server() {
    let folder = tempfile::tempdir().unwrap();
    let start = |address: &str| {
        Plane::start_with(ControlPlane::builder().data_dir(folder.path()).advertise_address(address.parse().unwrap()))
    };
    let plane = start("203.0.113.8").await;
    create(&plane, "a", pinned()).await.expect(201);
    plane.control.shutdown().await;

    let plane = start("203.0.113.9").await;
    create(&plane, "b", pinned()).await.expect(422);
    let port: i64 = plane.address.rsplit(':').next().unwrap().parse().unwrap();
    let own = plane.get(&format!("{SERVICES}/kubernetes")).await.expect(200);
    assert_eq!((own["spec"]["clusterIP"].text(), own["spec"]["ports"][0]["targetPort"].int()), ("127.100.0.1", port));
    let slice = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";
    assert_eq!(plane.get(slice).await.expect(200)["endpoints"][0]["addresses"], value!(["203.0.113.9"]));
    let subset = &plane.get(&format!("{ENDPOINTS}/kubernetes")).await.expect(200)["subsets"][0];
    assert_eq!((subset["addresses"][0]["ip"].text(), subset["ports"][0]["port"].int()), ("203.0.113.9", port));
}

#[tokio::test]
async fn what_a_user_deletes_comes_back() {
    let plane = Plane::start().await;
    for (collection, name) in [(ADDRESSES, "127.100.0.1"), (SERVICES, "kubernetes"), (RANGES, "kubernetes")] {
        let mut watch = plane.watch(&format!("{collection}?watch=1")).await;
        assert_eq!(watch.event().await["object"].name(), name);
        plane.delete(&format!("{collection}/{name}")).await.expect(200);
        assert_eq!(watch.event().await["type"], "DELETED");
        assert_eq!(watch.event().await["type"], "ADDED");
    }
}

#[tokio::test]
async fn a_bad_range_stops_the_start() {
    let builder = ControlPlane::builder;
    for (builder, cause) in [
        (builder().service_cluster_ip_range("127.109.0.0"), "is not a network"),
        (builder().service_cluster_ip_range("127.109.0.0/30"), "fewer than 8 addresses"),
        (builder().service_cluster_ip_range("127.108.0.0/24,127.109.0.0/24"), "one for IPv6"),
        (builder().service_node_port_range(0..=9), "0-9 is not a range of ports"),
    ] {
        let error = builder.start().await.err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
