//! Copies of what extensions publish about themselves.
//!
//! Nothing is fetched until a client first wants it. From then on one task for each available extension keeps its copy
//! fresh, until the APIService is written or the server stops. Clients read only the copies, so an extension that hangs
//! holds up nobody, but for the first moment of the first fetch.

use std::{sync::Arc, time::Duration};

use keelplane_object::{Value, json};
use keelplane_registry::{
    Api, Catalog,
    aggregation::{ApiService, ApiServices, DISCOVERY_TIMEOUT, own_call},
    outbound::Destination,
};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

/// How long after a first fetch has begun clients still wait for it.
const GRACE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_secs(60);
/// After a failure. It doubles, up to [`REFRESH`].
const FIRST_RETRY: Duration = Duration::from_millis(250);
const MAX_DOCUMENT_BYTES: usize = 32 << 20;

/// Something that an extension publishes about one API version.
pub(super) trait Published: PartialEq + Send + Sync + Sized + 'static {
    /// The error says why it cannot be had.
    fn fetch(extension: &Extension) -> impl Future<Output = Result<Self, String>> + Send;
}

/// An extension, as the server of one API version.
pub(super) struct Extension {
    pub api_service: Arc<ApiService>,
    destination: Destination,
    api: Api,
}

pub(super) struct Mirror<T>(Mutex<Vec<Feed<T>>>);

/// Dropping the last clone of a feed ends its task.
struct Feed<T> {
    api_service: Arc<ApiService>,
    /// `None` before the first fetch has succeeded, and after one has failed.
    latest: watch::Receiver<Option<Arc<T>>>,
    awaited_until: Instant,
}

/// All that a merged document is written from, at one moment.
pub(super) struct Sources<T> {
    pub catalog: Arc<Catalog>,
    pub api_services: Arc<ApiServices>,
    copies: Vec<(Arc<ApiService>, Arc<T>)>,
}

impl Extension {
    fn is_registered(&self) -> bool {
        self.api.api_services().all().iter().any(|each| Arc::ptr_eq(each, &self.api_service))
    }

    /// Fetches JSON. `None` if the extension has no such document.
    pub(super) async fn get(&self, path: &str, accept: &str) -> Result<Option<Value>, String> {
        let call = own_call(path.into(), DISCOVERY_TIMEOUT, MAX_DOCUMENT_BYTES).header("accept", accept);
        let reply =
            self.api.outbound().call(&self.destination, call).await.map_err(|cause| format!("{path}: {cause}"))?;
        match reply.code {
            200 if reply.body.is_empty() => Ok(None),
            200 => json::parse(&reply.body).map(Some).map_err(|cause| format!("{path}: {cause}")),
            404 | 406 => Ok(None),
            code => Err(format!("{path} answers {code}")),
        }
    }
}

impl<T: Published> Mirror<T> {
    pub(super) async fn sources(&self, api: &Api) -> Sources<T> {
        let mut sources = Sources::local(api);
        for Feed { api_service, mut latest, awaited_until } in self.follow(api, &sources.api_services) {
            // The feeds that are kept never look at a value, so to each clone of one any finished fetch is news.
            let _ = timeout_at(awaited_until, latest.changed()).await;
            sources.copies.extend(latest.borrow().clone().map(|copy| (api_service, copy)));
        }
        sources
    }

    /// Makes the feeds those of the extensions that are available.
    fn follow(&self, api: &Api, api_services: &ApiServices) -> Vec<Feed<T>> {
        let mut feeds = self.0.lock();
        let available = api_services.all().iter().filter(|each| each.is_available);
        let wanted = available.filter_map(|api_service| {
            let destination = api_service.destination.as_ref()?;
            let kept = feeds.iter().find(|feed| Arc::ptr_eq(&feed.api_service, api_service)).cloned();
            Some(kept.unwrap_or_else(|| {
                let (api_service, destination) = (api_service.clone(), destination.clone());
                Feed::start(Extension { api_service, destination, api: api.clone() })
            }))
        });
        *feeds = wanted.collect();
        feeds.clone()
    }
}

impl<T: Published> Feed<T> {
    fn start(extension: Extension) -> Self {
        let (sender, latest) = watch::channel(None);
        let feed = Self { api_service: extension.api_service.clone(), latest, awaited_until: Instant::now() + GRACE };
        tokio::spawn(async move {
            tokio::select! {
                () = sender.closed() => {}
                () = refresh(&extension, &sender) => {}
            }
        });
        feed
    }
}

async fn refresh<T: Published>(extension: &Extension, latest: &watch::Sender<Option<Arc<T>>>) {
    let mut retry = FIRST_RETRY;
    while extension.is_registered() {
        match T::fetch(extension).await {
            Ok(fetched) => {
                // An equal copy keeps its identity, and with that all that was written from it.
                latest
                    .send_modify(|held| *held = held.take().filter(|held| **held == fetched).or(Some(fetched.into())));
                retry = FIRST_RETRY;
                sleep(REFRESH).await;
            }
            Err(cause) => {
                if retry == FIRST_RETRY {
                    tracing::warn!(api = extension.api_service.path(), cause, "an extension's document cannot be read");
                }
                latest.send_replace(None);
                sleep(retry).await;
                retry = REFRESH.min(retry * 2);
            }
        }
    }
}

impl<T> Sources<T> {
    /// With nothing from the extensions themselves.
    pub(super) fn local(api: &Api) -> Self {
        Self { catalog: api.catalog(), api_services: api.api_services(), copies: Vec::new() }
    }

    pub(super) fn copy(&self, api_service: &Arc<ApiService>) -> Option<&Arc<T>> {
        self.copies.iter().find(|(each, _)| Arc::ptr_eq(each, api_service)).map(|(_, copy)| copy)
    }

    /// Whether the other holds the very same parts.
    pub(super) fn is(&self, other: &Self) -> bool {
        let address = |(_, copy): &(_, Arc<T>)| Arc::as_ptr(copy);
        Arc::ptr_eq(&self.catalog, &other.catalog)
            && Arc::ptr_eq(&self.api_services, &other.api_services)
            && self.copies.iter().map(address).eq(other.copies.iter().map(address))
    }
}

impl<T> Default for Mirror<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Clone for Feed<T> {
    fn clone(&self) -> Self {
        Self { api_service: self.api_service.clone(), latest: self.latest.clone(), awaited_until: self.awaited_until }
    }
}
