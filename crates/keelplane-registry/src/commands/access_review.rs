//! The reviews of `authorization.k8s.io`: whether someone may do a thing, and all that the caller may do.

use keelplane_object::{
    Status, Text, Value,
    selector::{FieldSelector, LabelSelector},
    value,
};

use super::Outcome;
use crate::{Action, Api, AuthorizationMode, Request, ResourceAction, Result, User, rbac::Rule};

/// Answers for the user and the groups that the review names, and adds none to them.
pub(super) fn of_subject(api: &Api, request: &Request, review: Value) -> Result<Outcome> {
    let spec = &review["spec"];
    let groups = spec["groups"].texts().map(Text::new).collect();
    let user = User { name: spec["user"].text().into(), groups, ..User::default() };
    of_user(api, request, &user, review)
}

pub(super) fn of_user(api: &Api, request: &Request, user: &User, mut review: Value) -> Result<Outcome> {
    let spec = &review["spec"];
    let decision = api.decide(user, &action(spec));
    let ignored = ignored_selectors(&spec["resourceAttributes"]);
    review
        .set("status", value!({"allowed": decision.is_allowed, "reason": decision.reason, "evaluationError": ignored}));
    api.answer(request, review)
}

pub(super) fn rules(api: &Api, request: &Request, review: &Value) -> Result<Outcome> {
    let (user, namespace) = (&request.user, review.at("spec.namespace").text());
    if namespace.is_empty() {
        return Err(Status::bad_request("no namespace on request"));
    }
    let (policy, everything) = (api.policy(), Rule::everything());
    let (rules, problem) = match api.authorization_mode() {
        AuthorizationMode::AlwaysDeny => (Vec::new(), None),
        AuthorizationMode::Rbac => (policy.rules(user, namespace), policy.missing_role(user, namespace)),
        AuthorizationMode::AlwaysAllow => (everything.iter().collect(), None),
    };
    let listed = |for_urls: bool| -> Value {
        rules.iter().filter(|rule| rule.is_for_urls() == for_urls).map(|rule| rule.to_value()).collect()
    };
    let status = value!({"resourceRules": listed(false), "nonResourceRules": listed(true), "evaluationError": problem});
    api.answer(request, value!({"status": status}))
}

fn action(spec: &Value) -> Action<'_> {
    let (asked, path) = (&spec["resourceAttributes"], &spec["nonResourceAttributes"]);
    if asked.is_null() {
        return Action::Path { verb: path["verb"].text(), path: path["path"].text() };
    }
    let [verb, group, resource, subresource, namespace, name] =
        ["verb", "group", "resource", "subresource", "namespace", "name"].map(|part| asked[part].text());
    Action::Resource(ResourceAction { verb, group, resource, subresource, namespace, name })
}

/// No selector changes what RBAC decides, but the client is told of one that cannot be read.
fn ignored_selectors(asked: &Value) -> String {
    let (fields, labels) = (&asked["fieldSelector"], &asked["labelSelector"]);
    let compares_one_value =
        |it: &Value| matches!(it["operator"].text(), "In" | "NotIn") && it["values"].items().len() == 1;
    let reads_fields = FieldSelector::parse(fields["rawSelector"].text()).is_ok()
        && fields["requirements"].items().iter().all(compares_one_value);
    let reads_labels = LabelSelector::parse(labels["rawSelector"].text()).is_ok()
        && LabelSelector::from_value(&value!({"matchExpressions": &labels["requirements"]})).is_ok();
    let ignored =
        [("fieldSelector", reads_fields), ("labelSelector", reads_labels)].into_iter().filter(|(_, is_read)| !is_read);
    let notes = ignored.map(|(name, _)| format!("spec.resourceAttributes.{name} ignored due to parse error"));
    notes.collect::<Vec<_>>().join("; ")
}
