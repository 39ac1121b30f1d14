//! The annotations that mean something on a pod. Most are the forerunners of fields.

use std::collections::HashSet;

use keelplane_object::{Value, check::Field, json, value};

use super::{container_fields, containers, tolerations};
use crate::core::volume::path;

/// Marks the copy of a static pod, which a kubelet runs from a file.
pub(crate) const MIRROR: &str = "kubernetes.io/config.mirror";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// These two are followed by a container's name.
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub(crate) const CONTAINER_APPARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
pub(crate) const APPARMOR_ADVICE: &str = "deprecated since v1.30; use the \"appArmorProfile\" field instead";

const LOCALHOST: &str = "localhost/";

/// Annotations that no longer do anything: each with the release that ended it, and the field to use.
const INERT: [(&str, &str, &str); 3] = [
    ("scheduler.alpha.kubernetes.io/critical-pod", "1.16", "priorityClassName"),
    ("security.alpha.kubernetes.io/sysctls", "1.11", "sysctls"),
    ("security.alpha.kubernetes.io/unsafe-sysctls", "1.11", "sysctls"),
];

pub(crate) fn validate(annotations: Field, spec: Field) {
    let mut container_names = None;
    for (key, annotation) in annotations.entries() {
        let text = annotation.text();
        if key == MIRROR {
            annotation.must(spec.value().has("nodeName"), "must set spec.nodeName if mirror pod annotation is set");
        } else if key == DELETION_COST {
            let is_plain = text == "0" || !text.starts_with(['+', '0']);
            annotation.must(is_plain && text.parse::<i32>().is_ok(), "must be a 32bit integer");
        } else if key == TOLERATIONS && !text.is_empty() {
            validate_tolerations(annotations, text);
        } else if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) {
            validate_seccomp(annotations.property(key));
        } else if let Some(name) = key.strip_prefix(CONTAINER_APPARMOR) {
            let known: &HashSet<_> = container_names
                .get_or_insert_with(|| containers(spec.value()).map(|container| container["name"].text()).collect());
            annotation.holding(&name.into()).must(known.contains(name), "container not found");
            let is_profile = matches!(text, "" | "runtime/default" | "unconfined") || text.starts_with(LOCALHOST);
            annotation.must(is_profile, "invalid AppArmor profile name");
        }
    }
}

/// A profile that is given both as an annotation and as a field is the same in both.
pub(super) fn agree_with_fields(annotations: &Value, spec: Field) {
    if annotations.is_empty() {
        return;
    }
    let pod_context = spec.field("securityContext");
    agree(&annotations[POD_SECCOMP], pod_context.field("seccompProfile"));
    for container in container_fields(spec) {
        let context = container.field("securityContext");
        agree(&annotations[key_for(CONTAINER_SECCOMP, container).as_str()], context.field("seccompProfile"));
        let own = context.field("appArmorProfile").when(spec.value()["os"]["name"] != "windows");
        let effective = if own.is_set() { own } else { own.holding(&pod_context.value()["appArmorProfile"]) };
        agree(&annotations[key_for(CONTAINER_APPARMOR, container).as_str()], effective);
    }
}

/// Warns of annotations that should be fields.
pub(super) fn warn(annotations: Field, spec: Field) {
    if !annotations.is_set() {
        return;
    }
    let warn_of_inert = |annotation: Field, release: &str, field: &str| {
        annotation.optional().warn(format_args!("non-functional in v{release}+; use the \"{field}\" field instead"));
    };
    for (key, release, field) in INERT {
        warn_of_inert(annotations.key(key), release, field);
    }
    let lacks = |holder: Field, profile| !holder.value()["securityContext"].has(profile);
    warn_of_inert(annotations.key(POD_SECCOMP).when(lacks(spec, "seccompProfile")), "1.27", "seccompProfile");
    for container in container_fields(spec) {
        let seccomp = key_for(CONTAINER_SECCOMP, container);
        warn_of_inert(annotations.key(&seccomp).when(lacks(container, "seccompProfile")), "1.27", "seccompProfile");
        if lacks(spec, "appArmorProfile") && lacks(container, "appArmorProfile") {
            annotations.key(&key_for(CONTAINER_APPARMOR, container)).optional().warn(APPARMOR_ADVICE);
        }
    }
}

fn key_for(prefix: &str, container: Field) -> String {
    [prefix, container.value()["name"].text()].concat()
}

fn validate_tolerations(annotations: Field, text: &str) {
    let schema = keelplane_schema::builtin::known("v1", "Pod");
    let read = |list| {
        let mut pod = value!({"spec": {"tolerations": list}});
        schema.conform(&mut pod).ok().map(|_| pod)
    };
    match json::parse(text.as_bytes()).ok().and_then(read) {
        Some(pod) => tolerations::validate(annotations.field(TOLERATIONS).holding(pod.at("spec.tolerations"))),
        None => _ = annotations.holding(&TOLERATIONS.into()).invalid("must be a JSON list of tolerations"),
    }
}

fn validate_seccomp(profile: Field) {
    if let Some(file) = profile.text().strip_prefix(LOCALHOST) {
        profile.holding(&file.into()).is(path::descending);
    } else {
        let is_known = matches!(profile.text(), "runtime/default" | "docker/default" | "unconfined");
        profile.must(is_known, "must be a valid seccomp profile");
    }
}

fn agree(annotation: &Value, profile: Field) {
    let Some(annotation) = annotation.as_str() else { return };
    let (kind, file) = (profile.field("type"), profile.field("localhostProfile"));
    let differing = match (kind.text(), annotation.strip_prefix(LOCALHOST)) {
        ("Localhost", Some(named)) => file.when(file.value() != named),
        ("Localhost", None) => kind,
        ("RuntimeDefault", _) => kind.when(!matches!(annotation, "runtime/default" | "docker/default")),
        ("Unconfined", _) => kind.when(annotation != "unconfined"),
        _ => return,
    };
    differing.forbidden("the profile in the annotation and that in the field must match");
}
