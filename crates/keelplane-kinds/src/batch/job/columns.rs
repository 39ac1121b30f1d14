//! What `kubectl get jobs` shows.

use keelplane_object::{Meta, Value, time::Time};

use super::status::{COMPLETE, FAILED, FAILURE_TARGET, SUCCESS_CRITERIA_MET, SUSPENDED, holds};
use crate::{Column, workload::columns};

pub(super) fn all() -> [Column; 8] {
    let [containers, images] = columns::containers("spec.template.spec.containers");
    [
        Column::name(),
        Column::of("Status", "How far the Job has come.", stage),
        Column::of("Completions", "How many pods have succeeded, of those that have to.", completions),
        Column::new("Duration", "string", "How long the Job ran, or has been running.", duration),
        Column::age(),
        containers,
        images,
        columns::selector("spec.selector"),
    ]
}

fn stage(job: &Value) -> &'static str {
    let first_of = |kinds: &[&'static str]| kinds.iter().copied().find(|kind| holds(job.at("status.conditions"), kind));
    first_of(&[COMPLETE, FAILED])
        .or(job.is_terminating().then_some("Terminating"))
        .or_else(|| first_of(&[SUSPENDED, FAILURE_TARGET, SUCCESS_CRITERIA_MET]))
        .unwrap_or("Running")
}

fn completions(job: &Value) -> String {
    let succeeded = job.at("status.succeeded").int();
    match (job.at("spec.completions").as_i64(), job.at("spec.parallelism").int()) {
        (Some(completions), _) => format!("{succeeded}/{completions}"),
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}"),
        (None, _) => format!("{succeeded}/1"),
    }
}

fn duration(job: &Value, now: Time) -> Value {
    let time = |name: &str| Time::parse(job["status"][name].text());
    time("startTime").map(|start| start.age(time("completionTime").unwrap_or(now))).unwrap_or_default().into()
}
