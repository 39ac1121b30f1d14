//! Replacing the pods of older templates, within the bounds of the update strategy.
//!
//! An old pod that is not available is replaced at once, since nothing is lost by that. The others take turns.

use super::{
    plan::Plan,
    pod::Fit,
    survey::{Post, Survey},
};
use crate::{share, view::Pod};

#[derive(Clone, Copy)]
pub(super) enum Strategy {
    OnDelete,
    /// Delete first, with at most so many nodes lacking an available pod.
    Replace(usize),
    /// Create first, with at most so many nodes having two pods.
    Surge(usize),
}

/// How far a node has come.
enum Stage<'a> {
    Empty,
    Old(&'a Pod),
    /// It has more than one pod, and upkeep picks the one that stays.
    Changing,
    New(&'a Pod),
}

impl Strategy {
    pub(super) fn of(survey: &Survey) -> Self {
        let strategy = &survey.set["spec"]["updateStrategy"];
        let nodes = survey.wanted().count().try_into().unwrap_or(i64::MAX);
        let bound = |name: &str| share::rounded_up(&strategy["rollingUpdate"][name], nodes).try_into().unwrap_or(0);
        match bound("maxSurge") {
            _ if strategy["type"] == "OnDelete" => Self::OnDelete,
            0 => Self::Replace(bound("maxUnavailable")),
            surge => Self::Surge(surge),
        }
    }

    pub(super) fn advance<'a>(self, survey: &Survey<'a>, plan: &mut Plan<'a>) {
        match self {
            Self::OnDelete => {}
            Self::Replace(max_unavailable) => replace(survey, max_unavailable, plan),
            Self::Surge(max_surge) => surge(survey, max_surge, plan),
        }
    }
}

impl<'a> Stage<'a> {
    fn of(survey: &Survey<'a>, post: &Post<'a>) -> Self {
        let mut pods = post.staying();
        match (pods.next(), pods.next()) {
            (None, _) => Self::Empty,
            (Some(pod), None) if survey.template.made(pod) => Self::New(pod),
            (Some(pod), None) => Self::Old(pod),
            _ => Self::Changing,
        }
    }
}

fn replace<'a>(survey: &Survey<'a>, max_unavailable: usize, plan: &mut Plan<'a>) {
    let (mut unavailable, mut waiting) = (0, Vec::new());
    for post in &survey.posts {
        match Stage::of(survey, post) {
            Stage::New(pod) if survey.is_available(pod) => {}
            Stage::Old(pod) if survey.is_available(pod) => waiting.push(pod),
            Stage::Old(pod) => {
                plan.delete.push(pod);
                unavailable += 1;
            }
            _ => unavailable += 1,
        }
    }
    plan.delete.extend(waiting.into_iter().take(max_unavailable.saturating_sub(unavailable)));
}

fn surge<'a>(survey: &Survey<'a>, max_surge: usize, plan: &mut Plan<'a>) {
    let (mut surging, mut waiting, mut stranded) = (0, Vec::new(), Vec::new());
    for post in &survey.posts {
        match (Stage::of(survey, post), post.fit == Fit::Wanted) {
            (Stage::Old(pod), true) if survey.is_available(pod) => waiting.push(post.node.clone()),
            (Stage::Old(_), true) => plan.create.push(post.node.clone()),
            (Stage::Old(pod), false) if survey.is_available(pod) => stranded.push(pod),
            (Stage::Old(pod), false) => plan.delete.push(pod),
            (Stage::Changing, _) => surging += 1,
            _ => {}
        }
    }
    plan.create.extend(waiting.into_iter().take(max_surge.saturating_sub(surging)));

    // An old pod whose node takes no successor goes only when enough nodes are served without it.
    let available = survey.posts.iter().filter(|post| post.staying().any(|pod| survey.is_available(pod))).count();
    plan.delete.extend(stranded.into_iter().take(available.saturating_sub(survey.wanted().count())));
}
