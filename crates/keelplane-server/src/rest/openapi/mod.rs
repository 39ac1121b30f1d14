//! `/openapi/v3`: an index, and a document for each API version.
//!
//! The index links to each document with the hash of its content, so a client may keep what it fetched for good. That
//! takes writing every document once per catalog, but only those that somebody fetches stay in memory.

mod document;
mod operations;
mod parameters;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use keelplane_object::{Status, Value, json, value};
use keelplane_registry::{Catalog, Resource};
use keelplane_schema::Format;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use super::{head::Head, negotiate, status, style::Style};
use crate::body::Body;

const ROOT: &str = "/openapi/v3";

/// The documents of the catalog that was last asked about.
#[derive(Default)]
pub(super) struct OpenApi {
    edition: Mutex<Option<Arc<Edition>>>,
}

/// The documents of one catalog.
struct Edition {
    catalog: Arc<Catalog>,
    /// By their keys in the index, such as `apis/apps/v1`.
    versions: BTreeMap<String, Version>,
    index: OnceLock<Page>,
}

/// One API version.
#[derive(Default)]
struct Version {
    resources: Vec<Arc<Resource>>,
    page: OnceLock<Page>,
}

#[derive(Clone)]
struct Page {
    bytes: Bytes,
    hash: String,
}

impl OpenApi {
    /// Answers a path under `/openapi`.
    pub(super) async fn serve(&self, catalog: Arc<Catalog>, head: &Head<'_>) -> Result<Response<Body>, Status> {
        let (edition, path) = (self.edition(catalog), head.path.to_string());
        // Writing a document takes long enough to hold up the other requests on this thread.
        let page = tokio::task::spawn_blocking(move || edition.page(&path)).await.map_err(Status::internal)?;
        let Some(page) = page else { return Ok(status::no_such_page()) };
        head.require_get()?;
        negotiate::choose(head.headers, |wish| (wish.format == Format::Json && wish.target.is_none()).then_some(()))
            .map_err(|_| negotiate::not_acceptable(&[negotiate::JSON]))?;
        page.respond(head)
    }

    fn edition(&self, catalog: Arc<Catalog>) -> Arc<Edition> {
        let mut edition = self.edition.lock();
        edition.take_if(|edition| !Arc::ptr_eq(&edition.catalog, &catalog));
        edition.get_or_insert_with(|| Arc::new(Edition::new(catalog))).clone()
    }
}

impl Edition {
    fn new(catalog: Arc<Catalog>) -> Self {
        let mut versions = BTreeMap::<_, Version>::new();
        for resource in catalog.resources() {
            versions.entry(document::key(&resource.kind)).or_default().resources.push(resource.clone());
        }
        Self { catalog, versions, index: OnceLock::new() }
    }

    fn page(&self, path: &str) -> Option<Page> {
        let page = match path.strip_prefix(ROOT)? {
            "" => self.index.get_or_init(|| self.write_index()),
            rest => {
                let version = self.versions.get(rest.strip_prefix('/')?)?;
                version.page.get_or_init(|| version.write())
            }
        };
        Some(page.clone())
    }

    fn write_index(&self) -> Page {
        let links = self.versions.iter().map(|(key, version)| {
            let hash = version.page.get().map_or_else(|| version.write().hash, |page| page.hash.clone());
            (key, value!({"serverRelativeURL": format!("{ROOT}/{key}?hash={hash}")}))
        });
        Page::new(&value!({"paths": Value::Object(links.collect())}))
    }
}

impl Version {
    fn write(&self) -> Page {
        Page::new(&document::describe(self.resources.iter().map(|resource| &resource.kind)))
    }
}

impl Page {
    fn new(content: &Value) -> Self {
        let bytes = json::to_vec(content).into_boxed_slice();
        Self { hash: BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, &bytes)), bytes: bytes.into() }
    }

    fn respond(self, head: &Head) -> Result<Response<Body>, Status> {
        let header_value = |text: String| HeaderValue::try_from(text).map_err(Status::internal);
        let etag = header_value(format!("\"{}\"", self.hash))?;
        let asked = head.query.text("hash");
        let mut response = if !asked.is_empty() && asked != self.hash {
            let mut moved = Style::JSON.respond(StatusCode::MOVED_PERMANENTLY, Bytes::new());
            moved.headers_mut().insert(header::LOCATION, header_value(format!("{}?hash={}", head.path, self.hash))?);
            moved
        } else if negotiate::items(head.headers, header::IF_NONE_MATCH).any(|known| etag == known) {
            Style::JSON.respond(StatusCode::NOT_MODIFIED, Bytes::new())
        } else {
            head.style(&negotiate::Wish::PLAIN).respond(StatusCode::OK, self.bytes)
        };
        let caching = if asked == self.hash { "public, max-age=31536000, immutable" } else { "no-cache, private" };
        let headers = response.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(caching));
        headers.insert(header::ETAG, etag);
        headers.append(header::VARY, HeaderValue::from_static("Accept"));
        Ok(response)
    }
}
