//! ResourceQuota.

use futures_util::future::join_all;
use keelplane::ControlPlane;

use super::*;
use crate::support::{MERGE_PATCH, STRATEGIC_PATCH};

/// Makes a quota, and counts it as unused, as a controller would.
async fn cap(plane: &Plane, name: &str, hard: &str, spec: &str) {
    let (hard, mut spec) = (parse(hard), parse(spec));
    spec.set("hard", &hard);
    create(plane, "resourcequotas", &value!({"metadata": {"name": name}, "spec": spec})).await.expect(201);
    let mut used = Value::object();
    hard.entries().for_each(|(name, _)| used.set(name, "0"));
    set_status(plane, name, value!({"hard": hard, "used": used})).await;
}

async fn set_status(plane: &Plane, name: &str, status: Value) {
    let path = format!("{CORE}/resourcequotas/{name}/status");
    plane.patch(&path, MERGE_PATCH, &value!({"status": status})).await.expect(200);
}

async fn assert_used(plane: &Plane, name: &str, expected: &str) {
    let quota = plane.get(&format!("{CORE}/resourcequotas/{name}")).await.expect(200);
    assert_eq!(quota["status"]["used"], parse(expected), "{name}");
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_writes_never_overdraw() {
    let folder = tempfile::tempdir().unwrap();
    let plane = Plane::start_with(ControlPlane::builder().data_dir(folder.path())).await;
    cap(&plane, "q", "configmaps: 7", "").await;
    let maps: Vec<_> = (0..20).map(|index| named(&format!("map-{index}"))).collect();
    let answers = join_all(maps.iter().map(|map| create(&plane, "configmaps", map))).await;
    let count = |code| answers.iter().filter(|answer| answer.code == code).count();
    assert_eq!((count(201), count(403)), (7, 13));
    assert_used(&plane, "q", "configmaps: '7'").await;
}

#[tokio::test]
async fn a_refused_write_or_a_dry_run_is_charged_nothing() {
    let plane = start().await;
    cap(&plane, "loose", "secrets: 5", "").await;
    try_out(&plane, "secrets", &named("a")).await.expect(201);
    cap(&plane, "tight", "count/secrets: 0", "").await;
    let refusal = "exceeded quota: tight, requested: count/secrets=1, used: count/secrets=0, limited: count/secrets=0";
    assert_verdict(&create(&plane, "secrets", &named("a")).await, refusal);
    assert_used(&plane, "loose", "secrets: '0'").await;

    set_status(&plane, "loose", value!({"used": null})).await;
    assert_verdict(&create(&plane, "secrets", &named("a")).await, "status unknown for quota: loose");
}

#[tokio::test]
async fn a_pod_is_charged_when_it_is_created_and_when_it_grows() {
    let plane = start().await;
    cap(&plane, "q", "pods: 1, cpu: 2, limits.memory: 1Gi, requests.example.com/gpu: 4", "").await;
    assert_verdict(&create(&plane, "pods", &pod("", "resources: {requests: {cpu: 1}}")).await, "specify limits.memory");
    let resources = "resources: {requests: {cpu: 1}, limits: {memory: 64Mi, example.com/gpu: 2}}";
    create(&plane, "pods", &pod("", resources)).await.expect(201);
    for (cpu, refusal) in [("2500m", "requested: cpu=1500m"), ("1250m", ""), ("100m", "")] {
        let patch = parse(&format!("spec: {{containers: [{{name: app, resources: {{requests: {{cpu: {cpu}}}}}}}]}}"));
        assert_verdict(&plane.patch(&format!("{PODS}/web/resize"), STRATEGIC_PATCH, &patch).await, refusal);
    }
    assert_used(&plane, "q", "pods: '1', cpu: 1250m, limits.memory: 64Mi, requests.example.com/gpu: '2'").await;
}

#[tokio::test]
async fn scopes_choose_the_pods_that_are_charged() {
    let plane = start().await;
    let classless = "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [gold]}]}";
    let quotas = [
        ("idle", "scopes: [BestEffort]", 1),
        ("busy", "scopes: [NotBestEffort]", 0),
        ("classed", "scopes: [PriorityClass]", 0),
        ("classless", classless, 1),
        ("nosy", "scopes: [CrossNamespacePodAffinity]", 1),
        ("timed", "scopes: [Terminating]", 0),
    ];
    for (name, spec, _) in quotas {
        cap(&plane, name, "pods: 1", spec).await;
    }
    let term = "{topologyKey: zone, namespaceSelector: {}}";
    let spec = format!("affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
    create(&plane, "pods", &pod(&spec, "")).await.expect(201);
    for (name, _, count) in quotas {
        assert_used(&plane, name, &format!("pods: '{count}'")).await;
    }

    plane.patch(&format!("{PODS}/web"), MERGE_PATCH, &parse("spec: {activeDeadlineSeconds: 60}")).await.expect(200);
    assert_used(&plane, "timed", "pods: '1'").await;
    assert_used(&plane, "idle", "pods: '1'").await;
}

#[tokio::test]
async fn a_claim_is_charged_to_its_class_too() {
    let plane = start().await;
    let [fast, slow] = ["fast", "slow"].map(|class| format!("{class}.storageclass.storage.k8s.io/requests.storage"));
    cap(&plane, "q", &format!("requests.storage: 9Gi, {fast}: 2Gi, {slow}: 2Gi"), "").await;
    for (size, refusal) in [("3Gi", "exceeded quota"), ("2Gi", "")] {
        assert_verdict(
            &create(&plane, "persistentvolumeclaims", &claim(size, "storageClassName: fast")).await,
            refusal,
        );
    }
    assert_used(&plane, "q", &format!("requests.storage: 2Gi, {fast}: 2Gi, {slow}: '0'")).await;
}

#[tokio::test]
async fn a_service_is_charged_for_what_a_new_type_takes() {
    let plane = start().await;
    cap(&plane, "q", "services: 1, services.nodeports: 2, services.loadbalancers: 0", "").await;
    let service = parse("metadata: {name: web}, spec: {ports: [{name: a, port: 80}, {name: b, port: 81}]}");
    create(&plane, "services", &service).await.expect(201);
    for (kind, refusal) in [("NodePort", ""), ("LoadBalancer", "requested: services.loadbalancers=1,")] {
        let patch = value!({"spec": {"type": kind}});
        assert_verdict(&plane.patch(&format!("{CORE}/services/web"), MERGE_PATCH, &patch).await, refusal);
    }
    assert_used(&plane, "q", "services: '1', services.nodeports: '2', services.loadbalancers: '0'").await;
}

#[tokio::test]
async fn a_device_claim_is_charged_for_its_largest_alternative() {
    let plane = start().await;
    let devices = "gpu.deviceclass.resource.k8s.io/devices";
    cap(&plane, "q", &format!("{devices}: 8"), "").await;
    let choices = "{name: two, deviceClassName: gpu, count: 2}, {name: four, deviceClassName: gpu, count: 4}";
    for (request, refusal) in [
        ("exactly: {deviceClassName: gpu, allocationMode: All}", "devices=32"),
        (&format!("firstAvailable: [{choices}]"), ""),
    ] {
        let sent = parse(&format!("metadata: {{name: c}}, spec: {{devices: {{requests: [{{name: r, {request}}}]}}}}"));
        assert_verdict(&plane.post("/apis/resource.k8s.io/v1/namespaces/default/resourceclaims", &sent).await, refusal);
    }
    assert_used(&plane, "q", &format!("{devices}: '4'")).await;
}
