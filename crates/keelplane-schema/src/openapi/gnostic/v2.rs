//! The field numbers of the package `openapi.v2`.

use keelplane_object::Value;

use super::{Message, Shape, Shape::*};

/// A document without its two [`Section`]s.
pub(in crate::openapi) static COVER: Message = Message::closed(&[
    ("swagger", 1, Text),
    ("info", 2, Object(&Message::closed(&[("title", 1, Text), ("version", 2, Text)]))),
    ("security", 12, Each(&Named(1, &In(1, &Each(&Text))))),
    ("securityDefinitions", 13, Named(1, &In(2, &Object(&API_KEY)))),
]);

/// One of a document's two large objects, which are written an entry at a time.
pub(in crate::openapi) struct Section {
    pub key: &'static str,
    pub number: u32,
    pub entry_number: u32,
    pub entry: Shape,
}

pub(in crate::openapi) static PATHS: Section =
    Section { key: "paths", number: 8, entry_number: 2, entry: Object(&PATH) };
pub(in crate::openapi) static DEFINITIONS: Section =
    Section { key: "definitions", number: 9, entry_number: 1, entry: Object(&SCHEMA) };

static API_KEY: Message = Message::closed(&[("type", 1, Text), ("name", 2, Text), ("in", 3, Text)]);

static PATH: Message = Message::closed(&[
    ("get", 2, Object(&OPERATION)),
    ("put", 3, Object(&OPERATION)),
    ("post", 4, Object(&OPERATION)),
    ("delete", 5, Object(&OPERATION)),
    ("patch", 8, Object(&OPERATION)),
    ("parameters", 9, Each(&In(1, &Choice(parameter)))),
]);

static OPERATION: Message = Message {
    fields: &[
        ("tags", 1, Each(&Text)),
        ("description", 3, Text),
        ("operationId", 5, Text),
        ("produces", 6, Each(&Text)),
        ("consumes", 7, Each(&Text)),
        ("parameters", 8, Each(&In(1, &Choice(parameter)))),
        ("responses", 9, Named(1, &In(1, &Object(&RESPONSE)))),
        ("schemes", 10, Each(&Text)),
    ],
    extensions: Some(13),
};

static RESPONSE: Message = Message::closed(&[("description", 1, Text), ("schema", 2, In(1, &Object(&SCHEMA)))]);

fn parameter(parameter: &Value) -> Shape {
    static BODY: Shape = Object(&Message::closed(&[
        ("name", 2, Text),
        ("in", 3, Text),
        ("required", 4, Flag),
        ("schema", 5, Object(&SCHEMA)),
    ]));
    static QUERY: Shape = In(3, &Object(&QUERY_PARAMETER));
    static SEGMENT: Shape = In(4, &Object(&PATH_PARAMETER));
    match parameter["in"].text() {
        "body" => In(1, &BODY),
        "path" => In(2, &SEGMENT),
        _ => In(2, &QUERY),
    }
}

static QUERY_PARAMETER: Message = Message::closed(&[
    ("in", 2, Text),
    ("description", 3, Text),
    ("name", 4, Text),
    ("type", 6, Text),
    ("uniqueItems", 20, Flag),
]);

static PATH_PARAMETER: Message = Message::closed(&[
    ("required", 1, Flag),
    ("in", 2, Text),
    ("description", 3, Text),
    ("name", 4, Text),
    ("type", 5, Text),
    ("uniqueItems", 19, Flag),
]);

static SCHEMA: Message = Message {
    fields: &[
        ("$ref", 1, Text),
        ("format", 2, Text),
        ("title", 3, Text),
        ("description", 4, Text),
        ("multipleOf", 6, Double),
        ("maximum", 7, Double),
        ("exclusiveMaximum", 8, Flag),
        ("minimum", 9, Double),
        ("exclusiveMinimum", 10, Flag),
        ("maxLength", 11, Int),
        ("minLength", 12, Int),
        ("pattern", 13, Text),
        ("maxItems", 14, Int),
        ("minItems", 15, Int),
        ("maxProperties", 17, Int),
        ("minProperties", 18, Int),
        ("required", 19, Each(&Text)),
        ("enum", 20, Each(&Yaml)),
        ("additionalProperties", 21, Choice(schema_or_flag)),
        ("type", 22, In(1, &Text)),
        ("items", 23, In(1, &Object(&SCHEMA))),
        ("properties", 25, Named(1, &Object(&SCHEMA))),
    ],
    extensions: Some(31),
};

fn schema_or_flag(value: &Value) -> Shape {
    static NESTED: Shape = Object(&SCHEMA);
    if value.as_bool().is_some() { In(2, &Flag) } else { In(1, &NESTED) }
}
