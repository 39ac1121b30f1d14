//! What a CronJob should do now.

use std::sync::Arc;

use keelplane_kinds::Zone;
use keelplane_object::{Meta, Value, time::Time, value};
use keelplane_store::Record;

use super::timetable::Timetable;
use crate::{
    client::JOBS,
    family::controller_reference,
    job::{Ending, Progress},
    notice::Notice,
    view::{Outline, time},
};

const SCHEDULED_AT: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";
/// Missing more starts than this earns a warning. The latest is made up for all the same.
const MANY_MISSED: usize = 100;

/// What is to be written, in this order.
#[derive(Default)]
pub(super) struct Plan<'a> {
    pub launch: Option<Launch<'a>>,
    /// As it is before the launch.
    pub status: Value,
    pub events: Vec<Notice>,
    /// Finished Jobs beyond the history limits.
    pub outdated: Vec<&'a Arc<Record>>,
    pub wake: Option<Time>,
}

pub(super) struct Launch<'a> {
    pub job: Value,
    pub due: Time,
    pub replaces: Vec<&'a Arc<Record>>,
}

/// `jobs` are those that the CronJob controls, by name.
pub(super) fn plan<'a>(cron_job: &Value, jobs: &'a [Arc<Record>], now: Time) -> Plan<'a> {
    let spec = &cron_job["spec"];
    let mut plan = Plan { status: cron_job["status"].clone(), outdated: outdated(spec, jobs), ..Plan::default() };
    plan.follow(jobs);
    if !cron_job.is_terminating() && !spec["suspend"].is_true() {
        match Timetable::of(spec) {
            Ok(timetable) => plan.schedule(cron_job, &timetable, jobs, now),
            Err(warning) => plan.events.push(warning),
        }
    }
    for job in jobs.iter().filter(|job| Progress::of(job).ending.is_none() && !is_active(&plan.status, job)) {
        let message = format!("Saw a job that the controller did not create or forgot: {}", job.name());
        plan.events.push(Notice::warning("UnexpectedJob", message));
    }
    plan
}

impl<'a> Plan<'a> {
    /// Takes note of the Jobs that have ended or vanished.
    fn follow(&mut self, jobs: &[Arc<Record>]) {
        self.status.array_mut("active").retain(|entry| {
            let name = entry["name"].text();
            self.events.push(
                match jobs.iter().find(|job| entry["uid"] == job.uid()).map(|it| Progress::of(it).ending) {
                    Some(None) => return true,
                    Some(Some(ending)) => {
                        let message = format!("Saw completed job: {name}, condition: {}", ending.last_condition());
                        Notice::normal("SawCompletedJob", message)
                    }
                    None => Notice::normal("MissingJob", format!("Active job went missing: {name}")),
                },
            );
            false
        });
        let successes = jobs.iter().map(|job| Progress::of(job).completed);
        let last_success = successes.fold(time(&self.status["lastSuccessfulTime"]), Option::max);
        self.status.set("lastSuccessfulTime", last_success);
    }

    fn schedule(&mut self, cron_job: &Value, timetable: &Timetable, jobs: &'a [Arc<Record>], now: Time) {
        let spec = &cron_job["spec"];
        let created = time(&cron_job.metadata()["creationTimestamp"]);
        let last = time(&self.status["lastScheduleTime"]).or(created).unwrap_or(now);
        let latest = timetable.latest(last, now);
        self.wake = timetable.after(latest.unwrap_or(last)).next();

        let grace = spec["startingDeadlineSeconds"].as_i64();
        let cutoff = grace.map_or(last, |grace| last.max(now.plus_seconds(grace.saturating_neg())));
        let Some(due) = latest.filter(|due| *due > cutoff) else { return };
        if timetable.after(cutoff).take_while(|time| *time <= now).nth(MANY_MISSED).is_some() {
            let message = format!("Missed over {MANY_MISSED} starts: set startingDeadlineSeconds, or check the clock");
            self.events.push(Notice::warning("TooManyMissedTimes", message));
        }

        let job = job_from(cron_job, due, &timetable.zone);
        if let Some(started) = jobs.iter().find(|started| started.name() == job.name()) {
            return record_start(&mut self.status, started, due);
        }
        let active: Vec<_> = jobs.iter().filter(|job| is_active(&self.status, job)).collect();
        match spec["concurrencyPolicy"].text() {
            "Forbid" if !active.is_empty() => {
                let message = "Not starting a job: the last is still running, and the concurrency policy is Forbid";
                self.events.push(Notice::normal("JobAlreadyActive", message));
            }
            "Replace" => self.launch = Some(Launch { job, due, replaces: active }),
            _ => self.launch = Some(Launch { job, due, replaces: Vec::new() }),
        }
    }
}

/// Says in the status that `job` is the run that was due then.
pub(super) fn record_start(status: &mut Value, job: &Record, due: Time) {
    status.set("lastScheduleTime", due);
    if Progress::of(job).ending.is_none() && !is_active(status, job) {
        status.array_mut("active").push(value!({
            "apiVersion": JOBS.api_version,
            "kind": JOBS.kind,
            "namespace": job.namespace(),
            "name": job.name(),
            "uid": job.uid(),
            "resourceVersion": job.revision().to_string(),
        }));
    }
}

fn is_active(status: &Value, job: &Record) -> bool {
    status["active"].items().iter().any(|entry| entry["uid"] == job.uid())
}

fn outdated<'a>(spec: &Value, jobs: &'a [Arc<Record>]) -> Vec<&'a Arc<Record>> {
    let limits = [(Ending::Complete, "successfulJobsHistoryLimit"), (Ending::Failed, "failedJobsHistoryLimit")];
    let beyond_limit = |(ending, limit): (Ending, &str)| {
        let mut ended: Vec<_> = jobs.iter().filter(|job| Progress::of(job).ending == Some(ending)).collect();
        ended.sort_by_cached_key(|job| Progress::of(job).started);
        let kept = spec[limit].as_i64().and_then(|limit| usize::try_from(limit).ok()).unwrap_or(usize::MAX);
        ended.truncate(ended.len().saturating_sub(kept));
        ended
    };
    limits.into_iter().flat_map(beyond_limit).filter(|job| !Outline::of(job).is_terminating()).collect()
}

fn job_from(cron_job: &Value, due: Time, zone: &Zone) -> Value {
    let (template, mut job) = (cron_job.at("spec.jobTemplate"), Value::object());
    job.set("spec", &template["spec"]);
    let metadata = job.metadata_mut();
    metadata.set("name", format!("{}-{}", cron_job.name(), due.unix_seconds() / 60));
    metadata.set("namespace", cron_job.namespace());
    metadata.set("ownerReferences", vec![controller_reference(cron_job)]);
    for copied in ["annotations", "labels"] {
        metadata.set(copied, &template.metadata()[copied]);
    }
    metadata.object_mut("annotations").set(SCHEDULED_AT, zone.format(due));
    job
}
