use keelplane_object::{Meta, Value, time::Time, value};

use super::{
    plan::{Conclusion, plan},
    set::{DESIRED_REPLICAS, MAX_REPLICAS, Set},
    sizing::Bounds,
    *,
};
use crate::condition;

fn template(version: i64) -> Value {
    value!({"metadata": {"labels": {"version": version.to_string()}}})
}

/// A rolling Deployment whose template is that of `version`.
fn deployment(version: i64, replicas: i64, surge: impl Into<Value>, unavailable: impl Into<Value>) -> Value {
    let rolling = value!({"maxSurge": surge.into(), "maxUnavailable": unavailable.into()});
    value!({"metadata": {"name": "shop"}, "spec": {
        "replicas": replicas,
        "template": template(version),
        "strategy": {"type": "RollingUpdate", "rollingUpdate": rolling},
        "progressDeadlineSeconds": 60,
        "revisionHistoryLimit": 10,
    }})
}

/// The sets of versions 1, 2 and so on, each given as its replicas and its available pods.
fn sets(sizes: &[(i64, i64)]) -> Vec<Set> {
    let set = |(&(replicas, available), version): (&(i64, i64), i64)| {
        let object = value!({
            "spec": {"replicas": replicas, "template": template(version)},
            "status": {"replicas": replicas, "availableReplicas": available},
        });
        let mut set = Set::fresh(object);
        set.annotate(REVISION, &version.to_string());
        Set::stored(set.object, replicas > 0)
    };
    sizes.iter().zip(1..).map(set).collect()
}

/// The revision and new size of each set that one step writes.
fn step(deployment: &Value, sets: Vec<Set>) -> Vec<(i64, i64)> {
    plan(deployment, sets, at(0)).changed.iter().map(|set| (set.revision(), set.replicas())).collect()
}

fn at(seconds: i64) -> Time {
    Time::from_unix(1_800_000_000 + seconds, 0)
}

/// Takes a step and keeps its status. Returns the reason of `Progressing`, and when the next step is due.
fn progress(deployment: &mut Value, sizes: &[(i64, i64)], seconds: i64) -> (String, Option<Time>) {
    let Conclusion::Report { status, next, .. } = plan(deployment, sets(sizes), at(seconds)).conclusion else {
        panic!("no rollback was asked for")
    };
    let reason = condition::find(&status, "Progressing")["reason"].text().to_owned();
    deployment.set("status", status);
    (reason, if let Next::At(due) = next { Some(due) } else { None })
}

#[test]
fn surge_rounds_up_and_unavailability_down_but_never_both_to_nothing() {
    let bounds = |deployment: Value| (Bounds::of(&deployment).most, Bounds::of(&deployment).least_available);
    assert_eq!(bounds(deployment(1, 10, "11%", "19%")), (12, 9));
    assert_eq!(bounds(deployment(1, 5, 0, "10%")), (5, 4));
    assert_eq!(bounds(deployment(1, 2, 1, 7)), (3, 0));
}

#[test]
fn a_rolling_step_stays_within_the_bounds() {
    let rolling = deployment(2, 10, 3, 2);
    assert_eq!(step(&rolling, sets(&[(10, 10)])), [(2, 3), (1, 8)]);
    assert_eq!(step(&rolling, sets(&[(8, 8), (3, 0)])), [(2, 5)]);
    assert_eq!(step(&rolling, sets(&[(8, 8), (5, 0)])), []);
    assert_eq!(step(&rolling, sets(&[(8, 8), (5, 4)])), [(1, 4)]);
    // The old set has yet to report that it has shrunk.
    assert_eq!(step(&rolling, sets(&[(4, 8), (9, 4)])), []);
}

#[test]
fn a_broken_version_gives_way_before_a_working_one() {
    assert_eq!(step(&deployment(3, 10, 3, 2), sets(&[(8, 8), (5, 0)])), [(3, 0), (2, 0)]);
}

#[test]
fn scaling_in_a_rollout_is_shared_in_proportion() {
    let scaled_to = |replicas| {
        let mut sets = sets(&[(8, 8), (5, 0)]);
        for set in &mut sets {
            set.annotate(DESIRED_REPLICAS, "10");
            set.annotate(MAX_REPLICAS, "13");
        }
        step(&deployment(2, replicas, 3, 2), sets)
    };
    assert_eq!(scaled_to(15), [(2, 7), (1, 11)]);
    assert_eq!(scaled_to(4), [(2, 3), (1, 4)]);
    assert_eq!(scaled_to(0), [(2, 0), (1, 0)]);
}

#[test]
fn the_deadline_runs_from_the_last_progress_and_not_during_a_pause() {
    let mut shop = deployment(1, 3, 1, 0);
    assert_eq!(progress(&mut shop, &[], 0), ("NewReplicaSetCreated".into(), Some(at(61))));
    assert_eq!(progress(&mut shop, &[(3, 1)], 50), ("ReplicaSetUpdated".into(), Some(at(111))));
    assert_eq!(progress(&mut shop, &[(3, 1)], 110), ("ReplicaSetUpdated".into(), Some(at(111))));
    shop.object_mut("spec").set("paused", true);
    assert_eq!(progress(&mut shop, &[(3, 1)], 110), ("DeploymentPaused".into(), None));
    shop.object_mut("spec").take("paused");
    assert_eq!(progress(&mut shop, &[(3, 1)], 500), ("DeploymentResumed".into(), Some(at(561))));
    assert_eq!(progress(&mut shop, &[(3, 1)], 561), ("ProgressDeadlineExceeded".into(), None));
    assert_eq!(progress(&mut shop, &[(3, 3)], 600), ("NewReplicaSetAvailable".into(), None));
    assert_eq!(progress(&mut shop, &[(3, 0)], 9000), ("NewReplicaSetAvailable".into(), None));
    shop.object_mut("spec").set("progressDeadlineSeconds", i64::from(i32::MAX));
    assert_eq!(progress(&mut shop, &[(3, 0)], 9000), (String::new(), None));
}

#[test]
fn a_set_remembers_only_its_latest_numbers() {
    const HISTORY: &str = "deployment.kubernetes.io/revision-history";
    let mut sets = sets(&[(0, 0), (1, 1)]);
    sets[0].annotate(HISTORY, &format!("55{}", ",7".repeat(999)));
    let plan = plan(&deployment(1, 1, 1, 0), sets, at(0));
    assert_eq!(plan.changed[0].revision(), 3);
    assert_eq!(plan.changed[0].object.annotation(HISTORY).unwrap(), format!("{}1", "7,".repeat(999)));
}
