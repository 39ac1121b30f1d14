//! Nodes and ComponentStatuses.

use keelplane_object::value;

use crate::support::{Cases, Plane, names};

const NODES: &str = "/api/v1/nodes";
const NODE: &str = "
metadata: {name: one, labels: {node-role.kubernetes.io/edge: '', kubernetes.io/role: agent}}
spec: {podCIDR: 127.8.0.0/24, providerID: 'rack://1', unschedulable: true, taints: [{key: wet, effect: NoExecute}]}
status:
  capacity: {cpu: '0.0001'}
  conditions: [{type: Ready, status: 'False'}]
  addresses: [{type: InternalIP, address: 127.0.0.9}]
";

#[tokio::test]
async fn a_node_registers_with_its_status_and_keeps_its_identity() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, NODES, NODE);
    cases
        .defaults(&[
            ("", "spec.podCIDRs: [127.8.0.0/24], status.allocatable: {cpu: 1m}"),
            (
                "spec.podCIDRs: [127.9.0.0/24], spec.configSource: {}",
                "spec.podCIDRs: [127.8.0.0/24], spec.configSource: null",
            ),
        ])
        .await;
    cases
        .create(&[
            ("spec.taints[1]: {key: wet, effect: NoExecute, value: very}", "metadata.taints[1] Duplicate"),
            ("spec.taints[0].effect: Never", "metadata.taints[0].effect NotSupported"),
            ("spec.podCIDRs: [127.8.0.0/24, 127.9.0.0/24]", "spec.podCIDRs Invalid"),
            ("status.allocatable.pods: 1500m", "status.allocatable.pods Invalid"),
            ("metadata.annotations: {scheduler.alpha.kubernetes.io/taints: wet}", "metadata.annotations Invalid"),
        ])
        .await;
    cases.warnings(&[("spec.externalID: old, spec.podCIDR: 127.8.0.1/24", 2)]).await;
    cases
        .update(&[
            ("spec.unschedulable: false, spec.taints: null", ""),
            ("spec.podCIDR: 127.9.0.0/24, spec.providerID: null", "spec.podCIDRs Forbidden, spec.providerID Forbidden"),
        ])
        .await;
    let repeated = "status.addresses[1]: {type: InternalIP, address: 127.0.0.9}";
    cases.update_at("status", &[(repeated, "status.addresses[1] Duplicate")]).await;

    let table = plane.get(NODES).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").await.expect(200);
    let cells = [1, 2, 5, 6].map(|column| table["rows"][0]["cells"][column].text());
    assert_eq!(cells, ["NotReady,SchedulingDisabled", "agent,edge", "127.0.0.9", "<none>"]);
    assert!(names(&plane.get(&format!("{NODES}?fieldSelector=spec.unschedulable=false")).await.expect(200)).is_empty());
}

#[tokio::test]
async fn the_store_is_the_one_component() {
    let plane = Plane::start().await;
    let answer = plane.get("/api/v1/componentstatuses").await;
    assert_eq!(names(&answer.expect(200)), ["etcd-0"]);
    assert!(answer.header("warning").contains("deprecated"));
    let store = plane.get("/api/v1/componentstatuses/etcd-0").await.expect(200);
    assert_eq!(store["conditions"], value!([{"type": "Healthy", "status": "True", "message": "ok"}]));
    plane.get("/api/v1/componentstatuses/scheduler").await.expect(404);
}
