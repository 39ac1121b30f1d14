//! Regular expressions, in Go's syntax. A constant one is compiled with its program.

use std::sync::Arc;

use keelplane_schema::custom::go_regex;
use regex::Regex;

use super::{Call, Declaration, Price, function, method};
use crate::{
    Error,
    val::{Outcome, Val},
};

pub(super) const FUNCTIONS: &[Declaration] = &[
    function("matches", "string, string -> bool", matches),
    method("matches", "string, string -> bool", matches).priced(Price::Match),
    method("find", "string, string -> string", find).priced(Price::Match),
    method("findAll", "string, string -> list(string); string, string, int -> list(string)", find_all)
        .priced(Price::Match),
];

/// The steps of work that compiling a computed pattern counts for.
const WORK_TO_COMPILE: usize = 20_000;

pub(crate) struct Pattern {
    regex: Regex,
    pub(crate) source_chars: usize,
}

impl Pattern {
    pub(crate) fn compile(source: &str) -> Result<Self, Error> {
        let regex = go_regex(source).map_err(|why| Error::failed(format_args!("error parsing regexp: {why}")))?;
        Ok(Self { regex, source_chars: source.chars().count() })
    }
}

fn pattern(c: Call) -> Result<Arc<Pattern>, Error> {
    if let Val::Pattern(constant) = c.arg(1)? {
        return Ok(constant.clone());
    }
    c.meter.work(WORK_TO_COMPILE)?;
    Pattern::compile(c.str(1)?).map(Arc::new)
}

fn matches<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    Ok(pattern(c)?.regex.is_match(c.str(0)?).into())
}

fn find<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    Ok(Val::copy_of(pattern(c)?.regex.find(c.str(0)?).map_or("", |found| found.as_str())))
}

fn find_all<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    c.strings(pattern(c)?.regex.find_iter(c.str(0)?).take(c.limit(2)?).map(|found| found.as_str()))
}
