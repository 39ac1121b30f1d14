//! Who is asking.

use std::collections::BTreeMap;

use keelplane_object::Text;

/// An authenticated identity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    pub name: Text,
    pub uid: Text,
    pub groups: Vec<Text>,
    pub extra: BTreeMap<Text, Vec<Text>>,
}

impl User {
    /// The group that may do anything.
    pub const MASTERS: &str = "system:masters";
    /// The group of everyone who presented valid credentials.
    pub const AUTHENTICATED: &str = "system:authenticated";

    /// A user who presented valid credentials.
    pub fn authenticated(name: &str, uid: &str, groups: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        let groups = groups.into_iter().map(Into::into).collect();
        let mut user = Self { name: name.into(), uid: uid.into(), groups, ..Self::default() };
        if !user.is_in(Self::AUTHENTICATED) {
            user.groups.push(Self::AUTHENTICATED.into());
        }
        user
    }

    /// Whoever presents no credentials.
    pub fn anonymous() -> Self {
        Self { name: "system:anonymous".into(), groups: vec!["system:unauthenticated".into()], ..Self::default() }
    }

    /// The server, when it writes on its own behalf.
    pub fn server() -> Self {
        Self::authenticated("system:apiserver", "", [Self::MASTERS])
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|each| each == group)
    }
}
