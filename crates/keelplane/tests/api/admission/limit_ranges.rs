//! LimitRanger.

use keelplane_object::Meta;

use super::*;

async fn limited(limits: &str) -> Plane {
    let plane = start().await;
    let range = parse(&format!("metadata: {{name: range}}, spec: {{limits: [{limits}]}}"));
    create(&plane, "limitranges", &range).await.expect(201);
    plane
}

#[tokio::test]
async fn containers_get_the_amounts_that_they_lack() {
    let plane = limited("{type: Container, default: {cpu: 2, memory: 1Gi}, defaultRequest: {cpu: 250m}}").await;
    let sent = pod("initContainers: [{name: setup, image: s, resources: {limits: {memory: 5Mi}}}]", "");
    let made = try_out(&plane, "pods", &sent).await.expect(201);
    let expected = parse("limits: {cpu: '2', memory: 1Gi}, requests: {cpu: 250m, memory: 1Gi}");
    assert_eq!(made["spec"]["containers"][0]["resources"], expected);
    let expected = parse("limits: {cpu: '2', memory: 5Mi}, requests: {cpu: 250m, memory: 5Mi}");
    assert_eq!(made["spec"]["initContainers"][0]["resources"], expected);
    let note = "LimitRanger plugin set: cpu, memory request for container app; cpu, memory limit for container app; \
                cpu request for init container setup; cpu limit for init container setup";
    assert_eq!(made.annotation("kubernetes.io/limit-ranger"), Some(note));
}

#[tokio::test]
async fn containers_keep_within_bounds() {
    let plane = limited("{type: Container, min: {cpu: 100m}, max: {cpu: 1}, maxLimitRequestRatio: {cpu: 3}}").await;
    for (request, limit, refusal) in [
        ("100m", "300m", ""),
        ("1", "1", ""),
        ("99m", "100m", "minimum cpu usage per Container is 100m, but request is 99m"),
        ("1", "1001m", "maximum cpu usage per Container is 1, but limit is 1001m"),
        ("100m", "301m", "ratio per Container is 3, but provided ratio is 3.01"),
    ] {
        let sent = pod("", &format!("resources: {{requests: {{cpu: {request}}}, limits: {{cpu: {limit}}}}}"));
        assert_verdict(&try_out(&plane, "pods", &sent).await, refusal);
    }
}

#[tokio::test]
async fn a_pod_is_bounded_with_its_sidecars() {
    let plane = limited("{type: Pod, max: {memory: 1Gi}}").await;
    let large = "resources: {limits: {memory: 600Mi}}";
    for (spec, container, refusal) in [
        (String::new(), "", "no limit is specified"),
        (format!("initContainers: [{{name: a, image: a, {large}}}]"), large, ""),
        (format!("initContainers: [{{name: a, image: a, restartPolicy: Always, {large}}}]"), large, "limit is 1200Mi"),
    ] {
        assert_verdict(&try_out(&plane, "pods", &pod(&spec, container)).await, refusal);
    }
}

#[tokio::test]
async fn claims_keep_within_bounds() {
    let plane = limited("{type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 2Gi}}").await;
    for (size, refusal) in [("1G", "minimum storage"), ("1Gi", ""), ("2048Mi", ""), ("2049Mi", "maximum storage")] {
        assert_verdict(&try_out(&plane, "persistentvolumeclaims", &claim(size, "")).await, refusal);
    }
}
