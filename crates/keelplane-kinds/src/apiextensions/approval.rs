//! A definition in one of Kubernetes' own groups must say whether the project has reviewed it.

use keelplane_object::{Fault, Meta, Value, check::Field, url::Url};

const ANNOTATION: &str = "api-approved.kubernetes.io";

const PROTECTED_DOMAINS: [&str; 2] = ["k8s.io", "kubernetes.io"];

/// What the annotation `api-approved.kubernetes.io` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    /// It is the URL of a review.
    Approved,
    /// It starts with `unapproved`.
    Bypassed,
    Invalid,
    Missing,
}

impl Approval {
    /// `None` for a definition whose group needs no approval.
    pub fn of(definition: &Value) -> Option<Self> {
        let group = definition.at("spec.group").text();
        let is_under = |domain| group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        PROTECTED_DOMAINS.into_iter().any(is_under).then(|| match definition.annotation(ANNOTATION) {
            None | Some("") => Self::Missing,
            Some(text) if text.starts_with("unapproved") => Self::Bypassed,
            Some(text) if Url::parse_request(text).is_ok_and(|url| !url.host.is_empty()) => Self::Approved,
            Some(_) => Self::Invalid,
        })
    }
}

pub(super) fn validate(definition: Field) {
    let annotation = definition.field("metadata").field("annotations").key(ANNOTATION);
    let why = format_args!(
        "protected groups must have approval annotation {ANNOTATION:?}: the URL of the API's review, or a reason \
         that starts with \"unapproved\""
    );
    match Approval::of(definition.value()) {
        Some(Approval::Missing) => _ = annotation.fault(Fault::Required, why),
        Some(Approval::Invalid) => _ = annotation.invalid(why),
        _ => {}
    }
}
