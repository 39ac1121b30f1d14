//! Which pods go when a set has too many.

use std::{cmp::Reverse, collections::HashMap};

use keelplane_object::{Text, time::Time};

use crate::view::Pod;

/// The `count` pods that will be missed least. `nodes` names a node once for each related pod on it.
pub(super) fn choose(mut pods: Vec<Pod>, count: usize, nodes: &[Text], now: Time) -> Vec<Pod> {
    let mut crowds = HashMap::<&str, usize>::new();
    nodes.iter().for_each(|node| *crowds.entry(node).or_default() += 1);
    // Ages count by their order of magnitude, so that of pods made in one go the random UID picks.
    let age = |since: Time| now.since(since).as_nanos().checked_ilog2();
    pods.sort_by_cached_key(|pod| {
        let worth = (!pod.node.is_empty(), pod.phase, pod.is_ready, pod.deletion_cost);
        let crowd = crowds.get(pod.node.as_str()).copied();
        let ready_for = pod.readiness_changed.filter(|_| pod.is_ready).and_then(age);
        (worth, Reverse(crowd), ready_for, Reverse(pod.restarts), age(pod.outline.created), Text::new(pod.record.uid()))
    });
    pods.truncate(count);
    pods
}
