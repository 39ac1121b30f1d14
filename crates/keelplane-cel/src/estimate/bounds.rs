//! How large the values of a schema can be. Where it sets no limit, the size of a request does.

use keelplane_object::Value;
use keelplane_schema::{Schema, Type as Shape};

use crate::{Type, properties};

const MAX_REQUEST_BYTES: u64 = 3 << 20;

/// Without the quotes or brackets around it.
const MAX_CONTENT_BYTES: u64 = MAX_REQUEST_BYTES - 2;

/// The most items, entries or bytes that a value can have. Numbers and objects count as having none.
pub(super) fn max_size(schema: &Schema) -> u64 {
    let keywords = schema.keywords.as_deref();
    let length = keywords.and_then(|it| count(it.max_length));
    match (&schema.ty, properties::format(schema)) {
        (Shape::List(list), _) => {
            max_children(schema).unwrap_or_else(|| MAX_CONTENT_BYTES / (min_json(&list.items) + 1))
        }
        (Shape::Map(map), _) => max_children(schema).unwrap_or_else(|| MAX_CONTENT_BYTES / (min_json(&map.values) + 6)),
        (Shape::String, "byte") => length.unwrap_or(MAX_CONTENT_BYTES),
        (Shape::String, "duration" | "date-time") => 32,
        (Shape::String, "date") => 12,
        (Shape::String, _) if length.is_none() && !schema.allowed.is_empty() => {
            schema.allowed.iter().map(Value::text).map(str::len).max().unwrap_or(0) as u64
        }
        (Shape::String | Shape::IntOrString, _) => length.map_or(MAX_CONTENT_BYTES, |chars| chars.saturating_mul(4)),
        _ => 0,
    }
}

/// How many values of one child schema a value can hold, if its schema limits that.
pub(crate) fn max_children(schema: &Schema) -> Option<u64> {
    let keywords = schema.keywords.as_deref()?;
    match schema.ty {
        Shape::List(_) => count(keywords.max_items),
        Shape::Map(_) => count(keywords.max_properties),
        _ if keywords.additional_properties.is_some() => count(keywords.max_properties),
        _ => Some(1),
    }
}

/// How many values of a schema fit in a request.
pub(crate) fn max_per_request(schema: &Schema) -> u64 {
    MAX_REQUEST_BYTES / (min_json(schema) + 1)
}

/// The length of the shortest JSON for a value.
fn min_json(schema: &Schema) -> u64 {
    match (&schema.ty, properties::format(schema)) {
        (Shape::Bool, _) => 4,
        (Shape::Int32 | Shape::Int64 | Shape::Number | Shape::IntOrString, _) => 1,
        (Shape::String, "duration") => 3,
        (Shape::String, "date") => 12,
        (Shape::String, "date-time") => 21,
        (Shape::Struct(object), _) => {
            let sent = object.fields().iter().filter(|field| field.required && field.default.is_none());
            let sizes = sent.filter_map(|field| {
                let value = properties::schema(schema, &field.name).filter(|value| Type::of(value).is_some())?;
                Some(field.name.len() as u64 + min_json(value) + 4)
            });
            2 + sizes.sum::<u64>()
        }
        _ => 2,
    }
}

fn count(limit: Option<i64>) -> Option<u64> {
    limit.map(|limit| limit.max(0).unsigned_abs())
}
