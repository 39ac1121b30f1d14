//! Delete and deletecollection.
//!
//! An object goes at once unless something holds it: a finalizer, a grace period or its kind's own rule. A held
//! object is marked with a `deletionTimestamp`, and goes with the update or deletion that lifts the last hold.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use keelplane_kinds::Kind;
use keelplane_object::{Meta, Reason, Status, Value, time::Time};
use keelplane_store::Record;

use super::{
    Listing,
    failure::unless_overtaken,
    update::{Original, commit},
};
use crate::{
    Api, DeleteOptions, ListOptions, Propagation, Request, Result,
    admission::{Attempt, Operation, Options},
};

const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// How many of a collection's objects are deleted at once, so that they share fsyncs.
const DELETIONS_IN_FLIGHT: usize = 64;

/// The outcome of a deletion.
pub enum Deletion {
    /// The object is gone.
    Done(Status),
    /// The object is gone, and its kind answers with its last state.
    DoneWith(Arc<Record>),
    /// The object is held.
    Pending(Arc<Record>),
}

impl Api {
    pub async fn delete(&self, request: &Request, options: &DeleteOptions) -> Result<Deletion> {
        warn_of_orphans(request, options);
        self.delete_admitted(request, options, false).await
    }

    /// Deletes an object because what it belongs to has gone. No admission is passed, and nothing goes with it.
    pub async fn discard(&self, request: &Request, options: &DeleteOptions) -> Result<Deletion> {
        loop {
            let original = self.doomed(request, options).await?;
            if let Some(deletion) = self.mark_or_remove(request, &original, options, None).await? {
                return Ok(deletion);
            }
        }
    }

    /// Deletes what a list with these options finds, and returns that list.
    pub async fn delete_collection(
        &self,
        request: &Request,
        list: &ListOptions,
        options: &DeleteOptions,
    ) -> Result<Listing> {
        warn_of_orphans(request, options);
        let listing = self.list(request, list).await?;
        let delete = |record: Arc<Record>| async move {
            let one = request.for_object(record.namespace(), record.name());
            let deleted = self.delete_admitted(&one, options, true).await;
            one.warnings.take().iter().for_each(|warning| request.warnings.add(warning));
            match deleted {
                Err(status) if !status.is(Reason::NotFound) => Err(status),
                _ => Ok(()),
            }
        };
        stream::iter(listing.items.clone()).map(Ok).try_for_each_concurrent(DELETIONS_IN_FLIGHT, delete).await?;
        Ok(listing)
    }

    async fn delete_admitted(
        &self,
        request: &Request,
        options: &DeleteOptions,
        is_of_collection: bool,
    ) -> Result<Deletion> {
        let attempt = Attempt::new(self, request, Operation::Delete, Options::Delete { options, is_of_collection });
        loop {
            let original = self.doomed(request, options).await?;
            self.admit_deletion(&attempt, &original.object).await?;
            let Some(deletion) = self.mark_or_remove(request, &original, options, Some(&attempt)).await? else {
                continue;
            };
            if !options.dry_run && !matches!(deletion, Deletion::Pending(_)) {
                self.after_removal(request, &original.object).await;
            }
            return Ok(deletion);
        }
    }

    async fn admit_deletion(&self, attempt: &Attempt<'_>, old: &Value) -> Result<()> {
        let attempt = Attempt { old, ..*attempt };
        self.admission().mutate(&attempt, &mut Value::Null).await?;
        self.admission().validate(&attempt, Value::NULL).await
    }

    /// The named object, if it meets the preconditions.
    async fn doomed(&self, request: &Request, options: &DeleteOptions) -> Result<Original> {
        let original = self.original(request).await?.ok_or_else(|| request.not_found())?;
        options.check_preconditions(request, &original.object)?;
        Ok(original)
    }

    /// `None` means that another write has replaced `original` meanwhile. As in Kubernetes, an `attempt` is admitted
    /// once more between marking an object and removing it.
    pub(super) async fn mark_or_remove(
        &self,
        request: &Request,
        original: &Original,
        options: &DeleteOptions,
        attempt: Option<&Attempt<'_>>,
    ) -> Result<Option<Deletion>> {
        let (resource, kind, now) = (&request.resource, request.kind(), self.clock().now());
        let mut last = original.record.clone();
        if let Some(mut marked) = marked(kind, &original.object, options, now) {
            let is_held = is_held(kind, &marked) || kind.main.strategy.outlives_deletion(&original.object);
            let record = resource.seal(&mut marked, now).await?;
            let Some(stored) = commit(request, original, record, options.dry_run).await? else { return Ok(None) };
            if is_held {
                return Ok(Some(Deletion::Pending(resource.present(stored).await?)));
            }
            if let Some(attempt) = attempt.filter(|_| !options.dry_run) {
                marked.metadata_mut().set("resourceVersion", stored.revision().to_string());
                self.admit_deletion(attempt, &marked).await?;
            }
            last = stored;
        }
        if !options.dry_run {
            let removed = resource.objects.delete(&request.key(), last.revision()).await;
            let Some(revision) = unless_overtaken(removed)? else { return Ok(None) };
            last = Arc::new(last.at(revision));
        }
        Ok(Some(match kind.habits.delete_returns_object {
            true => Deletion::DoneWith(resource.present(last).await?),
            false => Deletion::Done(Status::deleted(&kind.resource, &request.name, last.uid())),
        }))
    }
}

/// Whether an update from `old` to `object` lifts the last hold on a deleted object.
pub(super) fn is_released(kind: &Kind, object: &Value, old: &Value) -> bool {
    old.is_terminating() && !is_held(kind, object)
}

fn is_held(kind: &Kind, object: &Value) -> bool {
    object.finalizers().next().is_some() || grace_period(object) > 0 || kind.main.strategy.outlives_deletion(object)
}

fn grace_period(object: &Value) -> i64 {
    object.metadata()["deletionGracePeriodSeconds"].int()
}

/// The object with the marks of this deletion, or `None` if it can go without them.
fn marked(kind: &Kind, old: &Value, options: &DeleteOptions, now: Time) -> Option<Value> {
    let strategy = &kind.main.strategy;
    let finalizers = finalizers(old, propagation(kind, old, options));
    // Kubernetes takes a negative period for the shortest one that is not immediate.
    let requested = options.grace_period.map(|seconds| if seconds < 0 { 1 } else { seconds });
    let (deadline, seconds) = match Time::parse(old.metadata()["deletionTimestamp"].text()) {
        Ok(deadline) if grace_period(old) > 0 => match requested.filter(|&seconds| seconds < grace_period(old)) {
            Some(seconds) => shortened(deadline.plus_seconds(seconds - grace_period(old)), seconds, now),
            None => return Some(old.clone()),
        },
        earlier => match strategy.grace_period(old, requested).filter(|_| !old.is_terminating()) {
            Some(seconds) => (now.plus_seconds(seconds), seconds),
            None if finalizers.is_empty() && !strategy.outlives_deletion(old) => return None,
            None => (earlier.map_or(now, |earlier| earlier.min(now)), 0),
        },
    };

    let mut object = old.clone();
    let metadata = object.metadata_mut();
    metadata.set("finalizers", finalizers);
    metadata.set("deletionTimestamp", deadline.to_rfc3339());
    metadata.set("deletionGracePeriodSeconds", seconds);
    if !old.is_terminating() && old.generation() > 0 {
        metadata.set("generation", old.generation().saturating_add(1));
    }
    strategy.prepare_termination(&mut object);
    Some(object)
}

/// A shorter period still counts from the first deletion, but does not end in the past.
fn shortened(deadline: Time, seconds: i64, now: Time) -> (Time, i64) {
    if deadline < now { (now, seconds.min(1)) } else { (deadline, seconds) }
}

/// The policy of this deletion, unless it is left to the object's own finalizers.
fn propagation(kind: &Kind, object: &Value, options: &DeleteOptions) -> Option<Propagation> {
    let orphans = kind.habits.orphans_by_default && !object.finalizers().any(|each| each == FOREGROUND);
    options.propagation.filter(|_| !kind.habits.has_no_dependents).or(orphans.then_some(Propagation::Orphan))
}

fn warn_of_orphans(request: &Request, options: &DeleteOptions) {
    if request.kind().habits.warns_of_orphans && options.propagation.is_none() {
        request.warnings.add(format_args!(
            "child pods are preserved by default when {} are deleted: choose propagationPolicy=Background to delete \
             them too, or Orphan to keep them without this warning",
            request.kind().plural()
        ));
    }
}

/// The object's finalizers, with the one that tells the garbage collector of the chosen policy.
fn finalizers(object: &Value, propagation: Option<Propagation>) -> Vec<&str> {
    let wanted = match propagation {
        None => return object.finalizers().collect(),
        Some(Propagation::Orphan) => Some(ORPHAN),
        Some(Propagation::Foreground) => Some(FOREGROUND),
        Some(Propagation::Background) => None,
    };
    let keeps = |&each: &&str| Some(each) == wanted || (each != ORPHAN && each != FOREGROUND);
    let mut finalizers: Vec<&str> = object.finalizers().filter(keeps).collect();
    finalizers.extend(wanted.filter(|wanted| !finalizers.contains(wanted)));
    finalizers
}
