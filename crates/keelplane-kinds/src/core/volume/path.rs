//! The syntaxes of paths that a kubelet will join to a folder of its own.

use keelplane_object::names::{Flaws, check};

/// No step of the path is `..`.
pub(crate) fn no_backsteps(path: &str) -> Result<(), Flaws> {
    check([has_no_backsteps(path)])
}

/// The path leads down from where it starts.
pub(crate) fn descending(path: &str) -> Result<(), Flaws> {
    check([is_relative(path), has_no_backsteps(path)])
}

/// A file that a kubelet writes into a volume, where it keeps the names that start with `..` for itself.
pub(crate) fn file(path: &str) -> Result<(), Flaws> {
    let is_reserved = path.starts_with("..") && !path.starts_with("../");
    check([is_relative(path), has_no_backsteps(path), (!is_reserved, "must not start with '..'")])
}

fn is_relative(path: &str) -> (bool, &'static str) {
    (!path.starts_with('/'), "must be a relative path")
}

fn has_no_backsteps(path: &str) -> (bool, &'static str) {
    (!path.split('/').any(|step| step == ".."), "must not contain '..'")
}
