//! ValidatingAdmissionPolicyBinding: where a policy applies, with which parameters, and what a failure leads to.

use std::collections::HashSet;

use keelplane_object::{
    Fault, Value,
    check::{self, Field},
    names,
    selector::LabelSelector,
};

use super::match_resources;
use crate::{Column, Kind, Strategy};

pub(super) fn kind() -> Kind {
    super::kind("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings")
        .generation(&["spec"])
        .strategy(Binding)
        .columns([
            Column::name(),
            Column::text("PolicyName", "The policy that it binds.", "spec.policyName"),
            Column::of("ParamRef", "Its parameters.", |binding| describe(binding.at("spec.paramRef"))),
            Column::age(),
        ])
}

struct Binding;

impl Strategy for Binding {
    fn default(&self, binding: &mut Value) {
        match_resources::default(binding.object_mut("spec"), "matchResources");
    }

    fn validate(&self, binding: Field) {
        let spec = binding.field("spec");
        spec.field("policyName").required().is(names::dns_subdomain);
        validate_param_ref(spec.field("paramRef").optional());
        match_resources::validate(spec.field("matchResources").optional());

        let (actions, mut seen) = (spec.field("validationActions"), HashSet::new());
        for action in actions.required_because("at least one validation action is required").items() {
            action.one_of(&["Audit", "Deny", "Warn"]).distinct(&mut seen);
        }
        let repeats = seen.contains("Deny") && seen.contains("Warn");
        actions.must(!repeats, "must not contain both Deny and Warn: a denial already tells the client why");
    }
}

fn validate_param_ref(reference: Field) {
    let (name, selector) = (reference.field("name"), reference.field("selector"));
    let has_name = !name.text().is_empty();
    name.is(names::path_segment);
    check::label_selector(selector);
    for field in [name, selector] {
        field.when(has_name && selector.is_set()).forbidden("name and selector are mutually exclusive");
    }
    reference.when(!has_name && !selector.is_set()).fault(Fault::Required, "one of name or selector must be specified");
    reference.field("parameterNotFoundAction").required().one_of(&["Deny", "Allow"]);
}

fn describe(reference: &Value) -> String {
    match (reference["name"].as_str(), LabelSelector::from_value(&reference["selector"])) {
        (Some(name), _) => format!("{}/{name}", reference["namespace"].as_str().unwrap_or("*")),
        (None, Ok(selector)) if !selector.is_empty() => selector.to_string(),
        _ if reference.is_null() => "<unset>".into(),
        _ => "<none>".into(),
    }
}
