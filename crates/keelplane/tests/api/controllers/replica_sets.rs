//! ReplicaSets and ReplicationControllers.

use keelplane_object::{Meta, Value, time::Clock, value};

use crate::support::{reconciled::*, *};

const SETS: &str = "/apis/apps/v1/namespaces/default/replicasets";
const SET: &str = "/apis/apps/v1/namespaces/default/replicasets/shop";

fn set(replicas: i64) -> Value {
    let mut spec = workload_spec("shop", "shop:1");
    spec.set("replicas", replicas);
    value!({"metadata": {"name": "shop"}, "spec": spec})
}

async fn add_pod(plane: &Plane, name: &str, node: &str) -> Value {
    let mut pod = workload_spec("shop", "shop:1").take("template");
    pod.metadata_mut().set("name", name);
    pod.object_mut("spec").set("nodeName", node);
    pod.object_mut("spec").set("terminationGracePeriodSeconds", 0);
    plane.post(PODS, &pod).await.expect(201)
}

#[tokio::test]
async fn a_replication_controller_keeps_its_pods_and_counts_them() {
    const CONTROLLERS: &str = "/api/v1/namespaces/default/replicationcontrollers";
    let plane = Plane::running("replicationcontroller").await;
    let mut controller = set(3);
    controller.object_mut("spec").take("selector");
    controller.object_mut("spec").set("minReadySeconds", 1);
    plane.post(CONTROLLERS, &controller).await.expect(201);
    let pods = plane.until_count(PODS, 3).await;
    assert_eq!(pods[0].controller().unwrap()["kind"], "ReplicationController");

    plane.report(&pods[0], value!({"phase": "Failed"})).await;
    plane.until_count(PODS, 4).await;
    // Only the passing of time makes this one available.
    let ready = value!({"type": "Ready", "status": "True", "lastTransitionTime": Clock::new().now().plus_seconds(1)});
    plane.report(&pods[1], value!({"phase": "Running", "conditions": [ready]})).await;
    let status = value!({"observedGeneration": 1, "replicas": 3, "fullyLabeledReplicas": 3, "readyReplicas": 1, "availableReplicas": 1});
    plane.until(&format!("{CONTROLLERS}/shop"), |controller| controller["status"] == status).await;
}

#[tokio::test]
async fn a_set_adopts_active_pods_and_releases_those_that_stop_matching() {
    let plane = Plane::running("replicaset").await;
    add_pod(&plane, "live", "a").await;
    plane.report(&add_pod(&plane, "done", "a").await, value!({"phase": "Succeeded"})).await;
    plane.post(SETS, &set(1)).await.expect(201);
    plane.until(SET, |set| set["status"]["replicas"] == 1).await;
    let pods = plane.until_count(PODS, 2).await;
    assert_eq!(pods.iter().map(|pod| pod.controller().is_some()).collect::<Vec<_>>(), [false, true]);

    let live = format!("{PODS}/live");
    plane.patch(&live, MERGE_PATCH, &value!({"metadata": {"labels": {"app": "debug"}}})).await.expect(200);
    plane.until_count(PODS, 3).await;
    assert_eq!(plane.get(&live).await.expect(200).controller(), None);
}

#[tokio::test]
async fn the_pods_that_matter_least_go_first() {
    let plane = Plane::running("replicaset").await;
    add_pod(&plane, "unbound", "").await;
    add_pod(&plane, "pending", "a").await;
    plane.report(&add_pod(&plane, "unready", "a").await, value!({"phase": "Running"})).await;
    for (name, node) in [("cheap", "a"), ("crowded", "b"), ("restarted", "b"), ("alone", "c")] {
        plane.make_ready(&add_pod(&plane, name, node).await).await;
    }
    let cost = value!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}});
    plane.patch(&format!("{PODS}/cheap"), MERGE_PATCH, &cost).await.expect(200);
    for (name, restarts) in [("restarted", 2), ("alone", 9)] {
        let pod = plane.get(&format!("{PODS}/{name}")).await.expect(200);
        plane.report(&pod, value!({"containerStatuses": [{"name": "main", "restartCount": restarts}]})).await;
    }
    // Crowding counts among the sets of one controller.
    let mut owned = set(7);
    let owner = value!({"apiVersion": "test.io/v1", "kind": "Shop", "name": "s", "uid": "1", "controller": true});
    owned.metadata_mut().set("ownerReferences", vec![owner]);
    plane.post(SETS, &owned).await.expect(201);

    for (name, left) in
        ["unbound", "pending", "unready", "cheap", "restarted", "alone"].into_iter().zip((1..7_usize).rev())
    {
        plane.patch(SET, MERGE_PATCH, &value!({"spec": {"replicas": left}})).await.expect(200);
        assert!(plane.until_count(PODS, left).await.iter().all(|pod| pod.name() != name), "{name} was kept");
    }
}

#[tokio::test]
async fn a_set_says_why_its_pods_are_refused_until_they_are_not() {
    let plane = Plane::running("replicaset").await;
    let mut set = set(2);
    set.at_mut("spec.template.spec").unwrap().set("priorityClassName", "late");
    plane.post(SETS, &set).await.expect(201);
    let failed = plane.until(SET, |set| set["status"].has("conditions")).await;
    let failure = &failed["status"]["conditions"][0];
    assert_eq!((failure["type"].text(), failure["reason"].text()), ("ReplicaFailure", "FailedCreate"));
    assert!(failure["message"].text().contains("late"), "{failure}");

    let class = value!({"metadata": {"name": "late"}, "value": 1});
    plane.post("/apis/scheduling.k8s.io/v1/priorityclasses", &class).await.expect(201);
    plane.until(SET, |set| set["status"]["replicas"] == 2 && !set["status"].has("conditions")).await;
}
