//! The handle on one control plane's API.

use std::{sync::Arc, time::Duration};

use keelplane_object::{Status, time::Clock};
use keelplane_store::Store;

use crate::{Catalog, Request, Resource, Result, User, admission::Chain, bootstrap};

/// How an [`Api`] behaves.
#[derive(Clone)]
pub struct Config {
    pub clock: Clock,
    /// How long an Event lives after its last write.
    pub event_ttl: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self { clock: Clock::default(), event_ttl: Duration::from_secs(60 * 60) }
    }
}

/// The verbs of the API, over one store. Clones share it.
#[derive(Clone)]
pub struct Api(Arc<Shared>);

struct Shared {
    store: Store,
    config: Config,
    catalog: Arc<Catalog>,
    admission: Chain,
}

impl Api {
    /// Serves the built-in kinds from `store`, after creating the objects that every cluster has.
    /// The caller also has to drive [`Api::maintain`].
    pub async fn start(store: Store, config: Config) -> Result<Self> {
        let catalog = Arc::new(Catalog::new(keelplane_kinds::builtin(), &store));
        let admission = Chain::new(&store);
        let api = Self(Arc::new(Shared { store, config, catalog, admission }));
        bootstrap::create_missing(&api).await?;
        Ok(api)
    }

    /// Runs the server's own loops until the store closes or the future is dropped.
    pub async fn maintain(self) {
        self.expire_events().await;
    }

    /// What is served right now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.0.catalog.clone()
    }

    pub fn clock(&self) -> &Clock {
        &self.0.config.clock
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn config(&self) -> &Config {
        &self.0.config
    }

    pub(crate) fn admission(&self) -> &Chain {
        &self.0.admission
    }

    /// A request of the server's own, for a built-in resource.
    pub(crate) fn own_request(&self, group: &str, version: &str, plural: &str) -> Result<Request> {
        let resource: Option<Arc<Resource>> = self.0.catalog.resource(group, version, plural).cloned();
        let resource = resource.ok_or_else(|| Status::internal(format_args!("{plural} are not served")))?;
        Ok(Request::new(Arc::new(User::server()), resource))
    }
}
