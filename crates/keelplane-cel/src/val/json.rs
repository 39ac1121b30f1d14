//! Reading a part of an object as a value.

use base64::{Engine, prelude::BASE64_URL_SAFE};
use keelplane_object::Value;
use keelplane_schema::{Schema, Type as Shape, custom};

use super::{List, Map, MapBuilder, Outcome, Val};
use crate::{Error, library::time::Timestamp, properties};

impl<'a> Val<'a> {
    pub(crate) fn of(value: &'a Value, schema: Option<&'a Schema>) -> Outcome<'a> {
        let shape = schema.map(|schema| &schema.ty);
        Ok(match (value, shape) {
            (Value::Null, _) => Self::Null,
            (Value::Raw(raw), _) => Self::copied(&raw.parse().map_err(Error::failed)?),
            _ if shape.is_some_and(|shape| !fits(value, shape)) => {
                return Err(Error::failed(format_args!("invalid data, the schema allows no {}", value.type_name())));
            }
            (Value::Bool(truth), _) => Self::Bool(*truth),
            (Value::Int(int), Some(Shape::Number)) => Self::Double(*int as f64),
            (Value::Int(int), _) => Self::Int(*int),
            (Value::Float(double), _) => Self::Double(*double),
            (Value::String(text), Some(Shape::IntOrString)) => text.as_str().into(),
            (Value::String(text), _) => Self::formatted(text, schema.map_or("", properties::format))?,
            (Value::Array(items), _) => List::view(items, schema.and_then(Schema::as_list)).into(),
            (Value::Object(entries), Some(Shape::Struct(_) | Shape::Map(_))) => Map::View(entries, schema).into(),
            (Value::Object(entries), _) => Map::View(entries, None).into(),
        })
    }

    fn formatted(text: &'a str, format: &str) -> Outcome<'a> {
        let parsed = match format {
            // Kubernetes validates such a field in the standard alphabet, but reads it for rules in this one.
            "byte" => BASE64_URL_SAFE.decode(text).ok().map(|bytes| Self::Bytes(bytes.into())),
            "duration" => custom::format::duration(text).map(Self::Duration),
            "date" => Timestamp::parse(&format!("{text}T00:00:00Z")).ok().map(Self::Timestamp),
            "date-time" => Timestamp::parse(text).ok().map(Self::Timestamp),
            _ => return Ok(text.into()),
        };
        parsed.ok_or_else(|| Error::failed(format_args!("Invalid {format} formatted string {text}")))
    }

    /// For JSON that an object holds unparsed, where there is no tree to borrow from.
    fn copied(value: &Value) -> Self {
        match value {
            Value::Null | Value::Raw(_) => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Int(int) => Self::Int(*int),
            Value::Float(double) => Self::Double(*double),
            Value::String(text) => Self::copy_of(text),
            Value::Array(items) => items.iter().map(Self::copied).collect::<List>().into(),
            Value::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| (key.to_string(), Self::copied(value)));
                Map::from(MapBuilder::from_iter(entries)).into()
            }
        }
    }
}

/// A stored object can be at odds with a schema that has changed since.
fn fits(value: &Value, shape: &Shape) -> bool {
    match shape {
        Shape::Bool => matches!(value, Value::Bool(_)),
        Shape::Int32 | Shape::Int64 => matches!(value, Value::Int(_)),
        Shape::Number => matches!(value, Value::Int(_) | Value::Float(_)),
        Shape::String | Shape::Bytes | Shape::Time | Shape::MicroTime => matches!(value, Value::String(_)),
        Shape::IntOrString => matches!(value, Value::Int(_) | Value::String(_)),
        Shape::List(_) => matches!(value, Value::Array(_)),
        Shape::Map(_) | Shape::Struct(_) => matches!(value, Value::Object(_)),
        Shape::Quantity | Shape::Any | Shape::Raw | Shape::Union(_) => true,
    }
}
