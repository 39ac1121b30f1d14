//! The kind, and the APIServices that the server makes itself.

use keelplane_object::Meta;

use super::*;
use crate::support::{
    Cases, MERGE_PATCH,
    custom::{DEFINITIONS, definition, version},
    names,
};

const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";

#[tokio::test]
async fn an_api_service_is_validated() {
    let plane = Plane::start().await;
    let base = "{metadata: {name: v2.a.test}, spec: {group: a.test, version: v2, groupPriorityMinimum: 20000, \
        versionPriority: 1000, service: {namespace: default, name: absent}}}";
    let table = [
        ("spec.insecureSkipTLSVerify: true", ""),
        ("spec.version: v3", "metadata.name Invalid"),
        ("metadata.name: v2., spec.group: null", "spec.group Required"),
        ("metadata.name: 2.A, spec.version: '2', spec.group: A", "spec.group Invalid, spec.version Invalid"),
        ("spec.groupPriorityMinimum: 20001", "spec.groupPriorityMinimum Invalid"),
        ("spec.versionPriority: null", "spec.versionPriority Invalid"),
        ("spec.service: {name: a, port: 65536}", "spec.service.namespace Required, spec.service.port Invalid"),
        ("spec.caBundle: cGVt, spec.insecureSkipTLSVerify: true", "spec.insecureSkipTLSVerify Invalid"),
        ("spec.caBundle: cGVt, spec.service: null", "spec.caBundle Invalid"),
        ("spec.insecureSkipTLSVerify: true, spec.service: null", "spec.insecureSkipTLSVerify Invalid"),
    ];
    Cases::new(&plane, API_SERVICES, base).create(&table).await;
}

#[tokio::test]
async fn built_in_versions_are_registered_and_put_right_at_each_start() {
    let directory = tempfile::tempdir().unwrap();
    let start = || Plane::start_with(ControlPlane::builder().data_dir(directory.path()));
    let path = |name: &str| format!("{API_SERVICES}/{name}");
    let plane = start().await;
    let before = plane.get(&format!("{API_SERVICES}?labelSelector={AUTOMANAGED}=onstart")).await.expect(200);
    assert_eq!(names(&before).len(), 21);
    assert!(before["items"].items().iter().all(|each| condition(each, "Available")["reason"] == "Local"));

    plane.delete(&path("v1.batch")).await.expect(200);
    plane.patch(&path("v2.autoscaling"), MERGE_PATCH, &value!({"spec": {"versionPriority": 2}})).await.expect(200);
    let mut retired = plane.get(&path("v1.policy")).await.expect(200);
    retired.set("metadata", value!({"name": "v9.policy", "labels": retired.at("metadata.labels")}));
    retired.object_mut("spec").set("version", "v9");
    plane.post(API_SERVICES, &retired).await.expect(201);
    plane.control.shutdown().await;

    let after = start().await.get(API_SERVICES).await.expect(200);
    let specs = |list: &Value| list["items"].items().iter().map(|each| each["spec"].clone()).collect::<Vec<_>>();
    assert_eq!(specs(&after), specs(&before));
}

#[tokio::test]
async fn the_served_versions_of_definitions_are_kept_registered() {
    let plane = Plane::start().await;
    let mut versions = ["v1", "v2"].map(|name| version(name, &value!({"type": "object"})));
    versions[1].set("served", false);
    plane.define(&definition("Gadget", versions)).await;
    let (name, path) = ("v1.test.io", format!("{API_SERVICES}/v1.test.io"));
    let first = await_object(&plane, name, |_| true).await;
    let spec = value!({"group": "test.io", "version": "v1", "groupPriorityMinimum": 1000, "versionPriority": 100});
    assert_eq!(first["spec"], spec);
    assert_eq!(first.at("metadata.labels")[AUTOMANAGED], "true");
    plane.get(&format!("{API_SERVICES}/v2.test.io")).await.expect(404);

    plane.patch(&path, MERGE_PATCH, &value!({"spec": {"versionPriority": 3}})).await.expect(200);
    await_object(&plane, name, |object| object["spec"] == spec).await;
    plane.delete(&path).await.expect(200);
    let again = await_object(&plane, name, |object| object.uid() != first.uid()).await;

    let mut watch = plane.watch(&format!("{API_SERVICES}?watch=1&resourceVersion={}", again.resource_version())).await;
    plane.delete(&format!("{DEFINITIONS}/gadgets.test.io")).await.expect(200);
    let event = watch.event().await;
    assert_eq!((event["type"].text(), event["object"].name()), ("DELETED", name));
}
