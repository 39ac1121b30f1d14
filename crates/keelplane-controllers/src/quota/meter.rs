//! What stored objects use of a quota. An object is parsed once for each revision and set of scopes.

use std::sync::Arc;

use keelplane_kinds::quota::{Evaluator, Usage};
use keelplane_object::{GroupResource, Meta, Text, Value, json::Verbatim, quantity::Quantity, time::Clock, value};
use keelplane_registry::Api;
use keelplane_store::{Collection, Record};
use parking_lot::Mutex;

use crate::client::QUOTAS;

/// What a quota caps, and for which objects.
pub(super) struct Terms {
    names: Vec<Text>,
    /// A quota that has nothing but this one's scopes.
    scopes: Arc<Value>,
}

impl Terms {
    pub(super) fn of(quota: &Record) -> Arc<Self> {
        quota.view(|| {
            let mut spec = QUOTAS.parse(quota).unwrap_or_default().take("spec");
            let names = spec.take("hard").entries().map(|(name, _)| name.clone()).collect();
            Self { names, scopes: Arc::new(value!({"spec": spec})) }
        })
    }
}

/// What one object uses under each set of scopes that has been asked about.
#[derive(Default)]
struct Shares(Mutex<Vec<(Arc<Value>, Arc<Usage>)>>);

/// Measures the stored objects of one resource.
pub(super) struct Meter {
    pub collection: String,
    objects: Collection,
    evaluator: Evaluator,
    clock: Clock,
}

impl Meter {
    /// `None` for a resource that no quota covers.
    pub(super) fn new(api: &Api, resource: &GroupResource) -> Option<Self> {
        let (evaluator, collection) = (Evaluator::of(resource)?, resource.to_string());
        Some(Self { objects: api.store().collection(&collection), collection, evaluator, clock: api.clock().clone() })
    }

    /// The capped amounts that these objects can use.
    pub(super) fn tracked<'a>(&'a self, terms: &'a Terms) -> impl Iterator<Item = &'a Text> {
        terms.names.iter().filter(|name| self.evaluator.tracks(name))
    }

    /// What the objects beside a quota use of it together.
    pub(super) fn total(&self, quota: &Record) -> Usage {
        let terms = Terms::of(quota);
        let mut total: Usage = self.tracked(&terms).map(|name| (name.clone(), Quantity::default())).collect();
        for object in self.objects.snapshot().range(Some(quota.namespace()), None) {
            let share = self.share(object, &terms);
            for (name, sum) in &mut total {
                if let Some(amount) = share.get(name) {
                    *sum += amount;
                }
            }
        }
        total
    }

    /// Whether an object, which was once as given, has since gone or come to use something else of a quota.
    pub(super) fn is_outdated(&self, object: &Record, quota: &Record) -> bool {
        let terms = Terms::of(quota);
        self.tracked(&terms).next().is_some()
            && self.objects.get(&object.key()).is_none_or(|current| {
                current.uid() != object.uid()
                    || (current.revision() != object.revision()
                        && self.share(&current, &terms) != self.share(object, &terms))
            })
    }

    fn share(&self, record: &Record, terms: &Terms) -> Arc<Usage> {
        let known = record.view(Shares::default);
        let mut known = known.0.lock();
        if let Some((_, share)) = known.iter().find(|(scopes, _)| *scopes == terms.scopes) {
            return share.clone();
        }
        let object = record.to_value(Verbatim::NONE).unwrap_or_default();
        let is_covered = self.evaluator.is_in_scope(&object, &terms.scopes);
        let share = Arc::new(if is_covered { self.evaluator.usage(&object, self.clock.now()) } else { Usage::new() });
        // What a deleted pod uses depends on the time.
        if !object.is_terminating() {
            known.push((terms.scopes.clone(), share.clone()));
        }
        share
    }
}
