//! A Job's status. Other controllers than Kubernetes' may run a Job, so the server holds them to its life cycle:
//! `SuccessCriteriaMet` then `Complete`, or `FailureTarget` then `Failed`, and never back.

use std::collections::HashSet;

use keelplane_object::{Fault, Value, check::Field, time::Time};

use super::{indexes::Indexes, spec::is_indexed};
use crate::Strategy;

pub(super) const COMPLETE: &str = "Complete";
pub(super) const SUCCESS_CRITERIA_MET: &str = "SuccessCriteriaMet";
pub(super) const FAILED: &str = "Failed";
pub(super) const FAILURE_TARGET: &str = "FailureTarget";
pub(super) const SUSPENDED: &str = "Suspended";

pub(super) struct Status;

impl Strategy for Status {
    fn validate(&self, job: Field) {
        let (spec, status) = (&job.value()["spec"], job.field("status"));
        validate_conditions(status.field("conditions"));
        validate_counts(status, spec);
        validate_times(status, spec);
        validate_indexes(status, spec);
    }
}

/// Whether there is a condition of this type with this status.
fn has(conditions: &Value, kind: &str, status: &str) -> bool {
    conditions.items().iter().any(|condition| condition["type"] == kind && condition["status"] == status)
}

/// Whether the condition of this type is true.
pub(super) fn holds(conditions: &Value, kind: &str) -> bool {
    has(conditions, kind, "True")
}

fn is_finished(status: &Value) -> bool {
    [COMPLETE, FAILED].into_iter().any(|kind| holds(&status["conditions"], kind))
}

fn validate_conditions(conditions: Field) {
    let is = |kind| holds(conditions.value(), kind);
    for kind in [SUCCESS_CRITERIA_MET, COMPLETE, FAILURE_TARGET, FAILED] {
        let was = conditions.old().is_some_and(|old| holds(old, kind));
        conditions.must(is(kind) || !was, format_args!("cannot disable the terminal {kind}=True condition"));
    }
    for (first, then) in [(SUCCESS_CRITERIA_MET, COMPLETE), (FAILURE_TARGET, FAILED)] {
        conditions.must(is(first) || !is(then), format_args!("cannot set {then}=True without {first}=True"));
    }
    let (succeeds, fails) = (is(SUCCESS_CRITERIA_MET) || is(COMPLETE), is(FAILURE_TARGET) || is(FAILED));
    conditions.must(!(succeeds && fails), "cannot have conditions of both success and failure");
}

fn validate_counts(status: Field, spec: &Value) {
    let [active, ready, terminating, succeeded, failed] =
        ["active", "ready", "terminating", "succeeded", "failed"].map(|name| status.field(name).at_least(0));
    ready.optional().must(ready.int() <= active.int(), "cannot set more ready pods than active");
    let is_elastic = is_indexed(spec) && spec["completions"] == spec["parallelism"];
    for count in [failed, succeeded.when(!is_elastic)] {
        count.must(count.int() >= count.old().map_or(0, Value::int), "cannot be decreased");
    }

    let (uncounted, mut seen) = (status.field("uncountedTerminatedPods"), HashSet::new());
    for uid in ["succeeded", "failed"].into_iter().flat_map(|name| uncounted.field(name).items()) {
        uid.must(!uid.text().is_empty(), "must not be empty").when(!uid.text().is_empty()).distinct(&mut seen);
    }
    if is_finished(status.value()) {
        for count in [active, terminating] {
            count.must(count.int() <= 0, "must be 0 for a finished job");
        }
        uncounted.must(uncounted.value().is_empty(), "must be empty for a finished job");
    }
}

fn validate_times(status: Field, spec: &Value) {
    let (start, end) = (status.field("startTime"), status.field("completionTime"));
    let (conditions, old) = (&status.value()["conditions"], status.old().unwrap_or(Value::NULL));
    let is_suspended = spec["suspend"].is_true();
    // Such a Job completes without ever starting.
    let is_void = is_suspended && spec["completions"] == 0;
    let has_just_finished = is_finished(status.value()) && (!is_finished(old) || start.is_changed());
    start.when(has_just_finished && !is_void).required_because("startTime is required for finished job");
    let is_resuming = holds(&old["conditions"], SUSPENDED) && has(conditions, SUSPENDED, "False");
    start
        .when(old.has("startTime") && start.is_changed() && !is_suspended && !is_resuming)
        .fault(Fault::Required, "startTime cannot be changed or removed for unsuspended job");

    if holds(conditions, COMPLETE) {
        end.required_because("completionTime is required for Complete jobs");
    } else {
        end.optional().invalid("cannot set completionTime when there is no Complete=True condition");
    }
    end.optional().when(old.has("completionTime")).immutable();
    if let (Ok(started), Ok(ended)) = (Time::parse(start.text()), Time::parse(end.text())) {
        end.must(ended >= started, "must be equal to or after `startTime`");
    }
}

/// Only what changes is judged: after a Job has been scaled down, its old indexes are out of range for a while.
fn validate_indexes(status: Field, spec: &Value) {
    let (completed, failed) = (status.field("completedIndexes"), status.field("failedIndexes"));
    completed.when_new().optional().must(is_indexed(spec), "requires indexed completion mode");
    failed.when_new().optional().must(spec.has("backoffLimitPerIndex"), "requires the backoffLimitPerIndex to be set");
    let Some(completions) = spec["completions"].as_i64() else { return };
    let [succeeded, given_up] = [completed, failed].map(|field| Indexes::check(field.when_new(), completions));
    failed
        .when(completed.is_changed() || failed.is_changed())
        .must(given_up.count_shared(&succeeded) == 0, "must not overlap with completedIndexes");
}
