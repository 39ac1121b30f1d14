//! The two coordinates of a stored object: where (its key) and when (a revision).

use std::borrow::Borrow;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::sync::Arc;

/// A point in the store's one order of writes. Clients see it as `resourceVersion`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub u64);

impl Revision {
    /// The revision of a record that is not stored.
    pub const NONE: Self = Self(0);
    /// The revision of a new store. It is not zero, which clients send to mean "any".
    pub const FIRST: Self = Self(1);

    pub(crate) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub(crate) fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Revision {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// An object's place in its collection, ordered as the bytes of `namespace/name`, like Kubernetes' lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

impl Key {
    /// The key of an object. The namespace of a cluster-scoped one is empty.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self::from([namespace, name].join("/").as_str())
    }

    /// What sorts right after every key of a namespace: `0` is the character after `/`.
    pub(crate) fn past(namespace: &str) -> Self {
        Self([namespace, "0"].concat().into())
    }

    /// The key as `namespace/name`. `Key::from` reads it back.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The namespace, empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        split(&self.0).0
    }

    /// The name.
    pub fn name(&self) -> &str {
        split(&self.0).1
    }
}

pub(crate) fn split(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

impl From<&str> for Key {
    fn from(joined: &str) -> Self {
        Self(joined.into())
    }
}

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
