//! The object under a JSON Patch, and the limits on what operations may do to it.
//!
//! A short operation can copy, measure or shift a large value, so each of those has a total for the whole patch.
//! The depth is checked before every step, since even dropping a value recurses.

use keelplane_object::{Value, json};

use super::pointer::{self, Pointer};
use crate::{PatchError, raw};

/// The JSON that a patch may copy, or move to a deeper place.
const MAX_COPIED_BYTES: usize = 3 << 20;

/// The entries that a patch's insertions and removals may push aside.
const MAX_SHIFTED_ENTRIES: usize = 100_000_000;

pub(super) struct Document<'a> {
    root: &'a mut Value,
    copied_bytes: usize,
    shifted_entries: usize,
}

impl<'a> Document<'a> {
    pub(super) fn new(root: &'a mut Value) -> Self {
        Self { root, copied_bytes: 0, shifted_entries: 0 }
    }

    pub(super) fn add(&mut self, path: &Pointer, value: &Value) -> Result<(), PatchError> {
        check_depth(path, value)?;
        self.insert(path, value.clone())
    }

    pub(super) fn remove(&mut self, path: &Pointer) -> Result<Value, PatchError> {
        let (parent, step) = path.parent(self.root)?;
        let removed = match parent {
            Value::Object(map) => map.remove(&step).map(|value| (value, map.len())),
            Value::Array(items) => pointer::position(&step, items.len()).map(|at| (items.remove(at), items.len() - at)),
            _ => None,
        };
        let (value, shifted) = removed.ok_or_else(|| path.error("does not exist"))?;
        self.count_shifted(shifted).map(|()| value)
    }

    pub(super) fn replace(&mut self, path: &Pointer, value: &Value) -> Result<(), PatchError> {
        if path.is_root() && !matches!(value, Value::Object(_) | Value::Array(_)) {
            return Ok(());
        }
        check_depth(path, value)?;
        match self.find(path)? {
            Some(found) => *found = value.clone(),
            None => self.insert(path, value.clone())?,
        }
        Ok(())
    }

    pub(super) fn relocate(&mut self, from: &Pointer, path: &Pointer) -> Result<(), PatchError> {
        let value = self.remove(from)?;
        if path.depth() > from.depth() {
            self.count_copied(&value)?;
            check_depth(path, &value)?;
        }
        self.insert(path, value)
    }

    pub(super) fn copy(&mut self, from: &Pointer, path: &Pointer) -> Result<(), PatchError> {
        if from.is_root() {
            return Err(from.error("names the whole object"));
        }
        let value = self.find(from)?.cloned().unwrap_or_default();
        self.count_copied(&value)?;
        check_depth(path, &value)?;
        self.insert(path, value)
    }

    pub(super) fn test(&mut self, path: &Pointer, expected: &Value) -> Result<(), PatchError> {
        let mut absent = Value::Null;
        let found = self.find(path)?.unwrap_or(&mut absent);
        raw::open_all(found)?;
        if found == expected { Ok(()) } else { Err(path.error("failed its test: it holds another value")) }
    }

    /// The value at `path`, or none if all that is missing is the last key of an object.
    fn find(&mut self, path: &Pointer) -> Result<Option<&mut Value>, PatchError> {
        if path.is_root() {
            return Ok(Some(self.root));
        }
        match path.parent(self.root)? {
            (Value::Object(map), key) => Ok(map.get_mut(&key)),
            (parent, step) => pointer::child(parent, &step).map(Some).ok_or_else(|| path.error("does not exist")),
        }
    }

    fn insert(&mut self, path: &Pointer, value: Value) -> Result<(), PatchError> {
        let shifted = match path.parent(self.root)? {
            (Value::Object(map), key) => map.insert(key, value).map_or(map.len(), |_replaced| 0),
            (Value::Array(items), step) => {
                let end = items.len();
                let at = if step == "-" { Some(end) } else { pointer::position(&step, end + 1) };
                let at = at.ok_or_else(|| path.error(format_args!("is no position in a list of {end}")))?;
                items.insert(at, value);
                end - at
            }
            (other, _) => return Err(path.error(format_args!("leads into a value of type {}", other.type_name()))),
        };
        self.count_shifted(shifted)
    }

    fn count_copied(&mut self, value: &Value) -> Result<(), PatchError> {
        self.copied_bytes += json::to_vec(value).len();
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(PatchError::inapplicable(format_args!("a patch may copy at most {MAX_COPIED_BYTES} bytes")));
        }
        Ok(())
    }

    fn count_shifted(&mut self, entries: usize) -> Result<(), PatchError> {
        self.shifted_entries += entries;
        if self.shifted_entries > MAX_SHIFTED_ENTRIES {
            return Err(PatchError::too_large(
                "too many insertions and removals in a large list or map: replace it whole",
            ));
        }
        Ok(())
    }
}

fn check_depth(path: &Pointer, value: &Value) -> Result<(), PatchError> {
    if path.depth() + depth(value)? > json::MAX_DEPTH {
        return Err(path.error(format_args!("would nest the object more than {} deep", json::MAX_DEPTH)));
    }
    Ok(())
}

fn depth(value: &Value) -> Result<usize, PatchError> {
    let enclose = |deepest: usize, child: &Value| Ok(deepest.max(depth(child)? + 1));
    match value {
        Value::Object(map) => map.values().try_fold(1, enclose),
        Value::Array(items) => items.iter().try_fold(1, enclose),
        Value::Raw(raw) => depth(&raw::parse(raw)?),
        _ => Ok(0),
    }
}
