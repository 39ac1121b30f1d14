//! A user's extras in headers, where `PREFIX-Example.com%2FTeam: web` means `example.com/team: [web]`.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName};
use keelplane_object::Text;
use percent_encoding::percent_decode_str;

/// Takes the headers whose names start with `prefix`, which is in lower case, into `extras`.
pub(super) fn take_extras(headers: &mut HeaderMap, prefix: &str, extras: &mut BTreeMap<Text, Vec<Text>>) {
    let names: Vec<HeaderName> = headers.keys().filter(|name| name.as_str().starts_with(prefix)).cloned().collect();
    for name in names {
        let key = percent_decode_str(&name.as_str()[prefix.len()..]).decode_utf8_lossy();
        extras.entry(key.into()).or_default().extend(take_values(headers, name.as_str()));
    }
}

/// Takes every value of a header.
pub(super) fn take_values(headers: &mut HeaderMap, name: &str) -> Vec<Text> {
    let values = headers.get_all(name).iter().map(|value| Text::from_utf8_lossy(value.as_bytes())).collect();
    headers.remove(name);
    values
}
