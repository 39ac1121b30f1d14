//! Where a pod's claims let it run.

use keelplane_object::{Meta, Text, Value, format_text};
use keelplane_store::{Key, Record};

use super::filter::Obstacle;
use crate::{
    client::{CLAIMS, Client, Resource, STORAGE_CLASSES, VOLUMES},
    placement,
};

const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// The labels with which a volume names its zones and regions, as they are today and as they once were.
const ZONE_LABELS: [[&str; 2]; 2] = [
    ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"],
    ["topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"],
];

#[derive(Default)]
pub(super) struct Volumes {
    /// The claims that only one pod may use, as `NAMESPACE/NAME`.
    pub exclusive: Vec<Text>,
    /// Null for a volume that is gone.
    bound: Vec<Value>,
    /// The classes of the claims that are bound only once the pod has a node.
    waiting: Vec<Value>,
}

/// The names of a pod's claims, and for each whether it is ephemeral.
pub(super) fn claims(pod: &Value) -> impl Iterator<Item = (Text, bool)> {
    pod["spec"]["volumes"].items().iter().filter_map(|volume| match volume.has("ephemeral") {
        true => Some((format_text!("{}-{}", pod.name(), volume["name"].text()), true)),
        false => Some((volume["persistentVolumeClaim"]["claimName"].as_str()?.into(), false)),
    })
}

impl Volumes {
    /// An error is a reason that holds for all nodes.
    pub(super) fn of(pod: &Value, client: &Client) -> Result<Self, String> {
        let get = |resource: Resource, namespace: &str, name: &str| {
            client.get(resource, &Key::new(namespace, name)).ok().flatten().unwrap_or_default()
        };
        let mut volumes = Self::default();
        for (name, is_ephemeral) in claims(pod) {
            let claim = get(CLAIMS, pod.namespace(), &name);
            check(&claim, &name, is_ephemeral.then_some(pod))?;
            if claim["spec"]["accessModes"].texts().any(|mode| mode == "ReadWriteOncePod") {
                volumes.exclusive.push(format_text!("{}/{name}", pod.namespace()));
            }
            let volume = claim["spec"]["volumeName"].text();
            if !volume.is_empty() && claim.annotation("pv.kubernetes.io/bind-completed").is_some() {
                volumes.bound.push(get(VOLUMES, "", volume));
                continue;
            }
            let class = get(STORAGE_CLASSES, "", claim["spec"]["storageClassName"].text());
            if !volume.is_empty() || class["volumeBindingMode"] != "WaitForFirstConsumer" {
                return Err("pod has unbound immediate PersistentVolumeClaims".into());
            }
            volumes.waiting.push(class);
        }
        Ok(volumes)
    }

    pub(super) fn obstacle(&self, node: &Record) -> Option<Obstacle> {
        if self.bound.iter().any(Value::is_null) {
            Some(Obstacle::VolumeMissing)
        } else if !self.bound.iter().all(|volume| reaches(volume, node)) {
            Some(Obstacle::VolumeAffinity)
        } else if !self.can_bind_on(node) {
            Some(Obstacle::NoVolumeToBind)
        } else {
            (!self.bound.iter().all(|volume| shares_zone(volume, node))).then_some(Obstacle::VolumeZone)
        }
    }

    fn can_bind_on(&self, node: &Record) -> bool {
        self.waiting.iter().all(|class| class["provisioner"] == NO_PROVISIONER || provisions_on(class, node))
    }
}

/// `owner` is the pod that an ephemeral claim has to belong to.
fn check(claim: &Value, name: &str, owner: Option<&Value>) -> Result<(), String> {
    let flaw = match owner {
        Some(_) if claim.is_null() => {
            return Err(format!(
                "waiting for ephemeral volume controller to create the persistentvolumeclaim {name:?}"
            ));
        }
        None if claim.is_null() => "not found".into(),
        _ if claim["status"]["phase"] == "Lost" => {
            format!("bound to non-existent persistentvolume {}", claim["spec"]["volumeName"])
        }
        _ if claim.is_terminating() => "is being deleted".into(),
        Some(pod) if claim.controller().is_none_or(|owner| owner["uid"] != pod.uid()) => {
            "was not created for this pod".into()
        }
        _ => return Ok(()),
    };
    Err(format!("persistentvolumeclaim {name:?} {flaw}"))
}

fn reaches(volume: &Value, node: &Record) -> bool {
    placement::meets_selector(&volume["spec"]["nodeAffinity"]["required"], node)
}

/// A node that has none of the labels is taken to be in a cluster of one zone.
fn shares_zone(volume: &Value, node: &Record) -> bool {
    let agrees = |key: &str, newer: &str| {
        let here = node.label(key).or_else(|| node.label(newer));
        volume.label(key).is_none_or(|zones| zones.split("__").any(|zone| here == Some(zone)))
    };
    ZONE_LABELS.as_flattened().iter().all(|key| node.label(key).is_none())
        || ZONE_LABELS.iter().all(|[new, old]| agrees(new, new) && agrees(old, new))
}

fn provisions_on(class: &Value, node: &Record) -> bool {
    let holds = |rule: &Value| rule["values"].texts().any(|value| node.label(rule["key"].text()) == Some(value));
    let allowed = class["allowedTopologies"].items();
    class["provisioner"] != NO_PROVISIONER
        && (allowed.is_empty() || allowed.iter().any(|term| term["matchLabelExpressions"].items().iter().all(holds)))
}
