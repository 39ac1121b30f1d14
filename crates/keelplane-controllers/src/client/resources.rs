//! The built-in resources that controllers name.

use keelplane_object::{Status, Value, split_api_version};
use keelplane_registry::Result;
use keelplane_schema::builtin;
use keelplane_store::Record;

/// A built-in resource, in the version that it is stored in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Resource {
    pub api_version: &'static str,
    pub kind: &'static str,
    /// The plural name and the group: its name in the store.
    pub collection: &'static str,
}

pub(crate) const CONFIG_MAPS: Resource = Resource::new("v1", "ConfigMap", "configmaps");
pub(crate) const ENDPOINTS: Resource = Resource::new("v1", "Endpoints", "endpoints");
pub(crate) const EVENTS: Resource = Resource::new("v1", "Event", "events");
pub(crate) const NAMESPACES: Resource = Resource::new("v1", "Namespace", "namespaces");
pub(crate) const NODES: Resource = Resource::new("v1", "Node", "nodes");
pub(crate) const CLAIMS: Resource = Resource::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub(crate) const VOLUMES: Resource = Resource::new("v1", "PersistentVolume", "persistentvolumes");
pub(crate) const PODS: Resource = Resource::new("v1", "Pod", "pods");
pub(crate) const REPLICATION_CONTROLLERS: Resource =
    Resource::new("v1", "ReplicationController", "replicationcontrollers");
pub(crate) const QUOTAS: Resource = Resource::new("v1", "ResourceQuota", "resourcequotas");
pub(crate) const SECRETS: Resource = Resource::new("v1", "Secret", "secrets");
pub(crate) const SERVICE_ACCOUNTS: Resource = Resource::new("v1", "ServiceAccount", "serviceaccounts");
pub(crate) const SERVICES: Resource = Resource::new("v1", "Service", "services");
pub(crate) const REVISIONS: Resource = Resource::new("apps/v1", "ControllerRevision", "controllerrevisions.apps");
pub(crate) const DAEMON_SETS: Resource = Resource::new("apps/v1", "DaemonSet", "daemonsets.apps");
pub(crate) const DEPLOYMENTS: Resource = Resource::new("apps/v1", "Deployment", "deployments.apps");
pub(crate) const REPLICA_SETS: Resource = Resource::new("apps/v1", "ReplicaSet", "replicasets.apps");
pub(crate) const STATEFUL_SETS: Resource = Resource::new("apps/v1", "StatefulSet", "statefulsets.apps");
pub(crate) const CRON_JOBS: Resource = Resource::new("batch/v1", "CronJob", "cronjobs.batch");
pub(crate) const JOBS: Resource = Resource::new("batch/v1", "Job", "jobs.batch");
pub(crate) const LEASES: Resource = Resource::new("coordination.k8s.io/v1", "Lease", "leases.coordination.k8s.io");
pub(crate) const ENDPOINT_SLICES: Resource =
    Resource::new("discovery.k8s.io/v1", "EndpointSlice", "endpointslices.discovery.k8s.io");
pub(crate) const BUDGETS: Resource = Resource::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets.policy");
pub(crate) const CLUSTER_ROLES: Resource =
    Resource::new("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles.rbac.authorization.k8s.io");
pub(crate) const STORAGE_CLASSES: Resource =
    Resource::new("storage.k8s.io/v1", "StorageClass", "storageclasses.storage.k8s.io");
pub(crate) const ATTRIBUTES_CLASSES: Resource =
    Resource::new("storage.k8s.io/v1", "VolumeAttributesClass", "volumeattributesclasses.storage.k8s.io");

impl Resource {
    const fn new(api_version: &'static str, kind: &'static str, collection: &'static str) -> Self {
        Self { api_version, kind, collection }
    }

    /// The whole object that a record holds.
    pub(crate) fn parse(self, record: &Record) -> Result<Value> {
        let schema = builtin::known(self.api_version, self.kind);
        let mut object = record.to_value(schema.verbatim()).map_err(Status::internal)?;
        object.set("apiVersion", self.api_version);
        object.set("kind", self.kind);
        Ok(object)
    }

    /// Its group, version and plural name.
    pub(super) fn address(self) -> (&'static str, &'static str, &'static str) {
        let (group, version) = split_api_version(self.api_version);
        (group, version, self.collection.split_once('.').map_or(self.collection, |(plural, _)| plural))
    }
}
