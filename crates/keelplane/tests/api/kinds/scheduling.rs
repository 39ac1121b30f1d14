use keelplane_object::{Value, value};

use crate::support::*;

const CLASSES: &str = "/apis/scheduling.k8s.io/v1/priorityclasses";
const PODS: &str = "/api/v1/namespaces/default/pods";

fn class(name: &str, priority: i64, is_default: bool) -> Value {
    value!({"metadata": {"name": name}, "value": priority, "globalDefault": is_default, "preemptionPolicy": "Never"})
}

fn pod(name: &str, mut spec: Value) -> Value {
    spec.set("containers", value!([{"name": "app", "image": "app:1"}]));
    value!({"metadata": {"name": name}, "spec": spec})
}

#[tokio::test]
async fn priority_classes() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, CLASSES, "{metadata: {name: batch}, value: 10}");
    cases.defaults(&[("", "preemptionPolicy: PreemptLowerPriority, metadata.generation: 1")]).await;
    cases
        .create(&[
            ("value: 1000000000", ""),
            ("value: 1000000001", "value Forbidden"),
            ("metadata.name: system-batch", "metadata.name Forbidden"),
            ("metadata.name: system-node-critical", "metadata.name Forbidden"),
            ("preemptionPolicy: ''", "preemptionPolicy Required"),
            ("preemptionPolicy: Always", "preemptionPolicy NotSupported"),
        ])
        .await;
    cases.update(&[("value: 11, preemptionPolicy: Never", "value Forbidden, preemptionPolicy Invalid")]).await;
}

#[tokio::test]
async fn the_system_classes_exist_and_stay() {
    let plane = Plane::start().await;
    let all = plane.get(CLASSES).await.expect(200);
    assert_eq!(names(&all), ["system-cluster-critical", "system-node-critical"]);
    assert_eq!(all["items"][1]["value"].int(), 2_000_001_000);
    plane.delete(&format!("{CLASSES}/system-node-critical")).await.expect(403);
}

#[tokio::test]
async fn a_pod_takes_the_priority_of_its_class() {
    let plane = Plane::start().await;
    plane.post("/api/v1/namespaces/default/serviceaccounts", &named("default")).await.expect(201);
    plane.post(CLASSES, &class("batch", -5, false)).await.expect(201);
    let mut made = plane.post(PODS, &pod("a", value!({"priorityClassName": "batch"}))).await.expect(201);
    assert_eq!((made["spec"]["priority"].int(), made["spec"]["preemptionPolicy"].text()), (-5, "Never"));

    made.object_mut("spec").take("priority");
    assert_eq!(plane.put(&format!("{PODS}/a"), &made).await.expect(200)["spec"]["priority"].int(), -5);

    for spec in [value!({"priority": 3}), value!({"preemptionPolicy": "Never"}), value!({"priorityClassName": "x"})] {
        plane.post(PODS, &pod("b", spec)).await.expect(403);
    }
}

#[tokio::test]
async fn one_class_at_most_is_the_default() {
    let plane = Plane::start().await;
    plane.post("/api/v1/namespaces/default/serviceaccounts", &named("default")).await.expect(201);
    plane.post(CLASSES, &class("usual", 7, true)).await.expect(201);
    plane.put(&format!("{CLASSES}/usual"), &class("usual", 7, true)).await.expect(200);
    plane.post(CLASSES, &class("rival", 8, true)).await.expect(403);
    assert_eq!(plane.post(PODS, &pod("a", value!({}))).await.expect(201)["spec"]["priorityClassName"], "usual");

    plane.delete(&format!("{CLASSES}/usual")).await.expect(200);
    assert_eq!(plane.post(PODS, &pod("b", value!({}))).await.expect(201)["spec"]["priority"], value!(0));
}
