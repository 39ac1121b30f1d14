//! A URL's query, read by Kubernetes' conventions.

use std::borrow::Cow;

use keelplane_object::Status;

use crate::Result;

/// The decoded parameters of a query. Of a repeated parameter, the first counts.
#[derive(Default)]
pub struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    pub fn parse(query: &'a str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).collect())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), value.as_ref()))
    }

    pub fn all<'q>(&'q self, name: &'q str) -> impl Iterator<Item = &'q str> + Clone {
        self.0.iter().filter(move |(each, _)| each == name).map(|(_, value)| value.as_ref())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(each, _)| each == name).map(|(_, value)| value.as_ref())
    }

    /// The parameter, or "".
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// Anything but `0` and `false` is true, the empty value included.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|word| word != "0" && !word.eq_ignore_ascii_case("false"))
    }

    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        let invalid = |word| Status::bad_request(format_args!("{name} must be a whole number, not {word:?}"));
        self.get(name).map(|word| word.parse().map_err(|_| invalid(word))).transpose()
    }
}
