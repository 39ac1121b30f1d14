//! The group `authorization.k8s.io`: questions about rights, which the registry answers.

use keelplane_object::{
    Meta,
    check::{self, Field},
    names,
};

use crate::{Kind, Strategy};

const API_VERSION: &str = "authorization.k8s.io/v1";

pub(crate) fn kinds() -> Vec<Kind> {
    let kinds = [
        Kind::namespaced(API_VERSION, "LocalSubjectAccessReview", "localsubjectaccessreviews").strategy(Review::Local),
        Kind::cluster_wide(API_VERSION, "SelfSubjectAccessReview", "selfsubjectaccessreviews").strategy(Review::Own),
        Kind::cluster_wide(API_VERSION, "SelfSubjectRulesReview", "selfsubjectrulesreviews"),
        Kind::cluster_wide(API_VERSION, "SubjectAccessReview", "subjectaccessreviews").strategy(Review::Any),
    ];
    kinds.map(Kind::command).into()
}

/// What an access review may ask about.
#[derive(PartialEq)]
enum Review {
    Any,
    /// Anyone's rights within the review's namespace.
    Local,
    /// The caller's rights.
    Own,
}

impl Strategy for Review {
    fn validate(&self, review: Field) {
        let spec = review.field("spec");
        let (resource, path) = (spec.field("resourceAttributes"), spec.field("nonResourceAttributes"));
        path.optional().must(!resource.is_set(), "cannot be specified in combination with resourceAttributes");
        resource.must(resource.is_set() || path.is_set(), "give either resourceAttributes or nonResourceAttributes");
        let has_subject = !spec.value()["user"].is_empty() || !spec.value()["groups"].is_empty();
        spec.field("user").when(*self != Self::Own).must(has_subject, "give a user or at least one group");

        for requirement in requirements(resource.field("fieldSelector")) {
            requirement.field("key").required();
        }
        for requirement in requirements(resource.field("labelSelector")) {
            requirement.field("key").is(names::qualified_name);
            for value in requirement.field("values").items() {
                value.is(names::label_value);
            }
        }

        let metadata = review.field("metadata");
        let is_bare = metadata.value().entries().all(|(key, _)| key == "namespace" || key == "managedFields");
        metadata.must(is_bare, "must be empty");
        if *self == Self::Local {
            let namespace = resource.optional().field("namespace");
            namespace.must(namespace.text() == review.value().namespace(), "must match metadata.namespace");
            path.must(!path.is_set(), "disallowed on this kind of request");
        }
    }
}

/// Checks what the two kinds of selector share, and returns the requirements. An unknown operator is no fault.
fn requirements(selector: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let (raw, requirements) = (selector.optional().field("rawSelector"), selector.optional().field("requirements"));
    requirements.when(raw.value().is_empty()).required_because("give either requirements or a rawSelector");
    raw.must(raw.value().is_empty() || requirements.value().is_empty(), "may not be given together with requirements");
    for requirement in requirements.items() {
        check::selector_values(requirement);
    }
    requirements.items()
}
