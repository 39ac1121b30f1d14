//! The text of a label selector.
//!
//! ```text
//! selector    = [ requirement { "," requirement } ]
//! requirement = "!" key | key [ ( "=" | "==" | "!=" ) value | ( ">" | "<" ) integer | ( "in" | "notin" ) set ]
//! set         = "(" value { "," value } ")"
//! ```
//!
//! A value may be empty, so `()` is the set of the empty string. `in` and `notin` are good keys and values too.

use super::{
    Requirement, SelectorError, Test,
    cursor::{Cursor, is_space},
    label::{checked_key, checked_value},
};
use crate::Text;

pub(super) fn parse(text: &str) -> Result<Vec<Requirement>, SelectorError> {
    let mut cursor = Cursor::new("label", text)?;
    let mut requirements = Vec::new();
    while !cursor.skip_space().rest().is_empty() {
        if !requirements.is_empty() {
            cursor.require(",")?;
        }
        cursor.check_room(requirements.len())?;
        requirements.push(requirement(&mut cursor)?);
    }
    Ok(requirements)
}

fn requirement(cursor: &mut Cursor) -> Result<Requirement, SelectorError> {
    let negated = cursor.accept("!");
    let start = cursor.skip_space();
    let key = match word(cursor) {
        "" => return Err(start.expected("a key")),
        key => checked_key(key).map_err(|problem| start.error(problem))?,
    };
    Ok(Requirement { key, test: if negated { Test::DoesNotExist } else { test(cursor)? } })
}

fn test(cursor: &mut Cursor) -> Result<Test, SelectorError> {
    let start = cursor.skip_space();
    if start.rest().is_empty() || start.rest().starts_with(',') {
        return Ok(Test::Exists);
    }
    let symbol = ["==", "=", "!=", ">", "<"].into_iter().find(|symbol| cursor.eat(symbol));
    match symbol.unwrap_or_else(|| word(cursor)) {
        "=" | "==" => value(cursor).map(Test::Equals),
        "!=" => value(cursor).map(Test::NotEquals),
        ">" => integer(cursor).map(Test::GreaterThan),
        "<" => integer(cursor).map(Test::LessThan),
        "in" => set(cursor).map(Test::In),
        "notin" => set(cursor).map(Test::NotIn),
        _ => Err(start.expected("one of =, ==, !=, <, >, in and notin")),
    }
}

fn set(cursor: &mut Cursor) -> Result<Vec<Text>, SelectorError> {
    cursor.require("(")?;
    let mut values = vec![value(cursor)?];
    while cursor.accept(",") {
        values.push(value(cursor)?);
    }
    // Kubernetes takes commas in pairs, and wants a value after a pair.
    let final_commas = values.iter().skip(1).rev().take_while(|value| value.is_empty()).count();
    if final_commas > 0 && final_commas % 2 == 0 {
        return Err(cursor.expected("a value after two commas"));
    }
    if cursor.accept(")") { Ok(values) } else { Err(cursor.expected("',' or ')'")) }
}

/// It has to be a label value as well, which rules out a sign.
fn integer(cursor: &mut Cursor) -> Result<i64, SelectorError> {
    let start = cursor.skip_space();
    value(cursor)?.parse().map_err(|_| start.expected("an integer"))
}

fn value(cursor: &mut Cursor) -> Result<Text, SelectorError> {
    let start = cursor.skip_space();
    checked_value(word(cursor)).map_err(|problem| start.error(problem))
}

fn word<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.take_while(|c| !is_space(c) && !"=!(),<>".contains(c))
}
