//! `authorizer.group('apps').resource('deployments').check('create').allowed()`
//!
//! Each method adds to a question, and `check` puts it to the [`Authorizer`] that the expression was given.

use std::sync::Arc;

use keelplane_object::{Text, names};

use super::{Call, Declaration, Price, method};
use crate::{
    Error, Type,
    val::{Outcome, Val},
};

/// Answers for the user who made the request.
pub trait Authorizer: Sync {
    fn decide(&self, question: &Question) -> Decision;
}

/// Whether a verb is allowed on a path, or if that is empty, on a resource. What was not named is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Question {
    /// The namespace and name of a ServiceAccount to answer for, in place of the user.
    pub service_account: Option<(Text, Text)>,
    pub verb: Text,
    pub path: Text,
    pub group: Text,
    pub resource: Text,
    pub subresource: Text,
    pub namespace: Text,
    pub name: Text,
    pub field_selector: Text,
    pub label_selector: Text,
}

/// The answer to a [`Question`].
#[derive(Clone, Debug, Default)]
pub struct Decision {
    pub is_allowed: bool,
    pub reason: String,
    pub error: Option<String>,
}

/// A question in the making. Its type says which methods come next.
#[derive(Clone)]
pub(crate) struct Inquiry<'a> {
    pub(crate) ty: Type<'static>,
    authorizer: &'a dyn Authorizer,
    question: Question,
}

const NARROW: &str = "resource, string -> resource";

pub(super) const FUNCTIONS: &[Declaration] = &[
    method("serviceAccount", "authorizer, string, string -> authorizer", service_account),
    method("path", "authorizer, string -> path", |c| {
        require(c, "path").and(with(c, Type::PATH_CHECK, |it| &mut it.path))
    }),
    method("group", "authorizer, string -> group", |c| with(c, Type::GROUP_CHECK, |it| &mut it.group)),
    method("resource", "group, string -> resource", |c| require(c, "resource").and(narrow(c, |it| &mut it.resource))),
    method("subresource", NARROW, |c| narrow(c, |it| &mut it.subresource)),
    method("namespace", NARROW, |c| narrow(c, |it| &mut it.namespace)),
    method("name", NARROW, |c| narrow(c, |it| &mut it.name)),
    method("fieldSelector", NARROW, |c| narrow(c, |it| &mut it.field_selector)).priced(Price::Selector),
    method("labelSelector", NARROW, |c| narrow(c, |it| &mut it.label_selector)).priced(Price::Selector),
    // Two fit in a run's limit, and three do not.
    method("check", "path, string -> decision; resource, string -> decision", check).priced(Price::Flat(350_000)),
    method("allowed", "decision -> bool", |c| Ok(c.decision(0)?.is_allowed.into())),
    method("reason", "decision -> string", |c| Ok(Val::copy_of(&c.decision(0)?.reason))),
    method("errored", "decision -> bool", |c| Ok(c.decision(0)?.error.is_some().into())),
    method("error", "decision -> string", |c| Ok(Val::copy_of(c.decision(0)?.error.as_deref().unwrap_or_default()))),
];

impl<'a> Inquiry<'a> {
    pub(crate) fn open(authorizer: &'a dyn Authorizer) -> Self {
        Self { ty: Type::AUTHORIZER, authorizer, question: Question::default() }
    }

    pub(crate) fn about(authorizer: &'a dyn Authorizer, question: Question) -> Self {
        Self { ty: Type::RESOURCE_CHECK, authorizer, question }
    }
}

fn require(c: Call, what: &str) -> Result<(), Error> {
    if c.str(1)?.trim().is_empty() { Err(Error::failed(format_args!("{what} must not be empty"))) } else { Ok(()) }
}

fn with<'a>(c: Call<'_, 'a>, ty: Type<'static>, part: fn(&mut Question) -> &mut Text) -> Outcome<'a> {
    let mut inquiry = Inquiry { ty, ..c.inquiry(0)?.clone() };
    *part(&mut inquiry.question) = c.str(1)?.into();
    Ok(Val::Inquiry(Arc::new(inquiry)))
}

fn narrow<'a>(c: Call<'_, 'a>, part: fn(&mut Question) -> &mut Text) -> Outcome<'a> {
    with(c, Type::RESOURCE_CHECK, part)
}

fn service_account<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let (mut inquiry, namespace, name) = (c.inquiry(0)?.clone(), c.str(1)?, c.str(2)?);
    let validity = names::dns_label(namespace).and(names::dns_subdomain(name));
    validity.map_err(|flaws| Error::failed(format_args!("invalid service account: {flaws}")))?;
    inquiry.question.service_account = Some((namespace.into(), name.into()));
    Ok(Val::Inquiry(Arc::new(inquiry)))
}

fn check<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let Inquiry { authorizer, question, .. } = c.inquiry(0)?;
    Ok(Val::Decision(Arc::new(authorizer.decide(&Question { verb: c.str(1)?.into(), ..question.clone() }))))
}
