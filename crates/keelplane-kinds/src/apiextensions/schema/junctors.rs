//! `allOf`, `anyOf`, `oneOf` and `not` may restrict values, but say nothing of their shape.

use keelplane_object::{Fault, Value, check::Field, value};

use super::{EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE, subschema};

/// The keywords that a branch may not have, and what each must be instead.
const SHAPING: [(&str, &str); 13] = [
    ("additionalProperties", "undefined"),
    ("default", "undefined"),
    ("description", "empty"),
    ("nullable", "false"),
    ("title", "empty"),
    ("type", "empty"),
    ("x-kubernetes-validations", "empty"),
    (EMBEDDED, "false"),
    (INT_OR_STRING, "false"),
    (LIST_KEYS, "empty"),
    (LIST_TYPE, "undefined"),
    (MAP_TYPE, "undefined"),
    (PRESERVE, "false"),
];

pub(super) fn branches(node: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    ["allOf", "anyOf", "oneOf"]
        .into_iter()
        .flat_map(move |junctor| node.field(junctor).items())
        .chain(subschema(node, "not"))
}

/// Checks the branches of a node that is not itself within one.
pub(super) fn validate(node: Field) {
    // An int-or-string may be spelled out, by itself or as the first part of an `allOf`.
    let spelled_out = [&node.value()["anyOf"], &node.value()["allOf"][0]["anyOf"]];
    let is_int_or_string =
        |any_of: &&Value| any_of.items().len() == 2 && **any_of == value!([{"type": "integer"}, {"type": "string"}]);
    let exempt: Vec<&Value> = spelled_out.into_iter().filter(is_int_or_string).flat_map(Value::items).collect();
    branches(node).for_each(|branch| only_restricts(branch, &exempt));
}

fn only_restricts(branch: Field, exempt: &[&Value]) {
    if exempt.iter().any(|&exempt| std::ptr::eq(exempt, branch.value())) {
        return;
    }
    for (keyword, instead) in SHAPING {
        let field = branch.field(keyword).optional();
        let is_harmless = keyword == "additionalProperties" && *field.value() == false;
        field.when(!is_harmless).forbidden(format_args!("must be {instead} to be structural"));
    }
    let properties = branch.field("properties");
    properties.key("metadata").optional().forbidden("must not be specified in a nested context");
    let properties = properties.entries().map(|(_, property)| property);
    for child in properties.chain(subschema(branch, "items")).chain(branches(branch)) {
        only_restricts(child, exempt);
    }
}

/// Every field and item that the branches of `holder` speak of must be declared in `declared`. Kubernetes asks this
/// only of the root's junctors.
pub(super) fn validate_coverage(holder: Field, declared: Field) {
    branches(holder).for_each(|branch| require_declared(branch, declared));
}

fn require_declared(branch: Field, declared: Field) {
    if !declared.is_set() {
        declared.fault(Fault::Required, format_args!("because it is defined in {}", branch.path()));
        return;
    }
    validate_coverage(branch, declared);
    if let Some(items) = subschema(branch, "items") {
        require_declared(items, declared.field("items"));
    }
    for (name, property) in branch.field("properties").entries() {
        require_declared(property, declared.field("properties").key(name));
    }
}
