//! Keeps the wake-ups between the parts of one task away from the scheduler.
//!
//! A connection and its streams wake each other all the time. Tokio takes a task that wakes itself for one that yields:
//! it queues the task again and rouses another thread to steal it, which costs more than a small request does.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::task::AtomicWaker;

/// After this many polls in a row, other tasks get their turn.
const MAX_ROUNDS: usize = 8;

const WAITING: u8 = 0;
const POLLING: u8 = 1;
const WOKEN: u8 = 2;

/// Runs `future`, polling it again at once when it was woken while being polled.
pub(super) async fn batched<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    let relay = Arc::new(Relay::default());
    let waker = Waker::from(relay.clone());
    poll_fn(|task| {
        relay.task.register(task.waker());
        for _ in 0..MAX_ROUNDS {
            relay.state.swap(POLLING, Ordering::AcqRel);
            let poll = future.as_mut().poll(&mut Context::from_waker(&waker));
            if poll.is_ready() || relay.state.swap(WAITING, Ordering::AcqRel) != WOKEN {
                return poll;
            }
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

#[derive(Default)]
struct Relay {
    state: AtomicU8,
    task: AtomicWaker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(WOKEN, Ordering::AcqRel) == WAITING {
            self.task.wake();
        }
    }
}
