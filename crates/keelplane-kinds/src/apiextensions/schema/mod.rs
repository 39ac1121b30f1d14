//! A version's `openAPIV3Schema`.
//!
//! Each stage relies on the one before: a schema is judged for structure only if its keywords are supported, and its
//! defaults and rules only if it is structural.

mod junctors;
mod keywords;
mod lists;
mod structure;

use std::collections::HashSet;

use keelplane_object::{
    Value,
    check::{Field, Report},
};
use keelplane_schema::custom;

/// What the root may have where `/status` is served, which validates `status` by its own schema alone.
const ROOT_KEYWORDS_WITH_STATUS: [&str; 22] = [
    "description",
    "example",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "externalDocs",
    "format",
    "items",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "multipleOf",
    "pattern",
    "properties",
    "required",
    "title",
    "type",
    "uniqueItems",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-validations",
];

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub(super) fn validate(root: Field) {
    root.field("nullable").optional().forbidden("nullable cannot be true at the root");
    let has_good_keywords = root.passes(keywords::validate);
    let mut unsupported = None;
    visit(root, &mut |node| unsupported = unsupported.or(keywords::unsupported(node.value())));
    if let Some(keyword) = unsupported {
        root.holding(&"".into()).when(has_good_keywords).invalid(format_args!("'{keyword}' is not supported"));
        return;
    }
    let schema = custom::compile(root.value());
    keelplane_cel::check_rule_fields(&schema, root);
    if root.passes(structure::validate)
        && root.passes(|root| custom::validate_defaults(&schema, root))
        && root.passes(|root| keelplane_cel::check_rules_on_defaults(&schema, root))
        && has_good_keywords
    {
        keelplane_cel::check_rules(&schema, root);
    }
}

pub(super) fn validate_for_status(root: Field) {
    let why = "at the root of the schema if the status subresource is enabled";
    let ty = root.field("type").optional();
    let root = root.when(!ty.is_set() || ty.text() == "object");
    ty.must(ty.text() == "object", format_args!("only \"object\" is allowed as the type {why}"));
    let mut keywords = root.value().entries().map(|(keyword, _)| keyword);
    if let Some(keyword) = keywords.find(|keyword| !ROOT_KEYWORDS_WITH_STATUS.contains(&keyword.as_str())) {
        root.holding(&keyword.into()).invalid(format_args!("is not allowed {why}"));
    }
}

/// Warns of each format that will not be enforced, unless the old definition had it too.
pub(super) fn warn_of_formats(root: Field, old_schemas: &[&Value]) {
    let report = Report::default();
    let mut known = HashSet::new();
    for old in old_schemas {
        visit(report.root(old, None), &mut |node| known.extend(unrecognized_format(node.value())));
    }
    visit(root, &mut |node| {
        if let Some(format) = unrecognized_format(node.value()).filter(|format| known.insert(format)) {
            root.warn_plainly(format_args!("unrecognized format {format:?}"));
        }
    });
}

fn unrecognized_format(node: &Value) -> Option<&str> {
    node["format"].as_str().filter(|format| node["type"] == "string" && custom::format_check(format).is_none())
}

/// Visits a schema and all those within it.
fn visit<'a>(node: Field<'a>, visitor: &mut impl FnMut(Field<'a>)) {
    visitor(node);
    let properties = node.field("properties").entries().map(|(_, property)| property);
    for child in properties.chain(subschema(node, "additionalProperties")).chain(other_subschemas(node)) {
        visit(child, visitor);
    }
}

/// The schemas directly within `node`, other than those of an object's fields.
fn other_subschemas(node: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let named = ["definitions", "dependencies"].into_iter().flat_map(move |keyword| node.field(keyword).entries());
    (subschema(node, "items").into_iter())
        .chain(node.field("items").items())
        .chain(junctors::branches(node))
        .chain(named.map(|(_, schema)| schema))
}

/// What `keyword` holds, if that is one schema.
fn subschema<'a>(node: Field<'a>, keyword: &'static str) -> Option<Field<'a>> {
    node.value()[keyword].as_map().map(|_| node.field(keyword))
}

/// Reports a node whose `type` is not the one that another of its keywords needs.
fn needs_type(node: Field, wanted: &str, because: impl std::fmt::Display) {
    let why = format_args!("must be {wanted} if {because}");
    let ty = node.field("type").required_because(why);
    ty.must(ty.text() == wanted, why);
}
