//! Simulated nodes: what a kubelet would report, with no container behind it.

mod kubelet;
mod nodes;
mod status;

use keelplane_registry::User;
use keelplane_store::Record;

use crate::{client::Identity, roster::Starter};

/// Marks the nodes that are ours. Another of the same name is left alone.
const LABEL: &str = "keelplane.io/simulated";
const NAME_PREFIX: &str = "simulated-";
/// The last byte of a node's own address. Its pods have the ones after it.
const NODE_HOST: u8 = 1;

/// Runs even with no nodes to simulate, to remove those of an earlier start.
pub(crate) fn start(starter: &mut Starter) {
    let count = starter.config.simulated_nodes;
    starter.run_as(identity(), |client| nodes::Nodes { client, count });
    if count > 0 {
        starter.run_as(identity(), |client| kubelet::Kubelet { client });
    }
}

fn identity() -> Identity {
    let user = User::authenticated("system:node:simulated", "", ["system:nodes"]);
    Identity { user, manager: "kubelet", component: "kubelet" }
}

fn name_of(number: u16) -> String {
    format!("{NAME_PREFIX}{number}")
}

fn number_of(name: &str) -> Option<u16> {
    name.strip_prefix(NAME_PREFIX)?.parse().ok()
}

fn is_ours(node: &Record) -> bool {
    node.label(LABEL) == Some("true")
}
