//! Conversion webhooks. A gadget's `spec.inches` in `v1`, where it is stored, is `spec.length` in `v2`.

use std::sync::{Arc, Mutex};

use keelplane_object::{Meta, json};

use super::*;
use crate::support::peer::{self, Peer, Seen};

const A: &str = "/apis/test.io/v1/namespaces/default/gadgets/a";
const A_V2: &str = "/apis/test.io/v2/namespaces/default/gadgets/a";

/// What a webhook does to its review before it answers.
type Quirk = fn(&mut Value);

struct Rig {
    plane: Plane,
    webhook: Peer,
    quirk: Arc<Mutex<Quirk>>,
}

impl Rig {
    async fn start(review_versions: &[&str]) -> Self {
        let quirk = Arc::new(Mutex::new((|_| {}) as Quirk));
        let current = quirk.clone();
        let webhook = Peer::start(move |seen: Seen| {
            let mut review = converted(seen.json());
            current.lock().unwrap()(&mut review);
            async move { peer::json(200, &review) }
        })
        .await;
        let spec = |name| {
            let mut properties = value!({"note": {"type": "string"}});
            properties.set(name, value!({"type": "integer"}));
            object_of(properties)
        };
        let mut v2 = version("v2", &spec("length"));
        let scale = value!({"specReplicasPath": ".spec.length", "statusReplicasPath": ".status.length"});
        v2.set("subresources", value!({"status": {}, "scale": scale}));
        let mut gadgets = definition("Gadget", [version("v1", &spec("inches")), v2]);
        let versions = Value::from_iter(review_versions.iter().copied());
        let settings =
            value!({"clientConfig": webhook.client_config("/convert"), "conversionReviewVersions": versions});
        gadgets.object_mut("spec").set("conversion", value!({"strategy": "Webhook", "webhook": settings}));
        let plane = Plane::start().await;
        plane.define(&gadgets).await;
        Self { plane, webhook, quirk }
    }

    fn behave(&self, quirk: Quirk) {
        *self.quirk.lock().unwrap() = quirk;
    }

    async fn make(&self, name: &str, inches: i64) -> Value {
        self.plane.post(GADGETS, &gadget(name, &value!({"inches": inches}))).await.expect(201)
    }

    async fn move_webhook(&self, client_config: Value) {
        let patch = value!({"spec": {"conversion": {"webhook": {"clientConfig": client_config}}}});
        self.plane.patch(DEFINITION, MERGE_PATCH, &patch).await.expect(200);
    }

    /// How many objects each call has brought.
    fn calls(&self) -> Vec<usize> {
        self.webhook.seen().iter().map(|seen| seen.json().at("request.objects").items().len()).collect()
    }
}

/// The right answer to a review.
fn converted(mut review: Value) -> Value {
    let mut request = review.take("request");
    let mut objects = request.take("objects");
    let desired = &request["desiredAPIVersion"];
    let (from, to) = if *desired == "test.io/v2" { ("inches", "length") } else { ("length", "inches") };
    for object in objects.items_mut() {
        object.set("apiVersion", desired);
        if let Some(spec) = object.get_mut("spec") {
            let size = spec.take(from);
            spec.set(to, size);
        }
    }
    let result = value!({"status": "Success"});
    review.set("response", value!({"uid": &request["uid"], "result": result, "convertedObjects": objects}));
    review
}

/// Sets a field of every converted object.
fn set_in_each(review: &mut Value, parent: &str, name: &str, to: &Value) {
    for object in review.object_mut("response").array_mut("convertedObjects") {
        (if parent.is_empty() { object } else { object.object_mut(parent) }).set(name, to);
    }
}

fn fail(review: &mut Value) {
    review.object_mut("response").set("result", value!({"status": "Failure", "message": "no ruler"}));
}

fn gadget_v2(name: &str, spec: &Value) -> Value {
    let mut gadget = gadget(name, spec);
    gadget.set("apiVersion", "test.io/v2");
    gadget
}

#[tokio::test]
async fn every_verb_speaks_the_requested_version() {
    let rig = Rig::start(&["v1"]).await;
    let plane = &rig.plane;
    let mut watch = plane.watch(&format!("{GADGETS_V2}?watch=1")).await;
    let mut object = plane.post(GADGETS_V2, &gadget_v2("a", &value!({"length": 1}))).await.expect(201);
    assert_eq!(plane.get(A).await.expect(200)["spec"], value!({"inches": 1}));
    object.object_mut("spec").set("length", 2);
    assert_eq!(plane.put(A_V2, &object).await.expect(200)["spec"], value!({"length": 2}));
    plane.patch(A_V2, MERGE_PATCH, &value!({"spec": {"length": 3}})).await.expect(200);
    plane.patch(&format!("{A_V2}/scale"), MERGE_PATCH, &value!({"spec": {"replicas": 4}})).await.expect(200);
    assert_eq!(plane.get(A).await.expect(200)["spec"], value!({"inches": 4}));
    assert_eq!(plane.delete(GADGETS_V2).await.expect(200)["items"][0]["spec"], value!({"length": 4}));
    for (what, length) in [("ADDED", 1), ("MODIFIED", 2), ("MODIFIED", 3), ("MODIFIED", 4), ("DELETED", 4)] {
        let event = watch.event().await;
        assert_eq!((event["type"].text(), event.at("object.spec")), (what, &value!({"length": length})));
    }
    assert_eq!(rig.webhook.seen()[0].uri.path_and_query().unwrap(), "/convert?timeout=30s");
}

#[tokio::test]
async fn a_list_takes_one_call_and_is_remembered_until_the_webhook_moves() {
    let rig = Rig::start(&["v1"]).await;
    for name in ["a", "b", "c"] {
        rig.make(name, 5).await;
    }
    let list = rig.plane.get(GADGETS_V2).await.expect(200);
    assert!(list["items"].items().iter().all(|item| item["spec"] == value!({"length": 5})), "{list}");
    assert_eq!(rig.plane.get(GADGETS_V2).await.expect(200)["items"], list["items"]);
    rig.make("d", 6).await;
    assert_eq!(names(&rig.plane.get(GADGETS_V2).await.expect(200)), ["a", "b", "c", "d"]);
    assert_eq!(rig.calls(), [3, 1]);

    rig.behave(|review| set_in_each(review, "spec", "note", &"newer".into()));
    rig.move_webhook(rig.webhook.client_config("/newer")).await;
    assert_eq!(rig.plane.get(GADGETS_V2).await.expect(200)["items"][0]["spec"]["note"], "newer");
    rig.behave(fail);
    rig.plane.get(A_V2).await.expect(500);
}

#[tokio::test]
async fn a_list_of_large_objects_is_converted_in_parts() {
    let rig = Rig::start(&["v1"]).await;
    for name in ["a", "b", "c"] {
        rig.plane.post(GADGETS, &gadget(name, &value!({"note": "n".repeat(2 << 20)}))).await.expect(201);
    }
    assert_eq!(names(&rig.plane.get(GADGETS_V2).await.expect(200)), ["a", "b", "c"]);
    assert_eq!(rig.calls(), [2, 1]);
}

#[tokio::test]
async fn a_webhook_may_change_labels_and_annotations_and_selectors_see_that() {
    let rig = Rig::start(&["v1"]).await;
    let made = rig.make("a", 1).await;
    rig.behave(|review| {
        set_in_each(review, "metadata", "labels", &value!({"unit": "any"}));
        set_in_each(review, "metadata", "annotations", &value!({"from": "v1"}));
        set_in_each(review, "metadata", "finalizers", &value!(["test.io/hold"]));
        set_in_each(review, "metadata", "managedFields", Value::NULL);
        set_in_each(review, "spec", "unknown", &true.into());
    });
    let mut read = rig.plane.get(A_V2).await.expect(200);
    assert_eq!(read.metadata_mut().take("labels"), value!({"unit": "any"}));
    assert_eq!(read.metadata_mut().take("annotations"), value!({"from": "v1"}));
    assert_eq!((read.metadata(), &read["spec"]), (made.metadata(), &value!({"length": 1})));
    for (path, found) in [(GADGETS_V2, vec!["a"]), (GADGETS, vec![])] {
        assert_eq!(names(&rig.plane.get(&format!("{path}?labelSelector=unit")).await.expect(200)), found);
    }
}

#[tokio::test]
async fn a_wrong_answer_is_named_and_nothing_is_stored() {
    let rig = Rig::start(&["v1", "v1beta1"]).await;
    let quirks: [(Quirk, &str); 14] = [
        (fail, "failed: no ruler"),
        (|review| review.set("kind", "AdmissionReview"), "expected webhook response of"),
        (|review| _ = review.take("response"), "no response provided"),
        (|review| review.object_mut("response").set("uid", "other"), "expected response.uid"),
        (|review| _ = review.object_mut("response").take("result"), "not 'Success'"),
        (|review| review.object_mut("response").set("convertedObjects", 7), "returned 0 objects, expected 1"),
        (|review| set_in_each(review, "", "apiVersion", &"test.io/v2".into()), "invalid groupVersion"),
        (|review| set_in_each(review, "", "kind", &"Widget".into()), "invalid kind"),
        (|review| set_in_each(review, "metadata", "name", &"b".into()), "same name: a != b"),
        (|review| set_in_each(review, "metadata", "namespace", &"other".into()), "same namespace"),
        (|review| set_in_each(review, "metadata", "uid", &"other".into()), "same UID"),
        (|review| set_in_each(review, "metadata", "labels", &value!({"k": "a b"})), "metadata.labels: Invalid value"),
        (|review| set_in_each(review, "metadata", "annotations", &value!({"k": 1})), "a map of strings"),
        (|review| review.set("padding", "x".repeat(9 << 20)), "bytes"),
    ];
    for (quirk, cause) in quirks {
        rig.behave(quirk);
        let refusal = rig.plane.post(GADGETS_V2, &gadget_v2("a", &value!({"length": 1}))).await.expect(500);
        let message = refusal["message"].text();
        assert!(message.starts_with("conversion webhook for test.io/v2, Kind=Gadget"), "{message}");
        assert!(message.contains(cause), "{message}");
    }
    rig.plane.get(A).await.expect(404);
}

#[tokio::test]
async fn an_answer_that_is_no_review_is_named_and_its_media_type_does_not_matter() {
    let rig = Rig::start(&["v1"]).await;
    rig.make("a", 1).await;
    let odd = Peer::start(|seen: Seen| async move {
        match seen.uri.path() {
            "/busy" => peer::text(503, "come back later"),
            "/prose" => peer::text(200, "done"),
            _ => peer::text(200, std::str::from_utf8(&json::to_vec(&converted(seen.json()))).unwrap()),
        }
    })
    .await;
    for (path, code, text) in
        [("/busy", 500, "status 503: come back later"), ("/prose", 500, "not JSON"), ("/plain", 200, r#""length":1"#)]
    {
        rig.move_webhook(odd.client_config(path)).await;
        let answer = rig.plane.get(A_V2).await;
        assert!(answer.code == code && answer.text().contains(text), "{}", answer.text());
    }
}

#[tokio::test]
async fn a_v1beta1_answer_need_not_say_what_it_answers() {
    let rig = Rig::start(&["v9", "v1beta1", "v1"]).await;
    rig.make("a", 1).await;
    rig.behave(|review| {
        review.object_mut("response").take("uid");
        *review = value!({"response": review.take("response")});
    });
    assert_eq!(rig.plane.get(A_V2).await.expect(200)["spec"], value!({"length": 1}));
    assert_eq!(rig.webhook.seen()[0].json()["apiVersion"], "apiextensions.k8s.io/v1beta1");
}

#[tokio::test]
async fn only_the_objects_that_are_stored_in_another_version_are_sent() {
    let rig = Rig::start(&["v1"]).await;
    rig.make("a", 1).await;
    let storage = |at: u8, to: bool| value!({"op": "add", "path": format!("/spec/versions/{at}/storage"), "value": to});
    rig.plane.patch(DEFINITION, JSON_PATCH, &value!([storage(0, false), storage(1, true)])).await.expect(200);
    rig.plane.post(GADGETS_V2, &gadget_v2("b", &value!({"length": 2}))).await.expect(201);
    let list = rig.plane.get(GADGETS_V2).await.expect(200);
    let specs: Value = list["items"].items().iter().map(|item| &item["spec"]).collect();
    assert_eq!((specs, rig.calls()), (value!([{"length": 1}, {"length": 2}]), vec![1]));

    // A write that changes nothing still moves the object to the new storage version.
    rig.plane.put(A_V2, &list["items"][0]).await.expect(200);
    rig.behave(fail);
    assert_eq!(rig.plane.get(A_V2).await.expect(200)["spec"], value!({"length": 1}));
    rig.plane.get(A).await.expect(500);
}

#[tokio::test]
async fn appliers_in_different_versions_meet_on_one_field() {
    let rig = Rig::start(&["v1"]).await;
    let plane = &rig.plane;
    plane.apply(A, "ann", &gadget("a", &value!({"inches": 1, "note": "n"}))).await.expect(201);
    let length = |length: i64| gadget_v2("a", &value!({"length": length}));
    assert_eq!(faults(&plane.apply(A_V2, "bob", &length(2)).await.expect(409)), [".spec.inches"]);
    plane.apply(A_V2, "bob", &length(1)).await.expect(200);
    assert_eq!(plane.apply(A, "ann", &gadget("a", &value!({}))).await.expect(200)["spec"], value!({"inches": 1}));
}

#[tokio::test]
async fn a_webhook_that_is_down_spares_the_stored_version_and_the_owners() {
    let Rig { plane, webhook, .. } = Rig::start(&["v1"]).await;
    let made = plane.apply(A_V2, "ann", &gadget_v2("a", &value!({"length": 1}))).await.expect(201);
    let mut watch = plane.watch(&format!("{GADGETS_V2}?watch=1&resourceVersion={}", made.resource_version())).await;
    drop(webhook);

    let note = value!({"spec": {"note": "n"}});
    let patched = plane.patch(&format!("{A}?fieldManager=bob"), MERGE_PATCH, &note).await.expect(200);
    assert_eq!(managers(&patched), ["ann", "bob"]);
    assert_eq!(patched.metadata()["managedFields"][0], made.metadata()["managedFields"][0]);
    assert_eq!(plane.get(GADGETS).await.expect(200)["items"][0], patched);
    let last = watch.event().await;
    assert_eq!((last["type"].text(), last.at("object.code").int()), ("ERROR", 500));
    assert_eq!(watch.next().await, None);
    // An apply could not tell whether it conflicts.
    plane.apply(A, "eve", &gadget("a", &value!({"inches": 2}))).await.expect(500);
    plane.delete(A).await.expect(200);
}
