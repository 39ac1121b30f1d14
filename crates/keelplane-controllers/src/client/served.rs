//! The resources of controllers that deal with every kind.

use std::{collections::BTreeMap, sync::Arc};

use keelplane_kinds::Verb;
use keelplane_object::{Text, format_text};
use keelplane_registry::{Catalog, Resource};

/// Each collection of stored objects by its name, in the version that needs no conversion if that one is served.
pub(crate) fn one_version_of_each(catalog: &Catalog) -> impl Iterator<Item = (Text, &Arc<Resource>)> {
    let mut chosen = BTreeMap::new();
    for resource in catalog.resources().iter().filter(|resource| resource.kind.main.verbs.contains(Verb::Watch)) {
        let best = chosen.entry(format_text!("{}", resource.kind.stored().resource)).or_insert(resource);
        if resource.kind.stored_as.is_none() {
            *best = resource;
        }
    }
    chosen.into_iter()
}
