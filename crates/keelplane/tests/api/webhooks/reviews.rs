//! What a webhook is sent, and what the client hears of its answer.

use std::sync::Arc;

use tokio::sync::Barrier;

use super::*;
use crate::support::custom::{DEFINITIONS, GADGETS, definition, gadget, version};

#[tokio::test]
async fn a_review_has_the_objects_and_the_options_that_the_client_stated() {
    let (plane, peer) = (Plane::start().await, serve(|_, _| allow()).await);
    configure(&plane, VALIDATING, "log", [hook(&peer, "log", "configmaps", "")]).await;
    let path = format!("{CONFIGMAPS}/a");
    let made = plane.post(CONFIGMAPS, &named("a")).header("user-agent", "tool/1").await.expect(201);
    let options = "dryRun=All&fieldManager=editor&fieldValidation=Warn";
    plane.patch(&format!("{path}?{options}"), MERGE_PATCH, &value!({"data": {"k": "v"}})).await.expect(200);
    plane.delete(&format!("{path}?dryRun=All&orphanDependents=true&uid={}", made.uid())).await.expect(200);
    plane.delete(CONFIGMAPS).await.expect(200);

    let [create, update, delete, sweep] = &requests(&peer)[..] else { panic!("{:?}", requests(&peer)) };
    let typed = |fields: &str| from_yaml(&format!("{{apiVersion: meta.k8s.io/v1, {fields}}}"));
    assert_eq!(create["options"], typed("kind: CreateOptions"));
    assert_eq!((create["object"].uid(), &create["oldObject"]), (made.uid(), Value::NULL));
    assert_eq!(create["userInfo"]["username"], "admin");
    let stated = "kind: UpdateOptions, dryRun: [All], fieldManager: editor, fieldValidation: Warn";
    assert_eq!(update["options"], typed(stated));
    assert_eq!((update["object"]["data"]["k"].text(), &update["oldObject"]), ("v", &made));
    let stated = "kind: DeleteOptions, dryRun: [All], orphanDependents: true, preconditions";
    assert_eq!(delete["options"], typed(&format!("{stated}: {{uid: '{}'}}", made.uid())));
    assert_eq!((delete["name"].text(), sweep["name"].text(), sweep["oldObject"].name()), ("a", "", "a"));
    assert_eq!(peer.seen()[0].uri.query(), Some("timeout=10s"));
    assert_eq!(peer.seen()[0].header("authorization"), "");
}

#[tokio::test]
async fn connections_and_commands_are_reviewed() {
    let ((plane, pod), peer) = (start_for_pods().await, serve(|_, _| deny("not this pod")).await);
    plane.post(PODS, &pod).await.expect(201);
    configure(&plane, VALIDATING, "gate", [hook(&peer, "gate", "*/*", "objectSelector: {}")]).await;
    plane.get(&format!("{PODS}/web/exec?command=ls&command=-l&stdout=true")).await.expect(400);
    plane.post(&format!("{PODS}/web/eviction"), &named("web")).await.expect(400);

    let about_pod: Vec<_> = requests(&peer).into_iter().filter(|request| request["name"] == "web").collect();
    let [exec, eviction] = &about_pod[..] else { panic!("{about_pod:?}") };
    assert_eq!((exec["operation"].text(), exec["subResource"].text()), ("CONNECT", "exec"));
    assert_eq!(exec["object"], from_yaml("{apiVersion: v1, kind: PodExecOptions, command: [ls, -l], stdout: true}"));
    assert_eq!(eviction["kind"], value!({"group": "policy", "version": "v1", "kind": "Eviction"}));
}

#[tokio::test]
async fn a_pod_that_goes_at_once_is_reviewed_before_it_is_marked_and_after() {
    let ((plane, pod), peer) = (start_for_pods().await, serve(|_, _| allow()).await);
    plane.post(PODS, &pod).await.expect(201);
    configure(&plane, VALIDATING, "log", [hook(&peer, "log", "pods", "")]).await;
    plane.delete(&format!("{PODS}/web")).await.expect(200);
    let marks: Vec<_> = requests(&peer).iter().map(|request| request["oldObject"].is_terminating()).collect();
    assert_eq!(marks, [false, true]);
    assert_eq!(requests(&peer)[0]["options"]["gracePeriodSeconds"], 0);
}

#[tokio::test]
async fn scaling_is_reviewed_as_a_scale() {
    let ((plane, pod), peer) = (start_for_pods().await, serve(|_, _| allow()).await);
    let controllers = "/api/v1/namespaces/default/replicationcontrollers";
    let template = value!({"metadata": {"labels": {"app": "web"}}, "spec": &pod["spec"]});
    plane.post(controllers, &value!({"metadata": {"name": "web"}, "spec": {"template": template}})).await.expect(201);
    configure(&plane, VALIDATING, "log", [hook(&peer, "log", "*/scale", "")]).await;
    plane.patch(&format!("{controllers}/web/scale"), MERGE_PATCH, &value!({"spec": {"replicas": 6}})).await.expect(200);
    for (side, replicas) in [("oldObject", 1), ("object", 6)] {
        let scale = &requests(&peer)[0][side];
        assert_eq!((scale["kind"].text(), scale["spec"]["replicas"].int()), ("Scale", replicas));
        assert!(!scale.metadata().has("managedFields"), "{scale}");
    }
}

#[tokio::test]
async fn a_denial_keeps_its_status_and_every_webhook_its_warnings() {
    let answer = |name: &str, _: &Value| match name {
        "soft" => from_yaml("{allowed: true, warnings: [getting full]}"),
        _ => from_yaml(
            "{allowed: false, warnings: [see the quota], status: {code: 409, reason: Full, message: no room,
              details: {name: a, causes: [{field: data, reason: FieldValueTooMany}]}}}",
        ),
    };
    let (plane, peer) = (Plane::start().await, serve(answer).await);
    configure(&plane, VALIDATING, "room", ["hard", "soft"].map(|name| hook(&peer, name, "configmaps", ""))).await;
    let answer = plane.post(CONFIGMAPS, &named("a")).await;
    let status = answer.expect(409);
    assert_eq!(status["message"], r#"admission webhook "hard.hooks.test" denied the request: no room"#);
    assert_eq!(status["reason"], "Full");
    assert_eq!(status["details"], from_yaml("{name: a, causes: [{field: data, reason: FieldValueTooMany}]}"));
    assert_eq!(answer.headers.get_all("warning").iter().count(), 2);
}

#[tokio::test]
async fn validating_webhooks_are_called_at_once_and_may_call_back() {
    let (plane, barrier) = (Plane::start().await, Arc::new(Barrier::new(2)));
    let client = plane.with_token("admin");
    let peer = Peer::start(move |seen: Seen| {
        let (client, barrier) = (client.with_token("admin"), barrier.clone());
        async move {
            barrier.wait().await;
            client.post("/api/v1/namespaces/default/secrets", &named(&seen.uri.path()[1..])).await.expect(201);
            reply(&seen, allow())
        }
    })
    .await;
    configure(&plane, VALIDATING, "pair", ["one", "two"].map(|name| hook(&peer, name, "configmaps", ""))).await;
    plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    plane.get("/api/v1/namespaces/default/secrets/two").await.expect(200);
}

#[tokio::test]
async fn the_objects_of_a_deleted_definition_pass_no_webhook() {
    let (plane, peer) = (Plane::start().await, serve(|_, _| deny("keep it")).await);
    plane.define(&definition("Gadget", [version("v1", &value!({"type": "object"}))])).await;
    plane.post(GADGETS, &gadget("a", &value!({}))).await.expect(201);
    configure(&plane, VALIDATING, "keep", [hook(&peer, "keep", "gadgets", "")]).await;
    plane.delete(&format!("{GADGETS}/a")).await.expect(400);

    let mut watch = plane.watch(&format!("{DEFINITIONS}?watch=1")).await;
    plane.delete(&format!("{DEFINITIONS}/gadgets.test.io")).await.expect(200);
    while watch.event().await["type"] != "DELETED" {}
    assert_eq!(called(&peer), ["keep"]);
}

#[tokio::test]
async fn no_object_is_created_whose_definition_went_during_the_review() {
    let plane = Plane::start().await;
    plane.define(&definition("Gadget", [version("v1", &value!({"type": "object"}))])).await;
    let client = plane.with_token("admin");
    let peer = Peer::start(move |seen: Seen| {
        let client = client.with_token("admin");
        async move {
            client.delete(&format!("{DEFINITIONS}/gadgets.test.io")).await.expect(200);
            reply(&seen, allow())
        }
    })
    .await;
    configure(&plane, VALIDATING, "slow", [hook(&peer, "slow", "gadgets", "")]).await;
    plane.post(GADGETS, &gadget("a", &value!({}))).await.expect(403);
}
