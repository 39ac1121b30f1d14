//! The values that one attempt at a write has chosen.

use std::{collections::BTreeSet, fmt::Display, ops::Range};

use keelplane_object::{FieldError, GroupKind, Status, Value};

use super::Claim;
use crate::Api;

/// A range this small has no band for values that users choose.
const MIN_BAND: u128 = 16;

pub(super) struct Plan<'a> {
    pub api: &'a Api,
    pub dry_run: bool,
    service: &'a str,
    /// What the Service has already.
    held: &'a BTreeSet<Claim>,
    chosen: BTreeSet<Claim>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(api: &'a Api, service: &'a str, held: &'a BTreeSet<Claim>, dry_run: bool) -> Self {
        Self { api, dry_run, service, held, chosen: BTreeSet::new() }
    }

    pub(super) fn held(&self) -> &'a BTreeSet<Claim> {
        self.held
    }

    pub(super) fn has_chosen(&self, claim: Claim) -> bool {
        self.chosen.contains(&claim)
    }

    /// Chooses this very value, and says whether it was free.
    pub(super) fn choose(&mut self, claim: Claim) -> bool {
        claim.record(self.api).is_none() && self.chosen.insert(claim)
    }

    /// Chooses any free one of `size` values, and returns its place among them. The first `band` come last, so that
    /// they stay free for users who name their own. Searches start at random, so that concurrent writes rarely meet.
    pub(super) fn choose_any(&mut self, size: u128, band: u128, nth: impl Fn(u128) -> Claim) -> Option<u128> {
        let band = if size < MIN_BAND { 0 } else { band.max(MIN_BAND) };
        let from_anywhere = |places: Range<u128>| {
            let first = if places.is_empty() { places.start } else { fastrand::u128(places.clone()) };
            (first..places.end).chain(places.start..first)
        };
        from_anywhere(band..size).chain(from_anywhere(0..band)).find(|&place| self.choose(nth(place)))
    }

    pub(super) fn refuse(&self, path: impl Into<String>, value: impl Into<Value>, why: impl Display) -> Status {
        Status::invalid(&GroupKind::new("", "Service"), self.service, &[FieldError::invalid(path, value, why)])
    }
}
