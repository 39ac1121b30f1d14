//! Random values that fit a schema, though not in normal form: they have nulls, zeros and unusual spellings.

use base64::{Engine, engine::general_purpose::STANDARD};
use fastrand::Rng;
use keelplane_object::{Value, value};
use keelplane_schema::{Schema, Type, builtin};

const TEXTS: &[&str] =
    &["", "a", "web-1", "yes", "0644", "null", "é 日本 😀", "<a>&\"\\", "two\nlines\n", " - x: #", "\0\t"];
const INTEGERS: &[i32] = &[0, 1, -1, 127, 128, 300, i32::MAX, i32::MIN];
const QUANTITIES: &[&str] = &["0", "0.5", "100m", "1024Mi", "1.5Gi", "12e6", "-1k", " 2 "];
const TIMES: &[&str] = &["2024-02-29T23:59:59", "1970-01-01T00:00:00", "1969-12-31T23:59:59", "0001-01-01T00:00:00"];

/// `room` bounds the depth, since types may contain themselves.
pub(crate) fn value(schema: &Schema, rng: &mut Rng, room: usize) -> Value {
    let Some(room) = room.checked_sub(1) else { return Value::Null };
    match &schema.ty {
        Type::Bool => rng.bool().into(),
        Type::Int32 => pick(rng, INTEGERS).into(),
        Type::Int64 => (i64::from(pick(rng, INTEGERS)) << pick(rng, &[0, 32])).into(),
        Type::Number => Value::Float(pick(rng, &[0.0, 3.0, -2.5, 1e-7, 1e30])),
        Type::IntOrString if rng.bool() => pick(rng, INTEGERS).into(),
        Type::String | Type::IntOrString => text(rng).into(),
        Type::Bytes => STANDARD.encode((0..rng.usize(..6)).map(|_| rng.u8(..)).collect::<Vec<_>>()).into(),
        Type::Time | Type::MicroTime => {
            format!("{}.{:06}{}", pick(rng, TIMES), rng.u32(..1_000_000), pick(rng, &["Z", "+05:30"])).into()
        }
        Type::Quantity => pick(rng, QUANTITIES).into(),
        Type::Any | Type::Raw => value!({"z": (text(rng)), "a": (vec![Value::Null, rng.bool().into()])}),
        Type::List(list) => (0..rng.usize(..3)).map(|_| sometimes_null(&list.items, rng, room)).collect(),
        Type::Map(map) => {
            Value::Object((0..rng.usize(..3)).map(|_| (text(rng), sometimes_null(&map.values, rng, room))).collect())
        }
        Type::Union(choices) => value(&choices.fields()[rng.usize(..choices.fields().len())].schema, rng, room),
        Type::Struct(fields) => {
            let is_kind = builtin::kinds().iter().any(|kind| Some(kind.type_name) == schema.name);
            let mut object = Value::object();
            for field in fields.fields() {
                let belongs_to_envelope = is_kind && matches!(field.name.as_str(), "apiVersion" | "kind");
                if !belongs_to_envelope && rng.usize(..fields.fields().len()) < 6 {
                    *object.make_map().slot(&field.name) = sometimes_null(&field.schema, rng, room);
                }
            }
            object
        }
    }
}

fn sometimes_null(schema: &Schema, rng: &mut Rng, room: usize) -> Value {
    if rng.u8(..10) == 0 { Value::Null } else { value(schema, rng, room) }
}

/// Now and then long enough for the length of every message around it to take two bytes, or three.
fn text(rng: &mut Rng) -> String {
    match rng.u16(..1000) {
        0 => "x".repeat(17_000),
        1..50 => "x".repeat(rng.usize(100..140)),
        _ => pick(rng, TEXTS).to_owned(),
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
