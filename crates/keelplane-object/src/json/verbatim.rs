//! Which parts of a document keep their spelling.

use crate::Text;

/// A set of paths whose values are read as [`Value::Raw`](crate::Value::Raw). Lists add nothing to a path:
/// `metadata`, `managedFields`, `fieldsV1` names that field in every entry.
#[derive(Clone, Debug, Default)]
pub struct Verbatim {
    ends_here: bool,
    children: Vec<(Text, Verbatim)>,
}

impl Verbatim {
    /// No path at all.
    pub const NONE: &'static Verbatim = &Verbatim { ends_here: false, children: Vec::new() };

    /// Adds the path made of these keys.
    pub fn insert<'a>(&mut self, path: impl IntoIterator<Item = &'a str>) {
        path.into_iter().fold(self, Self::child_mut).ends_here = true;
    }

    pub(super) fn ends_here(&self) -> bool {
        self.ends_here
    }

    pub(super) fn child(&self, key: &str) -> &Self {
        self.children.iter().find(|(name, _)| name == key).map_or(Self::NONE, |(_, child)| child)
    }

    fn child_mut(&mut self, key: &str) -> &mut Self {
        let at = self.children.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            self.children.push((key.into(), Self::default()));
            self.children.len() - 1
        });
        &mut self.children[at].1
    }
}
