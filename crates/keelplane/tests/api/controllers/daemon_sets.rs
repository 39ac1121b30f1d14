//! DaemonSets. No scheduler runs, so a pod stays unbound, and goes as soon as it is deleted.

use std::time::SystemTime;

use keelplane_object::{Meta, Value, time::Time, value};

use crate::support::{
    MERGE_PATCH, Plane,
    reconciled::{PODS, workload_spec},
};

const NODES: &str = "/api/v1/nodes";
const SETS: &str = "/apis/apps/v1/namespaces/default/daemonsets";
pub(super) const SET: &str = "/apis/apps/v1/namespaces/default/daemonsets/agent";

/// A plane with the set `agent`, whose image is `v1`.
pub(super) struct Fleet(pub Plane);

impl Fleet {
    pub(super) async fn new(nodes: &[&str]) -> Self {
        let fleet = Self(Plane::running("daemonset").await);
        for &name in nodes {
            fleet.0.post(NODES, &value!({"metadata": {"name": name}})).await.expect(201);
            fleet.change_node(name, value!({"spec": {"taints": []}})).await;
        }
        let set = value!({"metadata": {"name": "agent"}, "spec": workload_spec("agent", "v1")});
        fleet.0.post(SETS, &set).await.expect(201);
        fleet.0.until(SET, |set| set["status"]["observedGeneration"].int() == 1).await;
        fleet
    }

    /// With all of its pods ready.
    async fn ready(nodes: &[&str]) -> Self {
        let fleet = Self::new(nodes).await;
        for pod in fleet.0.until_count(PODS, nodes.len()).await {
            fleet.0.make_ready(&pod).await;
        }
        fleet
    }

    /// Changes the spec, and waits for the controller to have seen that.
    pub(super) async fn change(&self, spec: Value) -> Value {
        let set = self.0.patch(SET, MERGE_PATCH, &value!({"spec": spec})).await.expect(200);
        self.0.until(SET, |now| now["status"]["observedGeneration"].int() >= set.generation()).await
    }

    pub(super) async fn set_image(&self, image: &str) {
        self.change(value!({"template": &workload_spec("agent", image)["template"]})).await;
    }

    async fn change_node(&self, name: &str, patch: Value) {
        self.0.patch(&format!("{NODES}/{name}"), MERGE_PATCH, &patch).await.expect(200);
    }

    async fn taint(&self, node: &str, key: &str, effect: &str) {
        self.change_node(node, value!({"spec": {"taints": [{"key": key, "effect": effect}]}})).await;
    }

    /// Waits for just these pods, each as `NODE IMAGE`, and sees that one more reconcile leaves them so.
    pub(super) async fn has(&self, wanted: &[&str]) -> Vec<Value> {
        let sorted = |list: &Value| {
            let mut pods = list["items"].items().to_vec();
            pods.sort_by_key(summary);
            pods
        };
        let summaries = |list: &Value| sorted(list).iter().map(summary).collect::<Vec<_>>();
        self.0.until(PODS, |list| summaries(list) == wanted).await;
        self.0
            .patch(&format!("{SET}/status"), MERGE_PATCH, &value!({"status": {"observedGeneration": 0}}))
            .await
            .expect(200);
        self.0.until(SET, |set| set["status"]["observedGeneration"].int() == set.generation()).await;
        let list = self.0.get(PODS).await.expect(200);
        assert_eq!(summaries(&list), wanted);
        sorted(&list)
    }

    async fn counts(&self, wanted: &[(&str, i64)]) {
        self.0.until(SET, |set| wanted.iter().all(|&(field, count)| set["status"][field].int() == count)).await;
    }
}

fn summary(pod: &Value) -> String {
    let terms = pod.at("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    format!("{} {}", terms[0]["matchFields"][0]["values"][0].text(), pod["spec"]["containers"][0]["image"].text())
}

fn rolling(max_unavailable: impl Into<Value>, max_surge: i64) -> Value {
    value!({"updateStrategy": {"rollingUpdate": {"maxUnavailable": max_unavailable.into(), "maxSurge": max_surge}}})
}

#[tokio::test]
async fn pods_follow_the_nodes_and_their_taints() {
    let fleet = Fleet::ready(&["a", "b", "c"]).await;
    fleet.taint("a", "node.kubernetes.io/unreachable", "NoExecute").await;
    fleet.taint("b", "repair", "NoSchedule").await;
    fleet.taint("c", "repair", "NoExecute").await;
    fleet.has(&["a v1", "b v1"]).await;
    fleet.counts(&[("desiredNumberScheduled", 1), ("numberMisscheduled", 1), ("numberReady", 1)]).await;

    fleet.0.delete(&format!("{NODES}/a")).await.expect(200);
    fleet.taint("c", "repair", "PreferNoSchedule").await;
    fleet.has(&["b v1", "c v1"]).await;
}

#[tokio::test]
async fn the_template_chooses_nodes_and_gains_tolerations() {
    let fleet = Fleet::new(&["a", "b"]).await;
    fleet.change_node("b", value!({"metadata": {"labels": {"gpu": "yes"}}})).await;
    let own = value!({"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 9});
    let containers = value!([{"name": "main", "image": "v2"}]);
    let spec =
        value!({"nodeSelector": {"gpu": "yes"}, "hostNetwork": true, "tolerations": [own], "containers": containers});
    fleet.change(value!({"template": {"spec": spec}})).await;

    let pods = fleet.has(&["b v2"]).await;
    let tolerations = pods[0]["spec"]["tolerations"].items();
    let keys: Vec<_> =
        tolerations.iter().map(|it| it["key"].text().trim_start_matches("node.kubernetes.io/")).collect();
    assert_eq!(
        keys.join(" "),
        "not-ready unreachable disk-pressure memory-pressure pid-pressure unschedulable network-unavailable"
    );
    assert!(tolerations.iter().all(|toleration| !toleration.has("tolerationSeconds")));
}

#[tokio::test]
async fn a_rollout_keeps_within_a_share_that_is_rounded_up() {
    let fleet = Fleet::ready(&["a", "b", "c"]).await;
    fleet.change(rolling("34%", 0)).await;
    fleet.set_image("v2").await;
    let pods = fleet.has(&["a v2", "b v2", "c v1"]).await;
    fleet.counts(&[("updatedNumberScheduled", 2), ("numberAvailable", 1), ("numberUnavailable", 2)]).await;
    fleet.0.make_ready(&pods[1]).await;
    fleet.has(&["a v2", "b v2", "c v2"]).await;
}

#[tokio::test]
async fn old_pods_that_are_not_available_go_at_once_and_use_up_the_allowance() {
    let fleet = Fleet::new(&["a", "b", "c"]).await;
    fleet.0.make_ready(&fleet.has(&["a v1", "b v1", "c v1"]).await[0]).await;
    fleet.set_image("v2").await;
    fleet.has(&["a v1", "b v2", "c v2"]).await;
}

#[tokio::test]
async fn a_surge_keeps_the_old_pod_until_the_new_one_has_been_ready_for_long_enough() {
    let fleet = Fleet::ready(&["a", "b"]).await;
    fleet.change(rolling(0, 1)).await;
    fleet.change(value!({"minReadySeconds": 600})).await;
    fleet.set_image("v2").await;
    let pods = fleet.has(&["a v1", "a v2", "b v1"]).await;
    let ready_for = |seconds: i64| {
        let since = Time::from(SystemTime::now()).plus_seconds(-seconds);
        value!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": since}]})
    };
    fleet.0.report(&pods[1], ready_for(0)).await;
    fleet.has(&["a v1", "a v2", "b v1"]).await;

    // No write follows this one: time alone does the rest.
    fleet.0.report(&pods[1], ready_for(598)).await;
    fleet.has(&["a v2", "b v1", "b v2"]).await;
}

#[tokio::test]
async fn a_surge_drops_an_old_pod_that_can_have_no_successor() {
    let fleet = Fleet::new(&["a", "b", "c"]).await;
    for pod in &fleet.has(&["a v1", "b v1", "c v1"]).await[..2] {
        fleet.0.make_ready(pod).await;
    }
    fleet.change(rolling(0, 1)).await;
    fleet.taint("a", "repair", "NoSchedule").await;
    fleet.taint("c", "repair", "NoSchedule").await;
    fleet.set_image("v2").await;
    fleet.has(&["b v1", "b v2"]).await;
}

#[tokio::test]
async fn a_second_pod_for_a_node_is_deleted_and_one_that_has_ended_is_replaced() {
    let fleet = Fleet::ready(&["a"]).await;
    let mut pod = fleet.has(&["a v1"]).await.remove(0);
    let twin = value!({"metadata": {"name": "twin", "labels": &pod.metadata()["labels"]}, "spec": &pod["spec"]});
    fleet.0.post(PODS, &twin).await.expect(201);
    assert_eq!(fleet.has(&["a v1"]).await[0].uid(), pod.uid());

    for (phase, reason) in [("Succeeded", "SucceededDaemonPod"), ("Failed", "FailedDaemonPod")] {
        fleet.0.report(&pod, value!({"phase": phase})).await;
        fleet.0.until_gone(&format!("{PODS}/{}", pod.name())).await;
        pod = fleet.has(&["a v1"]).await.remove(0);
        let events = fleet.0.until_count(&format!("/api/v1/events?fieldSelector=reason={reason}"), 1).await;
        assert_eq!(events[0]["source"]["component"], "daemonset-controller");
    }
}
