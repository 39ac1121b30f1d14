//! What a pod takes from its node, and asks of its neighbours.

use keelplane_kinds::pod;
use keelplane_object::{Text, Value, quantity::Quantity};

use super::peers::Term;

/// What a pod that requests no CPU or memory counts as in scores, so that such pods spread too.
const NOMINAL: [(&str, i128); 2] = [("cpu", 100), ("memory", 200 << 20)];

pub(super) struct Footprint {
    /// They include the pod itself, as one of `pods`.
    pub requests: Amounts,
    /// CPU and memory, as scores count them.
    pub bulk: [i128; 2],
    pub ports: Vec<Port>,
    pub terms: Vec<Term>,
}

/// Thousandths of CPUs, and units of all else. They are wide enough that no sum overflows.
#[derive(Default, PartialEq)]
pub(super) struct Amounts(Vec<(Text, i128)>);

/// A port of a node.
#[derive(Clone, PartialEq)]
pub(super) struct Port {
    number: i64,
    protocol: Text,
    /// `None` is every address.
    address: Option<Text>,
}

impl Footprint {
    pub(super) fn of(pod: &Value) -> Self {
        let spec = &pod["spec"];
        let requests = Amounts::of(pod::requests(pod).into_iter().chain([("pods".into(), Quantity::from(1))]));
        let sidecars = spec["initContainers"].items().iter().filter(|each| each["restartPolicy"] == "Always");
        let ports = sidecars.chain(spec["containers"].items()).flat_map(|container| container["ports"].items());
        Self {
            bulk: NOMINAL.map(|(name, nominal)| Some(requests.get(name)).filter(|&it| it > 0).unwrap_or(nominal)),
            requests,
            ports: ports.filter_map(Port::read).collect(),
            terms: Term::all_of(pod),
        }
    }

    /// Whether it takes more of anything than the other does.
    pub(super) fn exceeds(&self, other: &Self) -> bool {
        self.requests.iter().any(|(name, amount)| amount > other.requests.get(name))
    }
}

impl Amounts {
    pub(super) fn of(quantities: impl Iterator<Item = (Text, Quantity)>) -> Self {
        let amounts = quantities.filter(|(_, quantity)| !quantity.is_zero()).map(|(name, quantity)| {
            let amount = if name == "cpu" { quantity.milli_value() } else { quantity.value() };
            (name, amount.into())
        });
        Self(amounts.collect())
    }

    pub(super) fn get(&self, name: &str) -> i128 {
        self.0.iter().find(|(known, _)| known == name).map_or(0, |(_, amount)| *amount)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, i128)> {
        self.0.iter().map(|(name, amount)| (name.as_str(), *amount))
    }

    pub(super) fn add(&mut self, other: &Self, times: i128) {
        for (name, amount) in other.iter() {
            match self.0.iter_mut().find(|(known, _)| known == name) {
                Some((_, sum)) => *sum += amount * times,
                None => self.0.push((name.into(), amount * times)),
            }
        }
        self.0.retain(|(_, sum)| *sum != 0);
    }
}

impl Port {
    fn read(port: &Value) -> Option<Self> {
        let address = Some(port["hostIP"].text()).filter(|address| !matches!(*address, "" | "0.0.0.0"));
        let number = port["hostPort"].int();
        (number > 0).then(|| Self { number, protocol: port["protocol"].text().into(), address: address.map(Text::new) })
    }

    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && self.address.as_ref().zip(other.address.as_ref()).is_none_or(|(ours, theirs)| ours == theirs)
    }
}
