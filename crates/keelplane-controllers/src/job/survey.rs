//! Where a Job stands: what its status has on record, together with what its pods have done since.

use std::collections::{HashMap, HashSet};

use keelplane_kinds::Indexes;
use keelplane_object::Value;

use super::{
    attempt::Attempt,
    policy::{self, Action},
};
use crate::view::Phase;

pub(super) struct Survey<'a> {
    pub job: &'a Value,
    pub spec: &'a Value,
    pub pods: &'a [Attempt],
    pub active: Vec<&'a Attempt>,
    pub successes: Tally<'a>,
    pub failures: Tally<'a>,
    pub completed_indexes: Indexes,
    pub failed_indexes: Indexes,
    /// With `backoffLimitPerIndex`, the last failed pod of each index that is to be tried again. Only that pod knows
    /// how often the index has failed, so it keeps its finalizer until its successor has been told.
    pub awaiting_retry: HashMap<i64, &'a Attempt>,
}

/// One of the status' two counters.
#[derive(Clone)]
pub(super) struct Tally<'a> {
    pub counted: i64,
    /// The UIDs that are on record, and whose pods still have the finalizer.
    pub uncounted: Vec<&'a str>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(job: &'a Value, pods: &'a [Attempt]) -> Self {
        let (spec, status) = (&job["spec"], &job["status"]);
        let tracked: HashSet<_> = pods.iter().filter(|pod| pod.is_tracked()).map(|pod| pod.record.uid()).collect();
        let [successes, failures] = ["succeeded", "failed"].map(|counter| {
            let listed = status["uncountedTerminatedPods"][counter].texts();
            let (uncounted, released): (Vec<_>, Vec<_>) = listed.partition(|uid| tracked.contains(uid));
            Tally { counted: status[counter].int() + released.len() as i64, uncounted }
        });
        let [completed_indexes, failed_indexes] = ["completedIndexes", "failedIndexes"]
            .map(|field| Indexes::below(status[field].text(), spec["completions"].int()));
        let (active, awaiting_retry) = (pods.iter().filter(|pod| pod.is_active()).collect(), HashMap::new());
        let mut survey =
            Self { job, spec, pods, active, successes, failures, completed_indexes, failed_indexes, awaiting_retry };
        survey.settle_indexes();
        survey
    }

    /// An index ends once: whichever of success and failure is on record first stays.
    fn settle_indexes(&mut self) {
        let won = self.tracked().filter(|pod| pod.has_succeeded()).filter_map(|pod| self.index_of(pod));
        let won = won.filter(|&index| !self.failed_indexes.contains(index)).collect();
        self.completed_indexes = self.completed_indexes.union(&won);

        let Some(limit) = self.spec["backoffLimitPerIndex"].as_i64() else { return };
        let failed = self.tracked().filter(|pod| self.has_failed(pod));
        let mut failed: Vec<_> = failed.filter_map(|pod| Some((self.index_of(pod)?, pod))).collect();
        failed.retain(|(index, _)| !self.completed_indexes.contains(*index));
        let is_last_try = |pod| match policy::on_failure(self.spec, pod) {
            Action::FailIndex => true,
            Action::Ignore => false,
            Action::Count | Action::FailJob(_) => pod.run.failures >= limit,
        };
        let lost = failed.iter().filter(|(_, pod)| is_last_try(pod)).map(|(index, _)| *index).collect();
        self.failed_indexes = self.failed_indexes.union(&lost);

        let no_retry = self.failed_indexes.union(&self.active.iter().filter_map(|pod| pod.run.index).collect());
        failed.sort_by_key(|(_, pod)| (pod.run.ordinal(), pod.run.ended));
        self.awaiting_retry = failed.into_iter().filter(|(index, _)| !no_retry.contains(*index)).collect();
    }

    pub(super) fn is_indexed(&self) -> bool {
        self.spec["completionMode"] == "Indexed"
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.spec["suspend"].is_true()
    }

    /// Whether a deleted pod holds its place until it has really ended.
    pub(super) fn waits_for_stopping_pods(&self) -> bool {
        self.spec["podReplacementPolicy"] == "Failed" || self.spec.has("podFailurePolicy")
    }

    /// A pod's index, if that is one of the Job's.
    pub(super) fn index_of(&self, pod: &Attempt) -> Option<i64> {
        pod.run.index.filter(|&index| self.is_indexed() && index < self.spec["completions"].int())
    }

    pub(super) fn has_failed(&self, pod: &Attempt) -> bool {
        pod.phase == Phase::Failed || (pod.is_stopping() && !self.waits_for_stopping_pods())
    }

    /// Whether this pod's failure would count against the Job.
    pub(super) fn would_be_blamed(&self, pod: &Attempt) -> bool {
        (!self.is_indexed() || self.index_of(pod).is_some()) && policy::on_failure(self.spec, pod) != Action::Ignore
    }

    pub(super) fn tracked(&self) -> impl Iterator<Item = &'a Attempt> + use<'a> {
        self.pods.iter().filter(|pod| pod.is_tracked())
    }

    pub(super) fn stopping(&self) -> impl Iterator<Item = &'a Attempt> + use<'a> {
        self.pods.iter().filter(|pod| pod.is_stopping())
    }

    /// Whether a pod's UID is on record already.
    pub(super) fn is_listed(&self, pod: &Attempt) -> bool {
        [&self.successes, &self.failures].iter().any(|tally| tally.uncounted.contains(&pod.record.uid()))
    }

    /// All successes so far, on record or not.
    pub(super) fn succeeded(&self) -> i64 {
        if self.is_indexed() {
            return self.completed_indexes.count();
        }
        self.total(&self.successes, Attempt::has_succeeded)
    }

    /// All failures so far, on record or not.
    pub(super) fn failed(&self) -> i64 {
        self.total(&self.failures, |pod| self.has_failed(pod) && self.would_be_blamed(pod))
    }

    fn total(&self, tally: &Tally, counts: impl Fn(&Attempt) -> bool) -> i64 {
        let unlisted = self.tracked().filter(|pod| counts(pod) && !self.is_listed(pod)).count();
        tally.counted + (tally.uncounted.len() + unlisted) as i64
    }
}
