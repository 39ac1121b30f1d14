//! Who depends on whom, across every kind that is served.
//!
//! Only the edges from an owner's UID to its dependents are kept. The other direction is in each object's metadata.
//! Like the registry's derived state, the graph catches up with the store before each use, so an owner is never let go
//! over a dependent that the collector has yet to hear of.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use keelplane_object::{Text, split_api_version};
use keelplane_registry::{Api, Catalog, Resource};
use keelplane_store::{Key, Record, Tail};

use crate::{client::one_version_of_each, view::Outline};

/// The name of a collection, and a key in it.
pub(crate) type Place = (Text, Key);

/// An object of any kind, as it was when it was looked up.
pub(super) struct Object {
    pub resource: Arc<Resource>,
    pub record: Arc<Record>,
    pub outline: Arc<Outline>,
}

impl Object {
    pub(super) fn find(resource: &Arc<Resource>, key: &Key) -> Option<Self> {
        let record = resource.objects.get(key)?;
        Some(Self { resource: resource.clone(), outline: Outline::of(&record), record })
    }

    pub(super) fn place(&self) -> Place {
        (self.resource.kind.stored().resource.to_string().into(), self.record.key())
    }
}

pub(super) struct Graph {
    pub api: Api,
    /// What `followed` was last matched with.
    pub catalog: Arc<Catalog>,
    /// By the name of the collection.
    followed: HashMap<Text, Followed>,
    /// By the owner's UID. None is empty.
    families: HashMap<Text, Family>,
}

struct Followed {
    resource: Arc<Resource>,
    tail: Tail,
}

struct Family {
    /// The owner's API group, as its first dependent named it.
    group: Text,
    dependents: BTreeSet<Place>,
    /// The owner's resource, once the owner was seen to go. That stays certain even if the resource goes next.
    departed: Option<Arc<Resource>>,
}

impl Graph {
    pub(super) fn new(api: &Api) -> Self {
        Self { api: api.clone(), catalog: api.catalog(), followed: HashMap::new(), families: HashMap::new() }
    }

    /// Catches up with the store.
    pub(super) fn refreshed(&mut self) -> &Self {
        // Taken first, so that the tail of a resource that it lacks is at its end before it is dropped.
        let catalog = self.api.catalog();
        self.advance();
        if self.followed.is_empty() || !Arc::ptr_eq(&catalog, &self.catalog) {
            self.follow(catalog);
            self.advance();
        }
        self
    }

    fn follow(&mut self, catalog: Arc<Catalog>) {
        let mut earlier = std::mem::take(&mut self.followed);
        // As in Kubernetes, Events are not collected.
        for (name, resource) in one_version_of_each(&catalog).filter(|(_, it)| !it.kind.stored().habits.expires) {
            let tail = earlier.remove(&name).map_or_else(|| resource.objects.tail(), |followed| followed.tail);
            self.followed.insert(name, Followed { resource: resource.clone(), tail });
        }
        if !earlier.is_empty() {
            self.families.retain(|_, family| {
                family.dependents.retain(|(collection, _)| !earlier.contains_key(collection));
                !family.dependents.is_empty()
            });
        }
        self.catalog = catalog;
    }

    fn advance(&mut self) {
        let mut departures = Vec::new();
        for (name, Followed { resource, tail }) in self.followed.iter_mut().filter(|(_, it)| it.tail.is_behind()) {
            tail.advance(|previous, current| {
                relink(&mut self.families, name, previous, current);
                if let Some(gone) = previous.filter(|old| current.is_none_or(|new| new.uid() != old.uid())) {
                    departures.push((gone.clone(), resource.clone()));
                }
            });
        }
        for (owner, resource) in departures {
            if let Some(family) = self.families.get_mut(owner.uid()) {
                family.departed = Some(resource);
            }
        }
    }

    pub(super) fn collections(&self) -> impl Iterator<Item = &Text> {
        self.followed.keys()
    }

    pub(super) fn object(&self, (collection, key): &Place) -> Option<Object> {
        Object::find(&self.followed.get(collection)?.resource, key)
    }

    /// The places of all that name this UID as an owner.
    pub(super) fn owned_by(&self, uid: &str) -> impl Iterator<Item = &Place> + use<'_> {
        self.families.get(uid).into_iter().flat_map(|family| &family.dependents)
    }

    pub(super) fn dependents(&self, uid: &str) -> impl Iterator<Item = Object> + use<'_> {
        self.owned_by(uid).filter_map(|place| self.object(place))
    }

    /// The places of all that have an owner in a group that is not built in.
    pub(super) fn owned_from(&self, group: &str) -> Vec<Place> {
        if self.catalog.is_builtin(group) {
            return Vec::new();
        }
        let families = self.families.values().filter(|family| family.group == group);
        families.flat_map(|family| &family.dependents).cloned().collect()
    }

    /// The resource that the owner with this UID was seen to leave.
    pub(super) fn departed(&self, uid: &str) -> Option<&Arc<Resource>> {
        self.families.get(uid)?.departed.as_ref()
    }
}

fn relink(
    families: &mut HashMap<Text, Family>,
    collection: &Text,
    previous: Option<&Arc<Record>>,
    current: Option<&Arc<Record>>,
) {
    let Some(record) = current.or(previous) else { return };
    let place = || (collection.clone(), record.key());
    let outlines = [previous, current].map(|record| record.map(|record| Outline::of(record)));
    let [before, after] = outlines.each_ref().map(|outline| outline.as_ref().map_or(&[][..], |it| &it.owners));
    if before.iter().map(|owner| &owner.uid).eq(after.iter().map(|owner| &owner.uid)) {
        return;
    }
    for owner in before {
        if let Some(family) = families.get_mut(&owner.uid) {
            family.dependents.remove(&place());
        }
    }
    for owner in after {
        let group = split_api_version(&owner.api_version).0.into();
        let family = Family { group, dependents: BTreeSet::new(), departed: None };
        families.entry(owner.uid.clone()).or_insert(family).dependents.insert(place());
    }
    for owner in before {
        if families.get(&owner.uid).is_some_and(|family| family.dependents.is_empty()) {
            families.remove(&owner.uid);
        }
    }
}
