//! `MatchResources`: the writes that a policy is about, and those of them that a binding applies it to.

use std::collections::HashSet;

use keelplane_object::{Value, check::Field, names};

use super::rules;

const LISTS: [&str; 2] = ["resourceRules", "excludeResourceRules"];

/// Defaults the field `name` of a spec, if it is there.
pub(super) fn default(spec: &mut Value, name: &str) {
    if let Some(resources) = spec.get_mut(name).filter(|resources| !resources.is_null()) {
        rules::default(resources, &LISTS);
    }
}

pub(super) fn validate(resources: Field) {
    rules::validate_selection(resources);
    for rule in LISTS.into_iter().flat_map(|list| resources.field(list).items()) {
        let mut seen = HashSet::new();
        for name in rule.field("resourceNames").items() {
            name.is(names::path_segment).distinct(&mut seen);
        }
        rules::validate_rule(rule);
    }
}
