//! Arithmetic, comparison, indexing and `size`.

use std::cmp::Ordering;

use super::{Body, Call, Declaration, Overload, Price, function, method};
use crate::{
    Error, Type,
    expr::Access,
    val::{Outcome, Val},
};

const NUMBERS: &str = "int, int -> int; uint, uint -> uint; double, double -> double";
const ORDERED: &str = "int, int -> bool; int, uint -> bool; int, double -> bool; \
                       uint, int -> bool; uint, uint -> bool; uint, double -> bool; \
                       double, int -> bool; double, uint -> bool; double, double -> bool; \
                       bool, bool -> bool; duration, duration -> bool; timestamp, timestamp -> bool";
const ORDERED_TEXTS: &str = "string, string -> bool; bytes, bytes -> bool";
const TIME_SUMS: &str =
    "duration, duration -> duration; timestamp, duration -> timestamp; duration, timestamp -> timestamp";
const TIME_DIFFERENCES: &str =
    "duration, duration -> duration; timestamp, duration -> timestamp; timestamp, timestamp -> duration";
const SIZED: &str = "string -> int; bytes -> int; list(A) -> int; map(A, B) -> int";

pub(super) const FUNCTIONS: &[Declaration] = &[
    Declaration {
        name: "_?_:_",
        is_method: false,
        signatures: "bool, A, A -> A",
        body: Body::Conditional,
        price: Price::Flat(0),
    },
    function("!_", "bool -> bool", |c| Ok((!c.bool(0)?).into())),
    function("-_", "int -> int; double -> double", negate),
    function("_+_", NUMBERS, add),
    function("_+_", TIME_SUMS, add),
    function("_+_", "string, string -> string; bytes, bytes -> bytes", add).priced(Price::Concatenate),
    function("_+_", "list(A), list(A) -> list(A)", add).priced(Price::Append),
    function("_-_", NUMBERS, subtract),
    function("_-_", TIME_DIFFERENCES, subtract),
    function("_*_", NUMBERS, |c| arithmetic(c, i64::checked_mul, u64::checked_mul, |a, b| a * b)),
    function("_/_", NUMBERS, divide),
    function("_%_", "int, int -> int; uint, uint -> uint", remainder),
    function("_==_", "A, A -> bool", equal).priced(Price::Equate),
    function("_!=_", "A, A -> bool", |c| Ok((!c.arg(0)?.equals(c.arg(1)?, c.meter)?).into())).priced(Price::Compare),
    function("_<_", ORDERED, |c| compare(c, Ordering::is_lt)),
    function("_<=_", ORDERED, |c| compare(c, Ordering::is_le)),
    function("_>_", ORDERED, |c| compare(c, Ordering::is_gt)),
    function("_>=_", ORDERED, |c| compare(c, Ordering::is_ge)),
    function("_<_", ORDERED_TEXTS, |c| compare(c, Ordering::is_lt)).priced(Price::Compare),
    function("_<=_", ORDERED_TEXTS, |c| compare(c, Ordering::is_le)).priced(Price::Compare),
    function("_>_", ORDERED_TEXTS, |c| compare(c, Ordering::is_gt)).priced(Price::Compare),
    function("_>=_", ORDERED_TEXTS, |c| compare(c, Ordering::is_ge)).priced(Price::Compare),
    function("@in", "A, list(A) -> bool", |c| Ok(c.list(1)?.contains(c.arg(0)?, c.meter)?.into()))
        .priced(Price::Membership),
    function("@in", "A, map(A, B) -> bool", is_key),
    function("_[_]", "list(A), int -> A; map(A, B), A -> B", index).priced(Price::Index),
    function("_[_]", "optional(list(A)), int -> optional(A); optional(map(A, B)), A -> optional(B)", index),
    function("size", SIZED, size),
    method("size", SIZED, size),
];

/// `in` on a constant list, once that has been made into a map.
pub(crate) static IN_CONSTANTS: Overload = Overload {
    name: "@in",
    is_method: false,
    parameters: Vec::new(),
    result: Type::Bool,
    generics: 0,
    body: Body::Strict(|c| if c.arg(0)?.is_primitive() { is_key(c) } else { Ok(false.into()) }),
    price: Price::Flat(0),
};

pub(super) fn overflow() -> Error {
    Error::failed("integer overflow")
}

fn arithmetic<'a>(
    c: Call<'_, 'a>,
    ints: fn(i64, i64) -> Option<i64>,
    uints: fn(u64, u64) -> Option<u64>,
    doubles: fn(f64, f64) -> f64,
) -> Outcome<'a> {
    match *c.args {
        [Val::Int(a), Val::Int(b)] => ints(a, b).map(Val::Int).ok_or_else(overflow),
        [Val::Uint(a), Val::Uint(b)] => uints(a, b).map(Val::Uint).ok_or_else(overflow),
        [Val::Double(a), Val::Double(b)] => Ok(doubles(a, b).into()),
        _ => Err(Error::NoOverload),
    }
}

fn negate<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match c.args {
        [Val::Double(double)] => Ok((-double).into()),
        _ => c.int(0)?.checked_neg().map(Val::Int).ok_or_else(overflow),
    }
}

pub(super) fn add<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match c.args {
        [Val::String(a), Val::String(b)] => Ok([&**a, b].concat().into()),
        [Val::Bytes(a), Val::Bytes(b)] => Ok(Val::Bytes([&**a, b].concat().into())),
        [Val::List(a), Val::List(b)] => a.plus(b, c.meter).map(Val::List),
        [Val::Duration(a), Val::Duration(b)] => a.checked_add(*b).map(Val::Duration).ok_or_else(overflow),
        [Val::Timestamp(time), Val::Duration(by)] | [Val::Duration(by), Val::Timestamp(time)] => {
            time.shifted(*by).map(Val::Timestamp)
        }
        _ => arithmetic(c, i64::checked_add, u64::checked_add, |a, b| a + b),
    }
}

fn subtract<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match c.args {
        [Val::Duration(a), Val::Duration(b)] => a.checked_sub(*b).map(Val::Duration).ok_or_else(overflow),
        [Val::Timestamp(a), Val::Timestamp(b)] => a.nanos_since(*b).map(Val::Duration).ok_or_else(overflow),
        [Val::Timestamp(time), Val::Duration(by)] => {
            time.shifted(by.checked_neg().ok_or_else(overflow)?).map(Val::Timestamp)
        }
        _ => arithmetic(c, i64::checked_sub, u64::checked_sub, |a, b| a - b),
    }
}

fn divide<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match c.args {
        [_, Val::Int(0) | Val::Uint(0)] => Err(Error::failed("division by zero")),
        _ => arithmetic(c, i64::checked_div, u64::checked_div, |a, b| a / b),
    }
}

fn remainder<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match c.args {
        [_, Val::Int(0) | Val::Uint(0)] => Err(Error::failed("modulus by zero")),
        // Doubles match neither overload, so they never get here.
        _ => arithmetic(c, i64::checked_rem, u64::checked_rem, |a, b| a % b),
    }
}

/// Values of different types are unequal. But Kubernetes' own containers and types fail, if they are on the left.
fn equal<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let (left, right) = (c.arg(0)?, c.arg(1)?);
    let is_strict = left.has_schema()
        || matches!(left, Val::Quantity(_) | Val::Url(_) | Val::Semver(_) | Val::Ip(_) | Val::Cidr(_));
    if is_strict && !matches!(right, Val::Null) && left.type_name() != right.type_name() {
        return Err(Error::NoOverload);
    }
    left.equals(right, c.meter).map(Val::Bool)
}

fn compare<'a>(c: Call<'_, 'a>, holds: fn(Ordering) -> bool) -> Outcome<'a> {
    Ok(holds(c.arg(0)?.order(c.arg(1)?)?).into())
}

fn is_key<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let Val::Map(map) = c.arg(1)? else { return Err(Error::NoOverload) };
    Ok(map.find(c.arg(0)?, c.meter)?.is_some().into())
}

fn index<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    c.arg(0)?.access(c.arg(1)?, Access::Required, c.meter)
}

fn size<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    match c.arg(0)? {
        sized @ (Val::String(_) | Val::Bytes(_) | Val::List(_) | Val::Map(_)) => Ok(sized.size().into()),
        _ => Err(Error::NoOverload),
    }
}
