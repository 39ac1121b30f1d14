//! Patches, their order, and second calls.

use super::*;
use crate::support::managers;

/// Appends the webhook's name to `data.trail`.
fn sign(name: &str, request: &Value) -> Value {
    let trail = request["object"]["data"]["trail"].text();
    patch(&format!("[{{op: add, path: /data, value: {{trail: '{trail}{name}'}}}}]"))
}

#[tokio::test]
async fn webhooks_take_turns_and_come_again_only_after_a_change() {
    let answer = |name: &str, request: &Value| if name == "idle" { patch("null") } else { sign(name, request) };
    let (plane, peer) = (Plane::start().await, serve(answer).await);
    // A capital letter asks to be called again.
    for (order, trail) in [("b a", "ba"), ("A idle", "A"), ("a B", "aB"), ("A b", "AbA"), ("A B idle", "ABAB")] {
        let hooks = order.split(' ').map(|name| {
            let again = if name.contains(char::is_uppercase) { "IfNeeded" } else { "Never" };
            let fields = format!("name: {}.hooks.test, reinvocationPolicy: {again}", name.to_lowercase());
            hook(&peer, name, "configmaps", &fields)
        });
        configure(&plane, MUTATING, "sign", hooks).await;
        let made = plane.post(&format!("{CONFIGMAPS}?dryRun=All"), &named("a")).await.expect(201);
        assert_eq!(made["data"]["trail"], trail, "{order}");
    }
}

#[tokio::test]
async fn an_injected_container_is_defaulted_and_seen_by_the_plugins() {
    let inject = |_: &str, request: &Value| match request["object"]["spec"]["containers"].items().len() {
        1 => patch("[{op: add, path: /spec/containers/-, value: {name: proxy, image: 'proxy:2', surplus: 1}}]"),
        _ => allow(),
    };
    let ((plane, pod), peer) = (start_for_pods().await, serve(inject).await);
    configure(&plane, MUTATING, "mesh", [hook(&peer, "inject", "pods", "reinvocationPolicy: IfNeeded")]).await;
    let made = plane.post(PODS, &pod).await.expect(201);
    let (app, proxy) = (&made["spec"]["containers"][0], &made["spec"]["containers"][1]);
    assert_eq!(proxy["imagePullPolicy"], "IfNotPresent");
    assert_eq!((proxy["volumeMounts"].items().len(), &proxy["volumeMounts"]), (1, &app["volumeMounts"]));
    assert_eq!(called(&peer), ["inject", "inject"], "the mount is a change that the webhook has not seen");
}

#[tokio::test]
async fn a_patch_is_made_in_the_version_that_matched() {
    let answer = |_: &str, _: &Value| patch("[{op: replace, path: /spec/targetCPUUtilizationPercentage, value: 35}]");
    let (plane, peer) = (Plane::start().await, serve(answer).await);
    let rules = "rules: [{operations: [CREATE], apiGroups: [autoscaling], apiVersions: [v1], resources: ['*']}]";
    let exact = format!("{rules}, matchPolicy: Exact");
    configure(&plane, MUTATING, "old", [hook(&peer, "exact", "", &exact), hook(&peer, "alike", "", rules)]).await;
    let spec = "{maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    let scaler = value!({"metadata": {"name": "web"}, "spec": from_yaml(spec)});
    let made = plane.post("/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers", &scaler).await;
    assert_eq!(made.expect(201)["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"], 35);
    assert_eq!(called(&peer), ["alike"]);
    let request = &requests(&peer)[0];
    assert_eq!((request["kind"]["version"].text(), request["requestKind"]["version"].text()), ("v1", "v2"));
}

#[tokio::test]
async fn owners_that_a_patch_breaks_are_restored() {
    let answer = |_: &str, _: &Value| {
        patch("[{op: remove, path: /metadata/managedFields/0/fieldsType}, {op: add, path: /data/b, value: '2'}]")
    };
    let (plane, peer) = (Plane::start().await, serve(answer).await);
    configure(&plane, MUTATING, "clumsy", [hook(&peer, "clumsy", "configmaps", "")]).await;
    let sent = value!({"metadata": {"name": "a"}, "data": {"a": "1"}});
    let answer = plane.post(&format!("{CONFIGMAPS}?fieldManager=tool"), &sent).await;
    let made = answer.expect(201);
    assert_eq!((managers(&made), made["data"]["b"].text()), (vec!["tool"], "2"));
    assert_eq!(made.metadata()["managedFields"][0]["fieldsType"], "FieldsV1");
    assert!(answer.header("warning").contains("managedFields"));
}

#[tokio::test]
async fn a_patch_that_cannot_be_applied_fails_the_write_whatever_the_policy() {
    let answer = |_: &str, request: &Value| match request["name"].text() {
        "missing" => patch("[{op: remove, path: /data/absent}]"),
        "mistyped" => patch("[{op: add, path: /data, value: [1]}]"),
        "retyped" => patch("[{op: replace, path: /kind, value: Secret}]"),
        "shapeless" => patch("{op: add}"),
        _ => patch("[{op: replace, path: /metadata/name, value: kept}]"),
    };
    let (plane, peer) = (Plane::start().await, serve(answer).await);
    plane.post(CONFIGMAPS, &named("kept")).await.expect(201);
    configure(&plane, MUTATING, "bad", [hook(&peer, "bad", "configmaps", "failurePolicy: Ignore")]).await;
    for name in ["missing", "mistyped", "retyped", "shapeless"] {
        let status = plane.post(CONFIGMAPS, &named(name)).await.expect(500);
        assert!(status["message"].text().contains(r#""bad.hooks.test" returned a patch"#), "{status}");
    }
    let status = plane.delete(&format!("{CONFIGMAPS}/kept")).await.expect(500);
    assert!(status["message"].text().contains("not supported for this operation"), "{status}");
    let renamed = value!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "renamed"}});
    plane.apply(&format!("{CONFIGMAPS}/renamed"), "tool", &renamed).await.expect(400);
}
