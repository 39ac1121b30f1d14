//! OpenAPI documents as protobuf, in the messages of the gnostic library, which client-go reads.
//!
//! Those messages mirror the JSON, so one walk writes them all from a table of [`Shape`]s. The tables have the parts
//! of OpenAPI that our documents use.

pub(super) mod v2;
pub(super) mod v3;

use keelplane_object::{Value, yaml};

use crate::protobuf::Writer;

/// How a JSON value is written as a field.
pub(super) enum Shape {
    Text,
    Flag,
    Int,
    Double,
    /// Any value, as YAML text inside gnostic's `Any`.
    Yaml,
    /// An array: the field is repeated.
    Each(&'static Shape),
    /// A message that holds nothing but the value, under this number.
    In(u32, &'static Shape),
    /// An object with free keys: a message that repeats this number, with a name and a value each time.
    Named(u32, &'static Shape),
    Object(&'static Message),
    /// A `oneof`.
    Choice(fn(&Value) -> Shape),
}

/// An object with known keys.
pub(super) struct Message {
    fields: &'static [(&'static str, u32, Shape)],
    /// The number under which keys that start with `x-` are repeated.
    extensions: Option<u32>,
}

impl Shape {
    fn write(&self, number: u32, value: &Value, out: &mut Vec<u8>) {
        match self {
            Self::Text => out.bytes(number, value.text().as_bytes()),
            Self::Flag => out.int(number, value.is_true().into()),
            Self::Int => out.int(number, value.int()),
            Self::Double => out.double(number, value.as_f64().unwrap_or_default()),
            Self::Yaml => out.nested(number, |out| out.nested(2, |out| yaml::write(out, value))),
            Self::Each(shape) => value.items().iter().for_each(|item| shape.write(number, item, out)),
            Self::In(inner, shape) => out.nested(number, |out| shape.write(*inner, value, out)),
            Self::Named(inner, shape) => out.nested(number, |out| {
                value.entries().for_each(|(name, entry)| shape.write_named(*inner, name, entry, out));
            }),
            Self::Object(message) => out.nested(number, |out| message.write(value, out)),
            Self::Choice(choose) => choose(value).write(number, value, out),
        }
    }

    pub(super) fn write_named(&self, number: u32, name: &str, value: &Value, out: &mut Vec<u8>) {
        out.nested(number, |out| {
            out.bytes(1, name.as_bytes());
            self.write(2, value, out);
        });
    }
}

impl Message {
    const fn closed(fields: &'static [(&'static str, u32, Shape)]) -> Self {
        Self { fields, extensions: None }
    }

    pub(super) fn write(&self, object: &Value, out: &mut Vec<u8>) {
        for (key, number, shape) in self.fields {
            if let Some(value) = object.get(key) {
                shape.write(*number, value, out);
            }
        }
        if let Some(number) = self.extensions {
            for (key, value) in object.entries().filter(|(key, _)| key.starts_with("x-")) {
                Shape::Yaml.write_named(number, key, value, out);
            }
        }
    }
}
