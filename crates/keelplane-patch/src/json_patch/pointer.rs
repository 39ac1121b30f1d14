//! JSON Pointer (RFC 6901).

use std::{borrow::Cow, fmt};

use keelplane_object::{Text, Value};

use crate::{PatchError, raw};

/// A path such as `/metadata/labels/example.com~1tier`: empty, or starting with a slash.
#[derive(Debug)]
pub(super) struct Pointer(Text);

impl Pointer {
    pub(super) fn parse(text: &str) -> Result<Self, PatchError> {
        let pointer = Self(text.into());
        if pointer.is_root() || text.starts_with('/') {
            Ok(pointer)
        } else {
            Err(pointer.error("must start with a slash"))
        }
    }

    pub(super) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// How many objects and lists enclose the value that this names.
    pub(super) fn depth(&self) -> usize {
        self.0.matches('/').count()
    }

    /// The value that all steps but the last lead to, opened, and that last step.
    pub(super) fn parent<'v>(&self, root: &'v mut Value) -> Result<(&'v mut Value, Cow<'_, str>), PatchError> {
        let (steps, last) = self.0.rsplit_once('/').ok_or_else(|| self.error("names the whole object"))?;
        let mut parent = root;
        for step in steps.split('/').skip(1) {
            let missing = || self.error(format_args!("is missing its step \"{step:.256}\""));
            parent = child(parent, &unescape(step)).ok_or_else(missing)?;
            raw::open(parent)?;
        }
        Ok((parent, unescape(last)))
    }

    pub(super) fn error(&self, problem: impl fmt::Display) -> PatchError {
        PatchError::inapplicable(format_args!("path \"{:.1024}\" {problem}", self.0))
    }
}

pub(super) fn child<'v>(parent: &'v mut Value, step: &str) -> Option<&'v mut Value> {
    match parent {
        Value::Array(items) => position(step, items.len()).and_then(|at| items.get_mut(at)),
        _ => parent.get_mut(step),
    }
}

/// Which of `count` positions a step names. A negative one counts from the end.
pub(super) fn position(step: &str, count: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let at = if index < 0 { count.checked_add_signed(index)? } else { index.unsigned_abs() };
    (at < count).then_some(at)
}

fn unescape(step: &str) -> Cow<'_, str> {
    if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}
