//! Fuzz targets for the parsers that Keelplane has of its own.
//!
//! A target feeds bytes to a parser, and panics unless what is accepted obeys a law, such as reading back the same.
//! Two drivers share them: seeded mutation in `tests/`, and libFuzzer. `docs/fuzzing.md` has the commands.

#![allow(clippy::expect_used, reason = "a panic is how a target reports a fault")]

mod cel;
mod codecs;
mod languages;
mod scalars;
mod selectors;

/// A parser under test.
pub struct Target {
    pub name: &'static str,
    /// Gives `None` for input that the parser refuses.
    pub check: fn(&[u8]) -> Option<()>,
    /// Valid inputs that show the grammar.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: &[Target] = &[
    codecs::JSON,
    codecs::YAML,
    codecs::PROTOBUF,
    languages::FIELD_SET,
    languages::JSON_PATH,
    cel::CEL,
    scalars::QUANTITY,
    scalars::DURATION,
    selectors::LABEL,
    selectors::FIELD,
    selectors::SHARD,
];

fn text(input: &[u8]) -> Option<&str> {
    str::from_utf8(input).ok()
}

fn seeds(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().into()).collect()
}
