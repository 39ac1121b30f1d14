//! The status of PodDisruptionBudgets.

use keelplane_object::{Meta, Value, value};

use crate::support::{
    Plane,
    custom::condition,
    reconciled::{PODS, workload_spec},
};

const BUDGET: &str = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/guard";

async fn add_budget(plane: &Plane, mut spec: Value) {
    spec.set("selector", value!({"matchLabels": {"app": "db"}}));
    let budget = value!({"metadata": {"name": "guard"}, "spec": spec});
    plane.post(BUDGET.trim_end_matches("/guard"), &budget).await.expect(201);
}

fn controlled(name: &str, mut object: Value, owner: Option<&Value>) -> Value {
    object.metadata_mut().set("name", name);
    if let Some(owner) = owner {
        let mut reference = value!({"name": owner.name(), "uid": owner.uid(), "controller": true});
        for field in ["apiVersion", "kind"] {
            reference.set(field, &owner[field]);
        }
        object.metadata_mut().set("ownerReferences", vec![reference]);
    }
    object
}

async fn add_workload(plane: &Plane, plural: &str, name: &str, replicas: i64, owner: Option<&Value>) -> Value {
    let mut spec = workload_spec("db", "db:1");
    spec.set("replicas", replicas);
    let workload = controlled(name, value!({"spec": spec}), owner);
    plane.post(&format!("/apis/apps/v1/namespaces/default/{plural}"), &workload).await.expect(201)
}

async fn add_ready_pod(plane: &Plane, name: &str, owner: Option<&Value>) -> Value {
    let pod = controlled(name, workload_spec("db", "db:1").take("template"), owner);
    let pod = plane.post(PODS, &pod).await.expect(201);
    plane.make_ready(&pod).await;
    pod
}

/// Waits for so many pods to be expected, healthy, desired and to spare.
async fn until_counts(plane: &Plane, wanted: [i64; 4]) -> Value {
    let counts = ["expectedPods", "currentHealthy", "desiredHealthy", "disruptionsAllowed"];
    plane.until(BUDGET, |budget| counts.map(|count| budget["status"][count].int()) == wanted).await
}

#[tokio::test]
async fn evictions_spend_what_the_budget_can_spare() {
    let plane = Plane::running("disruption").await;
    add_budget(&plane, value!({"minAvailable": 1})).await;
    for name in ["a", "b"] {
        add_ready_pod(&plane, name, None).await;
    }
    let budget = until_counts(&plane, [2, 2, 1, 1]).await;
    assert_eq!(condition(&budget, "DisruptionAllowed")["reason"], "SufficientPods");
    for (name, code) in [("a", 201), ("b", 429)] {
        let eviction = value!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
        plane.post(&format!("{PODS}/{name}/eviction"), &eviction).await.expect(code);
    }
    assert!(!until_counts(&plane, [1, 1, 1, 0]).await["status"].has("disruptedPods"));
}

#[tokio::test]
async fn a_share_is_of_the_workloads_scales_and_nothing_is_allowed_when_one_is_unknown() {
    let plane = Plane::running("disruption").await;
    let deployment = add_workload(&plane, "deployments", "db", 3, None).await;
    for name in ["old", "new"] {
        let set = add_workload(&plane, "replicasets", name, 7, Some(&deployment)).await;
        add_ready_pod(&plane, name, Some(&set)).await;
    }
    let set = add_workload(&plane, "statefulsets", "log", 2, None).await;
    add_ready_pod(&plane, "log-0", Some(&set)).await;
    add_budget(&plane, value!({"minAvailable": "25%"})).await;
    until_counts(&plane, [5, 3, 2, 1]).await;

    let job = value!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "once", "uid": "1"}});
    add_ready_pod(&plane, "once", Some(&job)).await;
    let budget = until_counts(&plane, [5, 3, 2, 0]).await;
    let failure = condition(&budget, "DisruptionAllowed");
    assert_eq!(failure["reason"], "SyncFailed");
    assert_eq!(failure["message"], "jobs.batch does not implement the scale subresource");
}

#[tokio::test]
async fn a_disruption_that_never_came_is_taken_back() {
    let plane = Plane::running("disruption").await;
    let pod = add_ready_pod(&plane, "spared", None).await;
    let target = value!({"type": "DisruptionTarget", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    plane.report(&pod, value!({"conditions": [target]})).await;
    plane.until(&format!("{PODS}/spared"), |pod| condition(pod, "DisruptionTarget")["status"] == "False").await;
}
