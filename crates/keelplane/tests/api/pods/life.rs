//! How pods are found, shown and deleted.

use keelplane_object::{Meta, value};

use super::{PODS, TABLE, given, start};
use crate::support::names;

#[tokio::test]
async fn only_a_pod_that_may_be_running_gets_a_grace_period() {
    let plane = start().await;
    for (spec, status) in [("", ""), ("nodeName: one", "phase: Failed")] {
        let path = given(&plane, "idle", spec, status).await;
        assert_eq!(plane.delete(&path).await.expect(200)["kind"], "Pod");
        plane.get(&path).await.expect(404);
    }
    let path = given(&plane, "busy", "nodeName: one, terminationGracePeriodSeconds: 700", "").await;
    for (query, seconds) in [("", 700), ("?gracePeriodSeconds=800", 700), ("?gracePeriodSeconds=400", 400)] {
        plane.delete(&format!("{path}{query}")).await.expect(200);
        assert_eq!(plane.get(&path).await.expect(200).metadata()["deletionGracePeriodSeconds"].int(), seconds);
    }
    plane.delete(&format!("{path}?gracePeriodSeconds=0")).await.expect(200);
    plane.get(&path).await.expect(404);
}

#[tokio::test]
async fn a_watch_on_one_node_sees_its_pods_in_its_namespace() {
    let plane = start().await;
    let waiting = given(&plane, "waiting", "", "").await;
    let mut everywhere = plane.watch("/api/v1/pods?watch=1&fieldSelector=spec.nodeName=two").await;
    let elsewhere = "/api/v1/namespaces/kube-public/pods?watch=1&timeoutSeconds=1&fieldSelector=spec.nodeName=two";
    let mut elsewhere = plane.watch(elsewhere).await;
    given(&plane, "other", "nodeName: one, hostNetwork: true", "").await;
    let binding = value!({"metadata": {"name": "waiting"}, "target": {"name": "two"}});
    plane.post(&format!("{waiting}/binding"), &binding).await.expect(201);

    let event = everywhere.event().await;
    assert_eq!((event["type"].text(), event["object"].name()), ("ADDED", "waiting"));
    assert_eq!(elsewhere.next().await, None);
    for (selector, name) in [("spec.hostNetwork=false", "waiting"), ("spec.host=one", "other")] {
        assert_eq!(names(&plane.get(&format!("{PODS}?fieldSelector={selector}")).await.expect(200)), [name]);
    }
}

#[tokio::test]
async fn a_row_shows_the_state_that_matters_most() {
    let plane = start().await;
    let spec = "initContainers: [{name: relay, image: i, restartPolicy: Always}, {name: setup, image: i}]";
    let relay = "{name: relay, started: true, ready: true, restartCount: 1}";
    let set_up =
        format!("initContainerStatuses: [{relay}, {{name: setup, restartCount: 5, state: {{terminated: {{}}}}}}]");
    let table = [
        (String::new(), ["0/2", "Pending", "0"]),
        (format!("initContainerStatuses: [{relay}, {{name: setup, restartCount: 5}}]"), ["1/2", "Init:1/2", "6"]),
        (
            "initContainerStatuses: [{name: relay, state: {terminated: {exitCode: 1, signal: 9}}}]".into(),
            ["0/2", "Init:Signal:9", "0"],
        ),
        (
            format!(
                "phase: Running, {set_up}, containerStatuses: [{{name: app, ready: true, state: {{running: {{}}}}}}]"
            ),
            ["2/2", "Running", "1"],
        ),
        (
            "phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 7}}}]".into(),
            ["0/2", "ExitCode:7", "0"],
        ),
    ];
    for (index, (status, cells)) in table.into_iter().enumerate() {
        let path = given(&plane, &format!("p{index}"), spec, &status).await;
        let row = &plane.get(&path).header("accept", TABLE).await.expect(200)["rows"][0];
        assert_eq!([1, 2, 3].map(|column| row["cells"][column].text()), cells, "{status}");
        assert_eq!(row["conditions"][0]["type"] == "Completed", status.contains("Failed"));
    }
}
