//! `'%d of %s'.format([1, 'a'])`. Doubles come out as they do in Go's American English locale.

use std::borrow::Cow;

use super::{Call, Declaration, Price, method, strings::quote};
use crate::{
    Error, Type,
    budget::Meter,
    val::{Outcome, Val},
};

pub(super) const FUNCTIONS: &[Declaration] =
    &[method("format", "string, list(dyn) -> string", format).priced(Price::Scan)];

const DEFAULT_PRECISION: u8 = 6;

enum Piece<'t> {
    Text(&'t str),
    Clause { verb: char, precision: u8 },
}

/// Takes the next piece off a template that is not empty.
fn take_piece<'t>(template: &mut &'t str) -> Result<Piece<'t>, String> {
    let (piece, rest) = match template.strip_prefix('%') {
        None => {
            let (text, rest) = template.split_at(template.find('%').unwrap_or(template.len()));
            (Piece::Text(text), rest)
        }
        Some(rest) if rest.starts_with('%') => (Piece::Text("%"), &rest[1..]),
        Some(rest) => {
            let end = rest.find(|c: char| c != '.' && !c.is_ascii_digit()).ok_or("the last clause has no verb")?;
            let (digits, mut rest) = (&rest[..end], rest[end..].chars());
            let precision = match digits.strip_prefix('.') {
                None if digits.is_empty() => Some(DEFAULT_PRECISION),
                digits => digits.and_then(|digits| digits.parse().ok()),
            };
            let precision = precision.ok_or("a precision must be a dot and a number up to 255")?;
            let verb = rest.next().filter(|verb| "sdfebxXo".contains(*verb)).ok_or("unrecognized formatting clause")?;
            (Piece::Clause { verb, precision }, rest.as_str())
        }
    };
    *template = rest;
    Ok(piece)
}

fn check_verb(verb: char, type_name: &str) -> Result<(), String> {
    let takes = match verb {
        'd' | 'o' => "int uint",
        'b' => "int uint bool",
        'x' | 'X' => "int uint string bytes",
        'f' | 'e' => "double string",
        _ => {
            "int uint double bool string bytes list map type null_type google.protobuf.Duration google.protobuf.Timestamp"
        }
    };
    if type_name == "dyn" || takes.split(' ').any(|each| each == type_name) {
        return Ok(());
    }
    Err(format!("error during formatting: %{verb} cannot be used on {type_name}"))
}

/// Checks a template against the types of its arguments.
pub(crate) fn check<'s>(mut template: &str, mut types: impl Iterator<Item = Type<'s>>) -> Result<(), String> {
    while !template.is_empty() {
        if let Piece::Clause { verb, .. } = take_piece(&mut template)? {
            check_verb(verb, types.next().ok_or("too few arguments supplied to string.format")?.name())?;
        }
    }
    types.next().map_or(Ok(()), |_| Err("too many arguments supplied to string.format".into()))
}

fn format<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let (mut template, mut args) = (c.str(0)?, c.list(1)?.iter());
    let mut out = Output { text: String::new(), meter: c.meter };
    while !template.is_empty() {
        match take_piece(&mut template).map_err(Error::failed)? {
            Piece::Text(text) => out.push(text)?,
            Piece::Clause { verb, precision } => {
                let arg = args.next().ok_or_else(|| Error::failed("too few arguments supplied to string.format"))??;
                check_verb(verb, arg.type_name()).map_err(Error::failed)?;
                out.clause(verb, precision.into(), &arg)?;
            }
        }
    }
    Ok(out.text.into())
}

struct Output<'m> {
    text: String,
    meter: &'m Meter<'m>,
}

impl Output<'_> {
    fn push(&mut self, text: &str) -> Result<(), Error> {
        self.meter.work(1)?;
        self.meter.reserve::<u8>(text.len()).map(|()| self.text.push_str(text))
    }

    fn clause(&mut self, verb: char, precision: usize, arg: &Val) -> Result<(), Error> {
        let text = match (verb, arg) {
            ('s', Val::List(_) | Val::Map(_)) => return self.nested(arg),
            ('s' | 'd', _) => arg.text()?,
            ('f', _) => localized(double(arg)?, |size| fixed(size, precision)).into(),
            // Kubernetes takes this precision for a width.
            ('e', _) => format!("{:>precision$}", localized(double(arg)?, scientific)).into(),
            ('X', _) => in_base('x', arg).to_ascii_uppercase().into(),
            _ => in_base(verb, arg).into(),
        };
        self.push(&text)
    }

    /// Within a list or a map, a value looks like its literal.
    fn nested(&mut self, value: &Val) -> Result<(), Error> {
        let text: Cow<str> = match value {
            Val::List(_) | Val::Map(_) => return self.container(value),
            Val::String(text) => quote(text, char::is_control).into(),
            Val::Bytes(_) => format!("b{}", quote(&value.text()?, char::is_control)).into(),
            Val::Double(double) if double.is_finite() => format!("{double:.6}").into(),
            Val::Double(_) => format!("\"{}\"", value.text()?).into(),
            Val::Duration(_) => format!("duration(\"{}\")", value.text()?).into(),
            Val::Timestamp(timestamp) => format!("timestamp(\"{timestamp}\")").into(),
            _ => value.text()?,
        };
        self.push(&text)
    }

    fn container(&mut self, container: &Val) -> Result<(), Error> {
        let is_map = matches!(container, Val::Map(_));
        self.push(if is_map { "{" } else { "[" })?;
        for (index, (key, value)) in container.entries()?.enumerate() {
            self.push(if index > 0 { ", " } else { "" })?;
            if is_map {
                self.nested(&key)?;
                self.push(":")?;
            }
            self.nested(&value?)?;
        }
        self.push(if is_map { "}" } else { "]" })
    }
}

fn in_base(verb: char, arg: &Val) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let number = match arg {
        Val::String(text) => return hex(text.as_bytes()),
        Val::Bytes(bytes) => return hex(bytes),
        Val::Bool(truth) => i128::from(*truth),
        _ => arg.whole_number().unwrap_or_default(),
    };
    let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    match verb {
        'b' => format!("{sign}{size:b}"),
        'o' => format!("{sign}{size:o}"),
        _ => format!("{sign}{size:x}"),
    }
}

fn double(arg: &Val) -> Result<f64, Error> {
    match arg {
        Val::String(text) if matches!(&**text, "NaN" | "Infinity" | "-Infinity") => text.parse().ok(),
        _ => arg.number(),
    }
    .ok_or_else(|| Error::failed("error during formatting: %f and %e cannot be used on this string"))
}

fn localized(double: f64, digits: impl Fn(f64) -> String) -> String {
    let sign = if double < 0.0 { "-" } else { "" };
    match double.abs() {
        f64::INFINITY => format!("{sign}∞"),
        size if size.is_nan() => "NaN".into(),
        size => format!("{sign}{}", digits(size)),
    }
}

/// `1,234.50`
fn fixed(size: f64, precision: usize) -> String {
    let mut text = format!("{size:.precision$}");
    for at in (1..text.find('.').unwrap_or(text.len()).saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `1.234500×10⁰³`
fn scientific(size: f64) -> String {
    let plain = format!("{size:.6e}");
    let (digits, power) = plain.split_once('e').unwrap_or_default();
    let raise = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
    let raised: String = format!("{:0>2}", power.trim_start_matches('-')).chars().filter_map(raise).collect();
    format!("{digits}×10{}{raised}", if power.starts_with('-') { "⁻" } else { "" })
}
