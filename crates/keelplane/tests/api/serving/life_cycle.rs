//! Definitions: their names, and their deletion.

use keelplane::ControlPlane;
use keelplane_object::Meta;

use super::*;

fn plain(kind: &str) -> Value {
    definition(kind, [open_version("v1", Value::Null)])
}

async fn await_deletion(plane: &Plane, name: &str, since: &Value) {
    let query = format!("watch=1&fieldSelector=metadata.name={name}&resourceVersion={}", since.resource_version());
    let mut watch = plane.watch(&format!("{DEFINITIONS}?{query}")).await;
    while watch.event().await["type"] != "DELETED" {}
}

#[tokio::test]
async fn a_kind_is_served_once_established_and_at_once_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ControlPlane::builder().data_dir(folder.path());
    let plane = Plane::start_with(builder.clone()).await;
    let established = plane.define(&plain("Gadget")).await;
    let made = plane.post(GADGETS, &gadget("a", &value!({}))).await.expect(201);
    assert_eq!(plane.get("/apis/test.io/v1").await.expect(200)["resources"][0]["name"], "gadgets");
    plane.control.shutdown().await;

    let plane = Plane::start_with(builder).await;
    assert_eq!(plane.get(GADGETS).await.expect(200)["items"], value!([made]));
    assert_eq!(plane.get(DEFINITION).await.expect(200), established);
}

#[tokio::test]
async fn a_taken_name_is_granted_when_its_holder_goes() {
    let plane = plane_with([open_version("v1", Value::Null)]).await;
    let mut rival = plain("Rival");
    rival.object_mut("spec").object_mut("names").set("shortNames", value!(["rv", "gadget"]));
    plane.post(DEFINITIONS, &rival).await.expect(201);
    let refused = plane.await_condition(rival.name(), "Established", "False").await;
    assert_eq!(condition(&refused, "NamesAccepted")["reason"], "ShortNamesConflict");
    assert_eq!(plane.get("/apis/test.io/v1/rivals").await.code, 404);

    plane.delete(DEFINITION).await.expect(200);
    let granted = plane.await_condition(rival.name(), "Established", "True").await;
    assert_eq!(granted["status"]["acceptedNames"]["shortNames"], value!(["rv", "gadget"]));
    plane.get("/apis/test.io/v1/rivals").await.expect(200);
}

#[tokio::test]
async fn deletion_waits_for_objects_refuses_new_ones_and_ends_watches() {
    let plane = plane_with([open_version("v1", Value::Null)]).await;
    let mut held = gadget("held", &value!({}));
    held.metadata_mut().set("finalizers", value!(["test.io/hold"]));
    let since = plane.post(GADGETS, &held).await.expect(201);
    let mut watch = plane.watch(&format!("{GADGETS}?watch=1&resourceVersion={}", since.resource_version())).await;

    let marked = plane.delete(DEFINITION).await.expect(200);
    plane.post(GADGETS, &gadget("late", &value!({}))).await.expect(403);
    assert!(watch.event().await["object"].is_terminating());
    assert_eq!(condition(&plane.get(DEFINITION).await.expect(200), "Terminating")["status"], "True");

    plane.patch(&format!("{GADGETS}/held"), MERGE_PATCH, &value!({"metadata": {"finalizers": null}})).await.expect(200);
    assert_eq!(watch.event().await["type"], "DELETED");
    assert_eq!(watch.next().await, None);
    await_deletion(&plane, marked.name(), &marked).await;
    assert_eq!([plane.get(GADGETS).await.code, plane.get("/apis/test.io").await.code], [404, 404]);
}

#[tokio::test]
async fn objects_are_deleted_even_if_no_version_is_served() {
    let plane = plane_with([open_version("v1", Value::Null)]).await;
    for name in ["a", "b", "c"] {
        plane.post(GADGETS, &gadget(name, &value!({}))).await.expect(201);
    }
    redefine(&plane, value!([open_version("v1", value!({"served": false}))])).await;
    assert_eq!(plane.get(GADGETS).await.code, 404);
    let marked = plane.delete(DEFINITION).await.expect(200);
    await_deletion(&plane, marked.name(), &marked).await;
    plane.define(&plain("Gadget")).await;
    assert_eq!(plane.get(GADGETS).await.expect(200)["items"], value!([]));
}

#[tokio::test]
async fn a_definition_of_a_builtin_resource_neither_replaces_nor_empties_it() {
    const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    let plane = Plane::start().await;
    let lease = plane.post(LEASES, &named("a")).await.expect(201);
    let mut shadow = plain("Lease");
    let annotations = value!({"api-approved.kubernetes.io": "unapproved"});
    shadow.set("metadata", value!({"name": "leases.coordination.k8s.io", "annotations": annotations}));
    shadow.object_mut("spec").set("group", "coordination.k8s.io");
    let established = plane.define(&shadow).await;
    assert_eq!(condition(&established, "KubernetesAPIApprovalPolicyConformant")["status"], "False");
    plane.post(LEASES, &named("untyped")).await.expect(201);

    plane.delete(&format!("{DEFINITIONS}/{}", shadow.name())).await.expect(200);
    await_deletion(&plane, shadow.name(), &established).await;
    assert_eq!(plane.get(&format!("{LEASES}/a")).await.expect(200), lease);
}

#[tokio::test]
async fn a_watch_outlasts_a_new_label_on_the_definition_but_not_a_new_spec() {
    let plane = plane_with([open_version("v1", Value::Null)]).await;
    let mut watch = plane.watch(&format!("{GADGETS}?watch=1")).await;
    plane.patch(DEFINITION, MERGE_PATCH, &value!({"metadata": {"labels": {"a": "b"}}})).await.expect(200);
    let made = plane.post(GADGETS, &gadget("a", &value!({}))).await.expect(201);
    redefine(&plane, value!([version("v1", &object_of(value!({})))])).await;
    assert_eq!(watch.event().await["object"], made);
    assert_eq!(watch.next().await, None);
}
