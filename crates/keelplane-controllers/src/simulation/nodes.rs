//! Keeps the simulated nodes registered and Ready, and renews their leases.

use std::time::Duration;

use keelplane_object::{Meta, Value, time::Time, value};
use keelplane_registry::{Api, Result, simulated};
use keelplane_store::{Key, Record};

use super::{LABEL, NODE_HOST, is_ours, name_of, number_of};
use crate::{
    client::{Client, LEASES, NODES},
    runner::{Controller, Next, Source},
    view::time,
};

const LEASE_NAMESPACE: &str = "kube-node-lease";
const LEASE_SECONDS: i64 = 40;
const RENEWAL: Duration = Duration::from_secs(10);
const NOT_READY: &str = "node.kubernetes.io/not-ready";
const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];

pub(super) struct Nodes {
    pub client: Client,
    pub count: u16,
}

impl Controller for Nodes {
    const NAME: &str = "simulated-nodes";
    /// A node's number, from 1.
    type Key = u16;

    fn sources(&self, _: &Api) -> Vec<Source<u16>> {
        vec![Source::new(NODES.collection, |node| number_of(node.name()))]
    }

    fn first_keys(&self, _: &Api) -> Vec<u16> {
        (1..=self.count).collect()
    }

    async fn reconcile(&self, _: &Api, &number: &u16) -> Result<Next> {
        let (client, is_wanted) = (&self.client, (1..=self.count).contains(&number));
        match client.record(NODES, &Key::new("", &name_of(number))) {
            None if is_wanted => drop(client.create(NODES, node(number, client.now())).await?),
            Some(node) if is_ours(&node) && is_wanted => {
                self.lift_taint(&node).await?;
                return self.renew_lease(&node).await.map(Next::At);
            }
            Some(node) if is_ours(&node) => client.delete(NODES, &node).await?,
            _ => {}
        }
        Ok(Next::OnChange)
    }
}

impl Nodes {
    /// Admission taints every new node, until something sees that it is Ready.
    async fn lift_taint(&self, record: &Record) -> Result<()> {
        let mut node = NODES.parse(record)?;
        if node["spec"]["taints"].items().iter().any(|taint| taint["key"] == NOT_READY) {
            node.object_mut("spec").array_mut("taints").retain(|taint| taint["key"] != NOT_READY);
            self.client.update(NODES, node).await?;
        }
        Ok(())
    }

    /// Returns when the next renewal is due.
    async fn renew_lease(&self, node: &Record) -> Result<Time> {
        let (name, now) = (node.name(), self.client.now());
        let old = self.client.get(LEASES, &Key::new(LEASE_NAMESPACE, name))?;
        let renewed = old.as_ref().and_then(|lease| time(&lease["spec"]["renewTime"]));
        if let Some(due) = renewed.map(|renewed| renewed + RENEWAL).filter(|&due| now < due) {
            return Ok(due);
        }
        let owner = value!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": node.uid()});
        let mut lease = old.unwrap_or_else(|| value!({"metadata": {"name": name, "namespace": LEASE_NAMESPACE}}));
        lease.metadata_mut().set("ownerReferences", vec![owner]);
        let spec = value!({"holderIdentity": name, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now.to_rfc3339_micro()});
        lease.set("spec", spec);
        match lease.resource_version() {
            "" => self.client.create(LEASES, lease).await?,
            _ => self.client.update(LEASES, lease).await?,
        };
        Ok(now + RENEWAL)
    }
}

fn node(number: u16, now: Time) -> Value {
    let (name, now) = (name_of(number), now.to_rfc3339());
    let condition = |name: &str, status: &str, reason: &str| value!({"type": name, "status": status, "reason": reason, "lastHeartbeatTime": &now, "lastTransitionTime": &now});
    let mut labels = value!({
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": &name,
        "kubernetes.io/os": "linux",
        "topology.kubernetes.io/zone": ZONES[usize::from(number.saturating_sub(1)) % ZONES.len()],
    });
    labels.set(LABEL, "true");
    let capacity = value!({"cpu": "32", "ephemeral-storage": "1Ti", "memory": "256Gi", "pods": "110"});
    value!({
        "metadata": {"name": &name, "labels": labels},
        "spec": {"podCIDRs": [format!("{}/24", simulated::address(number, 0))]},
        "status": {
            "addresses": [{"type": "InternalIP", "address": simulated::address(number, NODE_HOST).to_string()}],
            "allocatable": &capacity,
            "capacity": capacity,
            "conditions": [
                condition("MemoryPressure", "False", "KubeletHasSufficientMemory"),
                condition("DiskPressure", "False", "KubeletHasNoDiskPressure"),
                condition("PIDPressure", "False", "KubeletHasSufficientPID"),
                condition("Ready", "True", "KubeletReady"),
            ],
            "nodeInfo": {"architecture": "amd64", "kubeletVersion": "v1.34.3", "operatingSystem": "linux", "osImage": "simulated"},
        },
    })
}
