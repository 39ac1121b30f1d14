//! StatefulSets. No pod here has a node, so one that is deleted goes at once.

use keelplane_object::{Meta, Value, value};

use crate::support::{
    Client, MERGE_PATCH, Plane, names,
    reconciled::{PODS, workload_spec},
};

const SETS: &str = "/apis/apps/v1/namespaces/default/statefulsets";
const SET: &str = "/apis/apps/v1/namespaces/default/statefulsets/my-db";
const REVISIONS: &str = "/apis/apps/v1/namespaces/default/controllerrevisions";
const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
const EVENTS: &str = "/api/v1/namespaces/default/events";

async fn create(client: &Client, changes: Value) -> Value {
    let mut spec = workload_spec("db", "db:1");
    changes.entries().for_each(|(field, value)| spec.set(field, value));
    client.post(SETS, &value!({"metadata": {"name": "my-db"}, "spec": spec})).await.expect(201)
}

async fn change(client: &Client, spec: Value) {
    client.patch(SET, MERGE_PATCH, &value!({"spec": spec})).await.expect(200);
}

fn claim_template(name: &str) -> Value {
    let spec = value!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}});
    value!({"metadata": {"name": name}, "spec": spec})
}

/// Waits for the pod of an ordinal to be pending with this image, and makes it ready.
async fn start(client: &Client, ordinal: u32, image: &str) -> Value {
    let is_new = |pod: &Value| pod["spec"]["containers"][0]["image"] == image && pod["status"]["phase"] == "Pending";
    let pod = client.until(&format!("{PODS}/my-db-{ordinal}"), is_new).await;
    client.make_ready(&pod).await;
    pod
}

async fn until_event(client: &Client, reason: &str, words: &str) {
    let is_it = |event: &Value| event["reason"] == reason && event["message"].text().contains(words);
    client.until(EVENTS, |events| events["items"].items().iter().any(is_it)).await;
}

#[tokio::test]
async fn pods_start_in_order_and_have_an_identity() {
    let plane = Plane::running("statefulset").await;
    let templates = [claim_template("wal"), claim_template("wal")];
    create(&plane, value!({"replicas": 2, "serviceName": "ring", "volumeClaimTemplates": templates.to_vec()})).await;
    plane.until(SET, |set| set["status"]["replicas"] == 1).await;
    assert_eq!(names(&plane.get(PODS).await.expect(200)), ["my-db-0"]);
    start(&plane, 0, "db:1").await;
    let pod = start(&plane, 1, "db:1").await;
    let set = plane.until(SET, |set| set["status"]["availableReplicas"] == 2).await;

    assert_eq!([pod["spec"]["hostname"].text(), pod["spec"]["subdomain"].text()], ["my-db-1", "ring"]);
    assert_eq!(
        pod["spec"]["volumes"],
        value!([{"name": "wal", "persistentVolumeClaim": {"claimName": "wal-my-db-1"}}])
    );
    let labels = value!({
        "app": "db",
        "apps.kubernetes.io/pod-index": "1",
        "controller-revision-hash": &set["status"]["currentRevision"],
        "statefulset.kubernetes.io/pod-name": "my-db-1",
    });
    assert_eq!(pod.metadata()["labels"], labels);
    assert_eq!(names(&plane.get(&format!("{CLAIMS}?labelSelector=app%3Ddb")).await.expect(200)).len(), 2);

    let path = format!("{PODS}/my-db-1");
    let unlabel = value!({"metadata": {"labels": {"statefulset.kubernetes.io/pod-name": Value::Null}}});
    plane.patch(&path, MERGE_PATCH, &unlabel).await.expect(200);
    plane.until(&path, |pod| pod.metadata()["labels"] == labels).await;
    plane.report(&pod, value!({"phase": "Succeeded"})).await;
    assert_ne!(start(&plane, 1, "db:1").await.uid(), pod.uid());
    until_event(&plane, "SuccessfulDelete", "delete Pod my-db-1 in StatefulSet my-db successful").await;
}

#[tokio::test]
async fn a_rollout_stops_at_the_partition_and_then_drops_its_history() {
    let plane = Plane::running("statefulset").await;
    let strategy = |partition: i64| value!({"rollingUpdate": {"partition": partition}});
    create(&plane, value!({"replicas": 2, "revisionHistoryLimit": 0, "updateStrategy": strategy(1)})).await;
    let plain = start(&plane, 0, "db:1").await;
    assert!(!plain["spec"].has("subdomain") && !plain["spec"].has("volumes"), "{plain}");
    start(&plane, 1, "db:1").await;

    change(&plane, workload_spec("db", "db:2")).await;
    start(&plane, 1, "db:2").await;
    plane.delete(&format!("{PODS}/my-db-0")).await.expect(200);
    start(&plane, 0, "db:1").await;
    plane.until_count(REVISIONS, 2).await;

    change(&plane, value!({"updateStrategy": strategy(0)})).await;
    start(&plane, 0, "db:2").await;
    let kept = plane.until_count(REVISIONS, 1).await;
    let status = plane.get(SET).await.expect(200).take("status");
    assert_eq!((status["currentRevision"].text(), status["currentReplicas"].int()), (kept[0].name(), 2));
}

#[tokio::test]
async fn a_pod_waits_until_the_claim_of_its_predecessor_is_gone() {
    let plane = Plane::running("statefulset").await;
    let set = create(
        &plane,
        value!({
            "volumeClaimTemplates": [claim_template("hot-data")],
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete", "whenDeleted": "Delete"},
        }),
    )
    .await;
    let (pod, path) = (start(&plane, 0, "db:1").await, format!("{CLAIMS}/hot-data-my-db-0"));
    let owner = |claim: &Value| claim.controller().map(|owner| owner["uid"].text().to_owned());
    assert_eq!(owner(&plane.get(&path).await.expect(200)).as_deref(), Some(set.uid()));

    change(&plane, value!({"replicas": 0})).await;
    plane.until_count(PODS, 0).await;
    assert_eq!(owner(&plane.get(&path).await.expect(200)).as_deref(), Some(pod.uid()));
    change(&plane, value!({"replicas": 1})).await;
    let waiting = plane.until(SET, |set| set["status"]["observedGeneration"] == 3).await;
    assert_eq!(waiting["status"]["replicas"], 0);

    // Once it is being deleted, it is of no use even without that owner.
    plane.delete(&path).await.expect(200);
    plane.patch(&path, MERGE_PATCH, &value!({"metadata": {"ownerReferences": Value::Null}})).await.expect(200);
    until_event(&plane, "FailedCreate", "pvc hot-data-my-db-0 is being deleted").await;
    plane.patch(&path, MERGE_PATCH, &value!({"metadata": {"finalizers": Value::Null}})).await.expect(200);
    start(&plane, 0, "db:1").await;
    assert_eq!(owner(&plane.get(&path).await.expect(200)).as_deref(), Some(set.uid()));
}

#[tokio::test]
async fn only_pods_with_its_names_are_adopted_and_a_missing_volume_is_reported() {
    let plane = Plane::running("statefulset").await;
    for name in ["my-db-0", "my-db-00", "other-0"] {
        let mut pod = workload_spec("db", "db:1").take("template");
        pod.metadata_mut().set("name", name);
        plane.post(PODS, &pod).await.expect(201);
    }
    create(&plane, value!({"volumeClaimTemplates": [claim_template("wal")]})).await;
    until_event(&plane, "FailedUpdate", "update Pod my-db-0").await;
    plane.until(SET, |set| set["status"]["replicas"] == 1).await;
    let pods = plane.until_count(PODS, 3).await;
    assert_eq!(pods.iter().map(|pod| pod.controller().is_some()).collect::<Vec<_>>(), [true, false, false]);
}
