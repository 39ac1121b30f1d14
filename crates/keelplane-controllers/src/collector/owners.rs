//! Following owner references: what has become of an object's owners, and whom its change concerns.

use std::{collections::HashSet, sync::Arc};

use keelplane_kinds::Verb;
use keelplane_object::{Text, split_api_version};
use keelplane_registry::Resource;
use keelplane_store::{Key, Record};

use super::{
    graph::{Graph, Object, Place},
    verdict::{Situation, Standing, is_orphaning, is_waiting},
};
use crate::{
    client::NAMESPACES,
    view::{Outline, Owner},
};

/// Where a reference leads.
enum Lookup {
    Found(Object),
    Gone,
    Doubtful,
}

impl Lookup {
    fn standing(&self) -> Standing {
        match self {
            Self::Found(owner) if is_waiting(&owner.outline) => Standing::Waiting,
            Self::Found(_) => Standing::Present,
            Self::Gone => Standing::Gone,
            Self::Doubtful => Standing::Doubtful,
        }
    }
}

impl Graph {
    /// Who needs a look because of one version of an object. For an ordinary write, that is nobody.
    pub(super) fn concerned_by(&self, collection: &Text, record: &Record) -> Vec<Place> {
        let (outline, place) = (Outline::of(record), || (collection.clone(), record.key()));
        let mut places = Vec::new();
        for owner in &outline.owners {
            match self.look_up(record.namespace(), owner) {
                Lookup::Found(owner) if is_waiting(&owner.outline) => places.extend([place(), owner.place()]),
                Lookup::Found(_) => {}
                Lookup::Gone | Lookup::Doubtful => places.push(place()),
            }
        }
        if is_waiting(&outline) || is_orphaning(&outline) {
            places.push(place());
        }
        let mut dependents = self.owned_by(record.uid()).peekable();
        let is_gone = || self.object(&place()).is_none_or(|now| now.record.uid() != record.uid());
        if dependents.peek().is_some() && (is_waiting(&outline) || is_gone()) {
            places.extend(dependents.cloned());
        }
        places
    }

    /// The object at a place, and how things stand around it.
    pub(super) fn observe(&mut self, place: &Place) -> Option<(Object, Situation)> {
        let object = self.refreshed().object(place)?;
        // Once more, for the dependents that were written just before this version.
        self.refreshed();
        let (namespace, uid, owners) = (object.record.namespace(), object.record.uid(), &object.outline.owners);
        let standings: Vec<_> = owners.iter().map(|owner| self.look_up(namespace, owner).standing()).collect();
        let unfound = owners.iter().zip(&standings).filter(|(_, it)| matches!(it, Standing::Gone | Standing::Doubtful));
        let misplaced = unfound.filter(|(owner, _)| self.is_misplaced(namespace, owner)).map(|(owner, _)| {
            let Owner { api_version, kind, name, uid, .. } = owner;
            format!("{api_version}/{kind}, namespace: {namespace}, name: {name}, uid: {uid}")
        });
        let is_blocked_by = |dependent: Object| self.held_up_by(&dependent).any(|owner| owner.record.uid() == uid);
        let situation = Situation {
            misplaced: misplaced.collect(),
            owners: standings,
            has_dependents: self.owned_by(uid).next().is_some(),
            is_blocked: is_waiting(&object.outline) && self.dependents(uid).any(is_blocked_by),
            closes_cycle: self.closes_cycle(&object),
        };
        Some((object, situation))
    }

    /// Follows a reference from an object in `namespace`.
    fn look_up(&self, namespace: &str, owner: &Owner) -> Lookup {
        let is_reachable = |resource: &&Arc<Resource>| !(resource.kind.is_namespaced && namespace.is_empty());
        let Some(resource) = self.resource_of(owner).filter(is_reachable) else {
            let group = split_api_version(&owner.api_version).0;
            let is_named =
                |resource: &Arc<Resource>| resource.kind.kind == owner.kind && resource.kind.group() == group;
            let was_seen_to_go = self.departed(&owner.uid).filter(is_reachable).is_some_and(is_named);
            return if was_seen_to_go { Lookup::Gone } else { Lookup::Doubtful };
        };
        let key = Key::new(if resource.kind.is_namespaced { namespace } else { "" }, &owner.name);
        Object::find(resource, &key).filter(|found| found.record.uid() == owner.uid).map_or(Lookup::Gone, Lookup::Found)
    }

    /// The resource that a reference names, if this server stores its objects.
    fn resource_of(&self, owner: &Owner) -> Option<&Arc<Resource>> {
        let (group, version) = split_api_version(&owner.api_version);
        if self.api.api_services().get(group, version).is_some_and(|service| service.destination.is_some()) {
            return None;
        }
        // Kubernetes also knows each kind in lower case.
        let in_lower_case = || {
            let mut candidates = self.catalog.resources().iter().filter(|it| it.kind.api_version == owner.api_version);
            candidates.find(|it| it.kind.kind.to_ascii_lowercase() == owner.kind.as_str())
        };
        let resource = self.catalog.resource_of(&owner.api_version, &owner.kind).or_else(in_lower_case);
        resource.filter(|resource| resource.kind.main.verbs.contains(Verb::Watch))
    }

    /// Whether a reference that leads nowhere from `namespace` was meant for another namespace.
    fn is_misplaced(&self, namespace: &str, owner: &Owner) -> bool {
        let Some(resource) = self.resource_of(owner).filter(|resource| resource.kind.is_namespaced) else {
            return false;
        };
        let holds_it = |other: &Arc<Record>| {
            resource.objects.get(&Key::new(other.name(), &owner.name)).is_some_and(|found| found.uid() == owner.uid)
        };
        let namespaces = self.api.store().collection(NAMESPACES.collection).snapshot();
        namespace.is_empty() || (self.departed(&owner.uid).is_none() && namespaces.range(None, None).any(holds_it))
    }

    /// The owners that `dependent` would hold up in a foreground deletion.
    fn held_up_by(&self, dependent: &Object) -> impl Iterator<Item = Object> {
        let blocked = dependent.outline.owners.iter().filter(|owner| owner.blocks_deletion);
        blocked.filter_map(|owner| match self.look_up(dependent.record.namespace(), owner) {
            Lookup::Found(owner) => Some(owner),
            Lookup::Gone | Lookup::Doubtful => None,
        })
    }

    /// Whether `object` holds up a chain of waiting owners that in turn holds up `object`.
    fn closes_cycle(&self, object: &Object) -> bool {
        let (mut ahead, mut seen) = (Vec::from_iter(self.held_up_by(object)), HashSet::new());
        while let Some(owner) = ahead.pop() {
            if owner.record.uid() == object.record.uid() {
                return true;
            }
            if is_waiting(&owner.outline) && seen.insert(Text::new(owner.record.uid())) {
                ahead.extend(self.held_up_by(&owner));
            }
        }
        false
    }
}
