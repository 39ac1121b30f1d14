//! What to do with one object, given how things stand around it.

use keelplane_object::Text;
use keelplane_registry::Propagation;

use super::{FOREGROUND, ORPHAN};
use crate::view::Outline;

/// What has become of an owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Present,
    /// It is being deleted in the foreground.
    Waiting,
    Gone,
    /// It cannot be looked up: its kind is unknown or an extension's, or it is namespaced and its dependent is not.
    Doubtful,
}

pub(super) struct Situation {
    /// One for each owner reference.
    pub owners: Vec<Standing>,
    /// The references that reach across namespaces, in words.
    pub misplaced: Vec<String>,
    pub has_dependents: bool,
    /// It waits for a dependent with `blockOwnerDeletion`.
    pub is_blocked: bool,
    /// In a foreground deletion it would wait for itself.
    pub closes_cycle: bool,
}

pub(super) enum Verdict {
    Keep,
    /// Remove its references to the owners with these UIDs.
    Forget(Vec<Text>),
    /// Make its references stop blocking their owners.
    Unblock,
    Delete(Propagation),
    /// Remove its dependents' references to it, and then its finalizer `orphan`.
    Orphan,
    /// Remove its finalizer `foregroundDeletion`.
    Release,
}

pub(super) fn is_waiting(object: &Outline) -> bool {
    object.is_terminating() && object.has_finalizer(FOREGROUND)
}

pub(super) fn is_orphaning(object: &Outline) -> bool {
    object.is_terminating() && object.has_finalizer(ORPHAN)
}

pub(super) fn judge(object: &Outline, situation: &Situation) -> Verdict {
    if object.is_terminating() { judge_owner(object, situation) } else { judge_dependent(object, situation) }
}

fn judge_owner(object: &Outline, situation: &Situation) -> Verdict {
    match situation {
        _ if is_orphaning(object) => Verdict::Orphan,
        _ if !is_waiting(object) => Verdict::Keep,
        Situation { is_blocked: false, .. } => Verdict::Release,
        Situation { closes_cycle: true, .. } => Verdict::Unblock,
        _ => Verdict::Keep,
    }
}

fn judge_dependent(object: &Outline, situation: &Situation) -> Verdict {
    let any_is = |standing| situation.owners.contains(&standing);
    let lost = object.owners.iter().zip(&situation.owners).filter(|(_, standing)| **standing != Standing::Present);
    let lost: Vec<Text> = lost.map(|(owner, _)| owner.uid.clone()).collect();
    if lost.is_empty() || any_is(Standing::Doubtful) {
        Verdict::Keep
    } else if any_is(Standing::Present) {
        Verdict::Forget(lost)
    } else if any_is(Standing::Waiting) && situation.has_dependents {
        if situation.closes_cycle { Verdict::Unblock } else { Verdict::Delete(Propagation::Foreground) }
    } else if object.has_finalizer(ORPHAN) {
        Verdict::Delete(Propagation::Orphan)
    } else if object.has_finalizer(FOREGROUND) {
        Verdict::Delete(Propagation::Foreground)
    } else {
        Verdict::Delete(Propagation::Background)
    }
}
