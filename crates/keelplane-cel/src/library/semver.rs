//! Semantic versions.

use std::{cmp::Ordering, sync::Arc};

use semver::Version;

use super::{Call, Declaration, Price, function, method};
use crate::{Error, val::Val};

pub(super) const FUNCTIONS: &[Declaration] = &[
    function("semver", "string -> semver; string, bool -> semver", |c| {
        Version::parse(&source(c)?).map(|version| Val::Semver(Arc::new(version))).map_err(Error::failed)
    })
    .priced(Price::Scan),
    function("isSemver", "string -> bool; string, bool -> bool", |c| Ok(Version::parse(&source(c)?).is_ok().into()))
        .priced(Price::Scan),
    method("major", "semver -> int", |c| Ok(c.semver(0)?.major.cast_signed().into())),
    method("minor", "semver -> int", |c| Ok(c.semver(0)?.minor.cast_signed().into())),
    method("patch", "semver -> int", |c| Ok(c.semver(0)?.patch.cast_signed().into())),
    method("isGreaterThan", "semver, semver -> bool", |c| Ok(order(c)?.is_gt().into())),
    method("isLessThan", "semver, semver -> bool", |c| Ok(order(c)?.is_lt().into())),
    method("compareTo", "semver, semver -> int", |c| Ok(Val::Int(order(c)? as i64))),
];

fn order(c: Call) -> Result<Ordering, Error> {
    Ok(c.semver(0)?.cmp_precedence(c.semver(1)?))
}

/// The text to parse. If the second argument is true, `v01.2` becomes `1.2.0`.
fn source(c: Call) -> Result<String, Error> {
    let text = c.str(0)?;
    if c.maybe(1, Call::bool)? != Some(true) {
        return Ok(text.into());
    }
    let mut parts: Vec<_> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(without_leading_zeros).collect();
    parts.resize(3, "0");
    Ok(parts.join("."))
}

fn without_leading_zeros(mut part: &str) -> &str {
    while let [b'0', b'0'..=b'9', ..] = part.as_bytes() {
        part = &part[1..];
    }
    part
}
