//! Collects the descriptions that `kubectl explain` shows from the `k8s-openapi` crate, and compresses them.
//!
//! The output is one deflated JSON object. Its keys are OpenAPI names, with `/field` appended for a field.

use std::{collections::BTreeMap, env, error::Error, fs::File, io::Write, path::Path};

use flate2::{Compression, write::DeflateEncoder};
use k8s_openapi::{
    api::*,
    apiextensions_apiserver::pkg::apis::apiextensions,
    apimachinery::pkg::apis::meta,
    kube_aggregator::pkg::apis::apiregistration,
    schemars::SchemaGenerator,
    serde_json::{self, Map, Value},
};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let schemas = schemas();
    let mut descriptions = BTreeMap::new();
    for (name, schema) in &schemas {
        let fields = schema["properties"].as_object().into_iter().flatten();
        let described =
            fields.map(|(field, schema)| (format!("{name}/{field}"), schema)).chain([(name.clone(), schema)]);
        descriptions.extend(described.filter_map(|(key, schema)| Some((key, schema["description"].as_str()?))));
    }
    let file = File::create(Path::new(&env::var("OUT_DIR")?).join("descriptions.deflate"))?;
    let mut encoder = DeflateEncoder::new(file, Compression::default());
    encoder.write_all(&serde_json::to_vec(&descriptions)?)?;
    encoder.finish()?;
    Ok(())
}

/// The schemas of Kubernetes' kinds and of all that they contain, by name.
fn schemas() -> Map<String, Value> {
    let mut generator = SchemaGenerator::default();
    macro_rules! visit {
        ($($group:ident::$version:ident: $($kind:ident)+;)+) => {
            $($(generator.subschema_for::<$group::$version::$kind>();)+)+
        };
    }
    visit! {
        admissionregistration::v1: MutatingWebhookConfiguration ValidatingAdmissionPolicy
            ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration;
        apiextensions::v1: CustomResourceDefinition;
        apiregistration::v1: APIService;
        apps::v1: ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet;
        authentication::v1: SelfSubjectReview TokenRequest TokenReview;
        authorization::v1: LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview;
        autoscaling::v1: HorizontalPodAutoscaler Scale;
        autoscaling::v2: HorizontalPodAutoscaler;
        batch::v1: CronJob Job;
        certificates::v1: CertificateSigningRequest;
        coordination::v1: Lease;
        core::v1: Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume
            PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount;
        discovery::v1: EndpointSlice;
        events::v1: Event;
        flowcontrol::v1: FlowSchema PriorityLevelConfiguration;
        meta::v1: APIResourceList DeleteOptions Patch Status;
        networking::v1: IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR;
        node::v1: RuntimeClass;
        policy::v1: Eviction PodDisruptionBudget;
        rbac::v1: ClusterRole ClusterRoleBinding Role RoleBinding;
        resource::v1: DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice;
        scheduling::v1: PriorityClass;
        storage::v1: CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass;
    }
    generator.subschema_for::<meta::v1::WatchEvent<()>>();
    generator.take_definitions(false)
}
