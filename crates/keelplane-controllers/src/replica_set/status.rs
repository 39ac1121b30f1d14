//! What a set reports of its pods.

use keelplane_object::{Meta, Status, Value, time::Time, value};

use crate::{
    condition::{self, Condition},
    runner::Next,
    view::Pod,
};

const REPLICA_FAILURE: &str = "ReplicaFailure";

/// A pod could not be created or deleted.
pub(super) struct Failure {
    pub reason: &'static str,
    pub cause: Status,
}

/// The status of a set with these active pods, and when time alone will change it.
pub(super) fn of(set: &Value, pods: &[Pod], failure: Option<&Failure>, now: Time) -> (Value, Next) {
    let labels = &set["spec"]["template"].metadata()["labels"];
    let has_all_labels = |pod: &&Pod| labels.entries().all(|(key, value)| pod.record.label(key) == value.as_str());
    let min_ready_seconds = set["spec"]["minReadySeconds"].int();
    let available_from = pods.iter().filter_map(|pod| pod.available_from(min_ready_seconds));
    let mut status = value!({
        "observedGeneration": set.generation(),
        "replicas": pods.len(),
        "fullyLabeledReplicas": pods.iter().filter(has_all_labels).count(),
        "readyReplicas": pods.iter().filter(|pod| pod.is_ready).count(),
        "availableReplicas": available_from.clone().filter(|from| *from <= now).count(),
    });
    status.set("conditions", &set["status"]["conditions"]);
    match failure {
        None => status.array_mut("conditions").retain(|each| each["type"] != REPLICA_FAILURE),
        // The first message stays. Each names another pod, and rewriting it would wake us ahead of the backoff.
        Some(_) if !condition::find(&status, REPLICA_FAILURE).is_null() => {}
        Some(Failure { reason, cause }) => {
            Condition { name: REPLICA_FAILURE, holds: true, reason, message: &cause.message }.set(&mut status, now);
        }
    }
    (status, available_from.filter(|from| *from > now).min().map_or(Next::OnChange, Next::At))
}
