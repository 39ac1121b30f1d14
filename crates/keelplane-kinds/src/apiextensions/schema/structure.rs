//! A schema is structural if the type of every value can be read from it without looking into junctors.

use std::collections::HashSet;

use keelplane_object::{Value, check::Field};
use keelplane_schema::custom;

use super::{EMBEDDED, INT_OR_STRING, PRESERVE, junctors, needs_type, subschema, visit};

pub(super) fn validate(root: Field) {
    walk(root, "at the root");
    let ty = root.field("type").optional();
    ty.must(ty.text() == "object", "must be object at the root");
    root.field("additionalProperties").optional().forbidden("must not be used at the root");
    header_types(root);
    let metadata = root.field("properties").key("metadata");
    metadata
        .when(!restricts_only_names(metadata.value()))
        .forbidden("must not specify anything other than name and generateName, but metadata is implicitly specified");
    junctors::validate_coverage(root, root);
    patterns(root);
}

/// `place` is where the node stands, for a message.
fn walk(node: Field, place: &str) {
    let schema = node.value();
    if schema.has(EMBEDDED) {
        embedded(node);
    } else if !schema.has(INT_OR_STRING) && !schema.has(PRESERVE) {
        node.field("type").required_because(format_args!("must not be empty {place}"));
    }
    if schema.has(INT_OR_STRING) {
        for extension in [PRESERVE, EMBEDDED] {
            node.field(extension).optional().invalid(format_args!("must be false if {INT_OR_STRING} is true"));
        }
    }
    node.field("items").when(schema["type"] == "array").required_because("must be specified");
    junctors::validate(node);

    if let Some(items) = subschema(node, "items") {
        walk(items, "for specified array items");
    }
    let properties = node.field("properties").entries().map(|(_, property)| property);
    for field in properties.chain(subschema(node, "additionalProperties")) {
        walk(field, "for specified object fields");
    }
}

fn embedded(node: Field) {
    needs_type(node, "object", format_args!("{EMBEDDED} is true"));
    node.field("additionalProperties").optional().forbidden(format_args!("must not be used if {EMBEDDED} is set"));
    node.field("properties")
        .when(!node.value().has(PRESERVE))
        .required_because(format_args!("must not be empty if {EMBEDDED} is true without {PRESERVE}"));
    header_types(node);
}

fn header_types(resource: Field) {
    for (name, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        let ty = resource.field("properties").key(name).optional().field("type");
        ty.must(ty.text() == wanted, format_args!("must be {wanted}"));
    }
}

fn restricts_only_names(metadata: &Value) -> bool {
    metadata.entries().all(|(keyword, value)| match keyword.as_str() {
        "properties" => value.entries().all(|(name, _)| name == "name" || name == "generateName"),
        keyword => ["type", "default", "example", "externalDocs"].contains(&keyword),
    })
}

fn patterns(root: Field) {
    let mut good = HashSet::new();
    visit(root, &mut |node| {
        let pattern = node.field("pattern");
        if pattern.is_set() && !good.contains(pattern.text()) {
            match custom::go_regex(pattern.text()) {
                Ok(_) => _ = good.insert(pattern.text()),
                Err(problem) => {
                    _ = pattern.invalid(format_args!("must be a valid regular expression, but isn't: {problem}"))
                }
            }
        }
    });
}
