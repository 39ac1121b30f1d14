//! The recent changes of one collection.
//!
//! The history holds every change after its *floor*, so any revision from the floor on can be watched from or rewound
//! to. The floor only moves when one of the collection's own changes is dropped: writes elsewhere do not age it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use keelplane_object::time::Time;

use crate::{Expired, Record, Revision};

/// How much history a store keeps.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Changes older than this are dropped.
    pub age: Duration,
    /// The memory that all collections' histories may hold together, or half the size of the live objects if that is more.
    pub bytes: usize,
    /// The changes that one collection keeps, or two for each of its objects if that is more. A reader that is further
    /// behind catches up sooner by listing again.
    pub changes: usize,
}

impl Default for Retention {
    fn default() -> Self {
        Self { age: Duration::from_secs(5 * 60), bytes: 64 << 20, changes: 10_000 }
    }
}

/// One write to one object. At least one of the two records is there.
#[derive(Clone, Debug)]
pub struct Change {
    /// The revision of the write.
    pub revision: Revision,
    /// The object before, unless the write created it.
    pub previous: Option<Arc<Record>>,
    /// The object after, unless the write deleted it.
    pub current: Option<Arc<Record>>,
}

impl Change {
    pub(crate) fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.current.iter().chain(&self.previous)
    }

    /// The memory that keeping it costs. `current` is free: it is live, or the `previous` of a later change.
    pub(crate) fn cost(&self) -> usize {
        const BOOKKEEPING: usize = 160;
        BOOKKEEPING + self.previous.as_ref().map_or(0, |record| record.blob().len())
    }
}

pub(crate) struct History {
    changes: VecDeque<(Time, Change)>,
    floor: Revision,
    bytes: usize,
}

impl History {
    pub(crate) fn starting_at(floor: Revision) -> Self {
        Self { changes: VecDeque::new(), floor, bytes: 0 }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn push(&mut self, now: Time, change: Change) {
        self.bytes += change.cost();
        self.changes.push_back((now, change));
    }

    /// The changes after a revision, oldest first.
    pub(crate) fn after(&self, revision: Revision) -> Result<impl DoubleEndedIterator<Item = &Change>, Expired> {
        if revision < self.floor {
            return Err(Expired { requested: revision, oldest: self.floor });
        }
        let start = self.changes.partition_point(|(_, change)| change.revision <= revision);
        Ok(self.changes.range(start..).map(|(_, change)| change))
    }

    pub(crate) fn drop_older_than(&mut self, age: Duration, now: Time) {
        while self.changes.front().is_some_and(|(at, _)| now.since(*at) > age) {
            self.drop_oldest();
        }
        if self.changes.len() < self.changes.capacity() / 4 {
            self.changes.shrink_to_fit();
        }
    }

    pub(crate) fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes {
            self.drop_oldest();
        }
    }

    pub(crate) fn keep_newest(&mut self, count: usize) {
        while self.changes.len() > count {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        if let Some((_, change)) = self.changes.pop_front() {
            self.bytes -= change.cost();
            self.floor = change.revision;
        }
    }
}
