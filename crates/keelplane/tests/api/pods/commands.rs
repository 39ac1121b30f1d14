//! Binding and eviction.

use futures_util::future::join_all;
use keelplane_object::{Meta, Value, value};

use super::{PODS, fields, given, start};
use crate::support::{Answer, MERGE_PATCH, Plane, faults, named};

const BUDGETS: &str = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
const READY: &str = "phase: Running, conditions: [{type: Ready, status: 'True'}]";

#[tokio::test]
async fn a_pod_is_bound_once() {
    let plane = start().await;
    let path = given(&plane, "till", "", "").await;
    given(&plane, "gated", "schedulingGates: [{name: wait}]", "").await;
    let bind = async |query: &str, metadata: &str, target: &str| {
        let binding = value!({"metadata": fields(metadata), "target": fields(target)});
        plane.post(&format!("/api/v1/namespaces/default/bindings{query}"), &binding).await
    };
    assert_eq!(faults(&bind("", "name: till", "kind: Rack").await.expect(422)), ["target.kind", "target.name"]);
    bind("", "name: absent", "name: one").await.expect(404);
    bind("", "name: gated", "name: one").await.expect(409);
    bind("?dryRun=All", "name: till", "name: one").await.expect(201);
    for (metadata, code) in [("name: gated", 400), ("name: till, uid: another", 409)] {
        let binding = value!({"metadata": fields(metadata), "target": {"name": "one"}});
        plane.post(&format!("{path}/binding"), &binding).await.expect(code);
    }

    assert_eq!(bind("", "name: till, annotations: {why: room}", "name: two").await.expect(201)["status"], "Success");
    bind("", "name: till", "name: three").await.expect(409);
    let pod = plane.get(&path).await.expect(200);
    assert_eq!((pod["spec"]["nodeName"].text(), pod.annotation("why")), ("two", Some("room")));
    assert_eq!(pod["status"]["conditions"][0]["type"], "PodScheduled");
}

async fn evict(plane: &Plane, name: &str, query: &str) -> Answer {
    plane.post(&format!("{PODS}/{name}/eviction{query}"), &named(name)).await
}

async fn add_budget(plane: &Plane, name: &str) {
    let budget = value!({"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"team": "red"}}}});
    plane.post(BUDGETS, &budget).await.expect(201);
}

async fn report(plane: &Plane, status: &str) -> Value {
    let status = value!({"status": fields(&format!("observedGeneration: 1, {status}"))});
    plane.patch(&format!("{BUDGETS}/red/status"), MERGE_PATCH, &status).await.expect(200)
}

#[tokio::test]
async fn evictions_at_once_spend_no_more_than_the_budget() {
    let plane = start().await;
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        given(&plane, name, "nodeName: one", READY).await;
    }
    add_budget(&plane, "red").await;
    assert_eq!(evict(&plane, "a", "").await.expect(429)["details"]["retryAfterSeconds"].int(), 10);
    report(&plane, "disruptionsAllowed: 2").await;
    evict(&plane, "a", "?dryRun=All").await.expect(201);

    let answers = join_all(names.map(|name| evict(&plane, name, ""))).await;
    let status = plane.get(&format!("{BUDGETS}/red")).await.expect(200).take("status");
    assert_eq!((status["disruptionsAllowed"].int(), status["disruptedPods"].entries().len()), (0, 2));
    for (name, answer) in names.into_iter().zip(answers) {
        let (pod, is_paid_for) =
            (plane.get(&format!("{PODS}/{name}")).await.expect(200), status["disruptedPods"].has(name));
        assert_eq!(answer.code, if is_paid_for { 201 } else { 429 });
        assert_eq!(pod.is_terminating(), is_paid_for);
        assert_eq!(pod["status"]["conditions"][1]["type"] == "DisruptionTarget", is_paid_for);
    }
}

#[tokio::test]
async fn a_pod_that_serves_nobody_costs_nothing() {
    let plane = start().await;
    for (name, status) in [("pending", ""), ("unready", "phase: Running"), ("ready", READY)] {
        given(&plane, name, "", status).await;
    }
    add_budget(&plane, "red").await;
    report(&plane, "currentHealthy: 1, desiredHealthy: 2").await;
    evict(&plane, "pending", "").await.expect(201);
    evict(&plane, "unready", "").await.expect(429);
    report(&plane, "currentHealthy: 2").await;
    evict(&plane, "unready", "").await.expect(201);
    evict(&plane, "unready", "").await.expect(404);

    add_budget(&plane, "second").await;
    assert!(evict(&plane, "ready", "").await.expect(500)["message"].text().contains("more than one"));
}
