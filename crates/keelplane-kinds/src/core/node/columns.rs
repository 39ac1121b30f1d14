//! What `kubectl get nodes` shows.

use std::collections::BTreeSet;

use keelplane_object::{Meta, Text, Value, format_text};

use crate::Column;

pub(super) fn all() -> [Column; 10] {
    let info = |name, description, path| Column::text_or(name, description, path, "<unknown>").wide();
    [
        Column::name(),
        Column::of("Status", "Whether it is ready, and whether it takes new pods.", status),
        Column::of("Roles", "The roles that its labels give it.", roles),
        Column::age(),
        Column::text("Version", "The version of its kubelet.", "status.nodeInfo.kubeletVersion"),
        Column::of("Internal-IP", "Its address inside the cluster.", |node| address(node, "InternalIP")).wide(),
        Column::of("External-IP", "Its address outside the cluster.", |node| address(node, "ExternalIP")).wide(),
        info("OS-Image", "Its operating system.", "status.nodeInfo.osImage"),
        info("Kernel-Version", "The version of its kernel.", "status.nodeInfo.kernelVersion"),
        info("Container-Runtime", "What runs its containers.", "status.nodeInfo.containerRuntimeVersion"),
    ]
}

fn status(node: &Value) -> Text {
    let readiness = match node["status"]["conditions"].items().iter().rfind(|each| each["type"] == "Ready") {
        None => "Unknown",
        Some(condition) if condition["status"] == "True" => "Ready",
        Some(_) => "NotReady",
    };
    format_text!("{readiness}{}", if node["spec"]["unschedulable"].is_true() { ",SchedulingDisabled" } else { "" })
}

fn roles(node: &Value) -> String {
    let in_keys =
        node.metadata()["labels"].entries().filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/"));
    let roles: BTreeSet<_> = in_keys.chain(node.label("kubernetes.io/role")).filter(|role| !role.is_empty()).collect();
    if roles.is_empty() { "<none>".into() } else { Vec::from_iter(roles).join(",") }
}

fn address(node: &Value, type_name: &str) -> Text {
    let found = node["status"]["addresses"].items().iter().find(|each| each["type"] == type_name);
    found.map_or("<none>", |each| each["address"].text()).into()
}
