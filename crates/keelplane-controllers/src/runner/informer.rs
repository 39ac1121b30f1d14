//! From changes in the store to keys.
//!
//! An informer holds no objects of its own: it is a [`Tail`] of the store. One that falls behind sees each object's
//! net change once, and never has to list again.

use std::{
    collections::{HashMap, HashSet},
    future::pending,
    sync::Arc,
};

use futures_util::{
    StreamExt,
    stream::{self, AbortHandle, BoxStream, SelectAll},
};
use keelplane_object::Text;
use keelplane_store::{Record, Store, Tail, Unavailable};

type Mapper<K> = Box<dyn Fn(&Record, &mut Vec<K>) + Send + Sync>;

/// The name of a collection that has changed, and the keys that this concerns.
type News<K> = Result<(Text, Vec<K>), Unavailable>;

/// A collection that a controller watches.
pub(crate) struct Source<K> {
    collection: Text,
    keys: Mapper<K>,
}

impl<K> Source<K> {
    /// `keys` is given a changed object both as it was and as it is, so a key that it no longer concerns is told too.
    pub(crate) fn new<I: IntoIterator<Item = K>>(
        collection: &str,
        keys: impl Fn(&Record) -> I + Send + Sync + 'static,
    ) -> Self {
        Self { collection: collection.into(), keys: Box::new(move |record, found| found.extend(keys(record))) }
    }

    async fn next(&self, tail: &mut Tail) -> News<K> {
        tail.wait().await?;
        let mut keys = Vec::new();
        tail.advance(|previous, current| {
            previous.into_iter().chain(current).map(Arc::as_ref).for_each(|record| (self.keys)(record, &mut keys));
        });
        Ok((self.collection.clone(), keys))
    }
}

/// The informers of one controller, one for each collection.
pub(super) struct Informers<K> {
    store: Store,
    streams: SelectAll<BoxStream<'static, News<K>>>,
    followed: HashMap<Text, AbortHandle>,
}

impl<K: Send + 'static> Informers<K> {
    pub(super) fn new(store: &Store) -> Self {
        Self { store: store.clone(), streams: SelectAll::new(), followed: HashMap::new() }
    }

    /// Follows just these collections from now on. A new one starts with all of its objects.
    pub(super) fn follow(&mut self, sources: Vec<Source<K>>) {
        let wanted: HashSet<&Text> = sources.iter().map(|source| &source.collection).collect();
        self.followed.extract_if(|name, _| !wanted.contains(name)).for_each(|(_, handle)| handle.abort());
        for source in sources {
            self.followed.entry(source.collection.clone()).or_insert_with(|| {
                let tail = self.store.collection(&source.collection).tail();
                let step = |(source, mut tail): (Source<K>, Tail)| async {
                    Some((source.next(&mut tail).await, (source, tail)))
                };
                let (stream, handle) = stream::abortable(stream::unfold((source, tail), step));
                self.streams.push(stream.boxed());
                handle
            });
        }
    }

    /// Waits for a change in any of them. It is cancel-safe.
    pub(super) async fn next(&mut self) -> News<K> {
        match self.streams.next().await {
            Some(news) => news,
            None => pending().await,
        }
    }
}
