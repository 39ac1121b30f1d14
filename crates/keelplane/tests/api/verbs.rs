//! Create, update, patch and delete, which every kind shares.

use futures_util::future::join_all;
use keelplane_object::{Meta, Value, value};

use crate::support::*;

const A: &str = "/api/v1/namespaces/default/configmaps/a";

#[tokio::test]
async fn the_server_owns_identity_and_time() {
    let plane = Plane::start().await;
    let sent = value!({"metadata": {"generateName": "a-", "uid": "mine", "deletionTimestamp": "2020-01-01T00:00:00Z"}});
    let made = plane.post(CONFIGMAPS, &sent).await.expect(201);
    assert!(made.name().starts_with("a-") && made.name().len() == 7, "{made}");
    assert!(made.uid().len() == 36 && !made.is_terminating(), "{made}");
    assert_eq!(plane.post(CONFIGMAPS, &named(made.name())).await.expect(409)["reason"], "AlreadyExists");
}

#[tokio::test]
async fn a_stale_update_conflicts_and_an_idle_one_writes_nothing() {
    let plane = Plane::start().await;
    let first = plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    assert_eq!(plane.put(A, &first).await.expect(200), first);
    plane.patch(A, MERGE_PATCH, &value!({"data": {"k": "v"}})).await.expect(200);
    assert_eq!(plane.put(A, &first).await.expect(409)["reason"], "Conflict");
}

#[tokio::test]
async fn concurrent_patches_all_count() {
    let folder = tempfile::tempdir().unwrap();
    let plane = Plane::start_with(keelplane::ControlPlane::builder().data_dir(folder.path())).await;
    plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    let patch = |n: i32| value!({"data": Value::Object([(format!("k{n}"), "v")].into_iter().collect())});
    for answer in join_all((0..20).map(|n| plane.patch(A, STRATEGIC_PATCH, &patch(n)).into_future())).await {
        answer.expect(200);
    }
    assert_eq!(plane.get(A).await.expect(200)["data"].entries().len(), 20);
}

#[tokio::test]
async fn a_dry_run_answers_and_stores_nothing() {
    let plane = Plane::start().await;
    plane.post(&format!("{CONFIGMAPS}?dryRun=All"), &named("a")).await.expect(201);
    plane.get(A).await.expect(404);
    let made = plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    let patched = plane.patch(&format!("{A}?dryRun=All"), MERGE_PATCH, &value!({"data": {"k": "v"}})).await.expect(200);
    assert_eq!(patched["data"]["k"], "v");
    plane.delete(&format!("{A}?dryRun=All")).await.expect(200);
    assert_eq!(plane.get(A).await.expect(200), made);
}

#[tokio::test]
async fn unknown_fields_are_ignored_warned_of_or_refused() {
    let plane = Plane::start().await;
    let sent = value!({"metadata": {"generateName": "a"}, "dada": {}});
    let with = |mode: &str| plane.post(&format!("{CONFIGMAPS}?fieldValidation={mode}"), &sent);
    assert_eq!(with("Ignore").await.header("warning"), "");
    assert_eq!(with("Warn").await.header("warning"), r#"299 - "unknown field \"dada\"""#);
    assert!(with("Strict").await.expect(400)["message"].text().contains(r#"unknown field "dada""#));
}

#[tokio::test]
async fn a_finalizer_holds_a_deleted_object() {
    let plane = Plane::start().await;
    plane.post(CONFIGMAPS, &value!({"metadata": {"name": "a", "finalizers": ["example.com/x"]}})).await.expect(201);
    assert!(plane.delete(A).await.expect(200).is_terminating());
    let finalizers = |list: Value| value!({"metadata": {"finalizers": list}});
    plane.patch(A, MERGE_PATCH, &finalizers(value!(["example.com/x", "example.com/y"]))).await.expect(422);
    plane.patch(A, MERGE_PATCH, &finalizers(Value::Null)).await.expect(200);
    plane.get(A).await.expect(404);
}

#[tokio::test]
async fn deletion_heeds_preconditions_and_policies() {
    let plane = Plane::start().await;
    plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    plane.delete(A).json(&value!({"preconditions": {"uid": "other"}})).await.expect(409);
    for (policy, finalizer) in [("Foreground", "foregroundDeletion"), ("Orphan", "orphan")] {
        let held = plane.delete(A).json(&value!({"propagationPolicy": policy})).await.expect(200);
        assert_eq!(Vec::from_iter(held.finalizers()), [finalizer]);
    }
    plane.delete(&format!("{A}?propagationPolicy=Background")).await.expect(200);
    plane.get(A).await.expect(404);
}

#[tokio::test]
async fn a_collection_is_deleted_by_selector() {
    let plane = Plane::start().await;
    for (name, tier) in [("a", "web"), ("b", "db"), ("c", "web")] {
        plane.post(CONFIGMAPS, &value!({"metadata": {"name": name, "labels": {"tier": tier}}})).await.expect(201);
    }
    assert_eq!(names(&plane.delete(&format!("{CONFIGMAPS}?labelSelector=tier=web")).await.expect(200)), ["a", "c"]);
    assert_eq!(names(&plane.get(CONFIGMAPS).await.expect(200)), ["b"]);
}

#[tokio::test]
async fn mistakes_that_kubernetes_takes_or_calls_its_own_are_refused() {
    let plane = Plane::start().await;
    let made = plane.post(CONFIGMAPS, &value!({"metadata": {"name": "a"}, "data": {"k": "v"}})).await.expect(201);
    let slashless = plane.patch(A, JSON_PATCH, &value!([{"op": "add", "path": "x/data/k", "value": "w"}])).await;
    assert!((400..500).contains(&slashless.code) && slashless.text().contains("x/data/k"), "{}", slashless.text());
    let malformed = plane.delete(A).json(&value!({"gracePeriodSeconds": "soon"})).await.expect(400);
    assert!(malformed["message"].text().contains("gracePeriodSeconds"), "{malformed}");
    assert_eq!(plane.get(A).await.expect(200), made);
}

#[tokio::test]
async fn hostile_bodies_get_a_status() {
    let plane = Plane::start().await;
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9));
    let bomb = format!("l0: &l0 [x]\n{}", (1..20).map(level).collect::<String>());
    let bodies: [(&str, Vec<u8>, u16); 5] = [
        ("application/json", vec![b' '; (3 << 20) + 1], 413),
        ("application/json", "[".repeat(1 << 20).into(), 400),
        ("application/yaml", "[".repeat(1 << 20).into(), 400),
        ("application/yaml", bomb.into(), 400),
        ("application/vnd.kubernetes.protobuf", b"k8s\0\x12\x7f\x0a".into(), 400),
    ];
    for (content_type, body, code) in bodies {
        let refusal = plane.call(http::Method::POST, CONFIGMAPS).body(content_type, body).await.expect(code);
        assert_eq!(refusal["kind"], "Status");
    }
}

#[tokio::test]
async fn a_manifest_reads_as_it_was_saved() {
    let plane = Plane::start().await;
    let saved =
        "\u{FEFF}# settings\r\n---\r\nmetadata:\r\n  name: a # short\r\nimmutable: yes\r\ndata:\r\n  k: |\r\n    v\r\n";
    let made = plane.call(http::Method::POST, CONFIGMAPS).body("application/yaml", saved).await.expect(201);
    assert_eq!((made.name(), &made["immutable"], made["data"]["k"].text()), ("a", &Value::Bool(true), "v\n"));
}
