//! What the controllers do.

mod accounts;
mod collector;
mod daemon_sets;
mod deployments;
mod disruptions;
mod endpoints;
mod history;
mod jobs;
mod quotas;
mod replica_sets;
mod scheduler;
mod selection;
mod simulation;
mod stateful_sets;
mod volumes;
