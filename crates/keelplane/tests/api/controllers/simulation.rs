//! Simulated nodes and their pods.

use keelplane::ControlPlane;
use keelplane_object::{Meta, Value, value};

use crate::support::{MERGE_PATCH, Plane, names, reconciled::PODS};

const NODES: &str = "/api/v1/nodes";

async fn simulating(builder: keelplane::Builder, nodes: u16) -> Plane {
    Plane::start_with(builder.simulated_nodes(nodes).admission_plugin("ServiceAccount", false)).await
}

fn pod(name: &str, node: &str, annotations: Value) -> Value {
    let spec = value!({"nodeName": node, "containers": [{"name": "main", "image": "app"}]});
    value!({"metadata": {"name": name, "annotations": annotations}, "spec": spec})
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["conditions"].items().iter().any(|each| each["type"] == "Ready" && each["status"] == "True")
}

#[tokio::test]
async fn pods_get_their_own_addresses_become_ready_and_go_when_deleted() {
    let plane = simulating(ControlPlane::builder(), 1).await;
    plane.post(PODS, &pod("elsewhere", "real", value!({}))).await.expect(201);
    for name in ["a", "b", "c"] {
        plane.post(PODS, &pod(name, "simulated-1", value!({}))).await.expect(201);
    }
    let list = plane.until(PODS, |list| list["items"].items().iter().filter(|pod| is_ready(pod)).count() == 3).await;
    let mut addresses: Vec<_> = list["items"].items().iter().map(|pod| pod["status"]["podIP"].text()).collect();
    addresses.sort_unstable();
    assert_eq!(addresses, ["", "250.0.1.2", "250.0.1.3", "250.0.1.4"]);

    let unready = value!({"metadata": {"annotations": {"keelplane.io/ready": "false"}}});
    plane.patch(&format!("{PODS}/a"), MERGE_PATCH, &unready).await.expect(200);
    plane.until(&format!("{PODS}/a"), |pod| !is_ready(pod)).await;
    plane.delete(&format!("{PODS}/a")).await.expect(200);
    plane.until_gone(&format!("{PODS}/a")).await;

    for subresource in ["log", "proxy/"] {
        let answer = plane.get(&format!("{PODS}/b/{subresource}")).await;
        assert!(answer.code >= 400 && answer.text().contains("is simulated"), "{}", answer.text());
    }
}

#[tokio::test]
async fn an_annotation_that_cannot_be_read_is_named_in_an_event() {
    let plane = simulating(ControlPlane::builder(), 1).await;
    plane.post(PODS, &pod("a", "simulated-1", value!({"keelplane.io/start-after": "soon"}))).await.expect(201);
    let events = plane.until_count("/api/v1/namespaces/default/events", 1).await;
    assert!(events[0]["message"].text().contains("keelplane.io/start-after must be a duration"), "{}", events[0]);
}

#[tokio::test]
async fn nodes_follow_the_count_and_leave_others_alone() {
    let folder = tempfile::tempdir().unwrap();
    let plane = simulating(ControlPlane::builder().data_dir(folder.path()), 3).await;
    let leases = plane.until_count("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", 3).await;
    assert_eq!(leases[0]["spec"]["holderIdentity"], "simulated-1");
    let node = plane.get(&format!("{NODES}/simulated-3")).await.expect(200);
    assert!(is_ready(&node) && node["spec"]["taints"].is_empty(), "{node}");
    assert_eq!(node.label("topology.kubernetes.io/zone"), Some("zone-c"));
    plane.post(NODES, &value!({"metadata": {"name": "simulated-9"}})).await.expect(201);
    plane.control.shutdown().await;

    let plane = simulating(ControlPlane::builder().data_dir(folder.path()), 1).await;
    plane.until(NODES, |list| names(list) == ["simulated-1", "simulated-9"]).await;
}
