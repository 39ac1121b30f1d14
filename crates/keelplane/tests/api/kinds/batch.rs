//! Job and CronJob.

use keelplane_object::{Meta, value};

use crate::support::*;

const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
const CRON_JOBS: &str = "/apis/batch/v1/namespaces/default/cronjobs";

const JOB: &str = "
metadata: {name: audit}
spec:
  template:
    metadata: {labels: {run: audit}}
    spec: {restartPolicy: Never, containers: [{name: count, image: 'count:1'}]}
";
const CRON_JOB: &str = "
metadata: {name: audit}
spec:
  schedule: 7 4 * * sat
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: count, image: 'count:1'}]}}}}
";

fn indexed() -> String {
    format!("{JOB}  completionMode: Indexed\n  completions: 6\n  parallelism: 2\n  backoffLimitPerIndex: 1")
}

#[tokio::test]
async fn a_job_gets_a_selector_of_its_own() {
    let plane = Plane::start().await;
    let job = plane.post(JOBS, &from_yaml(JOB)).await.expect(201);
    assert_eq!(*job.at("spec.selector"), value!({"matchLabels": {"batch.kubernetes.io/controller-uid": job.uid()}}));
    assert_eq!(job.at("spec.template.metadata.labels.job-name"), "audit");
    assert_eq!(job.at("metadata.labels"), job.at("spec.template.metadata.labels"));

    let cases = Cases::new(&plane, JOBS, &JOB.replace("name: audit", "name: other"));
    cases.defaults(&[("metadata.labels: {run: audit}", "metadata.labels: {run: audit}")]).await;
    let table = [
        ("selector.matchLabels.run: audit", "selector Invalid"),
        ("selector.matchLabels.run: audit, manualSelector: true", ""),
        ("manualSelector: true", "selector Required, template.metadata.labels Invalid"),
        ("template.metadata.labels.job-name: audit", "template.metadata.labels[job-name] Invalid"),
    ];
    cases.under("spec").create(&table).await;
}

#[tokio::test]
async fn a_jobs_defaults_and_policies_depend_on_each_other() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, JOBS, JOB).under("spec");
    let defaults = [
        ("", "completions: 1, parallelism: 1, backoffLimit: 6, podReplacementPolicy: TerminatingOrFailed"),
        ("parallelism: 3", "completions: null"),
        ("podFailurePolicy.rules: []", "podReplacementPolicy: Failed"),
        ("completionMode: Indexed, backoffLimitPerIndex: 0", "backoffLimit: 2147483647"),
    ];
    cases.defaults(&defaults).await;
    let table = [
        ("template.spec.restartPolicy: null", "template.spec.restartPolicy Required"),
        ("template.spec.restartPolicy: OnFailure, podFailurePolicy.rules: []", "template.spec.restartPolicy Invalid"),
        ("maxFailedIndexes: 1", "backoffLimitPerIndex Required, maxFailedIndexes Invalid"),
        ("successPolicy.rules: [{succeededCount: 1}]", "successPolicy Invalid"),
        ("managedBy: queue", "managedBy Invalid"),
    ];
    cases.create(&table).await;
    let table = [
        ("action: Count, onExitCodes: {operator: NotIn, values: [0, 3]}", ""),
        (
            "action: Count, onExitCodes: {operator: In, values: [3, 0]}",
            "onExitCodes.values Invalid, onExitCodes.values[1] Invalid",
        ),
        ("action: FailIndex, onPodConditions: [{type: Evicted}]", "action Invalid"),
    ];
    cases.under("podFailurePolicy.rules[0]").create(&table).await;
}

#[tokio::test]
async fn an_indexed_job_is_bounded_by_its_completions() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, JOBS, &indexed());
    cases.create(&[(&format!("metadata.name: {}", "a".repeat(62)), "metadata.name Invalid")]).await;
    let table = [
        (
            "completions: null, successPolicy.rules: [{succeededIndexes: '1', succeededCount: 1}]",
            "completions Required",
        ),
        ("maxFailedIndexes: 7", "maxFailedIndexes Invalid"),
        ("completions: 100001, parallelism: 10001", "maxFailedIndexes Required, parallelism Invalid"),
    ];
    cases.under("spec").create(&table).await;
    let table = [
        ("succeededIndexes: '0,2-5', succeededCount: 5", ""),
        ("succeededIndexes: '0,2-5', succeededCount: 6", "succeededCount Invalid"),
        ("succeededIndexes: '2-6'", "succeededIndexes Invalid"),
        ("succeededIndexes: '1-3,3'", "succeededIndexes Invalid"),
    ];
    cases.under("spec.successPolicy.rules[0]").create(&table).await;
    cases
        .under("spec")
        .update(&[("completions: 3", "completions Invalid"), ("completions: 3, parallelism: 3", "")])
        .await;
    let table = [
        ("completedIndexes: '0-2,5', failedIndexes: '3-4'", ""),
        ("completedIndexes: '0,2-4', failedIndexes: '1,3'", "failedIndexes Invalid"),
        ("completedIndexes: '6'", "completedIndexes Invalid"),
    ];
    cases.under("status").update_at("status", &table).await;
}

#[tokio::test]
async fn only_a_job_that_waits_may_be_moved() {
    let plane = Plane::start().await;
    let moves = "template.spec.nodeSelector: {pool: night}, template.spec.affinity.nodeAffinity: {}";
    Cases::new(&plane, JOBS, JOB).under("spec").update(&[(moves, "template Invalid")]).await;
    let waiting = format!("{}  suspend: true", JOB.replace("name: audit", "name: waiting"));
    let table = [(moves, ""), ("template.spec.containers[0].image: other", "template Invalid")];
    Cases::new(&plane, JOBS, &waiting).under("spec").update(&table).await;
}

#[tokio::test]
async fn a_job_ends_once_and_in_one_way() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, JOBS, JOB).under("status");
    let failed = "conditions: [{type: FailureTarget, status: 'True'}, {type: Failed, status: 'True'}]";
    let table = [
        (
            "conditions: [{type: Complete, status: 'True'}]",
            "conditions Invalid, startTime Required, completionTime Required",
        ),
        (&format!("{failed}, startTime: '2024-03-01T08:00:00Z', active: 1"), "active Invalid"),
        ("active: 1, ready: 2", "ready Invalid"),
        ("uncountedTerminatedPods: {succeeded: [a], failed: [a]}", "uncountedTerminatedPods.failed[0] Duplicate"),
    ];
    cases.update_at("status", &table).await;

    let ended = from_yaml(&format!("status: {{{failed}, startTime: '2024-03-01T08:00:00Z', failed: 2}}"));
    plane.patch(&format!("{JOBS}/audit/status"), MERGE_PATCH, &ended).await.expect(200);
    let table = [
        ("conditions[1].status: 'False'", "conditions Invalid"),
        ("failed: 1", "failed Invalid"),
        ("startTime: '2024-03-01T09:00:00Z'", "startTime Required"),
    ];
    cases.update_at("status", &table).await;
}

#[tokio::test]
async fn deleting_a_job_orphans_its_pods_unless_told_otherwise() {
    let plane = Plane::start().await;
    plane.post(JOBS, &from_yaml(JOB)).await.expect(201);
    let held = plane.delete(&format!("{JOBS}/audit")).await;
    assert_eq!(held.expect(200).metadata()["finalizers"], value!(["orphan"]));
    assert!(held.headers.contains_key("warning"));
    let gone = plane.delete(&format!("{JOBS}/audit?propagationPolicy=Background")).await;
    assert!(!gone.headers.contains_key("warning"));
    plane.get(&format!("{JOBS}/audit")).await.expect(404);
}

#[tokio::test]
async fn a_cron_job_needs_a_schedule_a_real_zone_and_a_short_name() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, CRON_JOBS, CRON_JOB);
    cases.create(&[(&format!("metadata.name: {}", "a".repeat(53)), "metadata.name Invalid")]).await;
    let defaults = "concurrencyPolicy: Allow, failedJobsHistoryLimit: 1, jobTemplate.spec.backoffLimit: null";
    cases.under("spec").defaults(&[("", defaults)]).await;
    let table = [
        ("timeZone: America/Argentina/Ushuaia", ""),
        ("timeZone: asia/tokyo", "timeZone Invalid"),
        ("timeZone: ''", "timeZone Invalid"),
        ("schedule: null", "schedule Required"),
        ("schedule: 0 25 * * *", "schedule Invalid"),
        ("jobTemplate.spec.selector: {}", "jobTemplate.spec.selector Invalid"),
        ("jobTemplate.spec.manualSelector: true", "jobTemplate.spec.manualSelector NotSupported"),
        ("jobTemplate.spec.completionMode: Indexed", "jobTemplate.spec.completions Required"),
    ];
    cases.under("spec").create(&table).await;
}
