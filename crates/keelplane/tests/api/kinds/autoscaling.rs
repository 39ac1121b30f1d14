//! HorizontalPodAutoscaler: one set of objects, in two versions.

use keelplane_object::{Meta, value};

use crate::support::*;

const V1: &str = "/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers";
const V2: &str = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";

const AUTOSCALER: &str = "
metadata: {name: till}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: till}
  maxReplicas: 5
";
const ONLY_IN_V2: &str = "
  behavior: {scaleDown: {selectPolicy: Disabled}}
  metrics:
  - {type: External, external: {metric: {name: queue, selector: {matchLabels: {lane: fast}}}, target: {type: Value, value: 4k}}}
  - {type: ContainerResource, containerResource: {name: memory, container: till, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 45}}}
";

#[tokio::test]
async fn each_metric_has_one_source_with_a_target() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, V2, AUTOSCALER).under("spec");
    let defaults = [
        ("", "minReplicas: 1, metrics[0].resource.target.averageUtilization: 80, behavior: null"),
        ("behavior: {}", "behavior.scaleUp.policies[0].value: 4, behavior.scaleDown.stabilizationWindowSeconds: null"),
    ];
    cases.defaults(&defaults).await;
    let table = [
        ("minReplicas: 6", "maxReplicas Invalid"),
        ("minReplicas: 0", "minReplicas Invalid, metrics Forbidden"),
        ("scaleTargetRef.apiVersion: v1", "scaleTargetRef.apiVersion Invalid"),
        ("behavior.scaleUp.stabilizationWindowSeconds: 3601", "behavior.scaleUp.stabilizationWindowSeconds Invalid"),
    ];
    cases.create(&table).await;
    let table = [
        ("type: Pods", "pods Required"),
        (
            "type: Pods, pods: {metric: {name: sales}, target: {type: Value, value: 1}}",
            "pods.target.averageValue Required",
        ),
        (
            "type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 5, averageValue: 1}}",
            "resource.target.averageValue Forbidden",
        ),
    ];
    cases.under("metrics[0]").create(&table).await;
}

#[tokio::test]
async fn a_client_of_v1_loses_nothing_that_only_v2_has() {
    let plane = Plane::start().await;
    plane.post(V2, &from_yaml(&format!("{AUTOSCALER}{ONLY_IN_V2}"))).await.expect(201);
    let status = from_yaml(
        "status:
           conditions: [{type: AbleToScale, status: 'True', lastTransitionTime: '2024-03-01T08:00:00Z'}]
           currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 12, averageValue: 3m}}}]",
    );
    let before = plane.patch(&format!("{V2}/till/status"), MERGE_PATCH, &status).await.expect(200);

    let mut old = plane.get(&format!("{V1}/till")).await.expect(200);
    assert_eq!(old.at("spec.targetCPUUtilizationPercentage").int(), 45);
    assert_eq!(old.at("status.currentCPUUtilizationPercentage").int(), 12);
    assert_eq!(
        old.metadata()["annotations"]["autoscaling.alpha.kubernetes.io/current-metrics"],
        r#"[{"type":"Resource","resource":{"name":"cpu","currentAverageUtilization":12,"currentAverageValue":"3m"}}]"#
    );
    old.object_mut("spec").set("maxReplicas", 9);
    plane.put(&format!("{V1}/till"), &old).await.expect(200);

    let after = plane.get(&format!("{V2}/till")).await.expect(200);
    for path in ["spec.metrics", "spec.behavior", "status", "metadata.annotations"] {
        assert_eq!(after.at(path), before.at(path), "{path}");
    }
    assert_eq!(after.at("spec.maxReplicas").int(), 9);
}

#[tokio::test]
async fn v1_is_held_to_the_rules_of_v2_and_ignores_broken_annotations() {
    let plane = Plane::start().await;
    let fault = "metrics[0].resource.target.averageUtilization Invalid";
    Cases::new(&plane, V1, AUTOSCALER).under("spec").create(&[("targetCPUUtilizationPercentage: 0", fault)]).await;

    let deep = format!("{}{}", "[".repeat(1000), "]".repeat(1000));
    for broken in ["{", "7", r#"[{"type":5}]"#, &deep] {
        let mut autoscaler = from_yaml(AUTOSCALER);
        let annotations = value!({"autoscaling.alpha.kubernetes.io/behavior": broken, "autoscaling.alpha.kubernetes.io/metrics": broken});
        autoscaler.metadata_mut().set("annotations", annotations);
        let made = plane.post(&format!("{V1}?dryRun=All"), &autoscaler).await.expect(201);
        assert_eq!(made.at("spec.targetCPUUtilizationPercentage").int(), 80);
        assert!(!made.metadata().has("annotations"));
    }
}

#[tokio::test]
async fn a_reading_of_the_cpu_written_in_v1_is_a_metric_in_v2() {
    let plane = Plane::start().await;
    plane.post(V1, &from_yaml(AUTOSCALER)).await.expect(201);
    let status = value!({"status": {"currentCPUUtilizationPercentage": 64}});
    plane.patch(&format!("{V1}/till/status"), MERGE_PATCH, &status).await.expect(200);
    let read = plane.get(&format!("{V2}/till")).await.expect(200);
    assert_eq!(
        read.at("status.currentMetrics")[0]["resource"],
        value!({"name": "cpu", "current": {"averageUtilization": 64}})
    );
}
