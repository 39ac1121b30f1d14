//! What the kinds that run pods from a template have in common.

pub(crate) mod columns;
pub(crate) mod status;

use keelplane_object::{
    Value,
    check::{self, Field},
    names,
    selector::LabelSelector,
};

use crate::{ScalePaths, core::pod_spec};

pub(crate) fn scale_paths() -> ScalePaths {
    ScalePaths {
        spec_replicas: "spec.replicas".into(),
        status_replicas: "status.replicas".into(),
        selector: Some("spec.selector".into()),
    }
}

/// Drops from the pod template what is behind a disabled feature gate.
pub(crate) fn drop_disabled(workload: &mut Value) {
    if let Some(pod) = workload.at_mut("spec.template.spec") {
        pod_spec::drop_disabled(pod);
    }
}

/// Gives a workload that has no labels those of its pods.
pub(crate) fn inherit_labels(workload: &mut Value) {
    if workload.at("metadata.labels").is_empty() {
        let labels = workload.at("spec.template.metadata.labels").clone();
        workload.object_mut("metadata").set("labels", labels);
    }
}

/// Checks a selector that must pick some pods and not all. Returns it, unless it cannot be read.
pub(crate) fn selector(selector: Field) -> Option<LabelSelector> {
    check::label_selector(selector.present());
    let parsed = LabelSelector::from_value(selector.value());
    match &parsed {
        Ok(parsed) => selector.optional().must(!parsed.is_empty(), "empty selector is invalid: it picks every pod"),
        Err(flaw) => selector.invalid(flaw),
    };
    parsed.ok()
}

/// The selector of `spec` picks the pods that its template makes. An absent one picks nothing.
pub(crate) fn selects_template(spec: Field, selector: &LabelSelector) {
    let labels = spec.field("template").field("metadata").field("labels");
    let is_selected = spec.value().has("selector") && selector.matches(|key| labels.value()[key].as_str());
    labels.must(is_selected, "`selector` does not match template `labels`");
}

/// The pods of this template are meant to run until they are replaced.
pub(crate) fn runs_for_ever(template: Field) {
    let pod = template.field("spec");
    pod.field("restartPolicy").one_of(&["Always"]);
    pod.field("activeDeadlineSeconds").absent("is not supported for pods that are kept running: use a Job");
}

/// Checks the part of a spec that Deployments and ReplicaSets share.
pub(crate) fn replicated(spec: Field) {
    spec.field("replicas").at_least(0);
    spec.field("minReadySeconds").at_least(0);
    if let Some(selector) = selector(spec.field("selector").immutable()) {
        selects_template(spec, &selector);
        pod_spec::validate_template(spec.field("template"));
        runs_for_ever(spec.field("template"));
    }
}

/// The workload, silenced unless it is new or this update makes a new generation. Only then are there warnings.
pub(crate) fn if_revised(workload: Field) -> Field {
    let generation = workload.field("metadata").field("generation");
    workload.when(!generation.is_update() || generation.is_changed())
}

/// The warnings about `spec.template`.
pub(crate) fn warn_of_template(workload: Field) {
    pod_spec::warn(if_revised(workload).field("spec").field("template"));
}

/// Warns of a new name that will not do in a pod's hostname.
pub(crate) fn warn_of_name(workload: Field) {
    let name = workload.when(!workload.is_update()).field("metadata").field("name");
    if let Err(flaws) = names::dns_label(name.text()) {
        name.warn(format_args!("pods' names and hostnames are made from it, so a DNS label is recommended: {flaws}"));
    }
}
