//! Server-side apply and `managedFields`. The rules of merging are tested in the patch crate.

use futures_util::future::join_all;
use keelplane_object::{Meta, Value, value};

use crate::support::{custom::*, *};

const SETTINGS: &str = "/api/v1/namespaces/default/configmaps/a";
const GADGET: &str = "/apis/test.io/v1/namespaces/default/gadgets/a";
const GADGET_V2: &str = "/apis/test.io/v2/namespaces/default/gadgets/a";

fn settings(data: Value) -> Value {
    value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data})
}

fn gadget_v2(spec: &Value) -> Value {
    let mut gadget = gadget("a", spec);
    gadget.set("apiVersion", "test.io/v2");
    gadget
}

/// Gadgets in these versions, each with `/status`.
fn gadgets(versions: &[&str]) -> Value {
    let tags = value!({"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}});
    let spec = value!({"type": "object", "properties": {"size": {"type": "integer", "default": 1}, "tags": tags}});
    let with_status = |name: &&str| {
        let mut version = version(name, &spec);
        version.set("subresources", value!({"status": {}}));
        version
    };
    definition("Gadget", versions.iter().map(with_status))
}

#[tokio::test]
async fn an_apply_creates_and_then_conflicts_until_it_is_forced() {
    let plane = Plane::start().await;
    plane.apply(SETTINGS, "ann", &settings(value!({"colour": "red"}))).await.expect(201);
    let green = settings(value!({"colour": "green"}));
    assert_eq!(faults(&plane.apply(SETTINGS, "bob", &green).await.expect(409)), [".data.colour"]);
    let forced = plane.apply(SETTINGS, "bob&force=true", &green).await.expect(200);
    assert_eq!((&forced["data"], managers(&forced)), (&green["data"], vec!["bob"]));
    assert_eq!(faults(&plane.apply(SETTINGS, "", &green).await.expect(422)), ["fieldManager"]);
}

#[tokio::test]
async fn appliers_that_race_to_create_an_object_all_count() {
    let folder = tempfile::tempdir().unwrap();
    let plane = Plane::start_with(keelplane::ControlPlane::builder().data_dir(folder.path())).await;
    let apply = |name: &str| plane.apply(SETTINGS, name, &settings(value!({(name): "1"}))).into_future();
    let answers = join_all(["a", "b", "c", "d"].map(apply)).await;
    assert_eq!(answers.iter().filter(|answer| answer.code == 201).count(), 1);
    assert_eq!(managers(&plane.get(SETTINGS).await.expect(200)), ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn an_apply_that_the_server_undoes_writes_nothing() {
    let plane = Plane::start().await;
    let path = "/api/v1/namespaces/default/secrets/a";
    let secret = value!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"k": "v"}});
    plane.apply(path, "ann", &secret).await.expect(201);
    let backdate = value!([
        {"op": "replace", "path": "/metadata/managedFields/0/time", "value": "2001-02-03T04:05:06Z"},
        {"op": "add", "path": "/metadata/labels", "value": {"aged": "yes"}},
    ]);
    let aged = plane.patch(path, JSON_PATCH, &backdate).await.expect(200);
    assert_eq!(aged.metadata()["managedFields"][0]["time"], "2001-02-03T04:05:06Z");
    assert_eq!(plane.apply(path, "ann", &secret).await.expect(200), aged);
}

#[tokio::test]
async fn other_writes_are_recorded_under_the_name_of_the_client() {
    let plane = Plane::start().await;
    let create = plane.post(CONFIGMAPS, &settings(value!({"a": "1"}))).header("user-agent", "maker/2.0 (linux)");
    assert_eq!(managers(&create.await.expect(201)), ["maker"]);
    let put = plane.put(&format!("{SETTINGS}?fieldManager=eve"), &settings(value!({"a": "1", "b": "1"})));
    assert_eq!(managers(&put.await.expect(200)), ["eve", "maker"]);

    let forget = value!({"metadata": {"managedFields": []}});
    assert!(managers(&plane.patch(SETTINGS, MERGE_PATCH, &forget).await.expect(200)).is_empty());
    let refusal = plane.apply(SETTINGS, "ann", &settings(value!({"b": "2"}))).await.expect(409);
    assert!(refusal["message"].text().contains("before-first-apply"), "{refusal}");
}

#[tokio::test]
async fn a_client_may_rewrite_the_owners_but_not_break_them() {
    let plane = Plane::start().await;
    plane.apply(SETTINGS, "ann", &settings(value!({"a": "1"}))).await.expect(201);
    let rewrite = |manager: &str, fields: Value| {
        let entry = value!({
            "manager": manager, "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields,
        });
        plane.patch(SETTINGS, MERGE_PATCH, &value!({"metadata": {"managedFields": [entry]}}))
    };
    let data = || value!({"f:data": {"f:a": {}}});
    assert_eq!(managers(&rewrite("bob", value!({"k:[": {}})).await.expect(200)), ["ann"]);
    assert_eq!(faults(&rewrite(&"b".repeat(129), data()).await.expect(422)), ["metadata.managedFields[0].manager"]);
    assert_eq!(managers(&rewrite("bob", data()).await.expect(200)), ["bob"]);
}

#[tokio::test]
async fn kubectl_takes_over_from_client_side_apply_and_can_go_back() {
    const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    let plane = Plane::start().await;
    let mut first = settings(value!({"a": "1", "b": "edited"}));
    let last_applied = settings(value!({"a": "1", "b": "1"})).to_string();
    first.metadata_mut().object_mut("annotations").set(LAST_APPLIED, last_applied);
    plane.post(CONFIGMAPS, &first).await.expect(201);
    let refusal = plane.apply(SETTINGS, "kubectl", &settings(value!({"a": "2", "b": "2"}))).await.expect(409);
    assert_eq!(faults(&refusal), [".data.b"]);
    let second = settings(value!({"a": "2"}));
    let applied = plane.apply(SETTINGS, "kubectl", &second).await.expect(200);
    assert_eq!(applied.annotation(LAST_APPLIED), Some(format!("{second}\n").as_str()));
}

#[tokio::test]
async fn a_configuration_that_cannot_be_merged_is_the_fault_of_the_client() {
    let plane = Plane::start().await;
    plane.define(&gadgets(&["v1"])).await;
    let flawed = [
        (value!({"colour": "red"}), ".spec.colour"),
        (value!({"size": "big"}), ".spec.size"),
        (value!({"tags": ["a", "a"]}), ".spec.tags"),
    ];
    for (spec, field) in flawed {
        let refusal = plane.apply(GADGET, "ann", &gadget("a", &spec)).await.expect(400);
        assert!(refusal["message"].text().contains(field), "{refusal}");
    }
}

#[tokio::test]
async fn a_built_in_configuration_that_cannot_be_merged_is_the_fault_of_the_client() {
    let plane = Plane::start().await;
    let flawed = [
        (value!({"colour": "red"}), ".spec.colour"),
        (value!({"externalName": 7}), ".spec.externalName"),
        (value!({"ports": [{"name": "a", "port": 80}, {"name": "b", "port": 80}]}), ".spec.ports"),
    ];
    for (spec, field) in flawed {
        let service = value!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": spec});
        let refusal = plane.apply("/api/v1/namespaces/default/services/a", "ann", &service).await.expect(400);
        assert!(refusal["message"].text().contains(field), "{refusal}");
    }
}

#[tokio::test]
async fn an_event_has_the_same_owners_in_both_groups() {
    let plane = Plane::start().await;
    let core = |message: Option<&str>| {
        let mut event = value!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "a"}});
        event.set("involvedObject", value!({"namespace": "default"}));
        event.set("message", message);
        event
    };
    let (old, new) = ("/api/v1/namespaces/default/events/a", "/apis/events.k8s.io/v1/namespaces/default/events/a");
    plane.apply(old, "ann", &core(Some("started"))).await.expect(201);
    let note = |note: &str| value!({"apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": {"name": "a"}, "note": note});
    assert_eq!(faults(&plane.apply(new, "bob", &note("stopped")).await.expect(409)), [".message"]);
    plane.apply(new, "bob", &note("started")).await.expect(200);
    assert_eq!(plane.apply(old, "ann", &core(None)).await.expect(200)["message"], "started");
}

#[tokio::test]
async fn a_removed_version_takes_only_its_own_managers_with_it() {
    let plane = Plane::start().await;
    let mut defined = plane.define(&gadgets(&["v1", "v2"])).await;
    for name in ["a", "b"] {
        let (ours, mut theirs) = (gadget(name, &value!({"size": 2})), gadget_v2(&value!({"tags": ["x"]})));
        theirs.metadata_mut().set("name", name);
        plane.apply(&format!("{GADGETS}/{name}"), "ann", &ours).await.expect(201);
        plane.apply(&format!("{GADGETS}/{name}").replace("v1", "v2"), "old", &theirs).await.expect(200);
    }
    defined.object_mut("spec").array_mut("versions").pop();
    let path = format!("{DEFINITIONS}/{}", defined.name());
    plane.patch(&path, MERGE_PATCH, &value!({"spec": &defined["spec"]})).await.expect(200);

    let applied = plane.apply(GADGET, "bob", &gadget("a", &value!({"tags": ["y"]}))).await.expect(200);
    assert_eq!((managers(&applied), &applied["spec"]["tags"]), (vec!["ann", "bob"], &value!(["x", "y"])));
    let mut other = plane.get(&format!("{GADGETS}/b")).await.expect(200);
    other.object_mut("spec").set("tags", value!(["z"]));
    assert_eq!(
        managers(&plane.put(&format!("{GADGETS}/b?fieldManager=eve"), &other).await.expect(200)),
        ["ann", "eve"]
    );
}

#[tokio::test]
async fn a_status_without_a_spec_leaves_the_owners_of_the_spec_in_every_version() {
    let plane = Plane::start().await;
    plane.define(&gadgets(&["v1", "v2"])).await;
    let made = plane.apply(GADGET, "ann", &gadget("a", &value!({"size": 2}))).await.expect(201);
    let mut sent = gadget_v2(Value::NULL);
    sent.take("spec");
    sent.set("status", value!({"phase": "Ready"}));
    sent.metadata_mut().set("resourceVersion", made.resource_version());
    let updated = plane.put(&format!("{GADGET_V2}/status?fieldManager=eve"), &sent).await.expect(200);
    assert_eq!(updated.metadata()["managedFields"][0], made.metadata()["managedFields"][0]);
    assert_eq!(managers(&updated), ["ann", "eve"]);
}

#[tokio::test]
async fn an_embedded_resource_may_be_applied_as_go_writes_it() {
    let plane = Plane::start().await;
    let spec = value!({"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true});
    plane.define(&definition("Gadget", [version("v1", &spec)])).await;
    let pod = value!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "creationTimestamp": null}});
    let made = plane.apply(GADGET, "ann", &gadget("a", &pod)).await.expect(201);
    assert_eq!(made["spec"]["metadata"], value!({"name": "p"}));
}

#[tokio::test]
async fn an_object_too_large_for_its_owners_is_stored_without_them_unless_it_is_applied() {
    let plane = Plane::start().await;
    let spec = value!({"type": "object", "additionalProperties": {"type": "integer"}});
    plane.define(&definition("Gadget", [version("v1", &spec)])).await;
    let large = gadget("a", &Value::Object((0..200).map(|key| (format!("{key:010000}"), 1)).collect()));
    plane.apply(GADGET, "ann", &large).await.expect(413);
    assert!(managers(&plane.post(GADGETS, &large).await.expect(201)).is_empty());
}
