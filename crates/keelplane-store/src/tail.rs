//! Keeping up with a collection by comparing its snapshots.
//!
//! Two snapshots share every node that no write has touched, so comparing them costs about as much as the changes
//! between them. Unlike a [`Cursor`](crate::Cursor), a tail needs no history and cannot expire. In return it sees only
//! the net change of each key: an object that was deleted and made again looks like one that was updated.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::snapshot::Objects;
use crate::{Collection, Record, Revision, Snapshot};

/// What one reader has seen of a collection. It starts from nothing, so at first every object is new.
pub struct Tail {
    collection: Collection,
    /// The revision of the collection's last write, readable without the store's lock.
    last_change: Arc<AtomicU64>,
    seen: Snapshot,
}

impl Tail {
    pub(crate) fn new(collection: Collection, last_change: Arc<AtomicU64>) -> Self {
        Self { collection, last_change, seen: Snapshot::rewound(Objects::new(), Vec::new(), Revision::NONE) }
    }

    /// Whether [`Tail::advance`] may have something to tell. It is true by the time a write is acknowledged.
    pub fn is_behind(&self) -> bool {
        self.last_change.load(Ordering::Acquire) > self.seen.revision().0
    }

    /// Moves on to the present, and tells each object that differs as it was and as it is, in key order.
    pub fn advance(&mut self, mut tell: impl FnMut(Option<&Arc<Record>>, Option<&Arc<Record>>)) {
        let now = self.collection.snapshot();
        self.seen.differences(&now).for_each(|(previous, current)| tell(previous, current));
        self.seen = now;
    }
}
