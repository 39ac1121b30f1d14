//! The status that a budget should have.

use keelplane_kinds::pod;
use keelplane_object::{Meta, Value, time::Time, value};

use super::DELETION_PATIENCE;
use crate::{share, view::time};

pub(super) struct Assessment<'a> {
    pub status: Value,
    /// When the first of the evictions that it still counts will have taken too long.
    pub expires: Option<Time>,
    /// The pods whose evictions have taken too long, and which count as before.
    pub survivors: Vec<&'a str>,
}

/// `pods` has the name and readiness of each selected pod that is not being deleted.
pub(super) fn assess<'a>(
    budget: &Value,
    expected: i64,
    pods: impl Iterator<Item = (&'a str, bool)>,
    now: Time,
) -> Assessment<'a> {
    let (mut healthy, mut disrupted, mut deadlines, mut survivors) = (0, Value::object(), Vec::new(), Vec::new());
    for (name, is_ready) in pods {
        let evicted = &budget["status"]["disruptedPods"][name];
        match time(evicted).map(|evicted| evicted + DELETION_PATIENCE) {
            Some(deadline) if now < deadline => {
                disrupted.set(name, evicted);
                deadlines.push(deadline);
            }
            overdue => {
                survivors.extend(overdue.map(|_| name));
                healthy += i64::from(is_ready);
            }
        }
    }
    let desired = match budget["spec"].get("maxUnavailable") {
        Some(most) => (expected - share::rounded_up(most, expected)).max(0),
        None => share::rounded_up(&budget["spec"]["minAvailable"], expected),
    };
    // A budget that expects no pods allows nothing, so that its first pods are safe until they have been counted.
    let allowed = if expected > 0 { (healthy - desired).max(0) } else { 0 };
    let status = value!({
        "conditions": &budget["status"]["conditions"],
        "currentHealthy": healthy,
        "desiredHealthy": desired,
        "disruptedPods": disrupted,
        "expectedPods": expected,
        "observedGeneration": budget.generation(),
    });
    let reason = if allowed > 0 { "SufficientPods" } else { "InsufficientPods" };
    Assessment { status: allowing(status, allowed, reason, "", now), expires: deadlines.into_iter().min(), survivors }
}

/// For a budget whose pods cannot be counted: it allows nothing, and says why.
pub(super) fn failed(budget: &Value, cause: &str, now: Time) -> Value {
    allowing(budget["status"].clone(), 0, "SyncFailed", cause, now)
}

fn allowing(mut status: Value, allowed: i64, reason: &str, message: &str, now: Time) -> Value {
    status.set("disruptionsAllowed", allowed);
    let condition = value!({
        "type": "DisruptionAllowed",
        "status": if allowed > 0 { "True" } else { "False" },
        "reason": reason,
        "message": message,
        "observedGeneration": &status["observedGeneration"],
    });
    let mut budget = value!({"status": status});
    pod::set_condition(&mut budget, condition, now);
    budget.take("status")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eviction_counts_against_a_budget_for_two_minutes() {
        let evicted = Time::from_unix(1_700_000_000, 0);
        let disrupted = value!({"a": evicted.to_rfc3339(), "gone": evicted.to_rfc3339()});
        let budget = value!({"spec": {"minAvailable": 1}, "status": {"disruptedPods": disrupted}});
        let after = |seconds| assess(&budget, 2, [("a", true), ("b", true)].into_iter(), evicted.plus_seconds(seconds));

        let waiting = after(119);
        assert_eq!(waiting.status["disruptedPods"], value!({"a": evicted.to_rfc3339()}));
        assert_eq!(waiting.status["disruptionsAllowed"].int(), 0);
        assert_eq!((waiting.expires, waiting.survivors), (Some(evicted.plus_seconds(120)), vec![]));

        let overdue = after(120);
        assert!(overdue.status["disruptedPods"].is_empty());
        assert_eq!(overdue.status["disruptionsAllowed"].int(), 1);
        assert_eq!((overdue.expires, overdue.survivors), (None, vec!["a"]));
    }

    #[test]
    fn percentages_round_up_and_no_expected_pods_allow_nothing() {
        for (spec, expected, wanted) in [
            (value!({"minAvailable": "30%"}), 7, [3, 4]),
            (value!({"maxUnavailable": "30%"}), 7, [4, 3]),
            (value!({"maxUnavailable": 9}), 7, [0, 7]),
            (value!({"maxUnavailable": 1}), 0, [0, 0]),
        ] {
            let found = assess(&value!({"spec": &spec}), expected, [("pod", true); 7].into_iter(), Time::ZERO);
            assert_eq!(["desiredHealthy", "disruptionsAllowed"].map(|it| found.status[it].int()), wanted, "{spec}");
        }
    }
}
