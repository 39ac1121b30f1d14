//! The writes that wait for the disk.

use std::mem;

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use crate::Unavailable;
use crate::backend::{Outcome, Write};

/// Bounds the queue's memory when the disk hangs while callers give up and try again.
const MAX_WAITING_BYTES: usize = 256 << 20;

pub(super) type Reply = oneshot::Sender<Result<Outcome, Unavailable>>;

#[derive(Default)]
pub(super) struct Queue {
    waiting: Mutex<Waiting>,
    bell: Condvar,
}

#[derive(Default)]
struct Waiting {
    writes: Vec<(Write, Reply)>,
    bytes: usize,
    /// The writer is at work, and will look here again without being told.
    busy: bool,
    closed: bool,
}

impl Queue {
    pub(super) async fn submit(&self, write: Write) -> Result<Outcome, Unavailable> {
        let (reply, answer) = oneshot::channel();
        let bell = self.push(write, reply)?;
        if bell.is_some() {
            // Tasks that are ready to run get to add their writes first, and so share this one's fsync.
            tokio::task::yield_now().await;
        }
        drop(bell);
        answer.await.unwrap_or_else(|_| Err(Unavailable::Failed("the writer has stopped".into())))
    }

    /// Adds a write, and returns the bell if the writer needs to hear it.
    fn push(&self, write: Write, reply: Reply) -> Result<Option<Bell<'_>>, Unavailable> {
        const BOOKKEEPING: usize = 256;
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            return Err(Unavailable::Closed);
        }
        if waiting.bytes >= MAX_WAITING_BYTES {
            return Err(Unavailable::Overloaded);
        }
        waiting.bytes += BOOKKEEPING + write.record.as_ref().map_or(0, |record| record.blob().len());
        waiting.writes.push((write, reply));
        Ok((!waiting.busy).then(|| Bell(&self.bell)))
    }

    /// Waits for writes and takes them all. `None` means that there will be no more.
    pub(super) fn take(&self) -> Option<Vec<(Write, Reply)>> {
        let mut waiting = self.waiting.lock();
        waiting.busy = false;
        self.bell.wait_while(&mut waiting, |waiting| waiting.writes.is_empty() && !waiting.closed);
        waiting.busy = true;
        waiting.bytes = 0;
        Some(mem::take(&mut waiting.writes)).filter(|writes| !writes.is_empty())
    }

    pub(super) fn close(&self) {
        self.waiting.lock().closed = true;
        self.bell.notify_one();
    }
}

/// Wakes the writer when it is dropped, which happens even if the caller of a write is.
struct Bell<'a>(&'a Condvar);

impl Drop for Bell<'_> {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}
