//! The group `apps` and ReplicationController: the kinds that keep pods running.

use keelplane_object::{Meta, value};

use crate::support::*;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const REPLICA_SETS: &str = "/apis/apps/v1/namespaces/default/replicasets";
const DAEMON_SETS: &str = "/apis/apps/v1/namespaces/default/daemonsets";
const STATEFUL_SETS: &str = "/apis/apps/v1/namespaces/default/statefulsets";
const CONTROLLERS: &str = "/api/v1/namespaces/default/replicationcontrollers";

const WORKLOAD: &str = "
metadata: {name: till}
spec:
  selector: {matchLabels: {run: till}}
  template:
    metadata: {labels: {run: till, tier: front}}
    spec: {containers: [{name: till, image: 'till:3'}]}
";

fn controller() -> String {
    WORKLOAD.replace("  selector: {matchLabels: {run: till}}\n", "")
}

#[tokio::test]
async fn a_selector_is_fixed_and_picks_pods_that_keep_running() {
    let plane = Plane::start().await;
    for collection in [DEPLOYMENTS, REPLICA_SETS, DAEMON_SETS, STATEFUL_SETS] {
        let cases = Cases::new(&plane, collection, WORKLOAD);
        let table = [
            ("selector: {}", "selector Invalid"),
            ("selector.matchLabels.run: other", "template.metadata.labels Invalid"),
            ("minReadySeconds: -1", "minReadySeconds Invalid"),
            ("template.spec.restartPolicy: OnFailure", "template.spec.restartPolicy NotSupported"),
            ("template.spec.activeDeadlineSeconds: 9", "template.spec.activeDeadlineSeconds Forbidden"),
            ("template.spec.containers[0].name: null", "template.spec.containers[0].name Required"),
        ];
        cases.under("spec").create(&table).await;
        let fault = if collection == STATEFUL_SETS { "spec Forbidden" } else { "spec.selector Invalid" };
        cases.update(&[("spec.selector.matchLabels.tier: front", fault), ("spec.minReadySeconds: 4", "")]).await;
    }
}

#[tokio::test]
async fn a_deployment_needs_room_to_roll() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, DEPLOYMENTS, WORKLOAD);
    let defaults = [
        ("", "replicas: 1, progressDeadlineSeconds: 600, strategy.rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}"),
        ("strategy.type: Recreate", "strategy: {type: Recreate}"),
    ];
    cases.under("spec").defaults(&defaults).await;
    let table = [
        ("strategy.rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}", "strategy.rollingUpdate.maxUnavailable Invalid"),
        (
            "strategy.rollingUpdate: {maxSurge: 200%, maxUnavailable: 200%}",
            "strategy.rollingUpdate.maxUnavailable Invalid",
        ),
        ("strategy: {type: Recreate, rollingUpdate: {}}", "strategy.rollingUpdate Forbidden"),
        ("strategy.type: Canary", "strategy NotSupported"),
        ("minReadySeconds: 600", "progressDeadlineSeconds Invalid"),
        ("selector: null", "selector Required, template.metadata.labels Invalid"),
    ];
    cases.under("spec").create(&table).await;
    cases.warnings(&[("", 0), ("metadata.name: till.front", 1)]).await;
    let table = [
        ("replicas: 2, readyReplicas: 2, availableReplicas: 1", ""),
        ("replicas: 2, readyReplicas: 1, availableReplicas: 2", "availableReplicas Invalid"),
        ("updatedReplicas: 1, unavailableReplicas: -1", "updatedReplicas Invalid, unavailableReplicas Invalid"),
    ];
    cases.under("status").update_at("status", &table).await;
}

#[tokio::test]
async fn annotations_make_a_new_generation_of_a_deployment() {
    let plane = Plane::start().await;
    plane.post(DEPLOYMENTS, &from_yaml(WORKLOAD)).await.expect(201);
    let path = format!("{DEPLOYMENTS}/till");
    assert_eq!(
        plane.patch(&path, MERGE_PATCH, &value!({"metadata": {"labels": {"a": "b"}}})).await.expect(200).generation(),
        1
    );
    assert_eq!(
        plane
            .patch(&path, MERGE_PATCH, &value!({"metadata": {"annotations": {"a": "b"}}}))
            .await
            .expect(200)
            .generation(),
        2
    );
}

#[tokio::test]
async fn a_daemon_set_either_surges_or_makes_room() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, DAEMON_SETS, WORKLOAD).under("spec.updateStrategy.rollingUpdate");
    cases.defaults(&[("", "maxSurge: 0, maxUnavailable: 1")]).await;
    let table = [
        ("maxSurge: 1", "maxSurge Invalid"),
        ("maxUnavailable: 0%", "maxUnavailable Required"),
        ("maxSurge: 101%, maxUnavailable: 0", "maxSurge Invalid"),
        ("maxSurge: 30%, maxUnavailable: 0", ""),
    ];
    cases.create(&table).await;
}

#[tokio::test]
async fn a_daemon_set_counts_the_changes_of_its_template() {
    const COUNT: &str = "deprecated.daemonset.template.generation";
    let plane = Plane::start().await;
    plane.post(DAEMON_SETS, &from_yaml(WORKLOAD)).await.expect(201);
    for (change, count) in [
        (value!({"spec": {"minReadySeconds": 3}}), "1"),
        (value!({"spec": {"template": {"spec": {"hostname": "till"}}}}), "2"),
        (value!({"metadata": {"annotations": {(COUNT): "7"}}}), "2"),
    ] {
        let changed = plane.patch(&format!("{DAEMON_SETS}/till"), MERGE_PATCH, &change).await.expect(200);
        assert_eq!(changed.metadata()["annotations"][COUNT], count, "{change}");
    }
}

#[tokio::test]
async fn a_stateful_set_mounts_its_claims_and_keeps_its_identity() {
    let plane = Plane::start().await;
    let claim = "{metadata: {name: cash}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}";
    let cases = Cases::new(&plane, STATEFUL_SETS, &format!("{WORKLOAD}  volumeClaimTemplates: [{claim}]"));
    let defaults = [
        ("", "updateStrategy.rollingUpdate.partition: 0, volumeClaimTemplates[0].status.phase: Pending"),
        ("updateStrategy.type: RollingUpdate", "updateStrategy.rollingUpdate: null"),
        ("updateStrategy.rollingUpdate.maxUnavailable: 2", "updateStrategy.rollingUpdate: {partition: 0}"),
    ];
    cases.under("spec").defaults(&defaults).await;
    let table = [
        ("template.spec.containers[0].volumeMounts: [{name: cash, mountPath: /cash}]", ""),
        ("template.spec.hostname: Not_Used", ""),
        ("volumeClaimTemplates[0].spec.accessModes: null", "volumeClaimTemplates[0].spec.accessModes Required"),
        ("updateStrategy: {type: OnDelete, rollingUpdate: {}}", "updateStrategy.rollingUpdate Invalid"),
        ("ordinals.start: -1, serviceName: a.b", "ordinals.start Invalid, serviceName Invalid"),
    ];
    cases.under("spec").create(&table).await;
    let table = [
        ("spec.volumeClaimTemplates[0].spec.resources.requests.storage: 3Gi", "spec Forbidden"),
        ("spec.volumeClaimTemplates[0].spec.resources.requests.storage: '2147483648'", ""),
        ("spec.podManagementPolicy: Parallel", "spec Forbidden"),
        ("spec.ordinals.start: 4, spec.revisionHistoryLimit: 1", ""),
    ];
    cases.update(&table).await;
}

#[tokio::test]
async fn a_replication_controller_takes_its_labels_from_its_pods_and_orphans_them() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, CONTROLLERS, &controller());
    cases.defaults(&[("", "metadata.labels.tier: front, spec.selector: {run: till, tier: front}")]).await;
    cases.under("spec").create(&[("template: null", "selector Required, template Required")]).await;
    let table = [("selector: {run: till}", ""), ("selector: {run: other}", "template.metadata.labels Invalid")];
    cases.under("spec").update(&table).await;
    let held = plane.delete(&format!("{CONTROLLERS}/till")).await.expect(200);
    assert_eq!(held.metadata()["finalizers"], value!(["orphan"]));
}

#[tokio::test]
async fn scale_shows_the_selector_as_text_and_sets_the_replicas() {
    let plane = Plane::start().await;
    for (collection, base, selector) in [
        (DEPLOYMENTS, WORKLOAD, "run=till"),
        (REPLICA_SETS, WORKLOAD, "run=till"),
        (STATEFUL_SETS, WORKLOAD, "run=till"),
        (CONTROLLERS, &controller(), "run=till,tier=front"),
    ] {
        plane.post(collection, &from_yaml(base)).await.expect(201);
        let scale =
            plane.patch(&format!("{collection}/till/scale"), MERGE_PATCH, &value!({"spec": {"replicas": 0}})).await;
        assert_eq!(scale.expect(200)["status"], value!({"replicas": 0, "selector": selector}));
        let scaled = plane.get(&format!("{collection}/till")).await.expect(200);
        assert_eq!((scaled.at("spec.replicas").as_i64(), scaled.generation()), (Some(0), 2), "{collection}");
    }
}
