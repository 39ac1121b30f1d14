//! Jobs, their time to live, and CronJobs.

use keelplane_object::{Meta, Value, value};

use crate::support::{Client, MERGE_PATCH, Plane, custom::condition, reconciled::PODS};

const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
const JOB: &str = "/apis/batch/v1/namespaces/default/jobs/sum";
const CRON_JOBS: &str = "/apis/batch/v1/namespaces/default/cronjobs";
const INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// Its pods name a node, so that a deleted one stays until it is reported to have ended.
fn with_template(mut spec: Value) -> Value {
    let pod = value!({"nodeName": "n", "restartPolicy": "Never", "containers": [{"name": "main", "image": "sum"}]});
    spec.object_mut("template").set("spec", pod);
    spec
}

fn indexed(completions: i64, mut spec: Value) -> Value {
    spec.set("completionMode", "Indexed");
    spec.set("completions", completions);
    spec.set("parallelism", completions);
    spec
}

async fn plane_with(spec: Value) -> Plane {
    let plane = Plane::running("job,ttl-after-finished").await;
    plane.client.post(JOBS, &value!({"metadata": {"name": "sum"}, "spec": with_template(spec)})).await.expect(201);
    plane
}

/// Waits until so many pods are pending and not being deleted, and returns them by name.
async fn pending(client: &Client, count: usize) -> Vec<Value> {
    let pick = |list: &Value| -> Vec<Value> {
        let is_pending = |pod: &&Value| pod.at("status.phase") == "Pending" && !pod.is_terminating();
        list["items"].items().iter().filter(is_pending).cloned().collect()
    };
    pick(&client.until(PODS, |list| pick(list).len() == count).await)
}

/// Ends a pod long enough ago for any backoff to be over.
async fn end(client: &Client, pod: &Value, code: i64) {
    let state = value!({"terminated": {"exitCode": code, "finishedAt": "2020-01-01T00:00:00Z"}});
    let phase = if code == 0 { "Succeeded" } else { "Failed" };
    client.report(pod, value!({"phase": phase, "containerStatuses": [{"name": "main", "state": state}]})).await;
}

async fn reached(client: &Client, name: &str, reason: &str) -> Value {
    let mut job = client.until(JOB, |job| condition(job, name)["status"] == "True").await;
    assert_eq!(condition(&job, name)["reason"], reason);
    job.take("status")
}

fn path_of(pod: &Value) -> String {
    format!("{PODS}/{}", pod.name())
}

#[tokio::test]
async fn a_work_queue_starts_no_more_pods_after_a_success_and_ends_with_the_last() {
    let plane = plane_with(value!({"parallelism": 2})).await;
    let (client, pods) = (&plane.client, pending(&plane.client, 2).await);
    end(client, &pods[0], 0).await;
    let job = client.until(JOB, |job| job["status"]["succeeded"] == 1).await;
    assert!(job.at("status.conditions").is_empty());
    end(client, &pods[1], 1).await;
    assert_eq!(reached(client, "Complete", "CompletionsReached").await["failed"], 1);
    assert!(client.until_count(PODS, 2).await.iter().all(|pod| pod.finalizers().next().is_none()));
}

#[tokio::test]
async fn a_failure_policy_ignores_some_exits_and_fails_the_job_on_others() {
    let rule = |action, operator| value!({"action": action, "onExitCodes": {"operator": operator, "values": [7]}});
    let rules = vec![rule("Ignore", "In"), rule("FailJob", "NotIn")];
    let plane = plane_with(value!({"backoffLimit": 0, "podFailurePolicy": {"rules": rules}})).await;
    let client = &plane.client;
    end(client, &pending(client, 1).await[0], 7).await;
    let pod = &pending(client, 1).await[0];
    end(client, pod, 9).await;
    let status = reached(client, "Failed", "PodFailurePolicy").await;
    let cause = format!("Container main for pod default/{} failed with exit code 9", pod.name());
    assert_eq!(status["conditions"][1]["message"].text(), format!("{cause} matching FailJob rule at index 1"));
    assert_eq!(status["failed"], 1);
}

#[tokio::test]
async fn each_index_has_its_own_retries() {
    let policy = value!({"rules": [{"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [3]}}]});
    let plane = plane_with(indexed(3, value!({"backoffLimitPerIndex": 1, "podFailurePolicy": policy}))).await;
    let client = &plane.client;
    for (pod, code) in pending(client, 3).await.iter().zip([3, 0, 1]).rev() {
        end(client, pod, code).await;
    }
    let retry = &pending(client, 1).await[0];
    assert_eq!(retry.label(INDEX), Some("2"));
    assert_eq!(retry.annotation("batch.kubernetes.io/job-index-failure-count"), Some("1"));
    end(client, retry, 1).await;
    let status = reached(client, "Failed", "FailedIndexes").await;
    assert_eq!([status["completedIndexes"].text(), status["failedIndexes"].text()], ["1", "0,2"]);
    assert_eq!(status["failed"], 3);
}

#[tokio::test]
async fn a_success_policy_dismisses_the_other_pods_without_blame() {
    let policy = value!({"rules": [{"succeededIndexes": "1-2", "succeededCount": 1}]});
    let plane = plane_with(indexed(3, value!({"successPolicy": policy}))).await;
    let (client, pods) = (&plane.client, pending(&plane.client, 3).await);
    end(client, &pods[0], 0).await;
    end(client, &pods[2], 0).await;
    let job = client.until(JOB, |job| job["status"]["terminating"] == 1).await;
    assert!(condition(&job, "SuccessCriteriaMet")["status"] == "True" && condition(&job, "Complete").is_null());
    end(client, &pods[1], 143).await;
    let status = reached(client, "Complete", "SuccessPolicy").await;
    assert_eq!((status["completedIndexes"].text(), status["failed"].int()), ("0,2", 0));
}

#[tokio::test]
async fn scaling_an_indexed_job_down_forgets_the_indexes_beyond() {
    let plane = plane_with(indexed(5, Value::object())).await;
    let (client, pods) = (&plane.client, pending(&plane.client, 5).await);
    for pod in &pods[1..4] {
        end(client, pod, 0).await;
    }
    client.until(JOB, |job| job.at("status.completedIndexes") == "1-3").await;
    client.patch(JOB, MERGE_PATCH, &value!({"spec": {"completions": 3, "parallelism": 3}})).await.expect(200);
    let job = client.until(JOB, |job| job["status"]["terminating"] == 1).await;
    assert_eq!((job.at("status.completedIndexes").text(), job.at("status.succeeded").int()), ("1,2", 2));
    assert_eq!(pending(client, 1).await[0].label(INDEX), Some("0"));
}

#[tokio::test]
async fn the_replacement_policy_says_whether_a_deleted_pod_must_end_first() {
    for (policy, active, failed) in [("TerminatingOrFailed", 1, 1), ("Failed", 0, 0)] {
        let plane = plane_with(value!({"podReplacementPolicy": policy})).await;
        let (client, pod) = (&plane.client, &pending(&plane.client, 1).await[0]);
        client.delete(&path_of(pod)).await.expect(200);
        let counts = |job: &Value| ["terminating", "active", "failed"].map(|count| job["status"][count].int());
        client.until(JOB, |job| counts(job) == [1, active, failed]).await;
        end(client, pod, 137).await;
        client.until(JOB, |job| counts(job) == [0, 1, 1]).await;
    }
}

#[tokio::test]
async fn an_adopted_pod_is_tracked_until_its_job_is_gone() {
    let plane = Plane::running("job").await;
    let (client, labels) = (&plane.client, value!({"task": "sum"}));
    let spec = with_template(
        value!({"manualSelector": true, "selector": {"matchLabels": &labels}, "template": {"metadata": {"labels": &labels}}}),
    );
    let pod = value!({"metadata": {"name": "early", "labels": labels}, "spec": spec.at("template.spec")});
    client.post(PODS, &pod).await.expect(201);
    client.post(JOBS, &value!({"metadata": {"name": "sum"}, "spec": spec})).await.expect(201);
    client.until(JOB, |job| job["status"]["active"] == 1).await;
    assert!(client.until_count(PODS, 1).await[0].finalizers().eq(["batch.kubernetes.io/job-tracking"]));
    client.delete(&format!("{JOB}?propagationPolicy=Background")).await.expect(200);
    client.until(&path_of(&pod), |pod| pod.finalizers().next().is_none()).await;
}

#[tokio::test]
async fn a_job_that_another_controller_manages_is_left_alone() {
    let plane = plane_with(value!({"managedBy": "example.com/queue"})).await;
    let (client, ours) =
        (&plane.client, value!({"metadata": {"name": "ours"}, "spec": with_template(Value::object())}));
    client.post(JOBS, &ours).await.expect(201);
    client.until(&format!("{JOBS}/ours"), |job| job["status"]["active"] == 1).await;
    assert!(client.get(JOB).await.expect(200)["status"].is_empty());
    assert_eq!(client.get(PODS).await.expect(200)["items"].items().len(), 1);
}

#[tokio::test]
async fn a_finished_job_is_deleted_in_the_foreground_when_its_time_is_up() {
    let plane = plane_with(value!({"completions": 0, "ttlSecondsAfterFinished": 3600})).await;
    reached(&plane.client, "Complete", "CompletionsReached").await;
    let shorten = value!({"spec": {"ttlSecondsAfterFinished": 0}});
    assert!(!plane.client.patch(JOB, MERGE_PATCH, &shorten).await.expect(200).is_terminating());
    assert!(plane.client.until(JOB, Value::is_terminating).await.finalizers().eq(["foregroundDeletion"]));
}

#[tokio::test]
async fn a_cron_job_makes_up_for_a_missed_run_and_clears_it_away() {
    let plane = Plane::running("cronjob,job").await;
    let (client, path) = (&plane.client, format!("{CRON_JOBS}/report"));
    let template = value!({"metadata": {"labels": {"run": "report"}}, "spec": with_template(Value::object())});
    let spec = value!({"schedule": "@yearly", "successfulJobsHistoryLimit": 0, "jobTemplate": template});
    client.post(CRON_JOBS, &value!({"metadata": {"name": "report"}, "spec": spec})).await.expect(201);
    let long_ago = value!({"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}});
    client.patch(&format!("{path}/status"), MERGE_PATCH, &long_ago).await.expect(200);

    let running = client.until(&path, |it| !it.at("status.active").is_empty()).await;
    let job = &client.until_count(JOBS, 1).await[0];
    assert_eq!((running.at("status.active")[0]["uid"].text(), job.label("run")), (job.uid(), Some("report")));
    let due = job.annotation("batch.kubernetes.io/cronjob-scheduled-timestamp");
    assert_eq!(running.at("status.lastScheduleTime").as_str(), due);

    end(client, &pending(client, 1).await[0], 0).await;
    client.until_count(JOBS, 0).await;
    let status = client.get(&path).await.expect(200).take("status");
    assert!(status["active"].is_empty() && status.has("lastSuccessfulTime"), "{status}");
}
