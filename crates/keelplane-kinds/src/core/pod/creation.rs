//! What the server settles when a pod is created.

use keelplane_object::{Meta, Value, format_text, time::Time, value};

use super::{APP_ARMOR, defaults::items_at};
use crate::pod;

pub(super) fn prepare(pod: &mut Value) {
    pod.set("status", value!({"phase": "Pending", "qosClass": pod::qos(pod)}));
    if !pod["spec"]["schedulingGates"].is_empty() {
        let gated = value!({
            "type": "PodScheduled",
            "status": "False",
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
        });
        pod::set_condition(pod, gated, Time::parse(pod.metadata()["creationTimestamp"].text()).unwrap_or(Time::ZERO));
    }
    let mut spec = pod.take("spec");
    resolve_label_keys(&mut spec, &pod.metadata()["labels"]);
    adopt_app_armor_annotations(&mut spec, &pod.metadata()["annotations"]);
    pod.set("spec", spec);
}

/// Writes the pod's own values for `matchLabelKeys` and `mismatchLabelKeys` into the selectors beside them.
fn resolve_label_keys(spec: &mut Value, labels: &Value) {
    for path in ["affinity.podAffinity", "affinity.podAntiAffinity"] {
        let Some(affinity) = spec.at_mut(path) else { continue };
        for term in items_at(affinity, &["requiredDuringSchedulingIgnoredDuringExecution"]) {
            narrow_selector(term, labels);
        }
        for weighted in items_at(affinity, &["preferredDuringSchedulingIgnoredDuringExecution"]) {
            narrow_selector(weighted.object_mut("podAffinityTerm"), labels);
        }
    }
    items_at(spec, &["topologySpreadConstraints"]).for_each(|constraint| narrow_selector(constraint, labels));
}

fn narrow_selector(term: &mut Value, labels: &Value) {
    for (keys, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
        let expression = |key| Some(value!({"key": key, "operator": operator, "values": [labels.get(key)?]}));
        let expressions: Vec<Value> = term[keys].texts().filter_map(expression).collect();
        // With no selector a term matches nothing, which cannot be narrowed.
        if term.has("labelSelector") && !expressions.is_empty() {
            term.object_mut("labelSelector").array_mut("matchExpressions").extend(expressions);
        }
    }
}

/// Gives a container the profile that its annotation names, unless it has its own or inherits the same.
fn adopt_app_armor_annotations(spec: &mut Value, annotations: &Value) {
    if !annotations.entries().any(|(key, _)| key.starts_with(APP_ARMOR)) || spec["os"]["name"] == "windows" {
        return;
    }
    let inherited = spec["securityContext"]["appArmorProfile"].clone();
    for container in items_at(spec, &["containers", "ephemeralContainers", "initContainers"]) {
        let annotation = &annotations[&*format_text!("{APP_ARMOR}{}", container["name"].text())];
        if let Some(profile) = app_armor_profile(annotation.text()).filter(|profile| *profile != inherited) {
            container.object_mut("securityContext").set_default("appArmorProfile", profile);
        }
    }
}

fn app_armor_profile(annotation: &str) -> Option<Value> {
    /// The longest path that Linux takes.
    const MAX_PROFILE_BYTES: usize = 4095;
    match annotation {
        "runtime/default" => Some(value!({"type": "RuntimeDefault"})),
        "unconfined" => Some(value!({"type": "Unconfined"})),
        _ => {
            let name = annotation.strip_prefix("localhost/")?;
            let is_valid = name.trim() == name && (1..=MAX_PROFILE_BYTES).contains(&name.len());
            is_valid.then(|| value!({"type": "Localhost", "localhostProfile": name}))
        }
    }
}
