//! A Deployment's ReplicaSets, as copies that a plan may change.

use keelplane_object::{Meta, Value, format_text};

use super::{revision::REVISION, sizing::Bounds};

/// The Deployment's replicas when it last scaled a set.
pub(super) const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
/// The same with the surge.
pub(super) const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";

pub(super) struct Set {
    pub object: Value,
    /// `None` if it has yet to be created.
    pub stored_replicas: Option<i64>,
    /// Whether any pod of it may still be running, even one that is being deleted.
    pub has_pods: bool,
    pub is_changed: bool,
}

impl Set {
    pub(super) fn stored(object: Value, has_pods: bool) -> Self {
        Self { stored_replicas: Some(object["spec"]["replicas"].int()), object, has_pods, is_changed: false }
    }

    pub(super) fn fresh(object: Value) -> Self {
        Self { object, stored_replicas: None, has_pods: false, is_changed: true }
    }

    pub(super) fn replicas(&self) -> i64 {
        self.object["spec"]["replicas"].int()
    }

    /// A count in its status.
    pub(super) fn reported(&self, count: &str) -> i64 {
        self.object["status"][count].int()
    }

    /// The available pods that it will keep. Its status may not yet show that it has been scaled down.
    pub(super) fn available(&self) -> i64 {
        self.reported("availableReplicas").min(self.replicas())
    }

    /// Whether it has no replicas, and its controller has seen that it is to have none.
    pub(super) fn is_drained(&self) -> bool {
        let is_seen = !self.is_changed && self.reported("observedGeneration") >= self.object.generation();
        is_seen && self.replicas() == 0 && self.reported("replicas") == 0
    }

    /// The number in an annotation.
    pub(super) fn number(&self, annotation: &str) -> Option<i64> {
        self.object.annotation(annotation)?.parse().ok()
    }

    pub(super) fn revision(&self) -> i64 {
        self.number(REVISION).unwrap_or(0)
    }

    pub(super) fn annotate(&mut self, key: &str, text: &str) {
        if self.object.annotation(key) != Some(text) {
            self.object.metadata_mut().object_mut("annotations").set(key, text);
            self.is_changed = true;
        }
    }

    pub(super) fn specify(&mut self, field: &str, number: i64) {
        if self.object["spec"][field].int() != number {
            self.object.object_mut("spec").set(field, number);
            self.is_changed = true;
        }
    }

    /// Gives it a size, and notes the bounds under which that was chosen.
    pub(super) fn scale(&mut self, replicas: i64, bounds: Bounds) {
        self.specify("replicas", replicas);
        self.annotate(DESIRED_REPLICAS, &format_text!("{}", bounds.desired));
        self.annotate(MAX_REPLICAS, &format_text!("{}", bounds.most));
    }
}

/// All sets of one Deployment.
pub(super) struct Sets {
    /// The one that has the Deployment's template.
    pub new: Option<Set>,
    /// Oldest first.
    pub old: Vec<Set>,
}

impl Sets {
    /// Of several sets with the template, the oldest is the new one.
    pub(super) fn new(mut old: Vec<Set>, has_template: impl Fn(&Set) -> bool) -> Self {
        old.sort_by(|a, b| seniority(a).cmp(&seniority(b)));
        Self { new: old.iter().position(has_template).map(|position| old.remove(position)), old }
    }

    /// The old ones, and then the new one.
    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = &Set> {
        self.old.iter().chain(&self.new)
    }

    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Set> {
        self.old.iter_mut().chain(&mut self.new)
    }

    pub(super) fn sum(&self, count: impl Fn(&Set) -> i64) -> i64 {
        self.all().map(count).sum()
    }
}

/// Orders sets from the oldest. Timestamps are whole seconds, so within one the revision decides.
pub(super) fn seniority(set: &Set) -> (&str, i64) {
    (set.object.metadata()["creationTimestamp"].text(), set.revision())
}
