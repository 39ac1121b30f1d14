//! Topology spread constraints.
//!
//! A constraint counts a group's pods in each domain, over the nodes that are eligible for the pod. A hard one bars the
//! domains that would exceed the emptiest by more than `maxSkew`. A soft one only lowers the scores of full domains.

use std::{collections::HashMap, sync::Arc};

use keelplane_object::{Text, Value};

use super::{
    census::Group,
    cluster::{Cluster, Node},
    filter::Obstacle,
};
use crate::{
    placement::{self, HARD_EFFECTS},
    view::Pod,
};

pub(super) const HARD: &str = "DoNotSchedule";
pub(super) const SOFT: &str = "ScheduleAnyway";

pub(super) struct Constraint {
    pub group: Arc<Group>,
    topology: Text,
    max_skew: i64,
    /// It has every eligible domain, the empty ones too.
    counts: HashMap<Text, i64>,
    /// The most pods that a domain may have before this one joins it.
    ceiling: i64,
}

impl Constraint {
    /// Those of a pod whose `whenUnsatisfiable` is `mode`.
    pub(super) fn all_of(pod: &Pod, spec: &Value, mode: &str, cluster: &mut Cluster) -> Vec<Self> {
        let rules = spec["topologySpreadConstraints"].items().iter().filter(|rule| rule["whenUnsatisfiable"] == mode);
        let topologies: Vec<_> = rules.clone().map(|rule| rule["topologyKey"].text()).collect();
        rules.map(|rule| Self::of(rule, &topologies, pod, spec, cluster)).collect()
    }

    fn of(rule: &Value, topologies: &[&str], pod: &Pod, spec: &Value, cluster: &mut Cluster) -> Self {
        let (heeds_labels, heeds_taints) =
            (rule["nodeAffinityPolicy"] != "Ignore", rule["nodeTaintsPolicy"] == "Honor");
        let is_eligible = |node: &&Node| {
            topologies.iter().all(|topology| node.record.label(topology).is_some())
                && (!heeds_labels || placement::selects(spec, &node.record))
                && (!heeds_taints || placement::untolerated(spec, &node.offer.taints, HARD_EFFECTS).next().is_none())
        };
        let group = Arc::new(Group::of(rule, pod.record.namespace()).without_terminating());
        let (members, topology) = (cluster.members(&group), rule["topologyKey"].text());
        // Here, unlike elsewhere, an empty selector counts no pods.
        let counts_pods = i64::from(!rule["labelSelector"].is_empty());
        let mut counts = HashMap::<Text, i64>::new();
        for node in cluster.nodes.values().filter(is_eligible) {
            let domain = node.record.label(topology).unwrap_or_default();
            *counts.entry(domain.into()).or_default() += counts_pods * members.get(node.record.name());
        }
        let lacks_domains = (counts.len() as i64) < rule["minDomains"].int();
        let fewest = counts.values().copied().min().filter(|_| !lacks_domains).unwrap_or(0);
        let max_skew = rule["maxSkew"].int();
        let ceiling = fewest + max_skew - i64::from(group.includes(pod, &cluster.namespaces));
        Self { group, topology: topology.into(), max_skew, counts, ceiling }
    }

    /// `None` if the node is in no domain.
    fn around(&self, node: &Node) -> Option<i64> {
        Some(self.counts.get(node.record.label(&self.topology)?).copied().unwrap_or(0))
    }

    pub(super) fn obstacle(&self, node: &Node) -> Option<Obstacle> {
        match self.around(node) {
            None => Some(Obstacle::NoDomain),
            Some(count) => (count > self.ceiling).then_some(Obstacle::Skew),
        }
    }

    pub(super) fn crowding(&self, node: &Node) -> Option<f64> {
        Some(crowding(self.around(node)?, self.counts.len(), self.max_skew))
    }
}

/// How much the pods in a domain count against it. They matter more among many domains, and less if much skew is fine.
pub(super) fn crowding(pods: i64, domains: usize, max_skew: i64) -> f64 {
    pods as f64 * (domains as f64 + 2.0).ln() + (max_skew - 1) as f64
}
