//! From a pod to the Services that select it, without a look at the others.

use std::sync::Arc;

use imbl::{HashMap, OrdMap};
use keelplane_object::{Text, Value, selector::LabelSelector};
use keelplane_registry::{Derived, Fold};
use keelplane_store::{Key, Record};

use super::{backend::has_address, hints};
use crate::{
    client::{PODS, SERVICES},
    runner::Source,
};

/// The selector of a Service whose endpoints come from pods.
pub(super) fn selector_of(service: &Value) -> Option<LabelSelector> {
    let selector = LabelSelector::from_labels(&service["spec"]["selector"]).ok()?;
    (!selector.is_empty() && service["spec"]["type"] != "ExternalName").then_some(selector)
}

/// Maps a pod to its Services. One that has no address yet concerns none.
pub(super) fn selected_pods(selectors: &Arc<Derived<Selectors>>) -> Source<Key> {
    let selectors = selectors.clone();
    Source::new(PODS.collection, move |pod| selectors.get().selecting(pod).collect::<Vec<_>>())
}

/// Each Service is filed under the first label that it asks for.
#[derive(Clone, Default)]
pub(super) struct Selectors {
    /// By namespace, then by the label's key. A namespace's Services have few keys between them.
    namespaces: HashMap<Text, OrdMap<Text, ByValue>>,
    /// The Services whose hints depend on all nodes.
    balanced: imbl::OrdSet<Key>,
}

type ByValue = OrdMap<Text, OrdMap<Key, LabelSelector>>;

impl Selectors {
    pub(super) fn selecting<'a>(&'a self, pod: &'a Record) -> impl Iterator<Item = Key> + 'a {
        let keys = self.namespaces.get(pod.namespace()).filter(|_| has_address(pod)).into_iter().flatten();
        let candidates = keys.filter_map(|(key, by_value)| by_value.get(pod.label(key)?)).flatten();
        candidates.filter(|(_, selector)| selector.matches(|key| pod.label(key))).map(|(service, _)| service.clone())
    }

    pub(super) fn balanced(&self) -> impl Iterator<Item = Key> {
        self.balanced.iter().cloned()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.namespaces.is_empty()
    }

    /// Files a Service or takes it out, and leaves no empty map behind.
    fn file(&mut self, record: &Record, is_present: bool) {
        let service = SERVICES.parse(record).unwrap_or_default();
        let Some(selector) = selector_of(&service) else { return };
        let Some((key, value)) = selector.equalities().next() else { return };
        let by_key = self.namespaces.entry(record.namespace().into()).or_default();
        let by_value = by_key.entry(key.into()).or_default();
        let services = by_value.entry(value.into()).or_default();
        if is_present {
            services.insert(record.key(), selector.clone());
            self.balanced.extend(hints::is_balanced(&service).then(|| record.key()));
            return;
        }
        self.balanced.remove(&record.key());
        services.remove(&record.key());
        if services.is_empty() {
            by_value.remove(value);
        }
        if by_value.is_empty() {
            by_key.remove(key);
        }
        if by_key.is_empty() {
            self.namespaces.remove(record.namespace());
        }
    }
}

impl Fold for Selectors {
    const SOURCES: &'static [&'static str] = &[SERVICES.collection];

    fn fold(&mut self, _: &str, previous: Option<&Arc<Record>>, current: Option<&Arc<Record>>) {
        previous.into_iter().for_each(|service| self.file(service, false));
        current.into_iter().for_each(|service| self.file(service, true));
    }
}
