//! Reports on the pods of simulated nodes, and removes those that are deleted.
//!
//! The unit of work is a node, so that two of its pods are never given addresses at once.

use std::{collections::HashSet, net::Ipv4Addr, sync::OnceLock};

use futures_util::future::join_all;
use keelplane_object::{Meta, time::Time};
use keelplane_registry::{Api, DeleteOptions, Result, simulated};
use keelplane_store::Key;

use super::{NODE_HOST, is_ours, name_of, number_of, status};
use crate::{
    client::{Client, NODES, PODS},
    runner::{Controller, Next, Source},
    view::Pod,
};

pub(super) struct Kubelet {
    pub client: Client,
}

/// Set on a revision of a pod that needs no write, until the time given or for good. It saves parsing that again.
type Settled = OnceLock<Option<Time>>;

impl Controller for Kubelet {
    const NAME: &str = "simulated-kubelet";
    /// A node's number.
    type Key = u16;

    fn sources(&self, _: &Api) -> Vec<Source<u16>> {
        vec![
            Source::new(NODES.collection, |node| number_of(node.name())),
            Source::new(PODS.collection, |pod| number_of(pod.field("spec.nodeName")?)),
        ]
    }

    async fn reconcile(&self, _: &Api, &number: &u16) -> Result<Next> {
        let (name, now) = (name_of(number), self.client.now());
        if !self.client.record(NODES, &Key::new("", &name)).is_some_and(|node| is_ours(&node)) {
            return Ok(Next::OnChange);
        }
        let pods: Vec<Pod> = self.client.pods().on_node(&name).cloned().collect();
        let address_of = |pod: &Pod| pod.record.field("status.podIP")?.parse::<Ipv4Addr>().ok();
        let taken: HashSet<_> = pods.iter().filter(|pod| !pod.is_finished()).filter_map(address_of).collect();
        let all = (NODE_HOST + 1..u8::MAX).map(|host| simulated::address(number, host));
        let mut free = all.filter(|address| !taken.contains(address));

        let (mut dues, mut visits) = (Vec::new(), Vec::new());
        for pod in &pods {
            match pod.record.view(Settled::new).get() {
                Some(&due) if due.is_none_or(|due| now < due) => dues.extend(due),
                _ => visits.push(self.visit(pod, number, address_of(pod).or_else(|| free.next()), now)),
            }
        }
        for outcome in join_all(visits).await {
            dues.extend(outcome?);
        }
        Ok(dues.into_iter().min().map_or(Next::OnChange, Next::At))
    }
}

impl Kubelet {
    /// Takes a pod one step on, and returns when its next step is due.
    async fn visit(&self, pod: &Pod, node: u16, address: Option<Ipv4Addr>, now: Time) -> Result<Option<Time>> {
        let object = PODS.parse(&pod.record)?;
        let addresses = status::Addresses { node: simulated::address(node, NODE_HOST), pod: address };
        let report = match status::report(&object, addresses, now) {
            Ok(report) => report,
            Err(flaw) => {
                self.client.warn(&object, "BadSimulation", flaw).await;
                status::Report { status: object["status"].clone(), due: None }
            }
        };
        // Only what a finalizer holds is there to be seen after its end.
        let is_leaving = object.is_terminating() && (pod.is_finished() || pod.outline.finalizers.is_empty());
        if is_leaving && object.metadata()["deletionGracePeriodSeconds"].int() > 0 {
            let at_once = DeleteOptions { grace_period: Some(0), ..DeleteOptions::default() };
            self.client.delete_with(PODS, &pod.record, at_once).await?;
        } else if report.status != object["status"] {
            self.client.set_status(PODS, &object, report.status).await?;
        } else if address.is_some() {
            pod.record.view(Settled::new).get_or_init(|| report.due);
        }
        Ok(report.due)
    }
}
