//! The documents of one catalog, each written when it is first asked for.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use keelplane_kinds::Kind;
use keelplane_object::{Value, value};
use keelplane_registry::{Catalog, Resource};
use keelplane_schema::openapi::{Chapter, Encoding};

use super::{
    document,
    page::{self, Page},
    swagger,
};

/// All documents.
pub(super) struct Edition {
    catalog: Arc<Catalog>,
    /// By their keys in the index, such as `apis/apps/v1`.
    versions: BTreeMap<String, Arc<Version>>,
    index: OnceLock<Page>,
    swagger: PerEncoding<Page>,
}

/// One API version. Editions share it for as long as its resources stay the same.
#[derive(Default)]
pub(super) struct Version {
    resources: Vec<Arc<Resource>>,
    /// Of the v3 document as JSON. It names the document in either encoding.
    hash: OnceLock<String>,
    pages: PerEncoding<Page>,
    chapters: PerEncoding<Chapter>,
}

struct PerEncoding<T>([OnceLock<T>; 2]);

impl Edition {
    pub(super) fn new(catalog: Arc<Catalog>, previous: Option<&Self>) -> Self {
        let mut resources = BTreeMap::<_, Vec<_>>::new();
        for resource in catalog.resources() {
            resources.entry(document::key(&resource.kind)).or_default().push(resource.clone());
        }
        let versions = resources.into_iter().map(|(key, resources)| {
            let kept = previous.and_then(|previous| previous.version(&key)).filter(|kept| kept.has_just(&resources));
            (key, kept.unwrap_or_else(|| Arc::new(Version { resources, ..Version::default() })))
        });
        Self { versions: versions.collect(), catalog, index: OnceLock::new(), swagger: PerEncoding::default() }
    }

    pub(super) fn is_of(&self, catalog: &Arc<Catalog>) -> bool {
        Arc::ptr_eq(&self.catalog, catalog)
    }

    pub(super) fn version(&self, key: &str) -> Option<Arc<Version>> {
        self.versions.get(key).cloned()
    }

    /// Links to each v3 document with its hash, so a client may keep what it fetched for good. That takes writing
    /// every document once, but only those that somebody fetches stay in memory.
    pub(super) fn index(&self) -> Page {
        let write = || {
            let links = self.versions.iter().map(|(key, version)| {
                (key, value!({"serverRelativeURL": format!("/openapi/v3/{key}?hash={}", version.hash())}))
            });
            Page::new(vec![Encoding::Json.v3(&value!({"paths": Value::Object(links.collect())}))])
        };
        self.index.get_or_init(write).clone()
    }

    pub(super) fn swagger(&self, encoding: Encoding) -> Page {
        let write = || {
            let chapters: Vec<_> = self.versions.values().map(|version| version.chapter(encoding)).collect();
            Page::new(encoding.v2(&swagger::cover(), &chapters))
        };
        self.swagger.get_or_init(encoding, write).clone()
    }
}

impl Version {
    /// The v3 document.
    pub(super) fn page(&self, encoding: Encoding) -> Page {
        let write = || Page::with_hash(vec![encoding.v3(&document::describe(&self.kinds()))], self.hash());
        self.pages.get_or_init(encoding, write).clone()
    }

    fn hash(&self) -> &str {
        self.hash.get_or_init(|| page::hash(&[Encoding::Json.v3(&document::describe(&self.kinds()))]))
    }

    fn chapter(&self, encoding: Encoding) -> &Chapter {
        self.chapters.get_or_init(encoding, || swagger::chapter(&self.kinds(), encoding))
    }

    fn kinds(&self) -> Vec<&Kind> {
        self.resources.iter().map(|resource| &resource.kind).collect()
    }

    fn has_just(&self, resources: &[Arc<Resource>]) -> bool {
        self.resources.iter().map(Arc::as_ptr).eq(resources.iter().map(Arc::as_ptr))
    }
}

impl<T> PerEncoding<T> {
    fn get_or_init(&self, encoding: Encoding, make: impl FnOnce() -> T) -> &T {
        self.0[encoding as usize].get_or_init(make)
    }
}

impl<T> Default for PerEncoding<T> {
    fn default() -> Self {
        Self([OnceLock::new(), OnceLock::new()])
    }
}
