//! StatefulSets: pods with stable names, each with claims of its own.
//!
//! A pod's name holds its ordinal, so the store itself rules out a second pod in one place. A set has two revisions in
//! play: *update* is its template, and *current* is what all its pods ran when the last rollout ended.

mod member;
mod plan;
mod retention;
#[cfg(test)]
mod tests;
mod writes;

use keelplane_object::{Meta, Value, time::Time};
use keelplane_registry::{Api, Result};
use keelplane_store::{Key, Record};

use crate::{
    client::{CLAIMS, Client, PODS, REVISIONS, STATEFUL_SETS},
    family::{children, itself},
    history::{Counted, Revision, Revisions},
    runner::{Controller, Next, Source},
    view::Pod,
};
use member::{ordinal_in, revision_of, split_ordinal};
use plan::Observed;
use writes::Writer;

const HASH_LABEL: &str = "controller.kubernetes.io/hash";

pub(crate) struct StatefulSets {
    client: Client,
}

impl Controller for StatefulSets {
    const NAME: &str = "statefulset";
    type Key = Key;

    fn sources(&self, _: &Api) -> Vec<Source<Key>> {
        let client = self.client.clone();
        vec![
            itself(STATEFUL_SETS),
            children(&client, PODS, STATEFUL_SETS),
            children(&client, REVISIONS, STATEFUL_SETS),
            Source::new(CLAIMS.collection, move |claim| sets_named_in(&client, claim)),
        ]
    }

    async fn reconcile(&self, _: &Api, key: &Key) -> Result<Next> {
        let (client, now) = (&self.client, self.client.now());
        // Taken before the set is read, so that a claim which the collector has freed from it is not bound to it again.
        let claims = client.snapshot(CLAIMS);
        let Some(set) = client.get(STATEFUL_SETS, key)? else { return Ok(Next::OnChange) };
        if set.is_terminating() {
            let status = &set["status"];
            let [current, update] = ["currentRevision", "updateRevision"].map(|field| status[field].text());
            return self.report(&set, current, update, status["collisionCount"].int(), now).await;
        }

        let revisions = Revisions::record(client, &set, HASH_LABEL).await?;
        let update = &revisions.latest;
        let current = revisions.named(set["status"]["currentRevision"].text()).unwrap_or(update);
        let pods = client.claim_pods(&set, |pod| ordinal_in(&set, pod).is_some()).await?;
        let plan = Observed::new(&set, &pods, now).plan(update.name());

        // A pod that is refused holds up neither the status nor the history's limit.
        let written = Writer { client, set: &set, claims, current, update }.carry_out(&plan).await;
        let reported = self.report(&set, current.name(), update.name(), revisions.collisions, now).await;
        let is_in_use = |revision: &Revision| {
            revision.name() == current.name() || pods.iter().any(|pod| revision_of(pod) == revision.name())
        };
        revisions.truncate(client, &set, Counted::Unused, is_in_use).await?;
        written.and(reported)
    }
}

impl StatefulSets {
    pub(crate) fn new(client: Client) -> Self {
        Self { client }
    }

    /// Writes the status of the pods as they are after this reconcile's own writes. `now` is the time of its plan, so
    /// that a pod which has become available since then brings another reconcile.
    async fn report(&self, set: &Value, current: &str, update: &str, collisions: i64, now: Time) -> Result<Next> {
        let pods: Vec<Pod> = self.client.pods().controlled_by(set.namespace(), set.uid()).cloned().collect();
        let observed = Observed::new(set, &pods, now);
        self.client.set_status(STATEFUL_SETS, set, observed.status(current, update, collisions)).await?;
        Ok(observed.next_available().map_or(Next::OnChange, Next::At))
    }
}

/// The sets that a claim may belong to. It is called `TEMPLATE-SET-ORDINAL`, and both names may hold hyphens.
fn sets_named_in(client: &Client, claim: &Record) -> Vec<Key> {
    let stem = split_ordinal(claim.name()).map_or("", |(stem, _)| stem);
    let candidates = stem.match_indices('-').map(|(at, _)| Key::new(claim.namespace(), &stem[at + 1..]));
    candidates.filter(|set| client.record(STATEFUL_SETS, set).is_some()).collect()
}
