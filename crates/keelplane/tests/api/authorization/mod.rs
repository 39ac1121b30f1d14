//! RBAC: what it allows, who may change it, and what it starts with.

mod decisions;
mod defaults;
mod escalation;
mod reviews;
mod routes;

use keelplane_object::{Value, value};

use crate::support::Client;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1";

/// A rule for every API group. Each argument is a list of words.
fn rule(verbs: &str, resources: &str, names: &str) -> Value {
    let [verbs, resources, names] = [verbs, resources, names].map(|words| Value::from_iter(words.split_whitespace()));
    value!({"verbs": verbs, "apiGroups": ["*"], "resources": resources, "resourceNames": names})
}

fn binding(name: &str, role_kind: &str, role: &str, subject: Value) -> Value {
    value!({"metadata": {"name": name}, "roleRef": {"kind": role_kind, "name": role}, "subjects": [subject]})
}

/// The status of a review of `VERB /PATH` or `VERB RESOURCE[/SUBRESOURCE] [NAME]`.
async fn review(client: &Client, user: &str, namespace: &str, question: &str) -> Value {
    let mut words = question.split(' ');
    let [verb, target, name] = [(); 3].map(|()| words.next().unwrap_or_default());
    let (resource, subresource) = target.split_once('/').unwrap_or((target, ""));
    let mut spec = value!({"user": user});
    if resource.is_empty() {
        spec.set("nonResourceAttributes", value!({"verb": verb, "path": target}));
    } else {
        let asked = value!({"verb": verb, "resource": resource, "subresource": subresource, "name": name, "namespace": namespace});
        spec.set("resourceAttributes", asked);
    }
    client.post(&format!("{REVIEWS}/subjectaccessreviews"), &value!({"spec": spec})).await.expect(201).take("status")
}
