//! A set's pods, node by node, and the status that follows.

use std::{collections::BTreeMap, sync::Arc};

use keelplane_object::{Meta, Text, Value, time::Time};
use keelplane_store::Record;

use super::pod::{Fit, Template, node_of};
use crate::view::Pod;

/// All that a plan depends on.
pub(super) struct Survey<'a> {
    pub set: &'a Value,
    pub template: &'a Template<'a>,
    /// The nodes that should have a pod or do, by name.
    pub posts: Vec<Post<'a>>,
    pub now: Time,
    min_ready_seconds: i64,
}

/// A node, and the set's pods for it.
pub(super) struct Post<'a> {
    pub node: Text,
    pub fit: Fit,
    /// In the order of their claim to stay: those that are bound first, and then the oldest.
    pub pods: Vec<&'a Pod>,
}

impl<'a> Survey<'a> {
    pub(super) fn new<'n>(
        set: &'a Value,
        template: &'a Template<'a>,
        nodes: impl Iterator<Item = &'n Arc<Record>>,
        pods: &'a [Pod],
        now: Time,
    ) -> Self {
        let mut by_node = BTreeMap::<Text, Vec<&Pod>>::new();
        // A pod that has ended and is being deleted holds nothing on its node, whatever finalizer keeps it.
        let present = pods.iter().filter(|pod| !(pod.is_finished() && pod.outline.is_terminating()));
        for (node, pod) in present.filter_map(|pod| Some((node_of(pod)?, pod))) {
            by_node.entry(node).or_default().push(pod);
        }
        for pods in by_node.values_mut() {
            pods.sort_by_key(|&pod| (pod.node.is_empty(), pod.outline.created, pod.record.name()));
        }
        let mut posts = Vec::new();
        for node in nodes {
            let (fit, pods) = (template.fit(node), by_node.remove(node.name()).unwrap_or_default());
            if fit == Fit::Wanted || !pods.is_empty() {
                posts.push(Post { node: node.name().into(), fit, pods });
            }
        }
        posts.extend(by_node.into_iter().map(|(node, pods)| Post { node, fit: Fit::Gone, pods }));
        Self { set, template, posts, now, min_ready_seconds: set["spec"]["minReadySeconds"].int() }
    }

    pub(super) fn wanted(&self) -> impl Iterator<Item = &Post<'a>> + Clone {
        self.posts.iter().filter(|post| post.fit == Fit::Wanted)
    }

    pub(super) fn is_available(&self, pod: &Pod) -> bool {
        pod.available_from(self.min_ready_seconds).is_some_and(|from| from <= self.now)
    }

    /// When time alone next makes a pod available.
    pub(super) fn next_available(&self) -> Option<Time> {
        let pods = self.posts.iter().flat_map(|post| &post.pods);
        pods.filter_map(|pod| pod.available_from(self.min_ready_seconds)).filter(|&from| from > self.now).min()
    }

    /// It counts nodes, each of which stands or falls by its first pod.
    pub(super) fn status(&self, collisions: i64) -> Value {
        let firsts = self.wanted().filter_map(|post| post.pods.first().copied());
        let (desired, available) = (self.wanted().count(), firsts.clone().filter(|pod| self.is_available(pod)).count());
        let misscheduled = self.posts.iter().filter(|post| matches!(post.fit, Fit::Closed | Fit::Barred));
        let mut status = self.set["status"].clone();
        for (field, count) in [
            ("currentNumberScheduled", firsts.clone().count()),
            ("desiredNumberScheduled", desired),
            ("numberAvailable", available),
            ("numberMisscheduled", misscheduled.count()),
            ("numberReady", firsts.clone().filter(|pod| pod.is_ready).count()),
            ("numberUnavailable", desired - available),
            ("updatedNumberScheduled", firsts.filter(|pod| self.template.made(pod)).count()),
        ] {
            status.set(field, count);
        }
        status.set("observedGeneration", self.set.generation());
        status.set("collisionCount", (collisions > 0).then_some(collisions));
        status
    }
}

impl<'a> Post<'a> {
    /// Its pods that are not being deleted.
    pub(super) fn staying(&self) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().copied().filter(|pod| !pod.outline.is_terminating())
    }
}
