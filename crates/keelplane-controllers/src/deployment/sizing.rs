//! How many replicas each set is to have.

use keelplane_object::Value;

use super::set::{DESIRED_REPLICAS, MAX_REPLICAS, Set, Sets, seniority};
use crate::share;

/// What a Deployment's replicas and strategy allow, over all its sets.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub desired: i64,
    pub most: i64,
    pub least_available: i64,
}

pub(super) fn is_rolling(deployment: &Value) -> bool {
    deployment["spec"]["strategy"]["type"] == "RollingUpdate"
}

impl Bounds {
    pub(super) fn of(deployment: &Value) -> Self {
        let (desired, rolling) = (deployment["spec"]["replicas"].int(), deployment.at("spec.strategy.rollingUpdate"));
        let surge = share::rounded_up(&rolling["maxSurge"], desired);
        let unavailable = match share::rounded_down(&rolling["maxUnavailable"], desired) {
            // Rounding must not leave a rollout without room to move.
            0 if surge == 0 && is_rolling(deployment) => 1,
            unavailable => unavailable,
        };
        let most = desired.saturating_add(surge).min(i32::MAX.into());
        Self { desired, most, least_available: (desired - unavailable).max(0) }
    }
}

impl Sets {
    /// Whether the Deployment has been scaled since it last scaled one of the sets that have replicas.
    pub(super) fn need_rescaling(&self, bounds: Bounds) -> bool {
        let is_outdated = |set: &Set| set.number(DESIRED_REPLICAS).is_some_and(|desired| desired != bounds.desired);
        self.all().any(|set| set.replicas() > 0 && is_outdated(set))
    }

    /// Follows a change in the Deployment's replicas, without taking a rollout any further.
    pub(super) fn rescale(&mut self, bounds: Bounds) {
        let is_saturated = |new: &Set| {
            [Some(new.replicas()), Some(new.available()), new.number(DESIRED_REPLICAS)] == [Some(bounds.desired); 3]
        };
        let active = self.all().filter(|set| set.replicas() > 0).count();
        if active <= 1 {
            if let Some(active_or_latest) = self.all_mut().filter(|set| active == 0 || set.replicas() > 0).last() {
                active_or_latest.scale(bounds.desired, bounds);
            }
        } else if self.new.as_ref().is_some_and(is_saturated) {
            self.empty_old(bounds);
        } else {
            self.spread(bounds);
        }
    }

    /// Grows or shrinks each set by the factor that the Deployment has. The largest takes what rounding leaves over.
    fn spread(&mut self, bounds: Bounds) {
        let (present, allowed) = (self.sum(Set::replicas), if bounds.desired == 0 { 0 } else { bounds.most });
        let change = allowed - present;
        let mut active: Vec<_> = self.all_mut().filter(|set| set.replicas() > 0).collect();
        // Among sets of one size, the newer gains first and the older loses first.
        active.sort_by(|a, b| {
            let older_first = seniority(a).cmp(&seniority(b));
            b.replicas().cmp(&a.replicas()).then(if change > 0 { older_first.reverse() } else { older_first })
        });
        let mut left = change;
        for set in &mut active {
            let allowed_before = set.number(MAX_REPLICAS).filter(|most| *most > 0).unwrap_or(present);
            let in_proportion = (set.replicas() * allowed + allowed_before / 2) / allowed_before;
            let due = in_proportion.min(allowed) - set.replicas();
            let step = match left {
                0 => 0,
                _ if change > 0 => due.min(left),
                _ => due.max(left),
            };
            set.scale(set.replicas() + step, bounds);
            left -= step;
        }
        if let Some(largest) = active.first_mut() {
            largest.scale((largest.replicas() + left).max(0), bounds);
        }
    }

    pub(super) fn empty_old(&mut self, bounds: Bounds) {
        self.old.iter_mut().filter(|set| set.replicas() > 0).for_each(|set| set.scale(0, bounds));
    }

    /// Brings the new set as near to the desired size as the surge allows.
    pub(super) fn grow_new(&mut self, bounds: Bounds) {
        let room = (bounds.most - self.sum(Set::replicas)).max(0);
        if let Some(new) = &mut self.new {
            let replicas = (new.replicas() + room).min(bounds.desired);
            if replicas != new.replicas() || new.stored_replicas.is_none() {
                new.scale(replicas, bounds);
            }
        }
    }

    /// Takes from the old sets what availability can spare.
    pub(super) fn shrink_old(&mut self, bounds: Bounds) {
        // Old pods that are not available go first, or a broken version could never be replaced. But they may yet
        // recover and the new ones may not, so enough of them stay to make up the minimum.
        let unproven = self.new.as_ref().map_or(0, |new| new.replicas() - new.available());
        let spare = self.sum(Set::replicas) - unproven - bounds.least_available;
        self.take_from_old(spare, bounds, |set| set.replicas() - set.available());
        self.take_from_old(self.sum(Set::available) - bounds.least_available, bounds, Set::replicas);
    }

    fn take_from_old(&mut self, mut count: i64, bounds: Bounds, limit: impl Fn(&Set) -> i64) {
        for set in &mut self.old {
            let taken = count.min(limit(set));
            if taken > 0 {
                set.scale(set.replicas() - taken, bounds);
                count -= taken;
            }
        }
    }
}
