//! What sets a custom object apart from a built-in one.

use keelplane_object::Meta;

use super::*;

#[tokio::test]
async fn status_has_its_own_door_and_does_not_count_as_a_generation() {
    let plane = plane_with([open_version("v1", value!({"subresources": {"status": {}}}))]).await;
    plane.post(GADGETS, &gadget("a", &value!({"n": 0}))).await.expect(201);
    let steps = [("/status", 1, [0, 1, 1]), ("", 2, [2, 1, 2]), ("", 2, [2, 1, 2])];
    for (door, n, expected) in steps {
        let patch = value!({"metadata": {"labels": {"a": "b"}}, "spec": {"n": n}, "status": {"n": n}});
        let object = plane.patch(&format!("{GADGETS}/a{door}"), MERGE_PATCH, &patch).await.expect(200);
        assert_eq!([object["spec"]["n"].int(), object["status"]["n"].int(), object.generation()], expected);
        assert_eq!(object.label("a").is_some(), door.is_empty());
    }
}

#[tokio::test]
async fn what_a_scale_would_show_is_validated() {
    let scale = value!({
        "specReplicasPath": ".spec.want", "statusReplicasPath": ".status.have", "labelSelectorPath": ".spec.pick",
    });
    let plane = plane_with([open_version("v1", value!({"subresources": {"scale": scale}}))]).await;
    let mut object = gadget("a", &value!({"want": 1_i64 << 31, "pick": 1}));
    object.set("status", value!({"have": -1}));
    assert_eq!(faults(&plane.post(GADGETS, &object).await.expect(422)), [".spec.pick", ".spec.want", ".status.have"]);
}

#[tokio::test]
async fn the_type_must_be_given_and_there_is_no_protobuf() {
    const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
    let plane = plane_with([open_version("v1", Value::Null)]).await;
    let cases = [("kind", Some("Other"), 422), ("kind", None, 400), ("apiVersion", Some("v1"), 400)];
    for (field, sent, code) in cases {
        let mut object = gadget("a", &value!({}));
        object.set(field, sent);
        plane.post(GADGETS, &object).await.expect(code);
    }
    assert_eq!(plane.get(GADGETS).header("accept", PROTOBUF).await.code, 406);
    let list = plane.get(GADGETS).header("accept", &format!("{PROTOBUF},application/json")).await.expect(200);
    assert_eq!(list["kind"], "GadgetList");
}

#[tokio::test]
async fn a_finalizer_without_a_domain_is_only_warned_of() {
    let plane = plane_with([open_version("v1", Value::Null)]).await;
    let mut object = gadget("a", &value!({}));
    object.metadata_mut().set("finalizers", value!(["plain"]));
    let answer = plane.post(GADGETS, &object).await;
    assert!(answer.header("warning").contains("prefer a domain-qualified finalizer name"));
    let again = plane.put(&format!("{GADGETS}/a"), &answer.expect(201)).await;
    assert_eq!((again.code, again.header("warning")), (200, ""));
}

#[tokio::test]
async fn printer_columns_show_values_of_their_type() {
    let cases = [
        ("string", ".spec.parts[?(@.ok==true)].id", value!("y")),
        ("string", ".spec.parts[0]", value!(r#"{"id":"x","ok":false}"#)),
        ("string", ".spec.large", value!("2.50000005e+07")),
        ("integer", ".spec.ratio", value!(2)),
        ("number", ".spec.ratio", value!(2.75)),
        ("boolean", ".spec.ratio", Value::Null),
        ("date", ".spec.parts[0].id", value!("<invalid>")),
        ("string", ".spec.missing", Value::Null),
    ];
    let columns: Value =
        cases.iter().map(|(ty, path, _)| value!({"name": "C", "type": *ty, "jsonPath": *path})).collect();
    let plane = plane_with([open_version("v1", value!({"additionalPrinterColumns": columns}))]).await;
    let parts = value!([{"id": "x", "ok": false}, {"id": "y", "ok": true}]);
    plane
        .post(GADGETS, &gadget("a", &value!({"parts": parts, "ratio": 2.75, "large": 25_000_000.5})))
        .await
        .expect(201);
    let table = plane.get(GADGETS).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").await.expect(200);
    assert_eq!(table["rows"][0]["cells"].items()[1..], cases.map(|(.., cell)| cell));
}
