//! Which pods a running Job has too many of, and which it lacks.

use std::{cmp::Reverse, collections::HashSet};

use keelplane_kinds::Indexes;
use keelplane_object::{Meta, Value, time::Time, value};

use super::{
    MAX_STEP, TRACKING_FINALIZER,
    attempt::{Attempt, FAILURES, IGNORED_FAILURES, INDEX},
    policy::{self, Action},
    survey::Survey,
};
use crate::family;

const FIRST_BACKOFF_SECONDS: i64 = 10;
const MAX_BACKOFF_SECONDS: i64 = 10 * 60;
/// What a generated name leaves of a DNS label.
const MAX_PREFIX_BYTES: usize = 58;
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";

/// The pods to create.
#[derive(Default)]
pub(super) struct Shortfall {
    pub now: Vec<Value>,
    /// When the next one that is backing off is due.
    pub later: Option<Time>,
}

/// How many pods should be active.
fn wanted(survey: &Survey) -> usize {
    let parallelism = survey.spec["parallelism"].int();
    let wanted = match (survey.spec["completions"].as_i64(), survey.succeeded()) {
        _ if survey.is_suspended() => 0,
        (Some(completions), succeeded) => parallelism.min(completions - succeeded),
        (None, 0) => parallelism,
        // One success shows that the work queue is empty. The others finish what they have.
        (None, _) => return survey.active.len(),
    };
    usize::try_from(wanted).unwrap_or(0)
}

/// Pods without an index of their own go first, and then those that have come least far.
pub(super) fn surplus<'a>(survey: &Survey<'a>) -> Vec<&'a Attempt> {
    let (mut pods, mut taken) = (survey.active.clone(), HashSet::new());
    pods.sort_by_key(|pod| {
        let ready_since = pod.readiness_changed.filter(|_| pod.is_ready);
        (pod.node.is_empty(), Reverse(pod.phase), !pod.is_ready, ready_since, pod.restarts, pod.outline.created)
    });
    let (kept, mut surplus): (Vec<_>, Vec<_>) = pods
        .into_iter()
        .partition(|pod| !survey.is_indexed() || survey.index_of(pod).is_some_and(|index| taken.insert(index)));
    surplus.extend(kept.into_iter().skip(wanted(survey)).rev());
    surplus
}

pub(super) fn shortfall(survey: &Survey, now: Time) -> Shortfall {
    let stopping = survey.stopping().filter(|_| survey.waits_for_stopping_pods());
    let present: Vec<_> = survey.active.iter().copied().chain(stopping).collect();
    let missing = wanted(survey).saturating_sub(present.len()).min(MAX_STEP);
    if missing == 0 {
        return Shortfall::default();
    }
    if let Some(due) = job_retry_time(survey).filter(|due| *due > now) {
        return Shortfall { now: Vec::new(), later: Some(due) };
    }
    if !survey.is_indexed() {
        return Shortfall { now: vec![new_pod(survey.job); missing], later: None };
    }
    let running: Indexes = present.iter().filter_map(|pod| pod.run.index).collect();
    let taken = running.union(&survey.completed_indexes).union(&survey.failed_indexes);
    let mut shortfall = Shortfall::default();
    for index in taken.gaps(survey.spec["completions"].int()).take(missing) {
        match survey.awaiting_retry.get(&index).map(|pod| retry_time(pod.run.ended, pod.run.ordinal())) {
            Some(due) if due > now => shortfall.later = Some(shortfall.later.map_or(due, |other| other.min(due))),
            _ => shortfall.now.push(indexed_pod(survey, index)),
        }
    }
    shortfall
}

/// The end of the whole Job's backoff, by the failures since the last success that its pods still bear witness to.
fn job_retry_time(survey: &Survey) -> Option<Time> {
    if survey.spec.has("backoffLimitPerIndex") {
        return None;
    }
    let last_success = survey.pods.iter().filter(|pod| pod.has_succeeded()).map(|pod| pod.run.ended).max();
    // A pod that is being deleted without the finalizer may be one that the Job itself dismissed.
    let witnesses = survey.pods.iter().filter(|pod| pod.is_tracked() || !pod.outline.is_terminating());
    let failures = witnesses.filter(|pod| survey.has_failed(pod)).map(|pod| pod.run.ended);
    let streak: Vec<_> = failures.filter(|ended| Some(*ended) > last_success).collect();
    Some(retry_time(*streak.iter().max()?, streak.len() as i64))
}

fn retry_time(last_failure: Time, failures: i64) -> Time {
    let delay = FIRST_BACKOFF_SECONDS << (failures - 1).clamp(0, 32);
    last_failure.plus_seconds(delay.min(MAX_BACKOFF_SECONDS))
}

fn new_pod(job: &Value) -> Value {
    let mut pod = family::pod_from(job, job.at("spec.template"));
    if !pod.finalizers().any(|name| name == TRACKING_FINALIZER) {
        pod.metadata_mut().array_mut("finalizers").push(TRACKING_FINALIZER.into());
    }
    pod
}

fn indexed_pod(survey: &Survey, index: i64) -> Value {
    let (mut pod, name, suffix) = (new_pod(survey.job), survey.job.name(), format!("-{index}-"));
    let (metadata, stem) = (pod.metadata_mut(), &name[..name.floor_char_boundary(MAX_PREFIX_BYTES - suffix.len())]);
    metadata.set("generateName", format!("{stem}{suffix}"));
    metadata.object_mut("labels").set(INDEX, index.to_string());
    let annotations = metadata.object_mut("annotations");
    annotations.set(INDEX, index.to_string());
    if survey.spec.has("backoffLimitPerIndex") {
        let (counted, ignored) = survey.awaiting_retry.get(&index).map_or((0, 0), |last| {
            let is_ignored = policy::on_failure(survey.spec, last) == Action::Ignore;
            (last.run.failures + i64::from(!is_ignored), last.run.ignored_failures + i64::from(is_ignored))
        });
        annotations.set(FAILURES, counted.to_string());
        annotations.set(IGNORED_FAILURES, (ignored > 0).then(|| ignored.to_string()));
    }
    let spec = pod.object_mut("spec");
    spec.set("hostname", format!("{name}-{index}"));
    for list in ["initContainers", "containers"] {
        spec.get_mut(list).into_iter().flat_map(Value::items_mut).for_each(expose_index);
    }
    pod
}

fn expose_index(container: &mut Value) {
    let variables = container.array_mut("env");
    if !variables.iter().any(|variable| variable["name"] == INDEX_VARIABLE) {
        let source = value!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
        variables.push(value!({"name": INDEX_VARIABLE, "valueFrom": source}));
    }
}
