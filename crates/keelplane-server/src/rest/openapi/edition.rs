//! The documents of one moment, each written when it is first asked for.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use keelplane_kinds::Kind;
use keelplane_object::{Value, value};
use keelplane_registry::Resource;
use keelplane_schema::openapi::{Chapter, Encoding, Piece};

use super::{
    document,
    extension::Documents,
    page::{self, Page},
    swagger,
};
use crate::rest::mirror::Sources;

/// All documents.
pub(super) struct Edition {
    sources: Sources<Documents>,
    /// By their keys in the index, such as `apis/apps/v1`.
    versions: BTreeMap<String, Arc<Version>>,
    index: OnceLock<Page>,
    swagger: PerEncoding<Page>,
}

/// One API version. Editions share it for as long as its origin stays the same.
pub(super) struct Version {
    origin: Origin,
    /// Of the v3 document as JSON. It names the document in either encoding.
    hash: OnceLock<String>,
    pages: PerEncoding<Page>,
    chapters: PerEncoding<Option<Chapter>>,
}

/// What a version's documents are written from.
enum Origin {
    Local(Vec<Arc<Resource>>),
    Remote(Arc<Documents>),
}

struct PerEncoding<T>([OnceLock<T>; 2]);

impl Edition {
    pub(super) fn new(sources: Sources<Documents>, previous: Option<&Self>) -> Self {
        let mut origins = BTreeMap::new();
        for resources in sources.catalog.resources().chunk_by(|a, b| a.kind.api_version == b.kind.api_version) {
            origins
                .extend(resources.first().map(|first| (document::key(&first.kind), Origin::Local(resources.into()))));
        }
        for api_service in sources.api_services.all().iter().filter(|each| each.destination.is_some()) {
            let key = api_service.path().split_off(1);
            origins.remove(&key);
            origins.extend(sources.copy(api_service).map(|documents| (key, Origin::Remote(documents.clone()))));
        }
        let versions = origins.into_iter().map(|(key, origin)| {
            let kept = previous.and_then(|previous| previous.versions.get(&key)).filter(|kept| kept.origin.is(&origin));
            (key, kept.cloned().unwrap_or_else(|| Arc::new(Version::new(origin))))
        });
        Self { versions: versions.collect(), sources, index: OnceLock::new(), swagger: PerEncoding::default() }
    }

    pub(super) fn is_of(&self, sources: &Sources<Documents>) -> bool {
        self.sources.is(sources)
    }

    /// The version with this key, if it has a v3 document.
    pub(super) fn version(&self, key: &str) -> Option<Arc<Version>> {
        self.versions.get(key).filter(|version| version.has_v3()).cloned()
    }

    /// Links to each v3 document with its hash, so a client may keep what it fetched for good. That takes writing
    /// every document once, but only those that somebody fetches stay in memory.
    pub(super) fn index(&self) -> Page {
        let write = || {
            let links = self.versions.iter().filter(|(_, version)| version.has_v3()).map(|(key, version)| {
                (key, value!({"serverRelativeURL": format!("/openapi/v3/{key}?hash={}", version.hash())}))
            });
            Page::new(vec![Encoding::Json.v3(&value!({"paths": Value::Object(links.collect())}))])
        };
        self.index.get_or_init(write).clone()
    }

    pub(super) fn swagger(&self, encoding: Encoding) -> Page {
        let write = || {
            let mut versions: Vec<_> = self.versions.values().collect();
            // Of definitions with one name the last is kept, and no extension may redefine ours.
            versions.sort_by_key(|version| matches!(version.origin, Origin::Local(_)));
            let chapters: Vec<_> = versions.iter().filter_map(|version| version.chapter(encoding)).collect();
            Page::new(encoding.v2(&swagger::cover(), &chapters))
        };
        self.swagger.get_or_init(encoding, write).clone()
    }
}

impl Version {
    fn new(origin: Origin) -> Self {
        Self { origin, hash: OnceLock::new(), pages: PerEncoding::default(), chapters: PerEncoding::default() }
    }

    /// The v3 document.
    pub(super) fn page(&self, encoding: Encoding) -> Page {
        self.pages.get_or_init(encoding, || Page::with_hash(vec![self.v3(encoding)], self.hash())).clone()
    }

    fn hash(&self) -> &str {
        self.hash.get_or_init(|| page::hash(&[self.v3(Encoding::Json)]))
    }

    fn has_v3(&self) -> bool {
        !matches!(&self.origin, Origin::Remote(documents) if documents.v3.is_null())
    }

    fn v3(&self, encoding: Encoding) -> Piece {
        match &self.origin {
            Origin::Local(resources) => encoding.v3(&document::describe(&kinds(resources))),
            Origin::Remote(documents) => encoding.v3(&documents.v3),
        }
    }

    fn chapter(&self, encoding: Encoding) -> Option<&Chapter> {
        let write = || match &self.origin {
            Origin::Local(resources) => Some(swagger::chapter(&kinds(resources), encoding)),
            Origin::Remote(documents) => documents.v2.as_ref().map(|v2| encoding.chapter(&v2.paths, &v2.schemas)),
        };
        self.chapters.get_or_init(encoding, write).as_ref()
    }
}

impl Origin {
    /// Whether the other holds the very same parts.
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Local(ours), Self::Local(theirs)) => ours.iter().map(Arc::as_ptr).eq(theirs.iter().map(Arc::as_ptr)),
            (Self::Remote(ours), Self::Remote(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

fn kinds(resources: &[Arc<Resource>]) -> Vec<&Kind> {
    resources.iter().map(|resource| &resource.kind).collect()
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
