//! What identifies the items of a list, and the order that they end up in.
//!
//! The items that a patch names come in the patch's order, and the others in their stored order. The two runs are
//! then interleaved: an unnamed item goes first only if it was stored before the next named one. So with `a b c`
//! stored, a patch of `c` gives `a b c`, a patch of `new` gives `new a b c`, and one of `c new a` gives `b c new a`.

use std::collections::HashMap;

use keelplane_object::{Text, Value};

use crate::PatchError;

/// What tells an item from the others: its merge key's value, or the item itself in a list of scalars.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Null,
    Bool(bool),
    Int(i64),
    Float(u64),
    String(Text),
}

impl Identity {
    pub(super) fn of(item: &Value, merge_key: Option<&str>) -> Result<Self, PatchError> {
        let missing = |key| PatchError::unmergeable(format_args!("an item does not contain declared merge key: {key}"));
        let scalar = merge_key.map_or(Ok(item), |key| item.get(key).ok_or_else(|| missing(key)))?;
        match scalar {
            Value::Null => Ok(Self::Null),
            Value::Bool(flag) => Ok(Self::Bool(*flag)),
            Value::Int(number) => Ok(Self::Int(*number)),
            Value::Float(number) => Ok(Self::Float(number.to_bits())),
            Value::String(text) => Ok(Self::String(text.clone())),
            _ if merge_key.is_some() => Err(PatchError::unmergeable("the value of a merge key must be a scalar")),
            _ => Err(PatchError::unmergeable("the list has no merge key, so it can only be replaced whole")),
        }
    }
}

/// An item of a list, with its identity.
pub(super) type Item = (Identity, Value);

/// The order of a list. An identity that occurs twice ranks where it occurs first.
#[derive(Default)]
pub(super) struct Ranks(HashMap<Identity, usize>);

impl Ranks {
    pub(super) fn of<'a>(identities: impl IntoIterator<Item = &'a Identity>) -> Self {
        let mut ranks = Self::default();
        identities.into_iter().for_each(|identity| ranks.push(identity));
        ranks
    }

    /// Ranks `identity` last, unless it has a rank.
    pub(super) fn push(&mut self, identity: &Identity) {
        let next = self.0.len();
        self.0.entry(identity.clone()).or_insert(next);
    }

    pub(super) fn get(&self, identity: &Identity) -> Option<usize> {
        self.0.get(identity).copied()
    }
}

/// Puts `items` in their final order, given the order that the patch asks for and the one that they were stored in.
pub(super) fn arrange(items: Vec<Item>, asked: &Ranks, stored: &Ranks) -> Vec<Item> {
    let mut arranged = Vec::with_capacity(items.len());
    let (mut named, mut others): (Vec<_>, Vec<_>) = items.into_iter().partition(|(id, _)| asked.get(id).is_some());
    named.sort_by_cached_key(|(id, _)| asked.get(id));
    others.sort_by_cached_key(|(id, _)| stored.get(id).unwrap_or(usize::MAX));

    let mut others = others.into_iter().peekable();
    for item in named {
        if let Some(rank) = stored.get(&item.0) {
            while let Some(earlier) = others.next_if(|(id, _)| stored.get(id).is_some_and(|other| other < rank)) {
                arranged.push(earlier);
            }
        }
        arranged.push(item);
    }
    arranged.extend(others);
    arranged
}
