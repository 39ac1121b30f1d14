//! Removes Events once they have not been written for the event TTL.
//!
//! Each record carries the time of its write, so the loop keeps no state and a restart loses nothing. Like the
//! expiry of an etcd lease, a removal passes no admission and heeds no finalizer.

use std::time::Duration;

use futures_util::{StreamExt, future::join_all, stream};
use keelplane_object::time::Time;
use keelplane_store::{Collection, WriteError};

use crate::Api;

/// Events that are due within this share of the TTL of each other go in one sweep.
const SWEEPS_PER_TTL: u32 = 60;
const MIN_PAUSE: Duration = Duration::from_secs(1);
const REMOVALS_IN_FLIGHT: usize = 256;

impl Api {
    pub(crate) async fn expire_events(&self) {
        let catalog = self.catalog();
        let expiring =
            catalog.resources().iter().filter(|each| each.kind.habits.expires && each.kind.stored_as.is_none());
        join_all(expiring.map(|resource| self.keep_sweeping(&resource.objects))).await;
    }

    async fn keep_sweeping(&self, objects: &Collection) {
        let ttl = self.config().event_ttl;
        // As in kube-apiserver, a TTL of zero keeps Events for ever.
        while !ttl.is_zero() {
            let now = self.clock().now();
            let next_due = sweep(objects, ttl, now).await;
            self.clock().sleep_until(next_due.max(now + (ttl / SWEEPS_PER_TTL).max(MIN_PAUSE))).await;
        }
    }
}

/// Removes what is due, and returns the earliest time at which anything else can be.
async fn sweep(objects: &Collection, ttl: Duration, now: Time) -> Time {
    let snapshot = objects.snapshot();
    let due = snapshot.range(None, None).filter(|record| record.written() + ttl <= now);
    let due: Vec<_> = due.map(|record| (record.key(), record.revision())).collect();
    let remove = |(key, revision)| async move {
        match objects.delete(&key, revision).await {
            Ok(_) | Err(WriteError::Conflict) => {}
            Err(cause) => tracing::warn!(%cause, "an expired Event could not be removed"),
        }
    };
    stream::iter(due).for_each_concurrent(REMOVALS_IN_FLIGHT, remove).await;
    objects.snapshot().range(None, None).map(|record| record.written()).min().unwrap_or(now) + ttl
}
