//! The plan and the retention policy, as tables.

use std::sync::Arc;

use keelplane_object::{Meta, Value, time::Time, value};
use keelplane_store::{Record, Stamp};

use super::{
    member::{Member, split_ordinal},
    plan::Observed,
    retention::Retention,
};
use crate::view::{Outline, Pod};

const NOW: i64 = 1_000_000;

/// A set whose pods must be ready for a minute, with `changes` made to its spec.
fn set(changes: Value) -> Value {
    let mut spec = value!({
        "replicas": 3,
        "minReadySeconds": 60,
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}},
    });
    changes.entries().for_each(|(field, value)| spec.set(field, value));
    value!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db", "uid": "set"}, "spec": spec})
}

/// Pods from ordinal 0 up, each `REVISION:STATE`, or `-` for a gap. One that is `warming` became ready 10 seconds ago.
fn pods(row: &str) -> Vec<Pod> {
    let pod = |(ordinal, word): (usize, &str)| {
        let (revision, state) = word.split_once(':')?;
        let since = Time::from_unix(NOW - if state == "warming" { 10 } else { 60 }, 0).to_rfc3339();
        let (phase, ready) = match state {
            "pending" => ("Pending", "False"),
            "failed" => ("Failed", "False"),
            "done" => ("Succeeded", "False"),
            "unready" => ("Running", "False"),
            _ => ("Running", "True"),
        };
        let mut pod = value!({
            "metadata": {"name": format!("db-{ordinal}"), "labels": {"controller-revision-hash": revision}},
            "status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": &since}]},
        });
        if state == "leaving" {
            pod.metadata_mut().set("deletionTimestamp", since);
        }
        Some(Pod::of(&Arc::new(Record::encode(&pod, [("", ""); 0], &Stamp::default(), Time::ZERO))))
    };
    row.split(' ').enumerate().filter_map(pod).collect()
}

/// Checks what is deleted and created on the way to the revision `new`.
fn check(set: &Value, table: &[(&str, &str)]) {
    for (row, expected) in table {
        let pods = pods(row);
        let plan = Observed::new(set, &pods, Time::from_unix(NOW, 0)).plan("new");
        let deleted = plan.clear.iter().chain(&plan.delete).map(|pod| format!("-{}", pod.record.name()));
        let created = plan.create.iter().map(|(ordinal, version)| format!("+{ordinal}:{version:?}"));
        assert_eq!(deleted.chain(created).collect::<Vec<_>>().join(" "), *expected, "{row}");
    }
}

#[test]
fn an_ordered_set_takes_one_step_and_waits_for_availability() {
    check(
        &set(value!({})),
        &[
            ("", "+0:Update"),
            ("new:warming", ""),
            ("new:ok - new:ok", "+1:Update"),
            ("new:ok new:leaving", ""),
            ("new:ok new:done new:failed", "-db-1"),
            ("new:unready new:ok new:ok new:ok", ""),
            ("old:ok old:ok old:ok old:ok old:ok", "-db-4"),
            ("new:ok new:ok new:ok new:ok new:leaving", ""),
            ("new:ok new:ok new:ok new:ok new:pending", "-db-4"),
            ("new:ok new:ok new:ok new:pending new:ok", "-db-4"),
            ("new:ok new:ok new:ok new:warming new:pending", ""),
            ("old:ok old:ok new:ok", "-db-1"),
            ("old:ok old:ok new:warming", ""),
            ("new:ok new:ok old:pending", ""),
        ],
    );
}

#[test]
fn a_parallel_set_scales_at_once_and_updates_in_turn() {
    check(
        &set(value!({"podManagementPolicy": "Parallel"})),
        &[
            ("- new:pending", "+0:Update +2:Update"),
            ("old:ok old:ok old:failed", "-db-2"),
            ("old:pending old:pending old:pending old:ok old:leaving old:unready", "-db-3 -db-5 -db-2"),
            ("old:ok old:ok old:leaving", ""),
            ("old:ok old:ok new:warming", ""),
            ("old:ok old:ok", "+2:Update"),
        ],
    );
    let vast = set(value!({"podManagementPolicy": "Parallel", "replicas": i64::from(i32::MAX)}));
    assert_eq!(Observed::new(&vast, &[], Time::ZERO).plan("new").create.len(), 500);
}

#[test]
fn the_strategy_says_which_pods_are_held_back() {
    let partitioned = value!({"type": "RollingUpdate", "rollingUpdate": {"partition": 2}});
    check(
        &set(value!({"ordinals": {"start": 1}, "updateStrategy": partitioned})),
        &[
            ("old:ok old:ok old:ok old:ok", "-db-0"),
            ("- old:ok old:ok old:ok", "-db-3"),
            ("- old:ok old:ok new:ok", ""),
            ("- old:ok - new:ok", "+2:Current"),
            ("- old:ok old:ok", "+3:Update"),
        ],
    );
    let mut bare = set(value!({"updateStrategy": {"type": "RollingUpdate"}}));
    bare.set("status", value!({"currentReplicas": 1}));
    check(&bare, &[("- old:ok new:ok", "+0:Current"), ("old:ok - new:ok", "+1:Update")]);
    bare.object_mut("spec").set("updateStrategy", value!({"type": "OnDelete"}));
    check(&bare, &[("old:ok old:ok old:ok", ""), ("- old:ok old:ok", "+0:Update")]);
}

#[test]
fn a_rollout_is_complete_once_all_pods_are_updated_and_ready() {
    let (set, now) = (set(value!({})), Time::from_unix(NOW, 0));
    for (row, current, counts, wait) in [
        ("old:ok old:leaving new:warming", "old", [3, 3, 2, 1, 1], Some(50)),
        ("new:unready new:ok new:ok", "old", [3, 2, 2, 0, 3], None),
        ("new:ok new:ok new:ok old:pending", "old", [4, 3, 3, 1, 3], None),
        ("new:warming new:ok new:ok", "new", [3, 3, 2, 3, 3], Some(50)),
    ] {
        let pods = pods(row);
        let observed = Observed::new(&set, &pods, now);
        let status = observed.status("old", "new", 0);
        let fields = ["replicas", "readyReplicas", "availableReplicas", "currentReplicas", "updatedReplicas"];
        assert_eq!((status["currentRevision"].text(), fields.map(|it| status[it].int())), (current, counts), "{row}");
        assert_eq!(observed.next_available(), wait.map(|seconds| now.plus_seconds(seconds)), "{row}");
    }
}

#[test]
fn a_claim_is_owned_as_the_policy_says() {
    // Owners are given by UID, and a controller has a `!`. `None` is a claim that is left alone.
    for (when_scaled, when_deleted, ordinal, before, after) in [
        ("Retain", "Retain", 0, "other!", None),
        ("Retain", "Retain", 3, "set! other", Some("other")),
        ("Retain", "Delete", 3, "other", Some("other set!")),
        ("Retain", "Delete", 0, "set", Some("set!")),
        ("Delete", "Retain", 0, "pod!", Some("")),
        ("Delete", "Retain", 3, "", Some("pod!")),
        ("Delete", "Delete", 3, "set!", Some("pod!")),
        ("Delete", "Delete", 0, "pod!", Some("set!")),
        ("Delete", "Delete", 0, "set!", None),
        ("Delete", "Delete", 3, "other!", None),
        ("Delete", "Delete", 0, "other! set", Some("other!")),
        ("Delete", "Delete", 0, "earlier-pod!", None),
        ("Retain", "Retain", 0, "earlier-set!", None),
    ] {
        let policy = value!({"whenScaled": when_scaled, "whenDeleted": when_deleted});
        let set = set(value!({"persistentVolumeClaimRetentionPolicy": policy}));
        let member = Member::new(&set, ordinal);
        let reference = |word: &str| {
            let uid = word.trim_end_matches('!');
            let (version, kind, name) = match uid.trim_start_matches("earlier-") {
                "set" => ("apps/v1", "StatefulSet", "db"),
                "pod" => ("v1", "Pod", member.name.as_str()),
                _ => ("v1", "ConfigMap", "db"),
            };
            value!({"apiVersion": version, "kind": kind, "name": name, "uid": uid, "controller": uid != word})
        };
        let references: Vec<_> = before.split_whitespace().map(reference).collect();
        let mut claim = value!({"metadata": {"ownerReferences": references}});
        let (retention, owners) = (Retention::new(&set, &member, "pod"), Outline::read(claim.metadata()).owners);
        let found = retention.is_due(&owners).then(|| {
            retention.apply(&mut claim, &owners);
            let owners = Outline::read(claim.metadata()).owners;
            let words = owners.iter().map(|it| format!("{}{}", it.uid, if it.is_controller { "!" } else { "" }));
            words.collect::<Vec<_>>().join(" ")
        });
        assert_eq!(found.as_deref(), after, "{when_scaled} {when_deleted} {ordinal} {before}");
        assert_eq!(retention.is_doomed(&owners), before == "earlier-pod!");
    }
}

#[test]
fn only_a_plain_number_is_an_ordinal() {
    assert_eq!(split_ordinal("a-1-0"), Some(("a-1", 0)));
    for name in ["db", "db-x", "db-01", "db-99999999999999999999"] {
        assert_eq!(split_ordinal(name), None, "{name}");
    }
}
