//! State that is computed from stored objects, and is never older than they are.
//!
//! No task feeds it. Each access asks whether a source has been written since the last one, which takes a load of one
//! word for each, and if so folds in what differs. So a change is in force by the time its write is answered, whoever
//! made it, and a restart needs no step of its own.

use std::sync::Arc;

use keelplane_store::{Record, Store, Tail};
use parking_lot::RwLock;

/// A value that can follow stored objects. It is cloned before a change if a reader still holds it.
pub trait Fold: Clone {
    /// The names of the collections that it is computed from.
    const SOURCES: &'static [&'static str];

    /// Takes in one object's net change. The result must depend only on the objects, not on the way there.
    fn fold(&mut self, source: &str, previous: Option<&Arc<Record>>, current: Option<&Arc<Record>>);
}

pub struct Derived<T>(RwLock<State<T>>);

struct State<T> {
    value: Arc<T>,
    /// One for each source.
    tails: Vec<Tail>,
}

impl<T: Fold> Derived<T> {
    /// `empty` is the value when the sources hold nothing. They are not read until the first access.
    pub fn new(empty: T, store: &Store) -> Self {
        let tails = T::SOURCES.iter().map(|name| store.collection(name).tail()).collect();
        Self(RwLock::new(State { value: Arc::new(empty), tails }))
    }

    /// The value for the objects as reads show them now.
    pub fn get(&self) -> Arc<T> {
        let state = self.0.read();
        if !state.tails.iter().any(Tail::is_behind) {
            return state.value.clone();
        }
        drop(state);
        let State { value, tails } = &mut *self.0.write();
        for (source, tail) in T::SOURCES.iter().zip(tails) {
            tail.advance(|previous, current| Arc::make_mut(value).fold(source, previous, current));
        }
        value.clone()
    }
}
