use keelplane_object::{Value, value};

use crate::support::*;

const CLASSES: &str = "/apis/node.k8s.io/v1/runtimeclasses";
const PODS: &str = "/api/v1/namespaces/default/pods?dryRun=All";

fn pod(mut spec: Value) -> Value {
    spec.set_default("runtimeClassName", "vm");
    spec.set("containers", value!([{"name": "app", "image": "app:1"}]));
    value!({"metadata": {"name": "app"}, "spec": spec})
}

#[tokio::test]
async fn runtime_classes() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, CLASSES, "{metadata: {name: vm}, handler: kata}");
    cases
        .create(&[
            ("handler: kata.qemu", "handler Invalid"),
            ("overhead.podFixed: {cpu: '-1'}", "overhead.limits[cpu] Invalid"),
            ("scheduling.nodeSelector: {'a b': c}", "scheduling.nodeSelector Invalid"),
            ("scheduling.tolerations: [{}]", "scheduling.tolerations.tolerations[0].operator Invalid"),
            ("scheduling.tolerations: [{key: a}, {key: a}]", "scheduling.tolerations[1] Duplicate"),
        ])
        .await;
    cases.warnings(&[("scheduling.nodeSelector: {beta.kubernetes.io/os: linux}", 1)]).await;
    cases.update(&[("handler: runsc", "handler Invalid"), ("overhead.podFixed: {cpu: '1'}", "")]).await;
}

#[tokio::test]
async fn a_pod_takes_on_its_runtime_class() {
    let plane = Plane::start().await;
    plane.post("/api/v1/namespaces/default/serviceaccounts", &named("default")).await.expect(201);
    let any_vm = value!({"key": "vm", "operator": "Exists"});
    let class = value!({
        "metadata": {"name": "vm"},
        "handler": "kata",
        "overhead": {"podFixed": {"memory": "1Ki"}},
        "scheduling": {"nodeSelector": {"kvm": "on"}, "tolerations": [any_vm.clone()]},
    });
    plane.post(CLASSES, &class).await.expect(201);
    plane.post(CLASSES, &value!({"metadata": {"name": "plain"}, "handler": "runc"})).await.expect(201);

    let covered = value!({"key": "vm", "value": "large", "effect": "NoSchedule"});
    let own = value!({"overhead": {"memory": "1024"}, "nodeSelector": {"zone": "a"}, "tolerations": [covered]});
    let spec = plane.post(PODS, &pod(own)).await.expect(201).take("spec");
    assert_eq!(spec["overhead"], value!({"memory": "1Ki"}));
    assert_eq!(spec["nodeSelector"], value!({"kvm": "on", "zone": "a"}));
    let for_vms: Vec<_> = spec["tolerations"].items().iter().filter(|each| each["key"] == "vm").collect();
    assert_eq!(for_vms, [&any_vm]);

    for spec in [
        value!({"overhead": {"memory": "2Ki"}}),
        value!({"nodeSelector": {"kvm": "off"}}),
        value!({"tolerations": Value::Array(vec![any_vm; 1000])}),
        value!({"runtimeClassName": "plain", "overhead": {"memory": "1Ki"}}),
        value!({"runtimeClassName": "missing"}),
    ] {
        plane.post(PODS, &pod(spec)).await.expect(403);
    }
}
