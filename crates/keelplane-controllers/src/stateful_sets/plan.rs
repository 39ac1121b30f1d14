//! What a set's pods call for, and what its status says of them.
//!
//! An ordered set goes up through its ordinals, and stops at the first without an available pod. Only if there is none
//! does it scale down, and only with nothing left to scale down does it update, both one pod at a time from the top.
//! A parallel set scales without waiting, but updates in the same way. An update is a deletion: the gap is then filled
//! like any other.

use std::{collections::BTreeMap, ops::Range};

use keelplane_object::{Meta, Value, time::Time, value};

use super::member::{ordinal_in, revision_of, wanted_ordinals};
use crate::view::{Phase, Pod};

/// The most pods that one reconcile creates. Their creation brings the next.
const MAX_CREATIONS: usize = 500;

/// The writes of one reconcile, in the order in which they are made.
#[derive(Default)]
pub(super) struct Plan<'a> {
    /// Pods that have ended, to make way for new ones.
    pub clear: Vec<&'a Pod>,
    /// Pods to look over. Nothing is written for one that is in order.
    pub tend: Vec<(i64, &'a Pod, Care)>,
    pub create: Vec<(i64, Version)>,
    /// Pods that are surplus, or out of date.
    pub delete: Vec<&'a Pod>,
}

/// How much of a pod is looked over. Each includes those above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Care {
    /// The owners of its claims.
    Retention,
    /// Its labels and volumes.
    Identity,
    /// That its claims exist, which matters until it has started.
    Claims,
}

/// Which of the set's two revisions a new pod is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    Current,
    Update,
}

/// A set and its pods at one moment.
pub(super) struct Observed<'a> {
    set: &'a Value,
    pods: BTreeMap<i64, &'a Pod>,
    wanted: Range<i64>,
    min_ready_seconds: i64,
    now: Time,
}

impl<'a> Observed<'a> {
    pub(super) fn new(set: &'a Value, pods: &'a [Pod], now: Time) -> Self {
        let pods = pods.iter().filter_map(|pod| Some((ordinal_in(set, pod)?, pod))).collect();
        Self { set, pods, wanted: wanted_ordinals(set), min_ready_seconds: set["spec"]["minReadySeconds"].int(), now }
    }

    pub(super) fn plan(&self, update: &str) -> Plan<'a> {
        let (mut plan, is_ordered) = (Plan::default(), self.set["spec"]["podManagementPolicy"] != "Parallel");
        for ordinal in self.wanted.clone() {
            let pod = self.pods.get(&ordinal).copied();
            match pod {
                None => plan.create.push((ordinal, self.version_at(ordinal))),
                Some(pod) if pod.is_finished() => plan.clear.extend(unless_terminating(pod)),
                Some(pod) if pod.phase == Phase::Pending => plan.tend.push((ordinal, pod, Care::Claims)),
                Some(pod) if !is_ordered || self.is_healthy(pod) => plan.tend.push((ordinal, pod, Care::Identity)),
                Some(_) => {}
            }
            if plan.create.len() == MAX_CREATIONS || is_ordered && !pod.is_some_and(|pod| self.is_healthy(pod)) {
                return plan;
            }
        }
        plan.tend.extend(self.surplus().map(|(ordinal, pod)| (ordinal, pod, Care::Retention)));
        if !is_ordered {
            plan.delete.extend(self.surplus().filter_map(|(_, pod)| unless_terminating(pod)));
        }
        plan.delete.extend(match self.surplus().next_back() {
            Some((ordinal, pod)) if is_ordered => unless_terminating(pod).filter(|_| self.may_leave(ordinal, pod)),
            _ => self.next_to_update(update),
        });
        plan
    }

    /// The pods outside the wanted ordinals, the lowest first.
    fn surplus(&self) -> impl DoubleEndedIterator<Item = (i64, &'a Pod)> {
        self.pods.iter().map(|(ordinal, pod)| (*ordinal, *pod)).filter(|(ordinal, _)| !self.wanted.contains(ordinal))
    }

    /// An unhealthy pod is not scaled away while a lower one is unhealthy too.
    fn may_leave(&self, ordinal: i64, pod: &Pod) -> bool {
        self.is_healthy(pod) || self.surplus().all(|(other, pod)| other >= ordinal || self.is_healthy(pod))
    }

    /// The highest pod that is out of date, if it is within the partition and all above it are healthy.
    fn next_to_update(&self, update: &str) -> Option<&'a Pod> {
        if !self.is_rolling() {
            return None;
        }
        let first = self.wanted.start + self.strategy()["rollingUpdate"]["partition"].int();
        let mut places = (first..self.wanted.end).rev().map(|ordinal| self.pods.get(&ordinal).copied());
        let pod =
            places.find(|place| !place.is_some_and(|pod| revision_of(pod) == update && self.is_healthy(pod)))??;
        (revision_of(pod) != update && pod.is_active()).then_some(pod)
    }

    /// A pod that the rollout has not reached comes back as it was. With no partition, the status says how far that is.
    fn version_at(&self, ordinal: i64) -> Version {
        let held_back = match self.strategy().get("rollingUpdate") {
            Some(rolling) => rolling["partition"].int(),
            None if self.is_rolling() => self.set["status"]["currentReplicas"].int(),
            None => 0,
        };
        if ordinal < self.wanted.start + held_back { Version::Current } else { Version::Update }
    }

    pub(super) fn status(&self, current: &str, update: &str, collisions: i64) -> Value {
        let count = |counts: &dyn Fn(&Pod) -> bool| self.pods.values().filter(|pod| counts(pod)).count() as i64;
        let running = |revision| count(&|pod| revision_of(pod) == revision && !pod.outline.is_terminating());
        let (replicas, ready, updated) = (count(&|_| true), count(&is_ready), running(update));
        let is_complete = self.is_rolling() && [replicas, ready, updated] == [self.set["spec"]["replicas"].int(); 3];
        let current = if is_complete { update } else { current };
        value!({
            "observedGeneration": self.set.generation(),
            "replicas": replicas,
            "readyReplicas": ready,
            "availableReplicas": count(&|pod| self.is_available(pod)),
            "currentRevision": current,
            "currentReplicas": running(current),
            "updateRevision": update,
            "updatedReplicas": updated,
            "collisionCount": collisions,
            "conditions": &self.set["status"]["conditions"],
        })
    }

    /// When time alone will next make a pod available.
    pub(super) fn next_available(&self) -> Option<Time> {
        let times = self.pods.values().filter_map(|pod| pod.available_from(self.min_ready_seconds));
        times.filter(|time| *time > self.now).min()
    }

    fn is_available(&self, pod: &Pod) -> bool {
        is_ready(pod) && pod.available_from(self.min_ready_seconds).is_some_and(|time| time <= self.now)
    }

    fn is_healthy(&self, pod: &Pod) -> bool {
        self.is_available(pod) && !pod.outline.is_terminating()
    }

    fn is_rolling(&self) -> bool {
        self.strategy()["type"] == "RollingUpdate"
    }

    fn strategy(&self) -> &Value {
        &self.set["spec"]["updateStrategy"]
    }
}

fn is_ready(pod: &Pod) -> bool {
    pod.phase == Phase::Running && pod.is_ready
}

fn unless_terminating(pod: &Pod) -> Option<&Pod> {
    (!pod.outline.is_terminating()).then_some(pod)
}
