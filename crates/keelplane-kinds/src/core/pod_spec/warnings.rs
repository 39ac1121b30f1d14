//! What is allowed in a pod, but probably not meant.

use std::collections::{HashMap, HashSet};

use keelplane_object::{Value, check::Field};

use super::{affinity, annotations, container_fields, node_selector};
use crate::core::volume;

/// A port is compared with at most this many earlier ones of its number, to keep the work linear.
const MAX_PORTS_COMPARED: usize = 64;

/// Reports the warnings of a Pod or a PodTemplateSpec.
pub(crate) fn warn(pod: Field) {
    let spec = pod.field("spec");
    annotations::warn(pod.field("metadata").field("annotations"), spec);
    volume::warn(spec.field("volumes"));
    affinity::warn(spec);
    for (key, value) in spec.field("nodeSelector").entries() {
        node_selector::warn_of_label(value, key);
    }

    warn_of_repeats(spec.field("hostAliases"), "ip");
    warn_of_repeats(spec.field("imagePullSecrets"), "name");
    for secret in spec.field("imagePullSecrets").items().filter(|secret| !secret.value().has("name")) {
        secret.field("name").warn("invalid empty name \"\"");
    }
    spec.field("hostAliases").items().for_each(|alias| alias.field("ip").warn_of_odd_ip());
    spec.field("dnsConfig").field("nameservers").items().for_each(Field::warn_of_odd_ip);

    let grace_period = spec.field("terminationGracePeriodSeconds");
    grace_period
        .when(grace_period.int() < 0)
        .warn("must be >= 0; negative values are invalid and will be treated as 1");

    warn_of_fractional_bytes(spec.field("overhead"));
    for container in container_fields(spec) {
        for (_, list) in container.field("resources").chosen(&["limits", "requests"]) {
            warn_of_fractional_bytes(list);
        }
        warn_of_hidden_variables(container.field("env"));
    }
    warn_of_ports(spec);
}

fn warn_of_repeats(list: Field, key: &'static str) {
    let mut seen = HashSet::new();
    for field in list.items().map(|item| item.field(key)).filter(|field| !seen.insert(field.text())) {
        field.warn(format_args!("duplicate {key} {:.256?}", field.text()));
    }
}

fn warn_of_fractional_bytes(list: Field) {
    for (name, amount) in list.entries() {
        if matches!(name, "memory" | "ephemeral-storage") && !amount.quantity().is_whole() {
            amount.warn(format_args!("fractional byte value {:?} is invalid, must be an integer", amount.text()));
        }
    }
}

/// A variable may be set again in order to add to it, as in `$(PATH):/bin`.
fn warn_of_hidden_variables(env: Field) {
    let mut seen = HashSet::new();
    for variable in env.items() {
        let (name, value) = (variable.value()["name"].text(), variable.value()["value"].text());
        if seen.insert(name) {
            continue;
        }
        let reference = format!("$({name})");
        if value == reference || !value.contains(&reference) {
            variable
                .warn(format_args!("hides previous definition of {name:.256?}, which may be dropped when using apply"));
        }
    }
}

fn warn_of_ports(spec: Field) {
    let (mut by_number, mut by_name) = (HashMap::<_, Vec<Field>>::new(), HashMap::new());
    for port in container_fields(spec).flat_map(|container| container.field("ports").items()) {
        let value = port.value();
        port.when(value.has("hostIP") && !value.has("hostPort")).warn("hostIP set without hostPort");
        let earlier = by_number.entry((value["containerPort"].int(), value["protocol"].text())).or_default();
        for other in earlier.iter() {
            if let Some(clash) = clash(value, other.value()) {
                port.warn(format_args!("{clash} port definition with {}", other.path()));
            }
        }
        if earlier.len() < MAX_PORTS_COMPARED {
            earlier.push(port);
        }
        if let Some(name) = value["name"].as_str() {
            let first: Field = *by_name.entry(name).or_insert(port);
            if !std::ptr::eq(first.value(), value) {
                port.warn(format_args!("duplicate port name {name:?}: services and probes will use {}", first.path()));
            }
        }
    }
}

/// What is odd about two ports of one number and protocol.
fn clash(port: &Value, other: &Value) -> Option<&'static str> {
    let is_same = |key| port[key] == other[key];
    if is_same("hostPort") && is_same("hostIP") {
        Some("duplicate")
    } else if !port.has("hostPort") || !other.has("hostPort") {
        Some("overlapping")
    } else {
        (is_same("hostPort") && port.has("hostIP") != other.has("hostIP")).then_some("dangerously ambiguous")
    }
}
