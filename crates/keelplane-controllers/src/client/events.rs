//! Recording Events.
//!
//! An Event's name comes from what it says, so a repeat finds the earlier one in the store and only counts itself.
//! As in Kubernetes, each object gets a burst of Events from a controller, and after that one every five minutes.

use std::{
    collections::HashMap,
    fmt::Display,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    time::Duration,
};

use keelplane_object::{Meta, Text, Value, time::Time, value};
use keelplane_registry::Result;
use keelplane_store::Key;
use parking_lot::Mutex;

use super::{Client, EVENTS};

const BURST: u32 = 25;
const REFILL: Duration = Duration::from_secs(5 * 60);
/// Past this many, the objects' allowances start afresh.
const MAX_TRACKED: usize = 4096;
const MAX_MESSAGE_BYTES: usize = 1024;
/// What is left of an Event's 253 characters beside a dot and a hash.
const MAX_NAME_BYTES: usize = 253 - 17;

pub(super) struct Recorder {
    component: &'static str,
    /// By UID, when an object's allowance will be whole again.
    allowances: Mutex<HashMap<Text, Time>>,
}

impl Recorder {
    pub(super) fn new(component: &'static str) -> Self {
        Self { component, allowances: Mutex::default() }
    }

    fn allows(&self, uid: &str, now: Time) -> bool {
        let mut allowances = self.allowances.lock();
        if allowances.len() >= MAX_TRACKED && !allowances.contains_key(uid) {
            allowances.clear();
        }
        let whole_at = allowances.entry(uid.into()).or_insert(now);
        let is_allowed = *whole_at <= now + REFILL * (BURST - 1);
        if is_allowed {
            *whole_at = now.max(*whole_at) + REFILL;
        }
        is_allowed
    }
}

/// `about` needs only its type, name, namespace and UID. An Event that cannot be written is dropped.
impl Client {
    pub(crate) async fn note(&self, about: &Value, reason: &str, message: impl Display) {
        self.record_event(about, "Normal", reason, message.to_string()).await;
    }

    pub(crate) async fn warn(&self, about: &Value, reason: &str, message: impl Display) {
        self.record_event(about, "Warning", reason, message.to_string()).await;
    }

    async fn record_event(&self, about: &Value, severity: &str, reason: &str, mut message: String) {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        if self.recorder.allows(about.uid(), self.now())
            && let Err(status) = self.write_event(about, severity, reason, &message).await
        {
            tracing::debug!(reason, cause = status.message, "an Event was dropped");
        }
    }

    async fn write_event(&self, about: &Value, severity: &str, reason: &str, message: &str) -> Result<()> {
        let (component, now) = (self.recorder.component, self.now().to_rfc3339());
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((about.uid(), component, reason, message));
        let stem = about.name()[..about.name().floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches(['-', '.']);
        let namespace = if about.namespace().is_empty() { "default" } else { about.namespace() };
        let key = Key::new(namespace, &format!("{stem}.{hash:016x}"));
        if let Some(mut event) = self.get(EVENTS, &key)? {
            event.set("count", event["count"].int().saturating_add(1));
            event.set("lastTimestamp", now);
            return self.update(EVENTS, event).await.map(drop);
        }
        let event = value!({
            "metadata": {"name": key.name(), "namespace": namespace},
            "involvedObject": {
                "apiVersion": &about["apiVersion"],
                "kind": &about["kind"],
                "name": about.name(),
                "namespace": about.namespace(),
                "resourceVersion": about.resource_version(),
                "uid": about.uid(),
            },
            "type": severity,
            "reason": reason,
            "message": message,
            "source": {"component": component},
            "reportingComponent": component,
            "count": 1,
            "firstTimestamp": &now,
            "lastTimestamp": now,
        });
        self.create(EVENTS, event).await.map(drop)
    }
}
