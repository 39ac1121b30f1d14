//! Which pods to create and delete, and the upkeep that decides it while no template is being rolled out.

use keelplane_object::{Text, time::Time};

use super::{
    backoff::Backoff,
    pod::Fit,
    rollout::Strategy,
    survey::{Post, Survey},
};
use crate::view::{Phase, Pod};

#[derive(Default)]
pub(super) struct Plan<'a> {
    /// The nodes that get a pod.
    pub create: Vec<Text>,
    pub delete: Vec<&'a Pod>,
    /// When a failed pod has waited long enough.
    pub retry_at: Option<Time>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(survey: &Survey<'a>, backoff: &mut Backoff) -> Self {
        let (mut plan, strategy) = (Self::default(), Strategy::of(survey));
        for post in &survey.posts {
            match post.fit {
                Fit::Wanted | Fit::Closed => {
                    plan.clear_ended(post, backoff, survey.now);
                    plan.staff(survey, post, strategy);
                }
                Fit::Barred => plan.delete.extend(post.staying()),
                // Those that are bound go with their node, when the pod collector is sure of that.
                Fit::Gone => plan.delete.extend(post.staying().filter(|pod| pod.node.is_empty())),
            }
        }
        if plan.create.is_empty() && plan.delete.is_empty() {
            strategy.advance(survey, &mut plan);
        }
        plan
    }

    fn clear_ended(&mut self, post: &Post<'a>, backoff: &mut Backoff, now: Time) {
        for pod in post.staying().filter(|pod| pod.is_finished()) {
            match (pod.phase == Phase::Failed).then(|| backoff.replace(&post.node, now)) {
                Some(Err(due)) => self.retry_at = Some(self.retry_at.map_or(due, |other| other.min(due))),
                _ => self.delete.push(pod),
            }
        }
    }

    /// Brings a node to one running pod, or during a surge to an old one and its successor.
    fn staff(&mut self, survey: &Survey<'a>, post: &Post<'a>, strategy: Strategy) {
        let may_overlap = matches!(strategy, Strategy::Surge(_));
        // Even so, a failed pod holds its place while it waits, or else its backoff would slow nothing.
        let is_vacant = if may_overlap { post.staying().next().is_none() } else { post.pods.is_empty() };
        if is_vacant && post.fit == Fit::Wanted {
            self.create.push(post.node.clone());
        }
        let running = post.staying().filter(|pod| !pod.is_finished());
        if !may_overlap {
            return self.delete.extend(running.skip(1));
        }
        let (new, old): (Vec<&Pod>, Vec<&Pod>) = running.partition(|pod| survey.template.made(pod));
        let is_relieved =
            new.first().zip(old.first()).is_some_and(|(new, old)| !old.is_ready || survey.is_available(new));
        self.delete.extend(new.into_iter().skip(1).chain(old.into_iter().skip(usize::from(!is_relieved))));
    }
}
