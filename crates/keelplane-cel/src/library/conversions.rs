//! The functions that are named after types.

use keelplane_object::time::GoDuration;

use super::{Call, Declaration, Price, function, operators::overflow, time::Timestamp};
use crate::{
    Error,
    val::{Outcome, Val},
};

const PRINTABLE: &str = "string -> string; bool -> string; int -> string; uint -> string; double -> string; \
                         duration -> string; timestamp -> string; ip -> string; cidr -> string";

pub(super) const FUNCTIONS: &[Declaration] = &[
    function("dyn", "A -> dyn", |c| c.arg(0).cloned()).priced(Price::Identity),
    function("type", "A -> type", |c| Ok(Val::Type(c.arg(0)?.type_name()))),
    function("bool", "bool -> bool; string -> bool", bool),
    function("int", "int -> int; uint -> int; double -> int; string -> int; duration -> int; timestamp -> int", int),
    function("uint", "uint -> uint; int -> uint; double -> uint; string -> uint", uint),
    function("double", "double -> double; int -> double; uint -> double; string -> double", double),
    function("string", PRINTABLE, string),
    function("string", "bytes -> string", string).priced(Price::COPY),
    function("bytes", "bytes -> bytes", |c| c.arg(0).cloned()),
    function("bytes", "string -> bytes", |c| Ok(Val::Bytes(c.str(0)?.as_bytes().into())))
        .priced(Price::Rewrite { times: 4, plus: 0 }),
    // Kubernetes declares a conversion from `int`, and then fails it.
    function("duration", "duration -> duration; string -> duration; int -> duration", duration),
    function("timestamp", "timestamp -> timestamp; string -> timestamp; int -> timestamp", timestamp),
];

fn parse<'a>(c: Call, to: &str, parser: impl FnOnce(&str) -> Option<Val<'a>>) -> Outcome<'a> {
    parser(c.str(0)?).ok_or_else(|| Error::failed(format_args!("type conversion error from 'string' to '{to}'")))
}

fn bool<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    c.bool(0).map(Val::Bool).or_else(|_| {
        parse(c, "bool", |text| match text {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true.into()),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false.into()),
            _ => None,
        })
    })
}

fn int<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match *c.arg(0)? {
        Val::Int(int) | Val::Duration(int) => Ok(int.into()),
        Val::Uint(uint) => uint.try_into().map(Val::Int).map_err(|_| overflow()),
        Val::Double(double) => (double.abs() < i64::MAX as f64).then_some(Val::Int(double as i64)).ok_or_else(overflow),
        Val::Timestamp(timestamp) => Ok(timestamp.time.unix_seconds().into()),
        _ => parse(c, "int", |text| text.parse().ok().map(Val::Int)),
    }
}

fn uint<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match *c.arg(0)? {
        Val::Uint(uint) => Ok(Val::Uint(uint)),
        Val::Int(int) => int.try_into().map(Val::Uint).map_err(|_| overflow()),
        Val::Double(double) if (0.0..u64::MAX as f64).contains(&double) => Ok(Val::Uint(double as u64)),
        Val::Double(_) => Err(overflow()),
        _ => parse(c, "uint", |text| text.parse().ok().filter(|_| !text.starts_with('+')).map(Val::Uint)),
    }
}

fn double<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    if let Some(number) = c.arg(0)?.number() {
        return Ok(number.into());
    }
    // "inf" is infinite, but "1e400" is out of range.
    parse(c, "double", |text| {
        let is_in_range = |double: &f64| !double.is_infinite() || !text.ends_with(|c: char| c.is_ascii_digit());
        text.parse().ok().filter(is_in_range).map(Val::Double)
    })
}

fn string<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match c.arg(0)? {
        string @ Val::String(_) => Ok(string.clone()),
        other => Ok(Val::copy_of(&other.text()?)),
    }
}

fn duration<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match *c.arg(0)? {
        Val::Duration(nanos) => Ok(Val::Duration(nanos)),
        _ => GoDuration::parse(c.str(0)?).map(|duration| Val::Duration(duration.0)).map_err(Error::failed),
    }
}

fn timestamp<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match *c.arg(0)? {
        Val::Timestamp(timestamp) => Ok(Val::Timestamp(timestamp)),
        Val::Int(seconds) => Timestamp::from_unix(seconds).map(Val::Timestamp),
        _ => Timestamp::parse(c.str(0)?).map(Val::Timestamp),
    }
}
