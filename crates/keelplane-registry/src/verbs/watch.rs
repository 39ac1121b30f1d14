//! Watch.
//!
//! A watch is pulled: it holds a place in the store's log and reads on only when its caller asks. One whose client
//! has stalled therefore costs nothing, and is told 410 if the log has moved on by the time it asks again.
//!
//! A watch of a custom kind ends when its definition changes or goes, once it has sent what happened before that.

use std::{borrow::Cow, pin::Pin, sync::Arc, time::Duration, vec};

use futures_util::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use keelplane_object::{Status, Value, time::Clock, value};
use keelplane_store::{Change, Cursor, Key, Record, Revision, Scope, WatchError};
use tokio::{
    task::coop,
    time::{Sleep, sleep},
};

use super::failure;
use crate::{Api, Definition, ListOptions, Request, Resource, Result, selection::Selection};

/// A watch with no timeout of its own ends after between one and two times this, so that clients spread out.
const MIN_DURATION: Duration = Duration::from_secs(30 * 60);
const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
const INITIAL_BATCH: usize = 64;

/// What a watcher is told.
pub enum WatchEvent {
    Added(Arc<Record>),
    Modified(Arc<Record>),
    /// The last state that matched, with the revision at which it stopped matching.
    Deleted(Arc<Record>),
    /// An object that has nothing but the revision up to which everything has been sent.
    Bookmark(Arc<Record>),
}

impl WatchEvent {
    /// The event's `type` and `object`.
    pub fn parts(&self) -> (&'static str, &Arc<Record>) {
        match self {
            Self::Added(object) => ("ADDED", object),
            Self::Modified(object) => ("MODIFIED", object),
            Self::Deleted(object) => ("DELETED", object),
            Self::Bookmark(object) => ("BOOKMARK", object),
        }
    }

    fn stored_mut(&mut self) -> Option<&mut Arc<Record>> {
        match self {
            Self::Added(object) | Self::Modified(object) | Self::Deleted(object) => Some(object),
            Self::Bookmark(_) => None,
        }
    }
}

/// An open watch.
pub struct Watch {
    resource: Arc<Resource>,
    selection: Selection,
    clock: Clock,
    phase: Phase,
    deadline: Pin<Box<Sleep>>,
    /// Absent if the client takes no bookmarks.
    next_bookmark: Option<BoxFuture<'static, ()>>,
    /// Absent for a built-in kind.
    retirement: Option<BoxFuture<'static, Revision>>,
}

enum Phase {
    /// Sending the state that the watch starts from.
    Initial {
        objects: vec::IntoIter<Arc<Record>>,
        marks_end: bool,
        cursor: Cursor,
    },
    Following(Cursor),
    /// Sending what happened up to the revision at which the resource was retired.
    Draining(Cursor, Revision),
    /// Kubernetes reports an unusable version inside the stream, after a 200.
    Refused(Status),
    Ended,
}

impl Api {
    pub async fn watch(&self, request: &Request, options: &ListOptions) -> Result<Watch> {
        let selection = Selection::new(request, options)?;
        let phase = self.first_phase(request, options, &selection).await.unwrap_or_else(Phase::Refused);
        let duration = options.timeout.unwrap_or_else(|| MIN_DURATION.mul_f64(1.0 + fastrand::f64()));
        Ok(Watch {
            resource: request.resource.clone(),
            selection,
            clock: self.clock().clone(),
            phase,
            deadline: Box::pin(sleep(duration.min(MAX_DURATION))),
            next_bookmark: options.allow_bookmarks.then(|| bookmark_timer(self.clock())),
            retirement: request
                .kind()
                .custom
                .is_some()
                .then(|| self.clone().retirement(request.resource.clone()).boxed()),
        })
    }

    /// Waits until a custom resource is no longer served as it was, and returns a revision at which that is so.
    async fn retirement(self, resource: Arc<Resource>) -> Revision {
        let definitions = self.store().collection(Definition::COLLECTION);
        let scope = Scope::Name(Key::new("", &resource.kind.resource.to_string()));
        loop {
            let checked_at = self.store().revision();
            if !self.catalog().serves(&resource) {
                return self.store().revision();
            }
            if let Ok(mut cursor) = definitions.watch(checked_at, scope.clone())
                && let Err(WatchError::Closed) = cursor.next().await
            {
                return self.store().revision();
            }
        }
    }

    async fn first_phase(&self, request: &Request, options: &ListOptions, selection: &Selection) -> Result<Phase> {
        let objects = &request.resource.objects;
        let follow = |after| objects.watch(after, selection.scope()).map_err(failure::too_old);
        let since = options.resource_version.filter(|&given| given != Revision::NONE);
        let sends_state = options.send_initial_events.unwrap_or(since.is_none());
        if let Some(since) = since.filter(|_| !sends_state) {
            return follow(since).map(Phase::Following);
        }
        self.reach(options.resource_version).await?;
        let snapshot = objects.snapshot();
        let cursor = follow(snapshot.revision())?;
        if !sends_state {
            return Ok(Phase::Following(cursor));
        }
        let objects =
            Vec::from_iter(selection.scan(&request.resource, &snapshot, None).await?.map(Cow::into_owned)).into_iter();
        Ok(Phase::Initial {
            objects,
            marks_end: options.send_initial_events.is_some() && options.allow_bookmarks,
            cursor,
        })
    }
}

impl Watch {
    /// Waits for at least one event, and returns as many as are ready. An error is the last thing it returns.
    /// Dropping the future may lose events, so do that only to end the watch.
    pub async fn next(&mut self) -> Option<Result<Vec<WatchEvent>>> {
        while !matches!(self.phase, Phase::Ended) {
            match self.presented_step().await {
                Ok(events) if events.is_empty() => {}
                Ok(events) => return Some(Ok(events)),
                Err(status) => {
                    self.phase = Phase::Ended;
                    return Some(Err(status));
                }
            }
        }
        None
    }

    async fn presented_step(&mut self) -> Result<Vec<WatchEvent>> {
        let mut events = self.step().await?;
        self.resource.present_all(events.iter_mut().filter_map(WatchEvent::stored_mut)).await?;
        Ok(events)
    }

    async fn step(&mut self) -> Result<Vec<WatchEvent>> {
        match std::mem::replace(&mut self.phase, Phase::Ended) {
            Phase::Initial { mut objects, marks_end, cursor } if objects.len() > 0 => {
                let events = objects.by_ref().take(INITIAL_BATCH).map(WatchEvent::Added).collect();
                self.phase = Phase::Initial { objects, marks_end, cursor };
                Ok(events)
            }
            Phase::Initial { marks_end, cursor, .. } => {
                let annotations = value!({"k8s.io/initial-events-end": "true"});
                let end = marks_end.then(|| self.bookmark(&cursor, annotations)).transpose()?;
                self.phase = Phase::Following(cursor);
                Ok(Vec::from_iter(end))
            }
            Phase::Following(cursor) => self.follow(cursor).await,
            Phase::Draining(cursor, last) => self.drain(cursor, last).await,
            Phase::Refused(status) => Err(status),
            Phase::Ended => Ok(Vec::new()),
        }
    }

    async fn follow(&mut self, mut cursor: Cursor) -> Result<Vec<WatchEvent>> {
        let takes_bookmarks = self.next_bookmark.is_some();
        let bookmark_due = OptionFuture::from(self.next_bookmark.as_mut());
        let retired = OptionFuture::from(self.retirement.as_mut());
        let events = tokio::select! {
            biased;
            () = &mut self.deadline => {
                // A last bookmark lets the client resume from here instead of from its last event.
                let last = takes_bookmarks.then(|| self.bookmark(&cursor, Value::Null)).transpose()?;
                return Ok(Vec::from_iter(last));
            }
            Some(last) = retired => return self.drain(cursor, last).await,
            Some(()) = bookmark_due => {
                self.next_bookmark = Some(bookmark_timer(&self.clock));
                vec![self.bookmark(&cursor, Value::Null)?]
            }
            changes = cursor.next() => match changes {
                Ok(changes) => events(changes, &self.selection, &self.resource).await?,
                Err(WatchError::Closed) => return Ok(Vec::new()),
                Err(WatchError::Expired(expired)) => return Err(failure::too_old(expired)),
            },
        };
        self.phase = Phase::Following(cursor);
        Ok(events)
    }

    async fn drain(&mut self, mut cursor: Cursor, last: Revision) -> Result<Vec<WatchEvent>> {
        // Unconstrained, so that the cursor is pending only if it has nothing left.
        let ready = (cursor.revision() < last).then(|| coop::unconstrained(cursor.next()).now_or_never()).flatten();
        let Some(Ok(changes)) = ready else { return Ok(Vec::new()) };
        self.phase = Phase::Draining(cursor, last);
        events(changes, &self.selection, &self.resource).await
    }

    fn bookmark(&self, cursor: &Cursor, annotations: Value) -> Result<WatchEvent> {
        let blank = self.resource.blank(value!({"annotations": annotations}), self.clock.now())?;
        Ok(WatchEvent::Bookmark(Arc::new(blank.at(cursor.revision()))))
    }
}

async fn events(mut changes: Vec<Change>, selection: &Selection, resource: &Resource) -> Result<Vec<WatchEvent>> {
    if selection.needs_presented {
        let states = changes.iter_mut().flat_map(|change| [&mut change.previous, &mut change.current]);
        resource.present_all(Vec::from_iter(states.flatten())).await?;
    }
    Ok(changes.iter().filter_map(|change| event(change, selection)).collect())
}

/// What a change means to a watcher. An object that enters or leaves the selection is added or deleted.
fn event(change: &Change, selection: &Selection) -> Option<WatchEvent> {
    let [before, after] =
        [&change.previous, &change.current].map(|state| state.as_ref().filter(|each| selection.matches(each)));
    Some(match (before, after) {
        (None, None) => return None,
        (None, Some(object)) => WatchEvent::Added(object.clone()),
        (Some(_), Some(object)) => WatchEvent::Modified(object.clone()),
        (Some(object), None) => WatchEvent::Deleted(Arc::new(object.at(change.revision))),
    })
}

fn bookmark_timer(clock: &Clock) -> BoxFuture<'static, ()> {
    let (clock, due) = (clock.clone(), clock.now() + BOOKMARK_INTERVAL);
    async move { clock.sleep_until(due).await }.boxed()
}
