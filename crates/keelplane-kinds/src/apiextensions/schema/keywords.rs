//! The keywords that a schema may use, wherever it stands.

use keelplane_object::{Value, check::Field};

use super::{EMBEDDED, MAP_TYPE, PRESERVE, lists, needs_type, other_subschemas, subschema};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

const UNSUPPORTED: [&str; 6] = ["$ref", "additionalItems", "definitions", "dependencies", "id", "patternProperties"];

/// Where a schema stands in relation to a resource's `apiVersion`, `kind` and `metadata`: its header.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Root,
    Content,
    Header {
        /// Why there may be no default here.
        no_defaults: Option<&'static str>,
    },
}

pub(super) fn validate(root: Field) {
    walk(root, Region::Root);
}

/// A keyword of this node that no structural schema can express.
pub(super) fn unsupported(node: &Value) -> Option<&'static str> {
    let misused = [("items", node["items"].as_array().is_some()), (PRESERVE, node[PRESERVE] == false)];
    let absent = UNSUPPORTED.into_iter().chain(["$schema"]).map(|keyword| (keyword, node.has(keyword)));
    absent.chain(misused).find_map(|(keyword, applies)| applies.then_some(keyword))
}

fn walk(node: Field, region: Region) {
    check(node);
    lists::validate(node);
    if let Region::Header { no_defaults } = region {
        node.field(EMBEDDED).optional().forbidden("must not be used inside of resource meta");
        if let Some(place) = no_defaults {
            node.field("default").optional().forbidden(format_args!("must not be set {place}"));
        }
    }

    let within = if region == Region::Root { Region::Content } else { region };
    for (name, property) in node.field("properties").entries() {
        let is_header = ["apiVersion", "kind", "metadata"].contains(&name);
        let region = match region {
            Region::Root if is_header => {
                Region::Header { no_defaults: Some("in top-level apiVersion, kind or metadata") }
            }
            Region::Content if is_header && node.value().has(EMBEDDED) => Region::Header { no_defaults: None },
            _ => within,
        };
        walk(property, region);
    }
    if let Some(values) = subschema(node, "additionalProperties") {
        let no_defaults = Some("inside additionalProperties applying to object metadata");
        walk(values, if within == Region::Content { within } else { Region::Header { no_defaults } });
    }
    other_subschemas(node).for_each(|child| walk(child, within));
}

fn check(node: Field) {
    let schema = node.value();
    for keyword in UNSUPPORTED.into_iter().filter(|keyword| schema.has(keyword)) {
        node.field(keyword).forbidden(format_args!("{keyword} is not supported"));
    }
    let ty = node.field("type").optional().one_of(&TYPES);
    ty.when(ty.text() == "null").forbidden("type cannot be set to null, use nullable as an alternative");
    node.field("items")
        .when(schema["items"].as_array().is_some())
        .forbidden("items must be a schema object and not an array");
    node.field("uniqueItems")
        .optional()
        .forbidden("uniqueItems cannot be set to true: use x-kubernetes-list-type: set");
    node.field("additionalProperties")
        .optional()
        .when(schema.has("properties") && !schema["additionalProperties"].is_true())
        .forbidden("additionalProperties and properties are mutual exclusive");
    node.field(PRESERVE).optional().must(schema[PRESERVE].is_true(), "must be true or undefined");
    if schema.has(MAP_TYPE) {
        node.field(MAP_TYPE).one_of(&["atomic", "granular"]);
        needs_type(node, "object", format_args!("{MAP_TYPE} is specified"));
    }
}
