//! What is particular to each built-in kind.

mod admission_policies;
mod apps;
mod autoscaling;
mod batch;
mod certificates;
mod claims;
mod config;
mod definitions;
mod devices;
mod events;
mod flow_control;
mod namespaces;
mod networking;
mod nodes;
mod pod_specs;
mod policy;
mod quotas;
mod rbac;
mod revisions;
mod runtime_classes;
mod scheduling;
mod services;
mod storage;
mod volumes;
