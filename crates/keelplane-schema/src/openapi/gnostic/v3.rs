//! The field numbers of the package `openapi.v3`.

use keelplane_object::Value;

use super::{Message, Shape, Shape::*};

pub(in crate::openapi) static DOCUMENT: Message = Message::closed(&[
    ("openapi", 1, Text),
    ("info", 2, Object(&Message::closed(&[("title", 1, Text), ("version", 6, Text)]))),
    ("paths", 4, Named(1, &Object(&PATH))),
    ("components", 5, Object(&COMPONENTS)),
]);

static COMPONENTS: Message =
    Message::closed(&[("schemas", 1, Named(1, &MENTION)), ("securitySchemes", 7, Named(1, &In(1, &Object(&API_KEY))))]);

static API_KEY: Message = Message::closed(&[("type", 1, Text), ("name", 3, Text), ("in", 4, Text)]);

static PATH: Message = Message::closed(&[
    ("get", 4, Object(&OPERATION)),
    ("put", 5, Object(&OPERATION)),
    ("post", 6, Object(&OPERATION)),
    ("delete", 7, Object(&OPERATION)),
    ("patch", 10, Object(&OPERATION)),
    ("parameters", 13, Each(&In(1, &Object(&PARAMETER)))),
]);

static OPERATION: Message = Message {
    fields: &[
        ("tags", 1, Each(&Text)),
        ("description", 3, Text),
        ("operationId", 5, Text),
        ("parameters", 6, Each(&In(1, &Object(&PARAMETER)))),
        ("requestBody", 7, In(1, &Object(&REQUEST_BODY))),
        ("responses", 8, Named(2, &In(1, &Object(&RESPONSE)))),
    ],
    extensions: Some(13),
};

static PARAMETER: Message = Message::closed(&[
    ("name", 1, Text),
    ("in", 2, Text),
    ("description", 3, Text),
    ("required", 4, Flag),
    ("schema", 10, MENTION),
]);

static REQUEST_BODY: Message = Message::closed(&[("content", 2, Named(1, &Object(&CONTENT))), ("required", 3, Flag)]);
static RESPONSE: Message = Message::closed(&[("description", 1, Text), ("content", 3, Named(1, &Object(&CONTENT)))]);
static CONTENT: Message = Message::closed(&[("schema", 1, MENTION)]);

static SCHEMA: Message = Message {
    fields: &[
        ("nullable", 1, Flag),
        ("title", 9, Text),
        ("multipleOf", 10, Double),
        ("maximum", 11, Double),
        ("exclusiveMaximum", 12, Flag),
        ("minimum", 13, Double),
        ("exclusiveMinimum", 14, Flag),
        ("maxLength", 15, Int),
        ("minLength", 16, Int),
        ("pattern", 17, Text),
        ("maxItems", 18, Int),
        ("minItems", 19, Int),
        ("uniqueItems", 20, Flag),
        ("maxProperties", 21, Int),
        ("minProperties", 22, Int),
        ("required", 23, Each(&Text)),
        ("enum", 24, Each(&Yaml)),
        ("type", 25, Text),
        ("allOf", 26, Each(&MENTION)),
        ("oneOf", 27, Each(&MENTION)),
        ("anyOf", 28, Each(&MENTION)),
        ("not", 29, Object(&SCHEMA)),
        ("items", 30, In(1, &MENTION)),
        ("properties", 31, Named(1, &MENTION)),
        ("additionalProperties", 32, Choice(schema_or_flag)),
        ("default", 33, Choice(default)),
        ("description", 34, Text),
        ("format", 35, Text),
    ],
    extensions: Some(36),
};

/// A schema, or a reference to one.
const MENTION: Shape = Choice(|mention| {
    static IN_PLACE: Shape = Object(&SCHEMA);
    static REFERENCE: Shape = Object(&Message::closed(&[("$ref", 1, Text)]));
    if mention.has("$ref") { In(2, &REFERENCE) } else { In(1, &IN_PLACE) }
});

fn schema_or_flag(value: &Value) -> Shape {
    if value.as_bool().is_some() { In(2, &Flag) } else { In(1, &MENTION) }
}

/// The message has room for scalars only.
fn default(value: &Value) -> Shape {
    static NOTHING: Message = Message::closed(&[]);
    match value {
        Value::Int(_) | Value::Float(_) => In(1, &Double),
        Value::Bool(_) => In(2, &Flag),
        Value::String(_) => In(3, &Text),
        _ => Object(&NOTHING),
    }
}
