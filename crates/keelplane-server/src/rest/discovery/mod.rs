//! `/api` and `/apis`: what is served.

mod documents;
mod groups;

use std::{collections::HashMap, sync::Arc};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use keelplane_kinds::Kind;
use keelplane_object::{Status, Text, Value};
use keelplane_registry::Catalog;
use keelplane_schema::Format;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use super::{head::Head, negotiate, status, style::Style};
use crate::body::Body;

const AGGREGATED: [&str; 3] = ["apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList"];

/// The documents that have been asked for since the catalog last changed.
#[derive(Default)]
pub(super) struct Discovery {
    cache: Mutex<Option<Cache>>,
}

struct Cache {
    catalog: Arc<Catalog>,
    /// By topic, media type and indentation. Only documents that exist get in, which bounds it.
    documents: HashMap<(Topic, &'static str, bool), Document>,
}

#[derive(Clone)]
struct Document {
    bytes: Bytes,
    etag: HeaderValue,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Topic {
    Aggregated { is_core: bool },
    Groups,
    Group(Text),
    Resources { group: Text, version: Text },
}

impl Discovery {
    /// Answers a path that begins with `/api` or `/apis` and names no resource.
    pub(super) fn serve(
        &self,
        catalog: Arc<Catalog>,
        head: &Head,
        segments: &[&str],
    ) -> Result<Response<Body>, Status> {
        let resources = |group: &str, version: &str| Topic::Resources { group: group.into(), version: version.into() };
        let topic = match *segments {
            ["api", version] => resources("", version),
            ["apis", group, ref rest @ ..] if !is_known(&catalog, group, rest) => {
                return Ok(status::no_such_page());
            }
            ["apis", group] => Topic::Group(group.into()),
            ["apis", group, version] => resources(group, version),
            [root] => return self.serve_root(catalog, head, root == "api"),
            _ => return Err(status::no_such_path()),
        };
        head.require_get()?;
        let style = head.style(&negotiate::plain(head.headers)?);
        Ok(style.respond(StatusCode::OK, self.document(catalog, topic, style)?.bytes))
    }

    fn serve_root(&self, catalog: Arc<Catalog>, head: &Head, is_core: bool) -> Result<Response<Body>, Status> {
        head.require_get()?;
        let headers = head.headers;
        let Ok((wish, ())) = negotiate::choose(headers, |wish| (wish.target == Some(AGGREGATED)).then_some(())) else {
            let style = head.style(&negotiate::plain(headers)?);
            let bytes = if is_core {
                style.encode(&documents::core_versions(head.authority()))?.into()
            } else {
                self.document(catalog, Topic::Groups, style)?.bytes
            };
            return Ok(style.respond(StatusCode::OK, bytes));
        };
        let style = head.style(&wish);
        let Document { bytes, etag } = self.document(catalog, Topic::Aggregated { is_core }, style)?;
        let mut response = if negotiate::items(headers, header::IF_NONE_MATCH).any(|known| etag == known) {
            style.respond(StatusCode::NOT_MODIFIED, Bytes::new())
        } else {
            style.respond(StatusCode::OK, bytes)
        };
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, aggregated_media_type(style.format)?);
        headers.insert(header::ETAG, etag);
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("public"));
        headers.append(header::VARY, HeaderValue::from_static("Accept"));
        Ok(response)
    }

    fn document(&self, catalog: Arc<Catalog>, topic: Topic, style: Style) -> Result<Document, Status> {
        let mut cache = self.cache.lock();
        cache.take_if(|cache| !Arc::ptr_eq(&cache.catalog, &catalog));
        let cache = cache.get_or_insert_with(|| Cache { catalog, documents: HashMap::new() });
        let key = (topic, negotiate::media_type(style.format), style.pretty);
        if let Some(document) = cache.documents.get(&key) {
            return Ok(document.clone());
        }
        let bytes = style.encode(&key.0.describe(&cache.catalog).ok_or_else(status::no_such_path)?)?;
        let etag = format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, &bytes)));
        let document = Document { bytes: bytes.into(), etag: etag.try_into().map_err(Status::internal)? };
        cache.documents.insert(key, document.clone());
        Ok(document)
    }
}

impl Topic {
    fn describe(&self, catalog: &Catalog) -> Option<Value> {
        let all = groups::of(catalog);
        let side = |is_core: bool| all.iter().filter(move |group| group.name.is_empty() == is_core);
        let named = |name: &str| all.iter().find(|group| group.name == name);
        Some(match self {
            Self::Aggregated { is_core } => documents::aggregated(side(*is_core)),
            Self::Groups => documents::group_list(side(false)),
            Self::Group(name) => documents::group(named(name)?),
            Self::Resources { group, version } => {
                let group = named(group)?;
                documents::resource_list(group, group.versions.iter().find(|each| each.name == version)?)
            }
        })
    }
}

/// Whether a path under `/apis/GROUP` is inside an API. A built-in group answers for all of its paths.
fn is_known(catalog: &Catalog, group: &str, rest: &[&str]) -> bool {
    let has_path = |kind: &Kind| kind.group() == group && (rest.is_empty() || rest == [kind.version()]);
    !group.is_empty() && (catalog.is_builtin(group) || catalog.resources().iter().any(|each| has_path(&each.kind)))
}

/// The path of every discovery document.
pub(super) fn paths(catalog: &Catalog) -> Vec<String> {
    let mut paths = vec!["/apis".to_owned()];
    for group in groups::of(catalog) {
        let root = if group.name.is_empty() { "/api".to_owned() } else { format!("/apis/{}", group.name) };
        paths.extend(group.versions.iter().map(|version| format!("{root}/{}", version.name)));
        paths.push(root);
    }
    paths
}

fn aggregated_media_type(format: Format) -> Result<HeaderValue, Status> {
    let [group, version, kind] = AGGREGATED;
    format!("{};g={group};v={version};as={kind}", negotiate::media_type(format)).try_into().map_err(Status::internal)
}
