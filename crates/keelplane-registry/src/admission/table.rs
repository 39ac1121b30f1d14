//! Every plugin, by name.

use keelplane_store::Store;

use super::*;

type Make = fn(&Store) -> Box<dyn Plugin>;

/// The name of a check that cannot be turned off.
const ALWAYS: &str = "";

/// In the order in which they run, which is Kubernetes'. ResourceQuota waits for the store, so [`Chain`] runs it.
pub(super) const PLUGINS: &[(&str, Make)] = &[
    (ALWAYS, |_| Box::new(definition_lifecycle::DefinitionLifecycle)),
    ("NamespaceLifecycle", |store| Box::new(namespace_lifecycle::NamespaceLifecycle::new(store))),
    ("LimitRanger", |_| Box::new(limit_ranger::LimitRanger)),
    ("ServiceAccount", |_| Box::new(service_account::ServiceAccount)),
    ("TaintNodesByCondition", |_| Box::new(node_readiness::TaintNodesByCondition)),
    ("PodSecurity", |_| Box::new(pod_security::PodSecurity)),
    ("Priority", |store| Box::new(priority::Priority::new(store))),
    ("DefaultTolerationSeconds", |_| Box::new(node_readiness::DefaultTolerationSeconds)),
    ("DefaultStorageClass", |_| Box::new(storage::DefaultStorageClass)),
    ("StorageObjectInUseProtection", |_| Box::new(storage::StorageObjectInUseProtection)),
    ("PersistentVolumeClaimResize", |_| Box::new(storage::PersistentVolumeClaimResize)),
    ("RuntimeClass", |_| Box::new(runtime_class::RuntimeClass)),
    ("CertificateApproval", |_| Box::new(certificates::Approval)),
    ("CertificateSigning", |_| Box::new(certificates::Signing)),
    ("CertificateSubjectRestriction", |_| Box::new(certificates::SubjectRestriction)),
    (ALWAYS, |_| Box::new(device_admin_access::DeviceAdminAccess)),
    (ALWAYS, |_| Box::new(priority::SystemClasses)),
    (ALWAYS, |_| Box::new(escalation::Escalation)),
    (ALWAYS, |_| Box::new(policy::ParamAccess)),
    ("DefaultIngressClass", |_| Box::new(default_ingress_class::DefaultIngressClass)),
];
