//! RuntimeClass: a new pod takes on the overhead, node selector and tolerations of its class.

use keelplane_object::{Value, quantity::Quantity};

use super::{Attempt, Plugin};
use crate::Result;

/// Merging compares every pair.
const MAX_TOLERATIONS: usize = 1000;

const OTHER_OVERHEAD: &str = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";

pub(super) struct RuntimeClass;

impl Plugin for RuntimeClass {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.creates("", "pods")
    }

    fn mutate(&self, attempt: &Attempt, pod: &mut Value) -> Result<()> {
        let class = class_of(attempt, pod)?;
        take_on(pod.object_mut("spec"), &class).map_err(|why| attempt.forbidden(pod, why))
    }

    fn validate(&self, attempt: &Attempt, pod: &Value) -> Result<()> {
        let class = class_of(attempt, pod)?;
        if is_same_overhead(&pod["spec"], &class) {
            return Ok(());
        }
        let unexpected = "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead";
        Err(attempt.forbidden(pod, if class.has("overhead") { OTHER_OVERHEAD } else { unexpected }))
    }
}

/// Null if the pod names none.
fn class_of(attempt: &Attempt, pod: &Value) -> Result<Value> {
    let Some(name) = pod["spec"]["runtimeClassName"].as_str() else { return Ok(Value::Null) };
    let class = attempt.get("runtimeclasses.node.k8s.io", "", name)?;
    class.ok_or_else(|| attempt.forbidden(pod, format_args!("pod rejected: RuntimeClass \"{name:.253}\" not found")))
}

fn take_on(spec: &mut Value, class: &Value) -> std::result::Result<(), String> {
    if class.has("overhead") {
        if spec.has("overhead") && !is_same_overhead(spec, class) {
            return Err(OTHER_OVERHEAD.into());
        }
        spec.set("overhead", class.at("overhead.podFixed"));
    }
    let Some(scheduling) = class.get("scheduling") else { return Ok(()) };
    for (key, wanted) in scheduling["nodeSelector"].entries() {
        if spec["nodeSelector"].get(key).is_some_and(|own| own != wanted) {
            return Err(format!("conflict: the RuntimeClass needs nodeSelector[{key}] to be {wanted}"));
        }
        spec.object_mut("nodeSelector").set(key, wanted);
    }
    let tolerations = [spec["tolerations"].items(), scheduling["tolerations"].items()].concat();
    if tolerations.len() > MAX_TOLERATIONS {
        return Err(format!("a pod and its RuntimeClass may have at most {MAX_TOLERATIONS} tolerations together"));
    }
    if !tolerations.is_empty() {
        spec.set("tolerations", Value::Array(without_redundant(&tolerations)));
    }
    Ok(())
}

fn is_same_overhead(spec: &Value, class: &Value) -> bool {
    fn amounts(list: &Value) -> impl Iterator<Item = (&str, Option<Quantity>)> {
        list.entries().map(|(name, amount)| (name.as_str(), amount.text().parse().ok()))
    }
    amounts(&spec["overhead"]).eq(amounts(class.at("overhead.podFixed")))
}

/// Leaves out each toleration that another covers. Of equal ones, the first stays.
fn without_redundant(tolerations: &[Value]) -> Vec<Value> {
    let mut kept = Vec::new();
    for (at, toleration) in tolerations.iter().enumerate() {
        let later = tolerations[at..].iter().filter(|other| *other != toleration);
        if !kept.iter().chain(later).any(|other| other == toleration || covers(other, toleration)) {
            kept.push(toleration.clone());
        }
    }
    kept
}

/// Whether `wide` tolerates every taint that `narrow` does, for at least as long.
fn covers(wide: &Value, narrow: &Value) -> bool {
    let seconds = |toleration: &Value| toleration["tolerationSeconds"].as_i64().unwrap_or(i64::MAX);
    let covers_taint = match wide["operator"].text() {
        "Exists" => !wide.has("key") || wide["key"] == narrow["key"],
        "Equal" | "" => {
            narrow["operator"] == "Equal" && wide["key"] == narrow["key"] && wide["value"] == narrow["value"]
        }
        _ => false,
    };
    covers_taint
        && (!wide.has("effect") || wide["effect"] == narrow["effect"])
        && (wide["effect"] != "NoExecute" || seconds(wide) >= seconds(narrow))
}
