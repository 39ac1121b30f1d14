//! URLs as Go's `net/url` reads them, which takes much that the WHATWG standard refuses, and normalises nothing.

use std::net::Ipv6Addr;

/// The parts of a URL, still escaped. Those that are absent are empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    /// With its port, and an IPv6 address in its brackets.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    /// Any URL, relative ones included.
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        check_escapes(fragment)?;
        Ok(Self { fragment, ..Self::read(text, false)? })
    }

    /// What a request may ask for: an absolute URL or an absolute path. `#` has no meaning here.
    pub fn parse_request(text: &'a str) -> Result<Self, &'static str> {
        Self::read(text, true)
    }

    fn read(text: &'a str, is_request: bool) -> Result<Self, &'static str> {
        if text.bytes().any(|byte| byte.is_ascii_control()) {
            return Err("invalid control character in URL");
        }
        let (scheme, rest) = split_scheme(text)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme, path: rest, query, ..Self::default() };
        if !rest.starts_with('/') && text != "*" {
            if !scheme.is_empty() {
                return Ok(Self { path: "", ..url });
            } else if is_request {
                return Err("invalid URI for request");
            } else if rest.split('/').next().is_some_and(|segment| segment.contains(':')) {
                return Err("first path segment in URL cannot contain colon");
            }
        }
        let may_have_host = !scheme.is_empty() || !(is_request || rest.starts_with("///"));
        if let Some(rest) = rest.strip_prefix("//").filter(|_| may_have_host) {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            (url.user, url.host) =
                authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
            url.path = path;
            url.user.map_or(Ok(()), check_user)?;
            check_host(url.host)?;
        }
        check_escapes(url.path)?;
        Ok(url)
    }
}

fn split_scheme(text: &str) -> Result<(&str, &str), &'static str> {
    let is_scheme = |word: &str| word.starts_with(|first: char| first.is_ascii_alphabetic()) && is_made_of(word, "+-.");
    match text.split_once(':') {
        Some(("", _)) => Err("missing protocol scheme"),
        Some((scheme, rest)) if is_scheme(scheme) => Ok((scheme, rest)),
        _ => Ok(("", text)),
    }
}

fn check_user(user: &str) -> Result<(), &'static str> {
    if is_made_of(user, "-._:~!$&'()*+,;=%@") { check_escapes(user) } else { Err("invalid userinfo") }
}

fn check_host(host: &str) -> Result<(), &'static str> {
    let port = match host.starts_with('[') {
        true => {
            let (address, port) = host[1..].rsplit_once(']').ok_or("missing ']' in host")?;
            let address = address.split_once("%25").map_or(address, |(address, _zone)| address);
            address.parse::<Ipv6Addr>().map(|_| port).map_err(|_| "invalid IPv6 address in host")?
        }
        false => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err("invalid port after host");
    }
    if !host.split(|letter: char| !letter.is_ascii()).all(|part| is_made_of(part, "-._~!$&'()*+,;=:[]<>\"%")) {
        return Err("invalid character in host name");
    }
    let hides_ascii = |escape: &str| escape < "8" && !escape.starts_with("25");
    if host.split('%').skip(1).any(hides_ascii) { Err(BAD_ESCAPE) } else { check_escapes(host) }
}

const BAD_ESCAPE: &str = "invalid URL escape";

/// Each `%` must be followed by two hexadecimal digits.
pub fn check_escapes(text: &str) -> Result<(), &'static str> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if text.split('%').skip(1).all(is_escape) { Ok(()) } else { Err(BAD_ESCAPE) }
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(letter))
}

#[cfg(test)]
mod tests {
    use super::Url;

    #[test]
    fn splits_into_parts() {
        let parts =
            Url { scheme: "https", user: Some("u:p"), host: "[::1]:8", path: "/a%20b", query: "q", fragment: "f" };
        assert_eq!(Url::parse("https://u:p@[::1]:8/a%20b?q#f"), Ok(parts));
        assert_eq!(Url::parse_request("//a/b").map(|url| (url.host, url.path)), Ok(("", "//a/b")));
    }

    #[test]
    fn a_request_is_absolute_and_well_escaped() {
        for good in ["*", "/a b", "mailto:a", "x://", "http://é.example:/"] {
            assert!(Url::parse_request(good).is_ok(), "{good}");
        }
        for bad in ["", "a/b", ":a", "/%4", "http://a b/", "http://a:b/", "http://[::1/", "http://%41/", "/a\n"] {
            assert!(Url::parse_request(bad).is_err(), "{bad}");
        }
    }
}
