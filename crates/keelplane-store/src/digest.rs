//! Ruling a record out of a selection without reading it.
//!
//! A scan that reads each record's header spends its time waiting for memory. So the map holds, beside each record, a
//! Bloom filter of its labels and selectable fields. A selector's equalities make a filter of the same sort, and a
//! record whose filter lacks one of those bits cannot match.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const BITS_PER_PAIR: u32 = 3;

/// A set of names with their values, which may claim to hold more than it was given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest([u64; 2]);

impl Digest {
    pub(crate) fn may_hold(self, wanted: Self) -> bool {
        self.0[0] & wanted.0[0] == wanted.0[0] && self.0[1] & wanted.0[1] == wanted.0[1]
    }
}

/// Empty values are left out, since a record leaves out an empty field.
impl<'a> FromIterator<(&'a str, &'a str)> for Digest {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut words = [0; 2];
        for pair in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(pair);
            for bit in (0..BITS_PER_PAIR).map(|turn| (hash >> (8 * turn)) % 128) {
                words[bit as usize / 64] |= 1 << (bit % 64);
            }
        }
        Self(words)
    }
}
