//! From a message to a value.
//!
//! A field may occur many times and anywhere in its message: a list or map gains an item each time, a message is
//! merged, and of a scalar the last counts. So each message is first cut into occurrences, which are sorted by field.
//! Every field is then built once from its run of occurrences, in the order that an object's keys need.

use keelplane_object::{Map, RawJson, Text, Value, json, time::Time};

use super::{
    layout::{Layout, Slot},
    wire::{Payload, Reader},
};
use crate::{DecodeError, List, MAX_NESTING, Presence, Schema, Struct, Type, scalar};

const TOO_DEEP: DecodeError = DecodeError::Protobuf("the object is nested too deeply");

type Outcome<T = Value> = Result<T, DecodeError>;

/// The position of a field in its struct, and what one occurrence of it holds.
type Occurrence<'a> = (usize, Payload<'a>);

/// Reads a bare message into normal form. Fields with unknown numbers are skipped.
pub fn decode(schema: &Schema, message: &[u8]) -> Result<Value, DecodeError> {
    let mut value = read_one(schema, Payload::Bytes(message), 0)?;
    schema.conform(&mut value)?;
    Ok(value)
}

fn read_one(schema: &Schema, payload: Payload, depth: usize) -> Outcome {
    read(schema, &[(0, payload)], depth)
}

/// `depth` is the number of objects and arrays around the value.
fn read(schema: &Schema, run: &[Occurrence], depth: usize) -> Outcome {
    match &schema.ty {
        Type::Struct(_) if depth > MAX_NESTING => Err(TOO_DEEP),
        Type::Struct(fields) => read_struct(fields, run, depth + 1).map(Value::Object),
        Type::Union(choices) => read_struct(choices, run, depth).map(|given| choose(choices, given)),
        Type::List(list) => read_list(list, run, depth + 1).map(Value::Array),
        Type::Map(map) => read_map(&map.values, run, depth + 1).map(Value::Object),
        ty => run.iter().try_fold(Value::Null, |_, (_, payload)| read_scalar(ty, *payload, depth)),
    }
}

fn read_struct(fields: &Struct, run: &[Occurrence], depth: usize) -> Outcome<Map> {
    let mut occurrences = Vec::with_capacity(fields.layout.slots().len());
    for (_, message) in run {
        cut(&fields.layout, message.bytes()?, &mut occurrences)?;
    }
    occurrences.sort_by_key(|(position, _)| *position);
    let mut entries = Vec::new();
    for run in occurrences.chunk_by(|a, b| a.0 == b.0) {
        let field = &fields.fields()[run[0].0];
        let value = read(&field.schema, run, depth)?;
        // Go sends every empty string. Leaving them out here spares the object its room for them.
        if !(field.presence == Presence::OmitZero && value.is_empty()) {
            entries.push((field.name.clone(), value));
        }
    }
    Ok(Map::from_entries(entries))
}

fn cut<'a>(layout: &Layout, message: &'a [u8], occurrences: &mut Vec<Occurrence<'a>>) -> Outcome<()> {
    let mut reader = Reader(message);
    while let Some((number, payload)) = reader.field()? {
        match layout.slot(number) {
            Some(Slot::Field(position)) => occurrences.push((*position, payload)),
            Some(Slot::Inline(inner)) => cut(inner, payload.bytes()?, occurrences)?,
            None => {}
        }
    }
    Ok(())
}

/// Of the alternatives that were sent, a list counts before a schema, and a schema before a flag.
fn choose(choices: &Struct, given: Map) -> Value {
    let unset = choices.choice(&Value::Bool(false)).map(|_| Value::Bool(false));
    let values = unset.into_iter().chain(given.into_iter().map(|(_, value)| value));
    values.max_by_key(|value| (value.as_array().is_some(), value.as_map().is_some())).unwrap_or_default()
}

fn read_list(list: &List, run: &[Occurrence], depth: usize) -> Outcome<Vec<Value>> {
    let mut items = Vec::with_capacity(run.len());
    for &(_, payload) in run {
        match (payload, &list.items.ty) {
            _ if list.wrapped => {
                let mut wrapper = Reader(payload.bytes()?);
                while let Some((number, item)) = wrapper.field()? {
                    if number == 1 {
                        items.push(read_one(&list.items, item, depth)?);
                    }
                }
            }
            (Payload::Bytes(packed), Type::Bool | Type::Int32 | Type::Int64) => {
                let mut packed = Reader(packed);
                while !packed.0.is_empty() {
                    items.push(read_one(&list.items, Payload::Varint(packed.varint()?), depth)?);
                }
            }
            _ => items.push(read_one(&list.items, payload, depth)?),
        }
    }
    Ok(items)
}

fn read_map(values: &Schema, run: &[Occurrence], depth: usize) -> Outcome<Map> {
    let mut entries = Vec::with_capacity(run.len());
    for (_, entry) in run {
        let [key, value] = entry.first_fields()?;
        entries.push((text(key)?, value.map_or(Ok(Value::Null), |value| read_one(values, value, depth))?));
    }
    Ok(Map::from_entries(entries))
}

fn read_scalar(ty: &Type, payload: Payload, depth: usize) -> Outcome {
    Ok(match ty {
        Type::Bool => Value::Bool(payload.varint()? != 0),
        Type::Int32 => Value::Int(int32(Some(payload))?.into()),
        Type::Int64 => Value::Int(payload.varint()?.cast_signed()),
        Type::Number => match payload.double()? {
            number if number.is_finite() => scalar::number(number),
            _ => return Err(DecodeError::Protobuf("a number is not finite")),
        },
        Type::Bytes => scalar::bytes(payload.bytes()?),
        Type::Time | Type::MicroTime => read_time(ty, payload)?,
        Type::Quantity => match payload.first_fields()? {
            [None] => "0".into(),
            [spelling] => Value::String(text(spelling)?),
        },
        Type::IntOrString => {
            let [kind, number, string] = payload.first_fields()?;
            if int32(kind)? == 0 { Value::Int(int32(number)?.into()) } else { Value::String(text(string)?) }
        }
        Type::Any | Type::Raw => read_json(ty, payload, depth)?,
        _ => Value::String(text(Some(payload))?),
    })
}

fn read_time(ty: &Type, payload: Payload) -> Outcome {
    if payload.bytes()?.is_empty() {
        return Ok(Value::Null);
    }
    let [seconds, nanos] = payload.first_fields()?;
    let seconds = seconds.map_or(Ok(0), Payload::varint)?.cast_signed();
    let nanos = if matches!(ty, Type::MicroTime) { int32(nanos)? } else { 0 };
    scalar::time(ty, Time::from_unix(seconds, nanos.into())).map_err(DecodeError::Protobuf)
}

fn read_json(ty: &Type, payload: Payload, depth: usize) -> Outcome {
    let [document] = payload.first_fields()?;
    let document = bytes(document)?;
    if matches!(document, b"" | b"null") {
        return Ok(Value::Null);
    }
    // The whole object has to stay readable as JSON. Counting brackets settles that for all but a huge document.
    let brackets = document.iter().filter(|byte| matches!(byte, b'[' | b'{')).count();
    if depth + brackets > json::MAX_DEPTH {
        let in_place = [&b"[".repeat(depth), document, &b"]".repeat(depth)].concat();
        json::parse(&in_place)?;
    }
    Ok(if matches!(ty, Type::Raw) { Value::Raw(RawJson::new(document)?) } else { json::parse(document)? })
}

/// Go keeps the low 32 bits of a longer integer.
fn int32(field: Option<Payload>) -> Outcome<i32> {
    field.map_or(Ok(0), Payload::varint).map(|number| number as i32)
}

pub(super) fn bytes(field: Option<Payload<'_>>) -> Outcome<&[u8]> {
    field.map_or(Ok(&[]), Payload::bytes)
}

/// Go takes any bytes for a string, and replaces what is not UTF-8 when it writes JSON.
fn text(field: Option<Payload>) -> Outcome<Text> {
    Ok(String::from_utf8_lossy(bytes(field)?).into())
}
