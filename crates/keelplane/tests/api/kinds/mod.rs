//! What is particular to each built-in kind.

mod certificates;
mod config;
mod definitions;
mod devices;
mod events;
mod flow_control;
mod namespaces;
mod networking;
mod nodes;
mod quotas;
mod rbac;
mod revisions;
mod runtime_classes;
mod scheduling;
mod services;
