//! The back end that keeps nothing: a write is published as soon as it is decided, on the writer's own thread.

use std::future::ready;
use std::sync::Arc;

use parking_lot::Mutex;

use super::batch::Batch;
use super::{Answer, Backend, Outcome, Write};
use crate::state::Shared;
use crate::{Revision, Unavailable};

pub(crate) struct Memory {
    shared: Arc<Shared>,
    /// The last revision assigned, or `None` once closed. Writers take turns on it.
    revision: Mutex<Option<Revision>>,
}

impl Memory {
    pub(crate) fn new(shared: Arc<Shared>) -> Self {
        let revision = Mutex::new(Some(shared.read().revision));
        Self { shared, revision }
    }

    fn commit(&self, write: Write) -> Result<Outcome, Unavailable> {
        let mut turn = self.revision.lock();
        let mut batch = Batch::after(turn.ok_or(Unavailable::Closed)?);
        let outcome = batch.decide(&self.shared, write);
        *turn = Some(batch.revision);
        self.shared.publish(batch.commits, batch.revision);
        Ok(outcome)
    }
}

impl Backend for Memory {
    fn write(&self, write: Write) -> Answer<'_, Outcome> {
        Box::pin(async {
            // Nothing here waits, so a task that writes in a loop would otherwise starve the watchers on its thread.
            tokio::task::coop::consume_budget().await;
            self.commit(write)
        })
    }

    fn latest(&self) -> Answer<'_, Revision> {
        Box::pin(ready(Ok(self.shared.read().revision)))
    }

    fn close(&self) {
        *self.revision.lock() = None;
        self.shared.close();
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.close();
    }
}
