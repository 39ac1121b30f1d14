//! Reports on the pods of simulated nodes, and removes those that are deleted.
//!
//! The unit of work is a node, so that two of its pods are never given addresses at once.

use std::net::Ipv4Addr;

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
        let (mut dues, mut unsettled, mut taken) = (Vec::new(), Vec::new(), Vec::new());
        for pod in self.client.pods().on_node(&name) {
            taken.extend(pod.ipv4.filter(|_| !pod.is_finished()));
            match pod.settled.get() {
                Some(&due) if due.is_none_or(|due| now < due) => dues.extend(due),
                _ => unsettled.push(pod.clone()),
            }
        }
        let all = (NODE_HOST + 1..u8::MAX).map(|host| simulated::address(number, host));
        let mut free = all.filter(|address| !taken.contains(address));
        let visits: Vec<_> =
            unsettled.iter().map(|pod| self.visit(pod, number, pod.ipv4.or_else(|| free.next()), now)).collect();
        let outcomes = join_all(visits).await;
        dues.extend(outcomes.iter().flatten().flatten());
        let failure = outcomes.into_iter().find_map(Result::err);
        dues.into_iter().min().map_or(Next::OnChange, Next::At).despite(failure)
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
            pod.settled.get_or_init(|| report.due);
        }
        Ok(report.due)
    }
}
