//! Keelplane's controllers, and the runner that they share.
//!
//! A controller says which collections it watches and which keys a change concerns. It is then handed a key and
//! nothing about the change, and works from the objects as they are. So it keeps no state that a restart could lose.
//! It reads the store in process, and writes through [`Api`] like any client.

mod accounts;
mod allocations;
mod api_services;
mod client;
mod collector;
mod condition;
mod cron_job;
mod daemon_set;
mod definitions;
mod deployment;
mod disruption;
mod endpoints;
mod expiry;
mod extension_trust;
mod family;
mod hash;
mod history;
mod job;
mod namespaces;
mod notice;
mod placement;
mod pod_collector;
mod quota;
mod replica_set;
mod role_aggregation;
mod roster;
mod runner;
mod scheduler;
mod share;
mod simulation;
mod stateful_sets;
mod type_checking;
mod view;
mod volumes;

use std::time::Duration;

use keelplane_registry::Api;
use tokio::task::JoinSet;

pub use roster::Selection;

/// How the controllers behave.
#[derive(Clone, Debug)]
pub struct Config {
    /// How long an Event lives after its last write. Zero keeps it for ever.
    pub event_ttl: Duration,
    pub selection: Selection,
    pub simulated_nodes: u16,
    /// The authority that signed the server's certificate, in PEM.
    pub root_ca: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            event_ttl: Duration::from_secs(60 * 60),
            selection: Selection::default(),
            simulated_nodes: 0,
            root_ca: String::new(),
        }
    }
}

/// Starts the server's own loops, and the chosen controllers, on the current runtime. They stop when the set is dropped.
#[must_use]
pub fn start(api: &Api, config: Config) -> JoinSet<()> {
    let mut tasks = JoinSet::new();
    tasks.spawn(runner::run(api.clone(), definitions::Naming));
    tasks.spawn(runner::run(api.clone(), definitions::Cleanup));
    tasks.spawn(runner::run(api.clone(), allocations::Allocations));
    tasks.spawn(runner::run(api.clone(), api_services::Registration));
    tasks.spawn(runner::run(api.clone(), api_services::Availability));
    tasks.spawn(runner::run(api.clone(), type_checking::TypeChecking));
    tasks.spawn(runner::run(api.clone(), extension_trust::Publisher));
    if !config.event_ttl.is_zero() {
        tasks.spawn(runner::run(api.clone(), expiry::Expiry { ttl: config.event_ttl }));
    }
    let mut starter = roster::Starter::new(api, &config, &mut tasks);
    starter.start_chosen();
    simulation::start(&mut starter);
    tasks
}
