//! The group `admissionregistration.k8s.io`.

mod rules;
mod webhooks;

use keelplane_object::Value;

use crate::Kind;

pub(crate) fn kinds() -> Vec<Kind> {
    vec![webhooks::mutating(), webhooks::validating()]
}

/// Defaults a choice that is absent. An empty one stays, to be refused.
fn fill(object: &mut Value, key: &str, choice: &str) {
    if !object.has(key) {
        object.set(key, choice);
    }
}
