//! Where a pod wants to be: on which nodes, near which pods, and how evenly spread.

use std::collections::{HashMap, HashSet};

use keelplane_object::{
    Fault, FieldError, Value,
    check::{self, Field},
    names,
};

use super::node_selector;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const TOWARD_PODS: [&str; 2] = ["podAffinity", "podAntiAffinity"];

pub(super) fn validate(affinity: Field) {
    if !affinity.is_set() {
        return;
    }
    let toward_nodes = affinity.field("nodeAffinity");
    node_selector::validate(toward_nodes.field(REQUIRED));
    for preference in toward_nodes.field(PREFERRED).items() {
        node_selector::validate_term(preference.field("preference"));
    }
    pod_terms(affinity).for_each(validate_pod_term);
    for (_, rules) in affinity.chosen(&["nodeAffinity"]).chain(affinity.chosen(&TOWARD_PODS)) {
        for preference in rules.field(PREFERRED).items() {
            preference.field("weight").in_range(1..=100);
        }
    }
}

pub(super) fn validate_spread(constraints: Field) {
    let mut last_of_pair = HashMap::new();
    for constraint in constraints.items() {
        constraint.field("maxSkew").positive();
        let key = constraint.field("topologyKey").required_because("can not be empty");
        let action = constraint.field("whenUnsatisfiable").one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        if let Some(earlier) = last_of_pair.insert((key.text(), action.text()), constraint) {
            let pair = format!("{{{}, {}}}", key.text(), action.text()).into();
            earlier.field("{topologyKey, whenUnsatisfiable}").holding(&pair).refuse(Fault::Duplicate);
        }
        let min_domains = constraint.field("minDomains").optional().positive();
        min_domains.must(action.text() == "DoNotSchedule", "can only be used if whenUnsatisfiable is DoNotSchedule");
        for (_, policy) in constraint.chosen(&["nodeAffinityPolicy", "nodeTaintsPolicy"]) {
            policy.one_of(&["Honor", "Ignore"]);
        }
        validate_pod_selection(constraint);
    }
}

pub(super) fn warn(spec: Field) {
    for constraint in spec.field("topologySpreadConstraints").items() {
        let key = constraint.field("topologyKey");
        node_selector::warn_of_label(key, key.text());
        warn_of_no_selector(constraint);
    }
    let affinity = spec.field("affinity");
    if !affinity.is_set() {
        return;
    }
    let toward_nodes = affinity.field("nodeAffinity");
    toward_nodes.field(REQUIRED).field("nodeSelectorTerms").items().for_each(node_selector::warn_of_term);
    for term in toward_nodes.field(PREFERRED).items().map(|preference| preference.field("preference")) {
        node_selector::warn_of_term(term);
        for value in node_selector::label_values(term) {
            for flaw in names::label_value(value.text()).err().into_iter().flatten() {
                value.warn(format_args!("{:.64} is invalid, {flaw}", value.text()));
            }
        }
    }
    pod_terms(affinity).for_each(warn_of_no_selector);
}

/// Every PodAffinityTerm: for and against, required and preferred.
fn pod_terms(affinity: Field) -> impl Iterator<Item = Field> {
    affinity.chosen(&TOWARD_PODS).flat_map(|(_, rules)| {
        let preferred = rules.field(PREFERRED).items().map(|preference| preference.field("podAffinityTerm"));
        rules.field(REQUIRED).items().chain(preferred)
    })
}

fn validate_pod_term(term: Field) {
    validate_pod_selection(term);
    check::label_selector(term.field("namespaceSelector"));
    let namespaces = term.field("namespaces").called("namespace");
    for namespace in namespaces.value().items() {
        namespaces.holding(namespace).is(names::dns_label);
    }
    let key = term.field("topologyKey");
    key.required_because("can not be empty");
    key.is(names::qualified_name);
}

/// Checks a `labelSelector`, and the keys of the pod's own labels that are to be added to it.
fn validate_pod_selection(term: Field) {
    let selector = term.field("labelSelector");
    check::label_selector(selector);
    for (_, keys) in term.chosen(&["matchLabelKeys", "mismatchLabelKeys"]) {
        keys.when(!selector.is_set()).forbidden("must not be specified when labelSelector is not set");
        for key in keys.when(selector.is_set()).items() {
            key.is(names::qualified_name);
        }
    }
    let matching = term.field("matchLabelKeys");
    if matching.is_set() {
        let mismatching: HashSet<_> = term.value()["mismatchLabelKeys"].texts().collect();
        for key in matching.items() {
            key.must(!mismatching.contains(key.text()), "exists in both matchLabelKeys and mismatchLabelKeys");
        }
        validate_keys_selected_once(term, matching.value(), selector.value());
    }
}

/// A Pod's `matchLabelKeys` have become expressions by now, so a key that the selector had already is in it twice.
fn validate_keys_selected_once(term: Field, keys: &Value, selector: &Value) {
    let positions: HashMap<_, _> = keys.texts().zip(0_usize..).collect();
    let mut seen: HashSet<_> = selector["matchLabels"].entries().map(|(key, _)| key.as_str()).collect();
    for key in selector["matchExpressions"].items().iter().map(|expression| expression["key"].text()) {
        if let Some(position) = positions.get(key).filter(|_| !seen.insert(key)) {
            let why = "exists in both matchLabelKeys and labelSelector";
            term.report(|path| FieldError::invalid(format!("{path}[{position}]"), key, why));
        }
    }
}

fn warn_of_no_selector(term: Field) {
    let selector = term.field("labelSelector");
    selector.when(!selector.is_set()).warn("a null labelSelector results in matching no pod");
}
