//! The scheduler's model of the nodes and the pods on them.
//!
//! Every sum is kept up as pods come and go, so a decision costs in proportion to the nodes that it looks at, and not
//! to the pods.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    ops::Bound::{Excluded, Included, Unbounded},
    sync::Arc,
};

use keelplane_object::{Meta, Text, Value, quantity::Quantity};
use keelplane_store::{Key, Record};

use super::{
    census::{Group, Namespaces, Tally},
    footprint::{Amounts, Footprint, Port},
    peers::Term,
};
use crate::{client::NODES, view::Pod};

/// The groups that stay counted, or two for each controller of pods if that is more. Any other costs one pass over the pods.
const MAX_COUNTED_GROUPS: usize = 256;

#[derive(Default)]
pub(super) struct Cluster {
    pub nodes: BTreeMap<Text, Node>,
    pub namespaces: Namespaces,
    /// The affinity terms that residents have, and on which nodes.
    pub terms: Vec<(Term, Tally)>,
    /// How many residents use each claim.
    claims: Tally,
    /// By a controller's UID, the nodes of its pods that are not being deleted.
    families: HashMap<Text, Tally>,
    /// The groups that were last asked about, newest first, and the nodes of their members.
    counted: VecDeque<(Arc<Group>, Tally)>,
    residents: HashMap<Key, Resident>,
}

/// A pod that takes room on a node, which need not exist. Its binding may still be in flight.
#[derive(Clone)]
pub(super) struct Resident {
    pub node: Text,
    pub pod: Pod,
    pub footprint: Arc<Footprint>,
}

pub(super) struct Node {
    pub record: Arc<Record>,
    pub offer: Offer,
    pub load: Load,
}

/// All of a node that bears on scheduling. A heartbeat leaves it as it is.
#[derive(PartialEq)]
pub(super) struct Offer {
    pub allocatable: Amounts,
    pub taints: Vec<Value>,
    pub is_cordoned: bool,
    labels: Value,
}

/// The sum of the footprints on a node.
#[derive(Default)]
pub(super) struct Load {
    pub requests: Amounts,
    pub bulk: [i128; 2],
    pub ports: Vec<Port>,
}

impl Cluster {
    /// Tells whether it is a change that bears on scheduling.
    pub(super) fn set_node(&mut self, name: &str, record: Option<&Arc<Record>>) -> bool {
        let known = self.nodes.remove(name);
        let Some(record) = record else { return true };
        let offer = Offer::of(&NODES.parse(record).unwrap_or_default());
        let has_changed = known.as_ref().is_none_or(|known| known.offer != offer);
        let load = known.map_or_else(|| self.load_on(name), |known| known.load);
        self.nodes.insert(name.into(), Node { record: record.clone(), offer, load });
        has_changed
    }

    fn load_on(&self, node: &str) -> Load {
        let mut load = Load::default();
        self.residents.values().filter(|each| each.node == node).for_each(|each| load.add(&each.footprint, 1));
        load
    }

    pub(super) fn set_namespace(&mut self, name: &str, record: Option<&Arc<Record>>) {
        match record {
            Some(record) => self.namespaces.insert(name.into(), record.clone()),
            None => self.namespaces.remove(name),
        };
        // Its labels may have moved its pods into groups, or out of them.
        self.counted.clear();
    }

    /// All nodes, starting after this name and going round.
    pub(super) fn nodes_after(&self, name: &str) -> impl Iterator<Item = &Node> + use<'_> {
        let (later, earlier) = ((Excluded(name), Unbounded), (Unbounded, Included(name)));
        self.nodes.range::<str, _>(later).chain(self.nodes.range::<str, _>(earlier)).map(|(_, node)| node)
    }

    pub(super) fn resident(&self, key: &Key) -> Option<&Resident> {
        self.residents.get(key)
    }

    pub(super) fn seat(&mut self, resident: Resident) {
        let key = resident.pod.record.key();
        self.unseat(&key);
        self.count(&resident, 1);
        self.residents.insert(key, resident);
    }

    pub(super) fn unseat(&mut self, key: &Key) -> Option<Resident> {
        self.residents.remove(key).inspect(|resident| self.count(resident, -1))
    }

    /// Adds a resident to every sum, or with a `sign` of -1 takes it out.
    fn count(&mut self, Resident { node, pod, footprint }: &Resident, sign: i64) {
        if let Some(node) = self.nodes.get_mut(node) {
            node.load.add(footprint, sign.into());
        }
        pod.claims.iter().for_each(|name| self.claims.add(Key::new(pod.record.namespace(), name).as_str(), sign));
        if let Some(owner) = pod.outline.controller().filter(|_| pod.is_active()) {
            let family = self.families.entry(owner.uid.clone()).or_default();
            family.add(node, sign);
            if family.is_empty() {
                self.families.remove(&owner.uid);
            }
        }
        for term in &footprint.terms {
            if !self.terms.iter().any(|(known, _)| known == term) {
                self.terms.push((term.clone(), Tally::default()));
            }
            self.terms.retain_mut(|(known, nodes)| {
                if known == term {
                    nodes.add(node, sign);
                }
                !nodes.is_empty()
            });
        }
        for (_, nodes) in self.counted.iter_mut().filter(|(group, _)| group.includes(pod, &self.namespaces)) {
            nodes.add(node, sign);
        }
    }

    pub(super) fn is_in_use(&self, claim: &Key) -> bool {
        self.claims.get(claim.as_str()) > 0
    }

    /// The nodes of the pods that have the same controller as this one.
    pub(super) fn siblings(&self, pod: &Pod) -> Option<&Tally> {
        self.families.get(&pod.outline.controller()?.uid)
    }

    /// How many members of a group are on each node.
    pub(super) fn members(&mut self, group: &Arc<Group>) -> Tally {
        if let Some((_, nodes)) = self.counted.iter().find(|(known, _)| known == group) {
            return nodes.clone();
        }
        let mut nodes = Tally::default();
        let members = self.residents.values().filter(|each| group.includes(&each.pod, &self.namespaces));
        members.for_each(|member| nodes.add(&member.node, 1));
        self.counted.truncate(MAX_COUNTED_GROUPS.max(2 * self.families.len()) - 1);
        self.counted.push_front((group.clone(), nodes.clone()));
        nodes
    }
}

impl Offer {
    fn of(node: &Value) -> Self {
        let allocatable = node["status"]["allocatable"].entries();
        Self {
            allocatable: Amounts::of(allocatable.map(|(name, amount)| (name.clone(), Quantity::read(amount)))),
            taints: node["spec"]["taints"].items().to_vec(),
            is_cordoned: node["spec"]["unschedulable"].is_true(),
            labels: node.metadata()["labels"].clone(),
        }
    }
}

impl Load {
    fn add(&mut self, footprint: &Footprint, sign: i128) {
        self.requests.add(&footprint.requests, sign);
        self.bulk = [0, 1].map(|index| self.bulk[index] + footprint.bulk[index] * sign);
        for port in &footprint.ports {
            if sign > 0 {
                self.ports.push(port.clone());
            } else if let Some(index) = self.ports.iter().position(|taken| taken == port) {
                self.ports.swap_remove(index);
            }
        }
    }
}
