use keelplane_object::value;

use crate::support::*;

const CLASSES: &str = "/apis/resource.k8s.io/v1/deviceclasses";
const SLICES: &str = "/apis/resource.k8s.io/v1/resourceslices";
const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
const TEMPLATES: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaimtemplates";

const CLAIM: &str = "
    metadata: {name: render}
    spec:
      devices:
        requests:
        - {name: gpu, exactly: {deviceClassName: gpus}}
        - {name: nic, firstAvailable: [{name: fast, deviceClassName: nics}]}";

#[tokio::test]
async fn selectors_are_compiled() {
    let plane = Plane::start().await;
    let (all, nested) = ("device.attributes.all(a, ", "device.attributes[a].all(b, ");
    let costly = format!("{all}{nested}{all}{nested}true))))");
    for (expression, fault) in [
        ("device.attributes['gpu.test'].isShared", None),
        ("cel.bind(gpu, device.attributes['gpu.test'], gpu.cores > 4 && gpu.model.matches('^x'))", None),
        ("device.capacity['gpu.test'].memory.compareTo(quantity('1Gi')) > 0", None),
        ("device.capacity['gpu.test'].memory > 1", Some("FieldValueInvalid")),
        ("device.attributes['gpu.test'].model.lowerAscii().contains('pro')", None),
        ("device.driver", Some("FieldValueInvalid")),
        ("device.vendor == 'a'", Some("FieldValueInvalid")),
        (costly.as_str(), Some("FieldValueForbidden")),
    ] {
        let class =
            value!({"metadata": {"name": "gpus"}, "spec": {"selectors": [{"cel": {"expression": expression}}]}});
        let answer = plane.post(&format!("{CLASSES}?dryRun=All"), &class).await;
        let answer = answer.expect(if fault.is_some() { 422 } else { 201 });
        assert_eq!(answer["details"]["causes"][0]["reason"].as_str(), fault, "{expression}");
    }
}

#[tokio::test]
async fn claims() {
    let plane = Plane::start().await;
    let claim = Cases::new(&plane, CLAIMS, CLAIM);
    let devices = claim.under("spec.devices");
    devices
        .defaults(&[
            ("", "requests[0].exactly.allocationMode: ExactCount, requests[1].firstAvailable[0].count: 1"),
            ("requests[0].exactly.tolerations: [{key: hot}]", "requests[0].exactly.tolerations[0].operator: Equal"),
            ("requests[0].exactly.capacity: {}", "requests[0].exactly.capacity: null"),
        ])
        .await;
    devices
        .create(&[
            ("requests[1].name: gpu", "requests[1].name Duplicate"),
            ("requests[0].exactly: null", "requests[0] Required"),
            ("requests[1].exactly: {deviceClassName: nics}", "requests[1] Invalid"),
            (
                "requests[0].exactly.allocationMode: All, requests[0].exactly.count: 2",
                "requests[0].exactly.count Invalid",
            ),
            ("constraints: [{requests: [gpu, nic/fast], matchAttribute: pci.test/root}]", ""),
            (
                "constraints: [{requests: [nic/slow], matchAttribute: pci.test/root}]",
                "constraints[0].requests[0] Invalid",
            ),
            (
                "requests[0].exactly.tolerations: [{effect: Soon}]",
                "requests[0].exactly.tolerations[0].effect NotSupported",
            ),
            ("constraints: [{matchAttribute: root}]", "constraints[0].matchAttribute Invalid"),
            ("config: [{opaque: {driver: gpu.test, parameters: [a]}}]", "config[0].opaque.parameters Invalid"),
            ("config: [{opaque: {driver: gpu.test}}]", "config[0].opaque.parameters Required"),
        ])
        .await;
    claim.update(&[("spec.devices.requests[0].exactly.count: 2", "spec Invalid")]).await;

    let template = Cases::new(&plane, TEMPLATES, "{metadata: {name: render}, spec: {spec: {}}}");
    template.create(&[("spec.metadata.name: one", "spec.metadata.name Forbidden")]).await;
    template.update(&[("spec.metadata.labels: {a: b}", "spec Invalid")]).await;
}

#[tokio::test]
async fn a_claim_is_allocated_once_and_can_be_released() {
    let plane = Plane::start().await;
    let status = Cases::new(&plane, CLAIMS, CLAIM).under("status");
    let stray = "allocation.devices.results: [{request: disk, driver: gpu.test, pool: a, device: one}]";
    let consumer = "reservedFor: [{resource: pods, name: a, uid: '1'}]";
    let table = [(stray, "allocation.devices.results[0].request Invalid"), (consumer, "reservedFor Forbidden")];
    status.update_at("status", &table).await;

    let path = format!("{CLAIMS}/render/status");
    let allocated = value!({"status": {
        "allocation": {"devices": {"results": [{"request": "gpu", "driver": "gpu.test", "pool": "a", "device": "one"}]}},
        "devices": [{"driver": "gpu.test", "pool": "a", "device": "one"}],
    }});
    plane.patch(&path, MERGE_PATCH, &allocated).await.expect(200);
    let table = [
        (consumer, ""),
        ("allocation.devices.results[0].request: nic", "allocation Invalid"),
        ("devices[0].device: two", "devices[0] Invalid"),
        ("devices[0].networkData.ips: [192.0.2.7/24, 192.0.2.7]", "devices[0].networkData.ips[1] Invalid"),
    ];
    status.update_at("status", &table).await;

    let released = plane.patch(&path, MERGE_PATCH, &value!({"status": {"allocation": null}})).await.expect(200);
    assert_eq!(released["status"], value!({}));
}

#[tokio::test]
async fn admin_access_needs_a_marked_namespace() {
    let plane = Plane::start().await;
    let devices = Cases::new(&plane, CLAIMS, CLAIM).under("spec.devices");
    devices.create(&[("requests[0].exactly.adminAccess: true", "requests[0].adminAccess Forbidden")]).await;
    let marked = value!({"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}});
    plane.patch("/api/v1/namespaces/default", MERGE_PATCH, &marked).await.expect(200);
    devices.create(&[("requests[0].exactly.adminAccess: true", "")]).await;
}

#[tokio::test]
async fn slices() {
    let plane = Plane::start().await;
    let base = "
        metadata: {name: rack}
        spec: {driver: gpu.test, nodeName: a, pool: {name: rack/1, resourceSliceCount: 1}, devices: [{name: one}]}";
    let spec = Cases::new(&plane, SLICES, base).under("spec");
    spec.create(&[
        ("allNodes: false", "allNodes Invalid"),
        ("pool.name: rack//1", "pool.name Invalid"),
        ("devices[1].name: one", "devices[1].name Duplicate"),
        ("devices[0].attributes: {a: {}}", "devices[0].attributes[a] Required"),
        ("devices[0].attributes: {a-b: {int: 1}}", "devices[0].attributes[a-b] Invalid"),
        ("devices[0].attributes: {a: {version: '1.2'}}", "devices[0].attributes[a].version Invalid"),
    ])
    .await;
    spec.update(&[("driver: nic.test, nodeName: b, pool.generation: 2", "driver Invalid, nodeName Invalid")]).await;
    assert_eq!(names(&plane.get(&format!("{SLICES}?fieldSelector=spec.nodeName=a")).await.expect(200)), ["rack"]);
}
