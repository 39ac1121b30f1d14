//! Shard selectors, with which replicas of a controller divide a list or a watch between them.
//!
//! `shardRange(object.metadata.uid, '0x0000000000000000', '0x8000000000000000')` selects the objects whose UID has a
//! 64-bit FNV-1a hash from the first bound up to, but not including, the second. `||` joins ranges of one field.
//! The syntax is a corner of CEL, so white space, either kind of quote and grouping parentheses are all allowed.

use std::ops::Range;

use super::{SelectorError, cursor::Cursor};
use crate::Text;

/// One more than the largest hash.
const END: u128 = 1 << 64;

/// Selects objects by the hash of a field. The default selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShardSelector {
    text: Text,
    field: &'static str,
    ranges: Vec<Range<u128>>,
}

impl ShardSelector {
    /// Reads one or more ranges. The empty text is the default.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        let mut selector = Self::default();
        if !text.is_empty() {
            selector.read_ranges(&mut Cursor::new("shard", text)?)?;
            selector.text = text.into();
        }
        Ok(selector)
    }

    /// Whether no selector was given.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The text as it was given, which a list repeats in `shardInfo`.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it selects the object. `field` is asked for `metadata.uid` or `metadata.namespace`.
    pub fn matches<'a>(&self, field: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.is_empty() || {
            let hash = fnv1a(field(self.field).unwrap_or_default()).into();
            self.ranges.iter().any(|range| range.contains(&hash))
        }
    }

    /// With `||` the only operator, parentheses change nothing and need only be counted.
    fn read_ranges(&mut self, cursor: &mut Cursor) -> Result<(), SelectorError> {
        let mut open = 0_usize;
        loop {
            while cursor.accept("(") {
                open += 1;
            }
            self.read_range(cursor)?;
            while open > 0 && cursor.accept(")") {
                open -= 1;
            }
            if !cursor.accept("||") {
                break;
            }
        }
        match (open, cursor.rest()) {
            (0, "") => Ok(()),
            (0, _) => Err(cursor.expected("'||' or the end")),
            _ => Err(cursor.expected("'||' or ')'")),
        }
    }

    fn read_range(&mut self, cursor: &mut Cursor) -> Result<(), SelectorError> {
        cursor.check_room(self.ranges.len())?;
        cursor.require("shardRange")?;
        cursor.require("(")?;
        self.read_field(cursor)?;
        cursor.require(",")?;
        let first_bound = cursor.skip_space();
        let start = bound(cursor)?;
        cursor.require(",")?;
        let end = bound(cursor)?;
        if start >= end {
            return Err(first_bound.error(format_args!("the start, {start:#018x}, must be below the end, {end:#018x}")));
        }
        self.ranges.push(start..end);
        cursor.require(")")
    }

    fn read_field(&mut self, cursor: &mut Cursor) -> Result<(), SelectorError> {
        let start = cursor.skip_space();
        let field = match cursor.take_while(|c| c.is_ascii_alphanumeric() || c == '.' || c == '_') {
            "object.metadata.uid" => "metadata.uid",
            "object.metadata.namespace" => "metadata.namespace",
            _ => return Err(start.expected("object.metadata.uid or object.metadata.namespace")),
        };
        if !self.is_empty() && field != self.field {
            return Err(start.error(format_args!("all ranges must use one field, here object.{}", self.field)));
        }
        self.field = field;
        Ok(())
    }
}

fn bound(cursor: &mut Cursor) -> Result<u128, SelectorError> {
    let start = cursor.skip_space();
    let malformed = || start.expected("a quoted bound in lower-case hexadecimal, such as '0x8000000000000000'");
    let quote = ["'", "\""].into_iter().find(|quote| cursor.eat(quote)).ok_or_else(malformed)?;
    let digits = if cursor.eat("0x") { cursor.take_while(|c| matches!(c, '0'..='9' | 'a'..='f')) } else { "" };
    if digits.is_empty() || !cursor.eat(quote) {
        return Err(malformed());
    }
    let bound = u128::from_str_radix(digits, 16).ok().filter(|bound| digits.len() <= 16 || *bound == END);
    bound.ok_or_else(|| start.error("a bound has at most 16 digits, or is '0x10000000000000000'"))
}

fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
