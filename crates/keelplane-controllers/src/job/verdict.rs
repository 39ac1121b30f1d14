//! Whether a Job is over, and why.

use keelplane_object::time::Time;

use super::{
    Ending,
    policy::{self, Action},
    survey::Survey,
};
use crate::{condition, view::Phase};

pub(super) struct Verdict {
    pub ending: Ending,
    pub reason: String,
    pub message: String,
}

impl Verdict {
    /// The one that the status has. It is final.
    pub(super) fn on_record(survey: &Survey) -> Option<Self> {
        [Ending::Complete, Ending::Failed].into_iter().find_map(|ending| {
            let found = condition::find(&survey.job["status"], ending.first_condition());
            (found["status"] == "True").then(|| Self::new(ending, found["reason"].text(), found["message"].text()))
        })
    }

    /// Where there are grounds for both, failure wins.
    pub(super) fn reach(survey: &Survey, deadline: Option<Time>, now: Time) -> Option<Self> {
        failure(survey, deadline.is_some_and(|deadline| deadline <= now)).or_else(|| success(survey))
    }

    fn new(ending: Ending, reason: &str, message: &str) -> Self {
        Self { ending, reason: reason.into(), message: message.into() }
    }
}

fn failure(survey: &Survey, is_overdue: bool) -> Option<Verdict> {
    let spec = survey.spec;
    for pod in survey.pods.iter().filter(|pod| survey.has_failed(pod)) {
        if let Action::FailJob(message) = policy::on_failure(spec, pod) {
            return Some(Verdict::new(Ending::Failed, "PodFailurePolicy", &message));
        }
    }
    let lost = survey.failed_indexes.count();
    let (reason, message) = if is_past_backoff_limit(survey) {
        ("BackoffLimitExceeded", "Job has reached the specified backoff limit")
    } else if is_overdue {
        ("DeadlineExceeded", "Job was active longer than specified deadline")
    } else if spec["maxFailedIndexes"].as_i64().is_some_and(|most| lost > most) {
        ("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes")
    } else if lost > 0 && lost + survey.succeeded() >= spec["completions"].int() {
        ("FailedIndexes", "Job has failed indexes")
    } else {
        return None;
    };
    Some(Verdict::new(Ending::Failed, reason, message))
}

/// Pods that restart in place never fail, so there the restarts are held against the limit.
fn is_past_backoff_limit(survey: &Survey) -> bool {
    let limit = survey.spec["backoffLimit"].int();
    let live = survey.pods.iter().filter(|pod| matches!(pod.phase, Phase::Pending | Phase::Running));
    let restarts_in_place = survey.spec.at("template.spec.restartPolicy") == "OnFailure";
    survey.failed() > limit || (restarts_in_place && live.map(|pod| pod.run.restarts).sum::<i64>() >= limit.max(1))
}

fn success(survey: &Survey) -> Option<Verdict> {
    if let Some(rule) = policy::success_rule(survey.spec, &survey.completed_indexes) {
        return Some(Verdict::new(Ending::Complete, "SuccessPolicy", &format!("Matched rules at index {rule}")));
    }
    let is_done = survey.active.is_empty() && survey.succeeded() >= survey.spec["completions"].as_i64().unwrap_or(1);
    is_done.then(|| Verdict::new(Ending::Complete, "CompletionsReached", "Reached expected number of succeeded pods"))
}
