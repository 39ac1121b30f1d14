//! The normal form of values that have no parts for a schema to describe.

use std::ops::Range;

use base64::{
    Engine,
    alphabet::STANDARD as ALPHABET,
    engine::general_purpose::{GeneralPurpose, PAD, STANDARD},
};
use keelplane_object::{RawJson, Text, Value, quantity::Quantity, time::Time};

use crate::Type;

/// In Unix seconds. No client could read another year back, so one such object would break every list.
const FOUR_DIGIT_YEARS: Range<i64> = -62_167_219_200..253_402_300_800;

/// Go does not insist that the bits left over in the last character are zero.
const GO_BASE64: GeneralPurpose = GeneralPurpose::new(&ALPHABET, PAD.with_decode_allow_trailing_bits(true));

/// Gives a value that is not null its normal form, or says what is wrong with it.
pub(crate) fn conform(ty: &Type, value: &mut Value) -> Result<(), String> {
    *value = match (ty, &*value) {
        (Type::Any, _) | (Type::Bool, Value::Bool(_)) | (Type::IntOrString, Value::String(_)) => return Ok(()),
        (Type::Int64 | Type::Number, Value::Int(_)) => return Ok(()),
        (Type::Int32 | Type::IntOrString, Value::Int(number)) if i32::try_from(*number).is_ok() => return Ok(()),
        (Type::Number, Value::Float(float)) => number(*float),
        (Type::Bytes, Value::String(text)) if STANDARD.decode(text).is_ok() => return Ok(()),
        (Type::Bytes, Value::String(_) | Value::Array(_)) => bytes(&loose_bytes(value).ok_or("illegal base64 data")?),
        (Type::Time, Value::String(text)) => match Time::parse(text).map_err(|_| expected(ty))? {
            // The usual spelling is the only one of its length, and writing it again would cost more than reading it.
            parsed if text.len() == "2006-01-02T15:04:05Z".len() && !parsed.is_zero() => return Ok(()),
            parsed => time(ty, parsed)?,
        },
        (Type::MicroTime, Value::String(text)) => time(ty, Time::parse_micro(text).map_err(|_| expected(ty))?)?,
        (Type::Quantity, _) => Quantity::from_value(value).map_err(|error| error.to_string())?.into(),
        (Type::Raw, _) => Value::Raw(RawJson::of(value)),
        _ => return Err(format!("cannot unmarshal {}: {}", go_name(value), expected(ty))),
    };
    Ok(())
}

/// A whole number is an integer, however it was written.
pub(crate) fn number(float: f64) -> Value {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    if float.fract() == 0.0 && float.abs() <= EXACT { Value::Int(float as i64) } else { Value::Float(float) }
}

pub(crate) fn bytes(bytes: &[u8]) -> Value {
    STANDARD.encode(bytes).into()
}

pub(crate) fn time(ty: &Type, time: Time) -> Result<Value, &'static str> {
    match ty {
        _ if !FOUR_DIGIT_YEARS.contains(&time.unix_seconds()) => Err("a time lies outside the years 0 to 9999"),
        _ if time.unix_seconds() == Time::ZERO.unix_seconds() => Ok(Value::Null),
        Type::MicroTime => Ok(time.to_rfc3339_micro().into()),
        _ => Ok(time.to_rfc3339().into()),
    }
}

/// The other spellings that Go takes for bytes: base64 over several lines, and an array of numbers.
fn loose_bytes(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Array(items) => items.iter().map(|item| u8::try_from(item.as_i64()?).ok()).collect(),
        _ => GO_BASE64.decode(value.text().split(['\r', '\n']).collect::<Text>()).ok(),
    }
}

fn go_name(value: &Value) -> &'static str {
    match value {
        Value::Bool(_) => "bool",
        Value::Int(_) => "number",
        other => other.type_name(),
    }
}

fn expected(ty: &Type) -> String {
    let what = match ty {
        Type::Bool => "true or false",
        Type::Int32 => "an integer of 32 bits",
        Type::Int64 => "an integer of 64 bits",
        Type::Number => "a number",
        Type::String => "a string",
        Type::Bytes => "a string of base64",
        Type::Time => "a time such as 2006-01-02T15:04:05Z",
        Type::MicroTime => "a time such as 2006-01-02T15:04:05.000000Z",
        Type::Quantity => "a quantity such as 500m or 2Gi",
        Type::IntOrString => "a string or an integer of 32 bits",
        Type::List(_) => "an array",
        Type::Any | Type::Raw | Type::Map(_) | Type::Struct(_) | Type::Union(_) => "an object",
    };
    format!("expected {what}")
}
