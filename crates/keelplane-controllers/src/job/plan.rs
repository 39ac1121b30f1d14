//! A Job's next step.

use keelplane_object::{Meta, Value, time::Time, value};

use super::{Ending, MAX_STEP, attempt::Attempt, staffing, survey::Survey, verdict::Verdict};
use crate::{
    condition::{self, Condition},
    notice::Notice,
    view::time,
};

/// What is to be written, in this order.
#[derive(Default)]
pub(super) struct Plan<'a> {
    pub status: Value,
    pub events: Vec<Notice>,
    /// The pods that lose the finalizer.
    pub release: Vec<&'a Attempt>,
    pub delete: Vec<&'a Attempt>,
    pub create: Vec<Value>,
    pub wake: Option<Time>,
}

pub(super) fn plan<'a>(job: &'a Value, pods: &'a [Attempt], now: Time) -> Plan<'a> {
    let survey = Survey::new(job, pods);
    let mut plan = Plan { status: job["status"].clone(), ..Plan::default() };
    let verdict = Verdict::on_record(&survey).or_else(|| {
        plan.wake = plan.run_clock(&survey, now);
        Verdict::reach(&survey, plan.wake, now)
    });
    plan.count(&survey, verdict.as_ref().map(|verdict| verdict.ending));
    match verdict {
        Some(verdict) => plan.wind_up(&survey, &verdict, now),
        None if job.is_terminating() => {}
        None => plan.staff(&survey, now),
    }
    plan
}

impl<'a> Plan<'a> {
    /// Starts or resumes the Job, unless it is suspended, and returns its deadline.
    fn run_clock(&mut self, survey: &Survey, now: Time) -> Option<Time> {
        if survey.is_suspended() {
            return None;
        }
        if self.holds("Suspended") {
            self.set(&Condition { name: "Suspended", holds: false, reason: "JobResumed", message: "Job resumed" }, now);
            self.events.push(Notice::normal("Resumed", "Job resumed"));
            self.status.set("startTime", now);
        }
        self.status.set_default("startTime", now);
        Some(time(&self.status["startTime"])?.plus_seconds(survey.spec["activeDeadlineSeconds"].as_i64()?))
    }

    /// Puts on record the pods that the Job is done with, and lets them go.
    fn count(&mut self, survey: &Survey<'a>, ending: Option<Ending>) {
        let awaits_retry = |pod: &Attempt| {
            let last = pod.run.index.and_then(|index| survey.awaiting_retry.get(&index));
            last.is_some_and(|last| last.record.uid() == pod.record.uid())
        };
        let is_over = ending.is_some() || survey.job.is_terminating();
        let is_done = |pod: &&Attempt| is_over || pod.has_succeeded() || (survey.has_failed(pod) && !awaits_retry(pod));
        self.release = survey.tracked().filter(is_done).take(MAX_STEP).collect();

        let (mut successes, mut failures) = (survey.successes.clone(), survey.failures.clone());
        for pod in self.release.iter().filter(|pod| !survey.is_listed(pod)) {
            if pod.has_succeeded() {
                successes.uncounted.extend((!survey.is_indexed()).then(|| pod.record.uid()));
            } else if (survey.has_failed(pod) || ending == Some(Ending::Failed)) && survey.would_be_blamed(pod) {
                failures.uncounted.push(pod.record.uid());
            }
        }
        let status = &mut self.status;
        status.set("active", survey.active.len());
        status.set("ready", survey.active.iter().filter(|pod| pod.is_ready).count());
        status.set("terminating", survey.stopping().count());
        status.set("succeeded", if survey.is_indexed() { survey.succeeded() } else { successes.counted });
        status.set("failed", failures.counted);
        status.set("uncountedTerminatedPods", value!({"succeeded": successes.uncounted, "failed": failures.uncounted}));
        status.set("completedIndexes", survey.completed_indexes.to_string());
        status.set("failedIndexes", survey.spec.has("backoffLimitPerIndex").then(|| survey.failed_indexes.to_string()));
    }

    /// A step either deletes pods or creates them.
    fn staff(&mut self, survey: &Survey<'a>, now: Time) {
        if survey.is_suspended() && !self.holds("Suspended") {
            self.set(
                &Condition { name: "Suspended", holds: true, reason: "JobSuspended", message: "Job suspended" },
                now,
            );
            self.events.push(Notice::normal("Suspended", "Job suspended"));
        }
        self.delete = staffing::surplus(survey);
        self.delete.truncate(MAX_STEP);
        self.release.extend(self.delete.iter().filter(|pod| pod.is_tracked()));
        if self.delete.is_empty() {
            let shortfall = staffing::shortfall(survey, now);
            self.create = shortfall.now;
            self.wake = self.wake.into_iter().chain(shortfall.later).min();
        }
    }

    /// Announces the verdict at once, and makes it final when no pod runs or waits to be counted.
    fn wind_up(&mut self, survey: &Survey<'a>, verdict: &Verdict, now: Time) {
        let Verdict { ending, reason, message } = verdict;
        let condition = |name| Condition { name, holds: true, reason, message };
        if !self.holds(ending.first_condition()) {
            self.set(&condition(ending.first_condition()), now);
        }
        self.wake = None;
        self.delete = survey.active.iter().copied().take(MAX_STEP).collect();
        if survey.pods.iter().any(|pod| pod.is_tracked() || !pod.is_finished()) {
            return;
        }
        self.set(&condition(ending.last_condition()), now);
        // The API lets only a Job with nothing to do end without having started.
        if survey.spec["completions"] != 0 {
            self.status.set_default("startTime", now);
        }
        if *ending == Ending::Failed {
            return self.events.push(Notice::warning(reason, message));
        }
        self.status.set("completionTime", now);
        if survey.spec["completions"].as_i64().is_some_and(|completions| survey.succeeded() > completions) {
            self.events.push(Notice::warning("TooManySucceededPods", "More pods succeeded than the Job asked for"));
        }
        self.events.push(Notice::normal("Completed", "Job completed"));
    }

    fn holds(&self, condition: &str) -> bool {
        condition::find(&self.status, condition)["status"] == "True"
    }

    fn set(&mut self, condition: &Condition, now: Time) {
        condition.set(&mut self.status, now);
        let entries = self.status.array_mut("conditions").iter_mut();
        entries.filter(|entry| entry["type"] == condition.name).for_each(|entry| entry.set("lastProbeTime", now));
    }
}
