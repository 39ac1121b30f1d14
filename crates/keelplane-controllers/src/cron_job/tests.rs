//! The rules that turn on time.

use std::sync::Arc;

use keelplane_object::{Meta, Value, time::Time, value};
use keelplane_store::{Record, Stamp};

use super::plan::{Plan, plan};

fn at(time: &str) -> Time {
    Time::parse(time).unwrap()
}

/// One that last ran at 10:00 on the 1st of March 2030, and lists these Jobs as active.
fn cron_job(spec: Value, active: &[&str]) -> Value {
    let active: Value = active.iter().map(|&name| value!({"name": name, "uid": name})).collect();
    let status = value!({"lastScheduleTime": "2030-03-01T10:00:00Z", "active": active});
    value!({"metadata": {"name": "report"}, "spec": spec, "status": status})
}

fn job(name: &str, status: Value) -> Arc<Record> {
    let job = value!({"metadata": {"name": name, "uid": name}, "status": status});
    Arc::new(Record::encode(&job, None::<(&str, &str)>, &Stamp::default(), Time::ZERO))
}

fn reasons<'a>(plan: &'a Plan) -> Vec<&'a str> {
    plan.events.iter().map(|event| event.reason.as_str()).collect()
}

#[test]
fn only_the_latest_missed_time_is_made_up_for() {
    for (schedule, now, due, wake) in [
        ("0 * * * *", "2030-03-01T10:59:59Z", None, "2030-03-01T11:00:00Z"),
        ("0 * * * *", "2030-03-01T11:00:00Z", Some("2030-03-01T11:00:00Z"), "2030-03-01T12:00:00Z"),
        ("* * * * *", "2090-07-04T08:15:30Z", Some("2090-07-04T08:15:00Z"), "2090-07-04T08:16:00Z"),
        ("0,1 9 * * mon", "2030-03-17T12:00:00Z", Some("2030-03-11T09:01:00Z"), "2030-03-18T09:00:00Z"),
        ("@every 7h", "2030-03-02T20:00:00Z", Some("2030-03-02T14:00:00Z"), "2030-03-02T21:00:00Z"),
    ] {
        let plan = plan(&cron_job(value!({"schedule": schedule}), &[]), &[], at(now));
        assert_eq!((plan.launch.map(|it| it.due), plan.wake), (due.map(at), Some(at(wake))), "{schedule} at {now}");
    }
}

#[test]
fn a_start_may_be_only_as_late_as_its_deadline_allows() {
    let cron_job = cron_job(value!({"schedule": "@hourly", "startingDeadlineSeconds": 90}), &[]);
    let in_time = plan(&cron_job, &[], at("2031-01-01T11:01:29Z"));
    assert_eq!((in_time.launch.is_some(), reasons(&in_time)), (true, vec![]));
    let late = plan(&cron_job, &[], at("2031-01-01T11:01:31Z"));
    assert_eq!((late.launch.is_some(), late.wake), (false, Some(at("2031-01-01T12:00:00Z"))));
}

#[test]
fn a_job_is_named_for_its_minute_and_stamped_in_its_zone() {
    let cron_job = cron_job(value!({"schedule": "0 21 * * *", "timeZone": "Asia/Kolkata"}), &[]);
    let job = plan(&cron_job, &[], at("2030-03-01T16:00:00Z")).launch.unwrap().job;
    assert_eq!(job.name(), format!("report-{}", at("2030-03-01T15:30:00Z").unix_seconds() / 60));
    assert_eq!(job.annotation("batch.kubernetes.io/cronjob-scheduled-timestamp"), Some("2030-03-01T21:00:00+05:30"));
}

#[test]
fn the_concurrency_policy_decides_about_a_job_that_still_runs() {
    let jobs = [job("old", Value::object())];
    for (policy, replaced, events) in
        [("Allow", Some(0), vec![]), ("Replace", Some(1), vec![]), ("Forbid", None, vec!["JobAlreadyActive"])]
    {
        let cron_job = cron_job(value!({"schedule": "@hourly", "concurrencyPolicy": policy}), &["old"]);
        let plan = plan(&cron_job, &jobs, at("2030-03-01T11:00:00Z"));
        assert_eq!((plan.launch.as_ref().map(|it| it.replaces.len()), reasons(&plan)), (replaced, events), "{policy}");
    }
}

#[test]
fn a_job_that_was_created_but_not_recorded_is_not_created_again() {
    let due = at("2030-03-01T11:00:00Z");
    let jobs = [job(&format!("report-{}", due.unix_seconds() / 60), Value::object())];
    let plan = plan(&cron_job(value!({"schedule": "@hourly", "concurrencyPolicy": "Replace"}), &[]), &jobs, due);
    assert!(plan.launch.is_none() && plan.events.is_empty());
    assert_eq!(plan.status["active"][0]["name"], jobs[0].name());
    assert_eq!(plan.status["lastScheduleTime"], "2030-03-01T11:00:00Z");
}

#[test]
fn history_keeps_the_jobs_that_started_last() {
    let ended = |name, ending: &str, day: u32| {
        let time = format!("2030-02-{day:02}T00:00:00Z");
        let (completed, condition) =
            ((ending == "Complete").then_some(&time), value!({"type": ending, "status": "True"}));
        job(name, value!({"startTime": &time, "completionTime": completed, "conditions": [condition]}))
    };
    let jobs = [ended("a", "Complete", 3), ended("b", "Complete", 2), ended("c", "Failed", 4)];
    let spec = value!({"suspend": true, "successfulJobsHistoryLimit": 1, "failedJobsHistoryLimit": 0});
    let plan = plan(&cron_job(spec, &["c", "lost"]), &jobs, at("2030-04-01T00:00:00Z"));
    assert_eq!(plan.outdated.iter().map(|job| job.name()).collect::<Vec<_>>(), ["b", "c"]);
    assert_eq!(reasons(&plan), ["SawCompletedJob", "MissingJob"]);
    assert!(plan.status["active"].is_empty() && plan.launch.is_none());
    assert_eq!(plan.status["lastSuccessfulTime"], "2030-02-03T00:00:00Z");
}
