//! What a scalar means.
//!
//! These are the rules of YAML 1.1 as Kubernetes applies them. `yes`, `on` and `y` are true, `0644` is octal and
//! `1_000` is a thousand. Dates and `12:30` stay text.

use base64::{Engine, prelude::BASE64_STANDARD};
use granit_parser::Tag;

use super::build::Problem;
use crate::{Text, Value, digits::split_sign, format_text};

/// Something that has been read, before it is known whether it serves as a key or as a value.
#[derive(Clone)]
pub(super) enum Node {
    Value(Value),
    /// It may be whole or infinite.
    Float(f64),
    /// An integer from 2^63 on.
    Unsigned(u64),
    /// `<<`
    Merge,
}

impl Node {
    /// The meaning of a scalar with no quotes and no tag.
    pub(super) fn plain(text: &str) -> Self {
        Self::other_than_text(text).unwrap_or_else(|| Self::text(text))
    }

    /// The meaning of a scalar with a tag. One that is unknown makes it text.
    pub(super) fn tagged(tag: &Tag, text: &str) -> Result<Self, Problem> {
        let name = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
        match (&*name, Self::plain(text)) {
            ("null", node @ Self::Value(Value::Null))
            | ("bool", node @ Self::Value(Value::Bool(_)))
            | ("int", node @ (Self::Value(Value::Int(_)) | Self::Unsigned(_)))
            | ("float", node @ Self::Float(_))
            | ("merge", node @ Self::Merge) => Ok(node),
            ("float", Self::Value(Value::Int(number))) => Ok(Self::Float(number as f64)),
            ("null" | "bool" | "int" | "float", _) => Err(Problem::WrongTag),
            ("binary", _) => {
                let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).map_err(|_| Problem::WrongTag)?;
                Ok(Self::text(&String::from_utf8_lossy(&bytes)))
            }
            _ => Ok(Self::text(text)),
        }
    }

    pub(super) fn text(text: &str) -> Self {
        Self::Value(Value::String(text.into()))
    }

    /// The meaning of a plain scalar, unless that is its text.
    pub(super) fn other_than_text(text: &str) -> Option<Self> {
        Some(match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Value(Value::Null),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Self::Value(Value::Bool(true))
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
                Self::Value(Value::Bool(false))
            }
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            "<<" => Self::Merge,
            _ => return number(text),
        })
    }

    pub(super) fn into_value(self) -> Result<Value, Problem> {
        match self {
            Self::Value(value) => Ok(value),
            Self::Float(float) if float.is_finite() => Ok(through_json(float)),
            Self::Float(_) => Err(Problem::NotFinite),
            Self::Unsigned(number) => Ok(Value::Float(number as f64)),
            Self::Merge => Ok("<<".into()),
        }
    }

    /// JSON has only text for keys, so `on` becomes "true" and `0x10` becomes "16".
    pub(super) fn into_key(self) -> Result<Text, Problem> {
        match self {
            Self::Value(Value::String(text)) => Ok(text),
            Self::Value(value @ (Value::Bool(_) | Value::Int(_))) => Ok(format_text!("{value}")),
            Self::Float(float) => Ok(float_key(float as f32)),
            _ => Err(Problem::Key),
        }
    }
}

/// What a finite float is after being written as JSON and read again: `15.0` is the integer 15.
pub(super) fn through_json(float: f64) -> Value {
    format_text!("{float}").parse().map_or(Value::Float(float), Value::Int)
}

fn number(text: &str) -> Option<Node> {
    let is_digit = |c: char| c.is_ascii_digit();
    let well_placed = match text.as_bytes().first()? {
        b'0'..=b'9' | b'+' | b'-' => true,
        // After a leading point, underscores may only stand between digits.
        b'.' => text
            .match_indices('_')
            .all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)),
        _ => false,
    };
    let text: Text = well_placed.then(|| text.split('_').collect())?;
    integer(&text).or_else(|| text.parse().ok().filter(|float: &f64| float.is_finite()).map(Node::Float))
}

fn integer(text: &str) -> Option<Node> {
    let (negative, unsigned) = split_sign(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    match i64::try_from(if negative { -i128::from(size) } else { size.into() }) {
        Ok(number) => Some(Node::Value(Value::Int(number))),
        Err(_) => (text == unsigned).then_some(Node::Unsigned(size)),
    }
}

/// Go's `%g`, in single precision.
fn float_key(float: f32) -> Text {
    let scientific = format_text!("{float:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>() {
        Ok(-4..6) => format_text!("{float}"),
        Ok(exponent) => format_text!("{digits}e{exponent:+03}"),
        Err(_) if float.is_nan() => ".nan".into(),
        Err(_) => if float < 0.0 { "-.inf" } else { ".inf" }.into(),
    }
}
