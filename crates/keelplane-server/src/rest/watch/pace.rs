//! Spaces out a busy watch's writes, so that each carries several events.
//!
//! A write to a connection costs many times what an event in it does. With hundreds of watchers, a write per event
//! would be all that the server did. So a watch that has just written a few events pauses before it looks for more,
//! for about twice the time that a write to every watcher takes. An event that follows a quiet spell is never held,
//! nor is a watch that has a backlog, nor any watch on a server that has few.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use tokio::time::{Instant, sleep_until};

const PAUSE_PER_WATCHER: Duration = Duration::from_micros(20);
/// The timer cannot measure less.
const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(10);
/// With this many events in it, a write is no longer the larger cost.
const FULL_BATCH: usize = 32;

/// The open watches of one server.
#[derive(Default)]
pub(in crate::rest) struct Crowd(Arc<AtomicU32>);

impl Crowd {
    pub(super) fn join(&self) -> Pace {
        self.0.fetch_add(1, Ordering::Relaxed);
        Pace { crowd: self.0.clone(), resume: None }
    }
}

/// One watch's place in a [`Crowd`].
pub(super) struct Pace {
    crowd: Arc<AtomicU32>,
    resume: Option<Instant>,
}

impl Pace {
    /// Notes that a batch of so many events is going out.
    pub(super) fn sending(&mut self, events: usize) {
        self.resume = pause(self.crowd.load(Ordering::Relaxed), events).map(|pause| Instant::now() + pause);
    }

    pub(super) async fn wait(&mut self) {
        if let Some(resume) = self.resume.take() {
            sleep_until(resume).await;
        }
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        self.crowd.fetch_sub(1, Ordering::Relaxed);
    }
}

fn pause(watchers: u32, events: usize) -> Option<Duration> {
    let pause = (PAUSE_PER_WATCHER * watchers).min(MAX_PAUSE);
    (pause >= MIN_PAUSE && events < FULL_BATCH).then_some(pause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_batches_in_a_crowd_pause() {
        let millis = |watchers, events| pause(watchers, events).map(|pause| pause.as_millis());
        assert_eq!(
            [millis(10, 1), millis(100, 1), millis(5_000, 1), millis(5_000, 32)],
            [None, Some(2), Some(10), None]
        );
    }
}
