//! What CEL expressions are given of a write.

use keelplane_cel::{Authorizer, Decision, Question, admission::Input};
use keelplane_object::Value;

use super::{Attempt, view::View};
use crate::{Action, ResourceAction, User};

impl View {
    /// With neither parameters nor a namespace, which only policies have.
    pub(super) fn input<'a>(&'a self, attempt: &'a Attempt) -> Input<'a> {
        Input {
            object: &self.object,
            old_object: &self.old,
            request: &self.request,
            namespace: Value::NULL,
            params: Value::NULL,
            authorizer: Some(attempt),
        }
    }
}

/// Selectors are left out of the question, since no role can depend on them.
impl Authorizer for Attempt<'_> {
    fn decide(&self, question: &Question) -> Decision {
        let Question { service_account, verb, path, group, resource, subresource, namespace, name, .. } = question;
        let action = match path.is_empty() {
            true => Action::Resource(ResourceAction { verb, group, resource, subresource, namespace, name }),
            false => Action::Path { verb, path },
        };
        let account = service_account.as_ref().map(|(namespace, name)| User::of_account(namespace, name));
        let decision = self.api.decide(account.as_ref().unwrap_or(&self.request.user), &action);
        Decision { is_allowed: decision.is_allowed, reason: decision.reason, error: None }
    }
}
