//! The resources that are served.

use std::sync::Arc;

use keelplane_kinds::Kind;
use keelplane_store::Store;

use crate::Resource;

/// Every served resource at one moment. It feeds routing, discovery and OpenAPI alike, and never changes.
pub struct Catalog {
    /// Sorted by [`address`].
    resources: Vec<Arc<Resource>>,
}

impl Catalog {
    pub(crate) fn new(mut kinds: Vec<Kind>, store: &Store) -> Self {
        kinds.sort_by(|a, b| a.stored().resource.cmp(&b.stored().resource));
        let families = kinds.chunk_by(|a, b| a.stored().resource == b.stored().resource);
        let mut resources: Vec<_> = families.flat_map(|family| Resource::family(family.to_vec(), 0, store)).collect();
        resources.sort_by(|a, b| address(a).cmp(&address(b)));
        Self { resources }
    }

    pub fn resource(&self, group: &str, version: &str, plural: &str) -> Option<&Arc<Resource>> {
        let found = self.resources.binary_search_by(|each| address(each).cmp(&(group, version, plural)));
        self.resources.get(found.ok()?)
    }

    /// All resources, by group, then version, then plural name.
    pub fn resources(&self) -> &[Arc<Resource>] {
        &self.resources
    }
}

fn address(resource: &Resource) -> (&str, &str, &str) {
    (resource.kind.group(), resource.kind.version(), resource.kind.plural())
}
