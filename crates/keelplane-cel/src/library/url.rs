//! Absolute URLs and absolute paths.

use std::{collections::BTreeMap, sync::Arc};

use keelplane_object::url;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use super::{Call, Declaration, Price, function, method};
use crate::{
    Error,
    val::{Map, MapBuilder, Outcome, Val},
};

pub(super) const FUNCTIONS: &[Declaration] = &[
    function("url", "string -> url", |c| Ok(Val::Url(Arc::new(Url::parse(c.str(0)?)?)))).priced(Price::COPY),
    function("isURL", "string -> bool", |c| Ok(url::Url::parse_request(c.str(0)?).is_ok().into())),
    method("getScheme", "url -> string", |c| Ok(c.url(0)?.parts().scheme.to_ascii_lowercase().into())),
    method("getHost", "url -> string", |c| Ok(unescaped(c.url(0)?.parts().host))),
    method("getHostname", "url -> string", |c| Ok(unescaped(c.url(0)?.host_and_port().0))),
    method("getPort", "url -> string", |c| Ok(Val::copy_of(c.url(0)?.host_and_port().1))),
    method("getEscapedPath", "url -> string", |c| Ok(escaped_path(c.url(0)?.parts().path).into())),
    method("getQuery", "url -> map(string, list(string))", query),
];

/// What a path may not hold, besides all that is not ASCII.
const ILLEGAL: &str = " \"#<>?\\^`{|}";

/// Those, and what Go escapes too once it has to rewrite a path.
const ESCAPED: AsciiSet = with_all(with_all(CONTROLS.add(b'%'), ILLEGAL.as_bytes()), b"!'()*[]");

const fn with_all(set: AsciiSet, bytes: &[u8]) -> AsciiSet {
    if let [first, rest @ ..] = bytes { with_all(set.add(*first), rest) } else { set }
}

/// A text that is known to parse.
pub(crate) struct Url(Box<str>);

impl Url {
    fn parse(text: &str) -> Result<Self, Error> {
        let parsed = url::Url::parse_request(text).and_then(|_| url::Url::parse(text));
        parsed.map(|_| Self(text.into())).map_err(|why| Error::failed(format_args!("URL parse error: {why}")))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    fn parts(&self) -> url::Url<'_> {
        url::Url::parse(&self.0).unwrap_or_default()
    }

    fn host_and_port(&self) -> (&str, &str) {
        let host = self.parts().host;
        let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }
}

impl PartialEq for Url {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.parts(), other.parts());
        let is_opaque = a.host.is_empty() && a.path.is_empty();
        a.scheme.eq_ignore_ascii_case(b.scheme)
            && (a.user, a.host, a.query, a.fragment) == (b.user, b.host, b.query, b.fragment)
            && escaped_path(a.path) == escaped_path(b.path)
            && (!is_opaque || self.0[a.scheme.len()..] == other.0[b.scheme.len()..])
    }
}

fn unescaped<'a>(text: &str) -> Val<'a> {
    Val::copy_of(&percent_decode_str(text).decode_utf8_lossy())
}

/// The path as it was written, if that is legal.
fn escaped_path(path: &str) -> String {
    if path.chars().all(|c| c.is_ascii() && !ILLEGAL.contains(c)) {
        return path.into();
    }
    percent_encode(&percent_decode_str(path).collect::<Vec<_>>(), &ESCAPED).collect()
}

/// Pairs with a semicolon or a broken escape are left out.
fn query<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let query = c.url(0)?.parts().query;
    c.meter.reserve::<[u8; 8]>(query.len())?;
    let mut values: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let pairs = query.split('&').filter(|pair| !pair.contains(';') && url::check_escapes(pair).is_ok());
    for (name, value) in pairs.flat_map(|pair| form_urlencoded::parse(pair.as_bytes())) {
        values.entry(name).or_default().push(value);
    }
    let entries = values.iter().map(|(name, values)| Ok((name.to_string(), c.strings(values.iter().map(|it| &**it))?)));
    Ok(Map::from(entries.collect::<Result<MapBuilder, Error>>()?).into())
}
