//! From a value to a message.

use base64::{Engine, engine::general_purpose::STANDARD};
use keelplane_object::{Value, json, time::Time};

use super::{
    layout::{Layout, MAX_FIELDS, Slot},
    wire::Writer,
};
use crate::{Presence, Schema, Struct, Type};

/// The values of a struct's fields, by position. Null stands for absent.
type Values<'a> = [&'a Value; MAX_FIELDS];

/// Appends the bare message for `value`, which should be in normal form. What does not fit is written as zero.
pub fn encode(schema: &Schema, value: &Value, out: &mut Vec<u8>) {
    match &schema.ty {
        Type::Struct(fields) => write_slots(fields, &fields.layout, &struct_values(fields, value), out),
        Type::Union(choices) => write_slots(choices, &choices.layout, &union_values(choices, value), out),
        Type::List(list) => value.items().iter().for_each(|item| write_field(1, &list.items, item, out)),
        Type::Time | Type::MicroTime => write_time(value, out),
        Type::Quantity => out.bytes(1, value.as_str().unwrap_or("0").as_bytes()),
        Type::IntOrString => {
            out.int(1, value.as_str().is_some().into());
            out.int(2, value.int());
            out.bytes(3, value.text().as_bytes());
        }
        Type::Any | Type::Raw if !value.is_null() => out.nested(1, |out| json::write(out, value)),
        _ => {}
    }
}

fn struct_values<'a>(fields: &Struct, object: &'a Value) -> Values<'a> {
    let mut values = [Value::NULL; MAX_FIELDS];
    let mut find = fields.finder();
    for (key, value) in object.entries() {
        if let Some(slot) = find(key).and_then(|position| values.get_mut(position)) {
            *slot = value;
        }
    }
    values
}

fn union_values<'a>(choices: &Struct, value: &'a Value) -> Values<'a> {
    const TRUE: &Value = &Value::Bool(true);
    let mut values = [Value::NULL; MAX_FIELDS];
    // A union that may be a flag has it set when it is a schema.
    for choice in [TRUE, value] {
        if let Some(position) = choices.choice(choice) {
            values[position] = choice;
        }
    }
    values
}

fn write_slots(fields: &Struct, layout: &Layout, values: &Values, out: &mut Vec<u8>) {
    for (number, slot) in layout.slots() {
        match slot {
            Slot::Inline(inner) => out.nested(*number, |out| write_slots(fields, inner, values, out)),
            Slot::Field(position) => {
                let (field, value) = (&fields.fields()[*position], values[*position]);
                let is_pointer = matches!(field.presence, Presence::Optional | Presence::Nullable);
                if !(is_pointer && value.is_null()) {
                    write_field(*number, &field.schema, value, out);
                }
            }
        }
    }
}

fn write_field(number: u32, schema: &Schema, value: &Value, out: &mut Vec<u8>) {
    match &schema.ty {
        Type::String => out.bytes(number, value.text().as_bytes()),
        Type::Bool => out.int(number, value.is_true().into()),
        Type::Int32 | Type::Int64 => out.int(number, value.int()),
        Type::Number => out.double(number, value.as_f64().unwrap_or_default()),
        Type::Bytes if value.is_null() => {}
        Type::Bytes => out.bytes(number, &STANDARD.decode(value.text()).unwrap_or_default()),
        Type::List(list) if !list.wrapped => {
            value.items().iter().for_each(|item| write_field(number, &list.items, item, out));
        }
        Type::Map(map) => value.entries().for_each(|(key, entry)| {
            out.nested(number, |out| {
                out.bytes(1, key.as_bytes());
                write_field(2, &map.values, entry, out);
            });
        }),
        _ => out.nested(number, |out| encode(schema, value, out)),
    }
}

fn write_time(value: &Value, out: &mut Vec<u8>) {
    if let Some(Ok(time)) = value.as_str().map(Time::parse) {
        out.int(1, time.unix_seconds());
        out.int(2, time.nanos().into());
    }
}
