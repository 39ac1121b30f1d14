//! What a Deployment reports: the sums of its sets' counts, and its three conditions.

use keelplane_object::{Meta, Value, time::Time, value};

use super::{
    set::{Set, Sets},
    sizing::Bounds,
};
use crate::{condition, runner::Next, view};

const PROGRESSING: &str = "Progressing";
const REPLICA_FAILURE: &str = "ReplicaFailure";

// The reasons of `Progressing` that later steps go by.
const ADVANCED: &str = "ReplicaSetUpdated";
const COMPLETE: &str = "NewReplicaSetAvailable";
const PAUSED: &str = "DeploymentPaused";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// A status in the making. It starts as the stored one.
pub(super) struct Report<'a> {
    pub status: Value,
    deployment: &'a Value,
    now: Time,
}

impl<'a> Report<'a> {
    pub(super) fn new(deployment: &'a Value, now: Time) -> Self {
        Self { status: deployment["status"].clone(), deployment, now }
    }

    pub(super) fn count_collision(&mut self) {
        self.status.set("collisionCount", self.status["collisionCount"].int() + 1);
    }

    pub(super) fn count(&mut self, sets: &Sets, bounds: Bounds) {
        for count in ["replicas", "readyReplicas", "availableReplicas"] {
            self.status.set(count, sets.sum(|set| set.reported(count)));
        }
        let available = self.status["availableReplicas"].int();
        self.status.set("unavailableReplicas", (sets.sum(Set::replicas) - available).max(0));
        self.status.set("updatedReplicas", sets.new.as_ref().map_or(0, |new| new.reported("replicas")));
        self.status.set("observedGeneration", self.deployment.generation());
        let (holds, reason, message) = if available >= bounds.least_available {
            ("True", "MinimumReplicasAvailable", "Deployment has minimum availability.")
        } else {
            ("False", "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
        };
        self.set("Available", holds, reason, message, self.now);
    }

    /// Whether all replicas are new and available, and there are no others.
    pub(super) fn is_complete(&self) -> bool {
        let desired = self.deployment["spec"]["replicas"].int();
        ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| self.status[*count].int() == desired)
    }

    /// Notes a pause or its end, so that the time between does not count against the deadline.
    pub(super) fn note_pause(&mut self) {
        match (self.deployment["spec"]["paused"].is_true(), self.progress()["reason"].text()) {
            (_, TIMED_OUT) => {}
            (true, _) => self.set_progress("Unknown", PAUSED, "Deployment is paused"),
            (false, PAUSED) => self.set_progress("Unknown", "DeploymentResumed", "Deployment is resumed"),
            (false, _) => {}
        }
    }

    /// Starts the clock for a set that is about to be created, or for one that was adopted.
    pub(super) fn note_new_set(&mut self, set: &Set) {
        let name = set.object.name();
        if set.stored_replicas.is_none() {
            self.set_progress("True", "NewReplicaSetCreated", &format!("Created new replica set {name:?}"));
        } else if self.progress().is_null() {
            self.set_progress("True", "FoundNewReplicaSet", &format!("Found new replica set {name:?}"));
        }
    }

    /// Compares the new counts with the stored ones, and returns when the rollout will have stalled for too long.
    pub(super) fn judge_progress(&mut self, sets: &Sets) -> Next {
        let Some(patience) = self.patience() else {
            self.remove(PROGRESSING);
            return Next::OnChange;
        };
        // Once a rollout is complete, pods that fail or are added are a matter for `Available` alone.
        if self.progress()["reason"] == COMPLETE && outdated(&self.status) == 0 {
            return Next::OnChange;
        }
        let subject = match &sets.new {
            Some(new) => format!("ReplicaSet {:?}", new.object.name()),
            None => format!("Deployment {:?}", self.deployment.name()),
        };
        if self.is_complete() {
            self.set_progress("True", COMPLETE, &format!("{subject} has successfully progressed."));
        } else if self.has_advanced() {
            self.replace(PROGRESSING, "True", ADVANCED, &format!("{subject} is progressing."), self.now);
        } else if self.deadline(patience).is_some_and(|deadline| deadline <= self.now) {
            self.set_progress("False", TIMED_OUT, &format!("{subject} has timed out progressing."));
        }
        self.deadline(patience).map_or(Next::OnChange, Next::At)
    }

    /// Passes on that a set cannot create or delete pods. The new set's trouble comes first.
    pub(super) fn relay_failure(&mut self, sets: &Sets) {
        let mut failures = sets.all().rev().map(|set| condition::find(&set.object["status"], REPLICA_FAILURE));
        let Some(failure) = failures.find(|failure| !failure.is_null()) else { return self.remove(REPLICA_FAILURE) };
        let [holds, reason, message] = ["status", "reason", "message"].map(|field| failure[field].text());
        let since = view::time(&failure["lastTransitionTime"]).unwrap_or(self.now);
        self.set(REPLICA_FAILURE, holds, reason, message, since);
    }

    pub(super) fn set_progress(&mut self, holds: &str, reason: &str, message: &str) {
        if self.patience().is_some() {
            self.set(PROGRESSING, holds, reason, message, self.now);
        }
    }

    fn progress(&self) -> &Value {
        condition::find(&self.status, PROGRESSING)
    }

    /// The progress deadline in seconds. The largest value means that progress is not reported at all.
    fn patience(&self) -> Option<i64> {
        self.deployment["spec"]["progressDeadlineSeconds"].as_i64().filter(|seconds| *seconds < i32::MAX.into())
    }

    /// The second that is added is the one that the timestamp was rounded down in.
    fn deadline(&self, patience: i64) -> Option<Time> {
        let is_under_way = !matches!(self.progress()["reason"].text(), COMPLETE | TIMED_OUT);
        view::time(&self.progress()["lastUpdateTime"]).filter(|_| is_under_way).map(|it| it.plus_seconds(patience + 1))
    }

    fn has_advanced(&self) -> bool {
        let before = &self.deployment["status"];
        let has_risen = |count: &str| self.status[count].int() > before[count].int();
        ["updatedReplicas", "readyReplicas", "availableReplicas"].into_iter().any(has_risen)
            || outdated(&self.status) < outdated(before)
    }

    /// Leaves a condition alone if only its message and times would change.
    fn set(&mut self, name: &str, holds: &str, reason: &str, message: &str, at: Time) {
        let old = condition::find(&self.status, name);
        if old["status"] != holds || old["reason"] != reason {
            self.replace(name, holds, reason, message, at);
        }
    }

    /// The condition that was written last goes last, as clients are used to.
    fn replace(&mut self, name: &str, holds: &str, reason: &str, message: &str, at: Time) {
        let old = condition::find(&self.status, name);
        let transition = if old["status"] == holds { old["lastTransitionTime"].clone() } else { at.into() };
        self.remove(name);
        self.status.array_mut("conditions").push(value!({
            "type": name,
            "status": holds,
            "reason": reason,
            "message": message,
            "lastUpdateTime": at,
            "lastTransitionTime": transition,
        }));
    }

    fn remove(&mut self, name: &str) {
        self.status.array_mut("conditions").retain(|each| each["type"] != name);
    }
}

/// The replicas of a status that have an old template.
fn outdated(status: &Value) -> i64 {
    status["replicas"].int() - status["updatedReplicas"].int()
}
