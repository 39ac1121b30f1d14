//! The YAML writer. It lays a value out as kubectl does, and quotes whatever a reader of YAML 1.1 or 1.2 might take
//! for something other than text.

use std::io::Write;

use super::{is_printable, scalar::Node};
use crate::{Map, Value, format_text, json};

/// Deeper collections are written on one line, so that indentation cannot multiply the size of an answer.
const MAX_INDENT: usize = 64;

/// Readers look only 1024 characters ahead for the colon after a key. A longer one is announced with `?`.
const MAX_IMPLICIT_KEY: usize = 1000;

/// Appends one document, which ends with a line break.
pub fn write(out: &mut Vec<u8>, value: &Value) {
    block(out, value, 0, false);
    out.push(b'\n');
}

/// Writes a value whose lines belong at column `indent`. Unless it follows a key, the output is there already.
fn block(out: &mut Vec<u8>, value: &Value, indent: usize, after_key: bool) {
    let has_room = indent <= MAX_INDENT;
    match value {
        Value::Raw(raw) if let Ok(value) = raw.parse() => block(out, &value, indent, after_key),
        Value::Object(map) if has_room && !map.is_empty() => mapping(out, map, indent, after_key),
        Value::Array(items) if has_room && !items.is_empty() => {
            // The dashes stand in the column of their key.
            let indent = if after_key { indent - 2 } else { indent };
            for (index, item) in items.iter().enumerate() {
                if index > 0 || after_key {
                    new_line(out, indent);
                }
                out.extend_from_slice(b"- ");
                block(out, item, indent + 2, false);
            }
        }
        _ => {
            out.extend(after_key.then_some(b' '));
            match value {
                Value::String(text) if indent > 0 && fits_literal(text) => literal(out, text, indent),
                Value::String(text) => string(out, text),
                _ => flow(out, value),
            }
        }
    }
}

fn mapping(out: &mut Vec<u8>, map: &Map, indent: usize, after_key: bool) {
    for (index, (key, value)) in map.iter().enumerate() {
        if index > 0 || after_key {
            new_line(out, indent);
        }
        if write_key(out, key, string) {
            new_line(out, indent);
        }
        out.push(b':');
        block(out, value, indent + 2, true);
    }
}

/// Writes a value on one line.
fn flow(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Raw(raw) if let Ok(value) = raw.parse() => flow(out, &value),
        Value::String(text) => quoted(out, text),
        Value::Float(float) if float.is_finite() => write_float(out, *float),
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend_from_slice(if index == 0 { b"" } else { b", " });
                flow(out, item);
            }
            out.push(b']');
        }
        Value::Object(map) => {
            out.push(b'{');
            for (index, (key, value)) in map.iter().enumerate() {
                out.extend_from_slice(if index == 0 { b"" } else { b", " });
                write_key(out, key, quoted);
                out.extend_from_slice(b": ");
                flow(out, value);
            }
            out.push(b'}');
        }
        _ => json::write(out, value),
    }
}

/// Tells whether the key had to be announced.
fn write_key(out: &mut Vec<u8>, key: &str, spell: fn(&mut Vec<u8>, &str)) -> bool {
    let start = out.len();
    spell(out, key);
    let is_long = out.len() - start > MAX_IMPLICIT_KEY;
    if is_long {
        out.splice(start..start, *b"? ");
    }
    is_long
}

/// YAML 1.1 wants a point and a signed exponent wherever there is an exponent.
fn write_float(out: &mut Vec<u8>, float: f64) {
    let text = format_text!("{}", Value::Float(float));
    let _ = match text.split_once('e') {
        Some((digits, exponent)) if !digits.contains('.') => write!(out, "{digits}.0e{exponent}"),
        _ => write!(out, "{text}"),
    };
}

fn string(out: &mut Vec<u8>, text: &str) {
    if fits_plain(text) { out.extend_from_slice(text.as_bytes()) } else { quoted(out, text) }
}

fn quoted(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            '\n' | '\r' | '\t' => write!(out, "{}", c.escape_default()),
            _ if is_visible(c) => out.write_all(c.encode_utf8(&mut [0; 4]).as_bytes()),
            _ => write!(out, "\\u{:04X}", u32::from(c)),
        };
    }
    out.push(b'"');
}

fn literal(out: &mut Vec<u8>, text: &str, indent: usize) {
    let (header, lines) = text.strip_suffix('\n').map_or(("|-", text), |lines| ("|", lines));
    out.extend_from_slice(header.as_bytes());
    for line in lines.split('\n') {
        new_line(out, if line.is_empty() { 0 } else { indent });
        out.extend_from_slice(line.as_bytes());
    }
}

fn new_line(out: &mut Vec<u8>, indent: usize) {
    out.push(b'\n');
    out.resize(out.len() + indent, b' ');
}

fn fits_plain(text: &str) -> bool {
    let starts_well = if text.starts_with(|c: char| c.is_ascii_digit()) {
        !resembles_number_or_time(text)
    } else {
        text.strip_prefix("--").unwrap_or(text).starts_with(|c: char| c.is_alphabetic() || c == '/')
    };
    starts_well
        && text.chars().all(is_visible)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && Node::other_than_text(text).is_none()
}

/// Other readers know more of these than Kubernetes does: `12:30`, `2021-01-01`, numbers of any size.
fn resembles_number_or_time(text: &str) -> bool {
    text.contains(':')
        || ["0x", "0o", "0b"].iter().any(|prefix| text.starts_with(prefix))
        || text.chars().all(|c| c.is_ascii_digit() || "+-._,eE".contains(c))
}

/// Several lines, whose ends need no indicator of indentation or of kept blank lines.
fn fits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.strip_suffix('\n').unwrap_or(text).ends_with(char::is_whitespace)
        && text.chars().all(|c| is_visible(c) || c == '\n' || c == '\t')
}

/// Printable, and neither a line break in YAML 1.1 nor a byte order mark.
fn is_visible(c: char) -> bool {
    is_printable(c) && !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}
