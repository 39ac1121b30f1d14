//! The downward API: what a volume or a variable may say about its own pod.

use keelplane_object::{Value, check::Field, names};

/// The fields that a pod can be asked for at all. Each use allows some of them.
const KNOWN_FIELDS: [&str; 14] = [
    "metadata.annotations",
    "metadata.labels",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.restartPolicy",
    "spec.schedulerName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.phase",
    "status.podIP",
    "status.podIPs",
];
const RESOURCES: [&str; 6] = [
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const CPU_UNITS: [&str; 2] = ["1m", "1"];
const BYTE_UNITS: [&str; 13] = ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

/// Defaults the `fieldRef` of `holder`, if it has one.
pub(crate) fn default(holder: &mut Value) {
    if let Some(reference) = holder.get_mut("fieldRef") {
        reference.set_default("apiVersion", "v1");
    }
}

/// Checks a `fieldRef`, which may name one label, one annotation, or one of the fields that are `allowed`.
pub(crate) fn field_ref(reference: Field, allowed: &[&str]) {
    let path = reference.field("fieldPath").required();
    let version = reference.value()["apiVersion"].text();
    if version != "v1" {
        path.invalid(format_args!("error converting fieldPath: unsupported pod version: {version:?}"));
        return;
    }
    let entry = path.text().strip_suffix("']").and_then(|rest| rest.split_once("['"));
    match (entry, path.text()) {
        (Some(("metadata.labels", key)), _) => reference.key_is(key, names::qualified_name),
        (Some(("metadata.annotations", key)), _) => reference.key_is(&key.to_lowercase(), names::qualified_name),
        (None, "spec.host") if allowed.contains(&"spec.nodeName") => path,
        (None, field) if field == "spec.host" || KNOWN_FIELDS.contains(&field) => path.one_of(allowed),
        _ => path.invalid("error converting fieldPath: field label not supported"),
    };
}

/// Checks a variable's `resourceFieldRef`.
pub(crate) fn resource_field_ref(reference: Field) {
    validate_resource(reference.field("resource"));
    validate_divisor(reference);
}

/// Checks a volume's `resourceFieldRef`. Unlike a variable, a volume belongs to no container, so it must name one.
pub(crate) fn container_resource_field_ref(reference: Field) {
    let container = reference.field("containerName").required();
    validate_resource(reference.field("resource").when(container.is_set()));
    validate_divisor(reference);
}

fn validate_resource(resource: Field) {
    resource.required().when(!bounded(resource.text()).starts_with("hugepages-")).one_of(&RESOURCES);
}

fn validate_divisor(reference: Field) {
    let resource = bounded(reference.value()["resource"].text());
    let units: &[&str] = match resource {
        "cpu" => &CPU_UNITS,
        "memory" | "ephemeral-storage" => &BYTE_UNITS,
        _ if resource.starts_with("hugepages-") => &BYTE_UNITS,
        _ => return,
    };
    let divisor = reference.field("divisor");
    if !divisor.quantity().is_zero() && !units.contains(&divisor.text()) {
        divisor.invalid(format_args!("the divisor of {resource} must be one of {}", units.join(", ")));
    }
}

/// The resource in `limits.RESOURCE` or `requests.RESOURCE`, or "".
fn bounded(selector: &str) -> &str {
    selector.strip_prefix("limits.").or(selector.strip_prefix("requests.")).unwrap_or_default()
}
