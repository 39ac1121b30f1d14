//! `/openapi/v3`, which is an index and a document for each API version, and `/openapi/v2`, which is one for all.
//!
//! Everything is written on first use and kept with its API version, so a change to one definition leaves the others'
//! work standing.

mod connect;
mod document;
mod edition;
mod extension;
mod operations;
mod page;
mod parameters;
mod swagger;
mod upgrade;

use std::sync::Arc;

use http::Response;
use keelplane_object::Status;
use keelplane_registry::Api;
use keelplane_schema::openapi::Dialect;
use parking_lot::Mutex;

use super::{
    head::Head,
    mirror::{Mirror, Sources},
    status,
};
use crate::body::Body;
use edition::Edition;
use extension::Documents;

#[derive(Default)]
pub(super) struct OpenApi {
    extensions: Mirror<Documents>,
    /// The documents as they were when last asked for.
    edition: Mutex<Option<Arc<Edition>>>,
}

impl OpenApi {
    /// Answers the path that is `/openapi` and then `segments`.
    pub(super) async fn serve(&self, api: &Api, head: &Head<'_>, segments: &[&str]) -> Result<Response<Body>, Status> {
        let edition = self.edition(self.extensions.sources(api).await);
        match segments {
            ["v2"] => {
                let offer = page::negotiate(head, page::offers(Dialect::V2))?;
                off_thread(move || edition.swagger(offer.encoding)).await?.respond(head, offer)
            }
            ["v3"] => {
                let offer = page::negotiate(head, &[page::JSON])?;
                off_thread(move || edition.index()).await?.respond(head, offer)
            }
            ["v3", key @ ..] if let Some(version) = edition.version(&key.join("/")) => {
                let offer = page::negotiate(head, page::offers(Dialect::V3))?;
                off_thread(move || version.page(offer.encoding)).await?.respond(head, offer)
            }
            _ => Ok(status::no_such_page()),
        }
    }

    fn edition(&self, sources: Sources<Documents>) -> Arc<Edition> {
        let mut edition = self.edition.lock();
        let outdated = edition.take_if(|edition| !edition.is_of(&sources));
        edition.get_or_insert_with(|| Arc::new(Edition::new(sources, outdated.as_deref()))).clone()
    }
}

/// Writing a document takes long enough to hold up the other requests on this thread.
async fn off_thread<T: Send + 'static>(write: impl FnOnce() -> T + Send + 'static) -> Result<T, Status> {
    tokio::task::spawn_blocking(write).await.map_err(Status::internal)
}
