//! LimitRange and ResourceQuota.

use keelplane_object::value;

use crate::support::{Cases, Plane};

const RANGES: &str = "/api/v1/namespaces/default/limitranges";
const QUOTAS: &str = "/api/v1/namespaces/default/resourcequotas";

#[tokio::test]
async fn limit_ranges() {
    let plane = Plane::start().await;
    let range = "{metadata: {name: a}, spec: {limits: [{type: Container, min: {cpu: 1}, max: {cpu: 4}}]}}";
    let cases = Cases::new(&plane, RANGES, range);
    cases
        .create(&[("metadata.name: null", ""), ("spec.limits[1].type: Container", "spec.limits[1].type Duplicate")])
        .await;

    let limit = cases.under("spec.limits[0]");
    limit
        .defaults(&[
            ("default: null", "default.cpu: '4', defaultRequest.cpu: '4'"),
            ("max: null, min.cpu: 1500u", "default: null, defaultRequest.cpu: 2m"),
            ("type: Pod", "default: null, defaultRequest: null"),
        ])
        .await;
    limit
        .create(&[
            ("type: Node", "type Invalid"),
            ("type: example.com/node", ""),
            ("type: Pod, default.cpu: 9", "default Forbidden"),
            ("type: Pod, min.cpu: 5", "min[cpu] Invalid"),
            ("type: Pod, max.storage: 1", "max[storage] Invalid"),
            ("type: PersistentVolumeClaim", "limits Required"),
            ("default.cpu: 5", "default[cpu] Invalid, defaultRequest[cpu] Invalid"),
            ("default.cpu: 2, defaultRequest.cpu: 3", "defaultRequest[cpu] Invalid"),
            ("maxLimitRequestRatio.cpu: 4", ""),
            ("maxLimitRequestRatio.cpu: 4001m", "maxLimitRequestRatio[cpu] Invalid"),
            ("maxLimitRequestRatio.cpu: 999m", "maxLimitRequestRatio[cpu] Invalid"),
            ("default.hugepages-2Mi: 4Mi, defaultRequest.hugepages-2Mi: 2Mi", "defaultRequest[hugepages-2Mi] Invalid"),
        ])
        .await;
}

#[tokio::test]
async fn resource_quotas() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, QUOTAS, "{metadata: {name: a}, spec: {hard: {pods: 3}}}");
    let spec = cases.under("spec");
    spec.create(&[
        ("hard.pods: 500m", "hard[pods] Invalid"),
        ("hard.storage: 1, hard.cpu: -1", "hard[storage] Invalid, hard[cpu] Invalid"),
        ("scopes: [Idle]", "scopes Invalid"),
        ("scopes: [BestEffort], hard.cpu: 1", "scopes Invalid"),
        ("scopes: [NotBestEffort], hard.cpu: 1, hard.count/pods: 1", ""),
        ("scopes: [Terminating, NotTerminating]", "scopes Invalid"),
    ])
    .await;
    let selecting = |fields| format!("scopeSelector.matchExpressions: [{{{fields}}}]");
    spec.create(&[
        (&selecting("scopeName: PriorityClass, operator: DoesNotExist"), ""),
        (&selecting("scopeName: PriorityClass, operator: In"), "scopeSelector.matchExpressions.values Required"),
        (
            &selecting("scopeName: BestEffort, operator: DoesNotExist"),
            "scopeSelector.matchExpressions.operator Invalid",
        ),
        (&selecting("scopeName: VolumeAttributesClass, operator: Exists"), "scopeSelector.matchExpressions Invalid"),
    ])
    .await;
    spec.update(&[("hard.pods: 4", ""), ("scopes: [BestEffort]", "scopes Invalid")]).await;
    cases.under("status").update_at("status", &[("used.pods: 9", ""), ("used.pods: -1", "used[pods] Invalid")]).await;
}

#[tokio::test]
async fn a_quantity_beyond_the_largest_suffix_keeps_its_value() {
    let plane = Plane::start().await;
    let hard = value!({"memory": "1000E", "requests.storage": "1000000000000000000000"});
    plane.post(QUOTAS, &value!({"metadata": {"name": "a"}, "spec": {"hard": hard}})).await.expect(201);
    let read = plane.get(&format!("{QUOTAS}/a")).await.expect(200);
    assert_eq!(read["spec"]["hard"], value!({"memory": "1000E", "requests.storage": "1000E"}));
}
