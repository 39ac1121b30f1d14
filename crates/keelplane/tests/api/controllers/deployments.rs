//! Deployments, with the ReplicaSets that they make.

use keelplane_object::{Meta, Value, value};

use crate::support::{reconciled::*, *};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const SHOP: &str = "/apis/apps/v1/namespaces/default/deployments/shop";
const SETS: &str = "/apis/apps/v1/namespaces/default/replicasets";
const REVISION: &str = "deployment.kubernetes.io/revision";

fn shop(replicas: i64) -> Value {
    let mut spec = workload_spec("shop", "shop:1");
    spec.set("replicas", replicas);
    value!({"metadata": {"name": "shop"}, "spec": spec})
}

async fn start(deployment: &Value) -> Plane {
    let plane = Plane::running("deployment,replicaset").await;
    plane.post(DEPLOYMENTS, deployment).await.expect(201);
    plane
}

async fn set_image(plane: &Plane, image: &str) {
    let patch = value!({"metadata": {"annotations": {"note": image}}, "spec": workload_spec("shop", image)});
    plane.patch(SHOP, MERGE_PATCH, &patch).await.expect(200);
}

/// Waits until the sets read "REVISION IMAGE REPLICAS" as given.
async fn until_sets(plane: &Plane, wanted: &[&str]) {
    let describe = |set: &Value| {
        let image = set.at("spec.template.spec.containers")[0]["image"].text();
        format!("{} {image} {}", set.annotation(REVISION).unwrap(), set["spec"]["replicas"])
    };
    let is_as_wanted = |list: &Value| {
        let mut found: Vec<_> = list["items"].items().iter().map(describe).collect();
        found.sort();
        found == wanted
    };
    plane.until(SETS, is_as_wanted).await;
}

/// Waits for a pod that has not started, and makes it ready.
async fn start_a_pod(plane: &Plane) {
    let pending = format!("{PODS}?fieldSelector=status.phase=Pending");
    plane.make_ready(&plane.until(&pending, |list| !list["items"].is_empty()).await["items"][0]).await;
}

#[tokio::test]
async fn a_rollout_replaces_pods_as_new_ones_become_ready() {
    let plane = start(&shop(2)).await;
    start_a_pod(&plane).await;
    start_a_pod(&plane).await;
    set_image(&plane, "shop:2").await;
    until_sets(&plane, &["1 shop:1 2", "2 shop:2 1"]).await;
    start_a_pod(&plane).await;
    until_sets(&plane, &["1 shop:1 1", "2 shop:2 2"]).await;
    start_a_pod(&plane).await;
    until_sets(&plane, &["1 shop:1 0", "2 shop:2 2"]).await;

    let mut done = plane.until(SHOP, |it| it["status"]["conditions"][1]["reason"] == "NewReplicaSetAvailable").await;
    assert_eq!((done.generation(), done.annotation(REVISION)), (2, Some("2")));
    assert_eq!(done.object_mut("status").take("conditions")[0]["reason"], "MinimumReplicasAvailable");
    let counts = value!({"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2});
    assert_eq!(done["status"], counts);
}

#[tokio::test]
async fn recreating_waits_until_no_old_pod_can_be_running() {
    let mut deployment = shop(1);
    deployment.object_mut("spec").set("strategy", value!({"type": "Recreate"}));
    deployment.at_mut("spec.template.spec").unwrap().set("nodeName", "a");
    let plane = start(&deployment).await;
    let pod = plane.until_count(PODS, 1).await.remove(0);
    set_image(&plane, "shop:2").await;
    plane.until(SHOP, |it| it["status"]["observedGeneration"] == 2 && !it["status"].has("replicas")).await;
    until_sets(&plane, &["1 shop:1 0"]).await;
    plane.report(&pod, value!({"phase": "Failed"})).await;
    until_sets(&plane, &["1 shop:1 0", "2 shop:2 1"]).await;
}

#[tokio::test]
async fn a_rollback_renumbers_its_set_and_history_is_trimmed_by_number() {
    let plane = start(&shop(0)).await;
    until_sets(&plane, &["1 shop:1 0"]).await;
    set_image(&plane, "shop:2").await;
    until_sets(&plane, &["1 shop:1 0", "2 shop:2 0"]).await;
    set_image(&plane, "shop:3").await;
    let request = value!({"metadata": {"annotations": {"deprecated.deployment.rollback.to": "0"}}});
    plane.patch(SHOP, MERGE_PATCH, &request).await.expect(200);
    until_sets(&plane, &["1 shop:1 0", "3 shop:3 0", "4 shop:2 0"]).await;
    let back = plane.until(SHOP, |it| it.annotation(REVISION) == Some("4")).await;
    assert_eq!((back.annotation("note"), back.metadata()["annotations"].entries().len()), (Some("shop:2"), 2));

    plane.patch(SHOP, MERGE_PATCH, &value!({"spec": {"revisionHistoryLimit": 1}})).await.expect(200);
    until_sets(&plane, &["3 shop:3 0", "4 shop:2 0"]).await;
}

#[tokio::test]
async fn a_name_that_is_taken_counts_as_a_collision() {
    let plane = start(&shop(0)).await;
    let first = plane.until_count(SETS, 1).await.remove(0);
    plane.delete(SHOP).await.expect(200);
    // No collector runs, so the first set stays, with an owner that is gone.
    let again = plane.post(DEPLOYMENTS, &shop(0)).await.expect(201);
    let sets = plane.until_count(SETS, 2).await;
    let second = sets.iter().find(|set| set.name() != first.name()).unwrap();
    assert_eq!(second.controller().unwrap()["uid"], again.uid());
    assert_eq!(plane.get(SHOP).await.expect(200)["status"]["collisionCount"], 1);
}

#[tokio::test]
async fn the_longest_name_leaves_room_for_the_hash() {
    let mut deployment = shop(1);
    deployment.metadata_mut().set("name", "a".repeat(253));
    let plane = start(&deployment).await;
    let pod = plane.until_count(PODS, 1).await.remove(0);
    let set = pod.controller().unwrap()["name"].text();
    assert!(set.len() == 253 && set.ends_with(pod.label("pod-template-hash").unwrap()), "{set}");
}
