//! The rules that turn on time, and the steps at which a server may stop.

use std::sync::Arc;

use keelplane_object::{Meta, Value, time::Time, value};
use keelplane_store::{Record, Stamp};

use super::{
    TRACKING_FINALIZER,
    attempt::{Attempt, FAILURES, INDEX},
    plan::plan,
};
use crate::{condition, view::Pod};

fn at(seconds: i64) -> Time {
    Time::from_unix(1_900_000_000 + seconds, 0)
}

fn job(mut spec: Value, status: Value) -> Value {
    spec.set_default("parallelism", 1);
    spec.set_default("backoffLimit", 100);
    value!({"metadata": {"name": "sum"}, "spec": spec, "status": status})
}

/// A pod that ended at that time, and has yet to be counted.
fn ended(uid: &str, phase: &str, seconds: i64) -> Value {
    let container = value!({"state": {"terminated": {"finishedAt": at(seconds)}}});
    let metadata = value!({"name": uid, "uid": uid, "finalizers": [TRACKING_FINALIZER]});
    value!({"metadata": metadata, "status": {"phase": phase, "containerStatuses": [container]}})
}

fn attempts(pods: impl IntoIterator<Item = Value>) -> Vec<Attempt> {
    let record = |pod| Arc::new(Record::encode(&pod, None::<(&str, &str)>, &Stamp::default(), Time::ZERO));
    pods.into_iter().map(|pod| Attempt::of(Pod::of(&record(pod)))).collect()
}

#[test]
fn backoff_doubles_up_to_ten_minutes_and_a_success_resets_it() {
    let job = job(value!({"completions": 5}), Value::object());
    let failures = |count| (0..count).map(|n: i64| ended(&n.to_string(), "Failed", -n));
    for (count, delay) in [(1, 10), (2, 20), (4, 80), (7, 600), (70, 600)] {
        let pods = attempts(failures(count));
        let waiting = plan(&job, &pods, at(delay - 1));
        assert_eq!((waiting.create.len(), waiting.wake), (0, Some(at(delay))), "after {count}");
        assert_eq!(plan(&job, &pods, at(delay)).create.len(), 1, "after {count}");
    }
    let pods = attempts(failures(4).chain([ended("good", "Succeeded", -1)]));
    assert_eq!(plan(&job, &pods, at(0)).wake, Some(at(10)));
}

#[test]
fn an_index_backs_off_alone_and_keeps_its_failed_pod_meanwhile() {
    let spec = value!({"completionMode": "Indexed", "completions": 2, "parallelism": 2, "backoffLimitPerIndex": 5});
    let mut pod = ended("a", "Failed", 0);
    pod.metadata_mut().set("annotations", value!({(INDEX): "0", (FAILURES): "2"}));
    let (job, pods) = (job(spec, Value::object()), attempts([pod]));
    let step = plan(&job, &pods, at(39));
    assert_eq!((step.release.len(), step.wake), (0, Some(at(40))));
    assert_eq!(step.create.iter().map(|pod| pod.label(INDEX)).collect::<Vec<_>>(), [Some("1")]);
    assert_eq!(plan(&job, &pods, at(40)).create[0].annotation(FAILURES), Some("3"));
}

#[test]
fn the_deadline_runs_from_the_last_resumption() {
    let spec = value!({"activeDeadlineSeconds": 60});
    let running = job(spec.clone(), value!({"startTime": at(0)}));
    assert_eq!(plan(&running, &[], at(59)).wake, Some(at(60)));
    assert_eq!(condition::find(&plan(&running, &[], at(60)).status, "Failed")["reason"], "DeadlineExceeded");

    let resumed = job(spec, value!({"startTime": at(0), "conditions": [{"type": "Suspended", "status": "True"}]}));
    let step = plan(&resumed, &[], at(500));
    assert_eq!((step.create.len(), step.wake), (1, Some(at(560))));
}

#[test]
fn a_pod_is_counted_once_however_often_a_step_is_repeated() {
    let (mut job, pods) = (job(value!({"completions": 2}), Value::object()), attempts([ended("a", "Succeeded", 0)]));
    let gone: &[Attempt] = &[];
    for (pods, succeeded, listed) in [(&pods[..], 0, 1), (&pods[..], 0, 1), (gone, 1, 0), (gone, 1, 0)] {
        let step = plan(&job, pods, at(1));
        assert_eq!((step.release.len(), step.create.len()), (listed, 1));
        let status = step.status;
        assert_eq!(status["succeeded"], succeeded);
        assert_eq!(status.at("uncountedTerminatedPods.succeeded").items().len(), listed);
        job.set("status", status);
    }
}
