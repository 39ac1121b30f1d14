//! LimitRanger: pods and claims get the defaults of their namespace's LimitRanges, and keep within their bounds.

use keelplane_kinds::pod;
use keelplane_object::{Map, Meta, Text, Value, quantity::Quantity, value};

use super::{Attempt, Plugin};
use crate::Result;

const ANNOTATION: &str = "kubernetes.io/limit-ranger";

pub(super) struct LimitRanger;

impl Plugin for LimitRanger {
    fn concerns(&self, attempt: &Attempt) -> bool {
        let sets_amounts = attempt.creates("", "pods")
            || attempt.updates("", "pods/resize")
            || attempt.writes("", "persistentvolumeclaims");
        // Nothing may stand in the way of removing a finalizer.
        sets_amounts && !attempt.old.is_terminating()
    }

    fn mutate(&self, attempt: &Attempt, object: &mut Value) -> Result<()> {
        if is_pod(attempt) {
            for range in ranges(attempt)? {
                limits(&range).filter(|limit| limit["type"] == "Container").for_each(|limit| fill_in(object, limit));
            }
        }
        Ok(())
    }

    fn validate(&self, attempt: &Attempt, object: &Value) -> Result<()> {
        let mut breaches = Vec::new();
        for limit in ranges(attempt)?.iter().flat_map(limits) {
            match (limit["type"].text(), is_pod(attempt)) {
                ("Container", true) => {
                    for container in
                        ["containers", "initContainers"].iter().flat_map(|list| object["spec"][*list].items())
                    {
                        judge(limit, &container["resources"], "limits", &mut breaches);
                    }
                }
                ("Pod", true) => judge(limit, &totals(object), "limits", &mut breaches),
                ("PersistentVolumeClaim", false) => {
                    let bounds = value!({"type": &limit["type"], "min": &limit["min"], "max": &limit["max"]});
                    let resources = value!({"requests": object.at("spec.resources.requests")});
                    judge(&bounds, &resources, "requests", &mut breaches);
                }
                _ => {}
            }
        }
        if breaches.is_empty() { Ok(()) } else { Err(attempt.forbidden(object, breaches.join("; "))) }
    }
}

fn is_pod(attempt: &Attempt) -> bool {
    attempt.request.kind().plural() == "pods"
}

fn ranges(attempt: &Attempt) -> Result<Vec<Value>> {
    attempt.list("limitranges", &attempt.request.namespace)
}

fn limits(range: &Value) -> impl Iterator<Item = &Value> {
    range["spec"]["limits"].items().iter()
}

/// Gives each container the amounts that it lacks, and says so in an annotation.
fn fill_in(pod: &mut Value, limit: &Value) {
    let mut notes = Vec::new();
    for (containers, role) in [("containers", "container"), ("initContainers", "init container")] {
        for container in pod.object_mut("spec").get_mut(containers).into_iter().flat_map(Value::items_mut) {
            for (list, defaults, noun) in [("requests", "defaultRequest", "request"), ("limits", "default", "limit")] {
                let mut added = Vec::new();
                for (name, amount) in limit[defaults].entries() {
                    if !container["resources"][list].has(name) {
                        container.object_mut("resources").object_mut(list).set(name, amount);
                        added.push(name.as_str());
                    }
                }
                if !added.is_empty() {
                    notes.push(format!("{} {noun} for {role} {}", added.join(", "), container["name"].text()));
                }
            }
        }
    }
    if !notes.is_empty() {
        let note = format!("LimitRanger plugin set: {}", notes.join("; "));
        pod.metadata_mut().object_mut("annotations").set(ANNOTATION, note);
    }
}

/// What a pod asks for in all. Its runtime's overhead is not its author's doing, and does not count.
fn totals(pod: &Value) -> Value {
    let mut pod = value!({"spec": &pod["spec"]});
    pod.object_mut("spec").take("overhead");
    let [requests, limits] = [pod::requests(&pod), pod::limits(&pod)].map(|list| Value::from(Map::from_iter(list)));
    value!({"requests": requests, "limits": limits})
}

/// Adds each way in which `resources` break a limit. An amount with a maximum must be stated in the list `capped`.
fn judge(limit: &Value, resources: &Value, capped: &str, breaches: &mut Vec<String>) {
    let kind = limit["type"].text();
    let stated = |list: &str, name: &Text| resources[list].get(name).map(Quantity::read);
    for (bounds, word, needed) in [("min", "minimum", "requests"), ("max", "maximum", capped)] {
        for (name, bound) in limit[bounds].entries() {
            let bound = Quantity::read(bound);
            let is_beyond = |amount: &Quantity| if bounds == "min" { *amount < bound } else { *amount > bound };
            let breach = [needed, "requests", "limits"].into_iter().find_map(|list| {
                let noun = list.trim_end_matches('s');
                match stated(list, name) {
                    None => (list == needed).then(|| format!("no {noun} is specified")),
                    Some(amount) => is_beyond(&amount).then(|| format!("{noun} is {amount}")),
                }
            });
            breaches.extend(breach.map(|breach| format!("{word} {name} usage per {kind} is {bound}, but {breach}")));
        }
    }
    for (name, most) in limit["maxLimitRequestRatio"].entries() {
        let most = Quantity::read(most);
        let breach = match ["limits", "requests"].map(|list| stated(list, name).filter(|amount| !amount.is_zero())) {
            [Some(limit), Some(request)] => match limit.ratio_to(&request) {
                ratio if ratio > most.to_f64() => format!("provided ratio is {ratio}"),
                _ => continue,
            },
            _ => "the limit or the request is missing or 0".into(),
        };
        breaches.push(format!("{name} max limit to request ratio per {kind} is {most}, but {breach}"));
    }
}
