//! A pod, as its Job sees it.

use std::{ops::Deref, sync::Arc};

use keelplane_kinds::pod;
use keelplane_object::{Meta, Text, Value, time::Time};

use super::TRACKING_FINALIZER;
use crate::{
    client::PODS,
    view::{Phase, Pod, time},
};

pub(super) const INDEX: &str = "batch.kubernetes.io/job-completion-index";
pub(super) const FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
pub(super) const IGNORED_FAILURES: &str = "batch.kubernetes.io/job-index-ignored-failure-count";

/// Dereferences to its pod.
pub(super) struct Attempt {
    pod: Pod,
    pub run: Arc<Run>,
}

pub(super) struct Run {
    pub index: Option<i64>,
    /// How often its index had failed before it was made.
    pub failures: i64,
    pub ignored_failures: i64,
    /// Of all its containers together.
    pub restarts: i64,
    /// The best guess at when it ended, if it has.
    pub ended: Time,
    /// The containers that ended with an error, and their exit codes.
    pub errors: Box<[(Text, i64)]>,
    /// Types and statuses. They are kept only if it has not succeeded.
    pub conditions: Box<[(Text, Text)]>,
}

impl Attempt {
    pub(super) fn of(pod: Pod) -> Self {
        let run = pod.record.view(|| Run::read(&PODS.parse(&pod.record).unwrap_or_default()));
        Self { pod, run }
    }

    /// Whether it has yet to be counted and let go.
    pub(super) fn is_tracked(&self) -> bool {
        self.outline.has_finalizer(TRACKING_FINALIZER)
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.phase == Phase::Succeeded
    }

    /// Whether it is being deleted and may still be running.
    pub(super) fn is_stopping(&self) -> bool {
        self.outline.is_terminating() && !self.is_finished()
    }
}

impl Deref for Attempt {
    type Target = Pod;

    fn deref(&self) -> &Pod {
        &self.pod
    }
}

impl Run {
    fn read(pod: &Value) -> Self {
        let number = |name| pod.annotation(name)?.parse::<i32>().ok().filter(|it| *it >= 0).map(i64::from);
        let status = &pod["status"];
        let containers = || status["containerStatuses"].items().iter().chain(status["initContainerStatuses"].items());
        let exits = containers().map(|it| (it["name"].text().into(), it.at("state.terminated.exitCode").int()));
        let conditions = status["conditions"].items().iter().filter(|_| status["phase"] != "Succeeded");
        Self {
            index: number(INDEX),
            failures: number(FAILURES).unwrap_or(0),
            ignored_failures: number(IGNORED_FAILURES).unwrap_or(0),
            restarts: containers().map(|container| container["restartCount"].int()).sum(),
            ended: ended(pod, containers()).unwrap_or(Time::ZERO),
            errors: exits.filter(|(_, code)| *code != 0).collect(),
            conditions: conditions.map(|it| (it["type"].text().into(), it["status"].text().into())).collect(),
        }
    }

    /// Its place among the attempts at its index, from 1.
    pub(super) fn ordinal(&self) -> i64 {
        self.failures + self.ignored_failures + 1
    }
}

/// When its last container stopped. Failing that, when it became unready, was deleted or was created.
fn ended<'a>(pod: &Value, containers: impl Iterator<Item = &'a Value>) -> Option<Time> {
    let (metadata, ready) = (pod.metadata(), pod::condition(pod, "Ready"));
    let stops: Option<Vec<_>> = containers.map(|it| time(it.at("state.terminated.finishedAt"))).collect();
    let grace = metadata["deletionGracePeriodSeconds"].int();
    stops
        .and_then(|stops| stops.into_iter().max())
        .or_else(|| time(&ready["lastTransitionTime"]).filter(|_| ready["status"] == "False"))
        .or_else(|| time(&metadata["deletionTimestamp"]).map(|due| due.plus_seconds(grace.saturating_neg())))
        .or_else(|| time(&metadata["creationTimestamp"]))
}
