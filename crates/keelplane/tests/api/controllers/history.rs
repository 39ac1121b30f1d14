//! ControllerRevisions, mostly as a DaemonSet keeps them.

use keelplane_object::{Meta, Value, value};

use super::daemon_sets::{Fleet, SET};
use crate::support::{
    MERGE_PATCH, Plane,
    reconciled::{PODS, workload_spec},
};

const REVISIONS: &str = "/apis/apps/v1/namespaces/default/controllerrevisions";
const HASH: &str = "controller-revision-hash";

/// Waits for just these revisions, each as `NUMBER IMAGE`.
async fn has_history(fleet: &Fleet, wanted: &[&str]) -> Vec<Value> {
    let sorted = |list: &Value| {
        let mut revisions = list["items"].items().to_vec();
        revisions.sort_by_key(|revision| revision["revision"].int());
        revisions
    };
    let image = |revision: &Value| revision.at("data.spec.template.spec.containers")[0]["image"].text().to_owned();
    let summaries =
        |list: &Value| sorted(list).iter().map(|it| format!("{} {}", it["revision"], image(it))).collect::<Vec<_>>();
    sorted(&fleet.0.until(&format!("{REVISIONS}?labelSelector=app"), |list| summaries(list) == wanted).await)
}

fn path_of(revision: &Value) -> String {
    format!("{REVISIONS}/{}", revision.name())
}

#[tokio::test]
async fn going_back_renumbers_and_the_limit_spares_what_a_pod_runs() {
    let fleet = Fleet::new(&["a"]).await;
    fleet.has(&["a v1"]).await;
    fleet.change(value!({"updateStrategy": {"type": "OnDelete"}})).await;
    for image in ["v2", "v3", "v4", "v2"] {
        fleet.set_image(image).await;
    }
    has_history(&fleet, &["1 v1", "3 v3", "4 v4", "5 v2"]).await;
    fleet.change(value!({"revisionHistoryLimit": 2})).await;
    has_history(&fleet, &["1 v1", "4 v4", "5 v2"]).await;
    fleet.change(value!({"revisionHistoryLimit": 0})).await;
    has_history(&fleet, &["1 v1", "5 v2"]).await;
}

#[tokio::test]
async fn data_is_spelled_as_kubectl_spells_it() {
    let fleet = Fleet::new(&[]).await;
    fleet.change(value!({"template": {"metadata": {"annotations": {"note": "<é&\u{2028}>"}}}})).await;
    let start = r#""data":{"spec":{"template":{"$patch":"replace","metadata":{"annotations":{"note":"\u003cé\u0026\u2028\u003e"}"#;
    let text = fleet.0.get(REVISIONS).await.text();
    assert!(text.contains(start), "{text}");
}

#[tokio::test]
async fn a_name_that_is_taken_is_counted_and_avoided() {
    let fleet = Fleet::new(&[]).await;
    fleet.set_image("v2").await;
    let taken = has_history(&fleet, &["1 v1", "2 v2"]).await.remove(0);
    fleet.0.delete(&path_of(&taken)).await.expect(200);
    let other = value!({"metadata": {"name": taken.name()}, "revision": 7, "data": {"of": "another"}});
    fleet.0.post(REVISIONS, &other).await.expect(201);

    fleet.set_image("v1").await;
    assert_ne!(has_history(&fleet, &["2 v2", "3 v1"]).await[1].name(), taken.name());
    fleet.0.until(SET, |set| set["status"]["collisionCount"].int() == 1).await;
}

#[tokio::test]
async fn a_later_copy_of_the_latest_revision_takes_its_place_and_its_pods() {
    let fleet = Fleet::new(&["a"]).await;
    let pod = fleet.has(&["a v1"]).await.remove(0);
    let path = format!("{PODS}/{}", pod.name());
    // So that only its hash says that it is up to date.
    let unlabel = value!({"metadata": {"labels": {"pod-template-generation": "0"}}});
    fleet.0.patch(&path, MERGE_PATCH, &unlabel).await.expect(200);
    let data = has_history(&fleet, &["1 v1"]).await.remove(0).take("data");
    let copy = value!({"metadata": {"name": "copy", "labels": {"app": "agent"}}, "revision": 8, "data": data});
    fleet.0.post(REVISIONS, &copy).await.expect(201);

    has_history(&fleet, &["8 v1"]).await;
    let adopted = fleet.0.until(&path_of(&copy), |copy| copy.label(HASH) == Some("copy")).await;
    assert_eq!(adopted.controller().unwrap()["name"], "agent");
    let pods = fleet.has(&["a v1"]).await;
    assert_eq!((pods[0].uid(), pods[0].label(HASH)), (pod.uid(), Some("copy")));
}

#[tokio::test]
async fn a_stateful_set_names_its_revision_as_kubernetes_does_and_shares_it_with_no_daemon_set() {
    let plane = Plane::running("statefulset,daemonset").await;
    let set = value!({"metadata": {"name": "db"}, "spec": workload_spec("db", "v1")});
    plane.post("/apis/apps/v1/namespaces/default/statefulsets", &set).await.expect(201);
    assert_eq!(plane.until_count(REVISIONS, 1).await[0].name(), "db-76ccb8cff");

    plane.post("/apis/apps/v1/namespaces/default/daemonsets", &set).await.expect(201);
    let own = plane.until_count(&format!("{REVISIONS}?labelSelector={HASH}"), 1).await;
    assert_eq!(own[0].controller().unwrap()["kind"], "DaemonSet");
}
