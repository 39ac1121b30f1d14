use keelplane_object::{Meta, value};

use crate::support::*;

const CORE: &str = "/api/v1/namespaces/default/events";
const GROUPED: &str = "/apis/events.k8s.io/v1/namespaces/default/events";

#[tokio::test]
async fn both_groups_serve_one_set_of_events() {
    let plane = Plane::start().await;
    let mut watch = plane.watch(&format!("{GROUPED}?watch=1&fieldSelector=regarding.name=web")).await;
    let sent = value!({"metadata": {"name": "a"}, "involvedObject": {"name": "web"}, "message": "pulled", "count": 3});
    let made = plane.post(CORE, &sent).await.expect(201);
    let shown = watch.event().await.take("object");
    assert_eq!((shown["note"].text(), shown["deprecatedCount"].int(), shown.uid()), ("pulled", 3, made.uid()));
    assert_eq!(plane.get(&format!("{GROUPED}/a")).await.expect(200), shown);
}

#[tokio::test]
async fn the_newer_group_is_stricter_and_blames_the_core_kind() {
    let plane = Plane::start().await;
    let refusal = plane.post(GROUPED, &named("a")).await.expect(422);
    assert_eq!(faults(&refusal), ["eventTime", "type"]);
    assert!(refusal["message"].text().starts_with(r#"Event "a" is invalid"#), "{refusal}");

    let misplaced = plane.post(CORE, &value!({"apiVersion": "events.k8s.io/v1", "kind": "Event", "note": "x"})).await;
    assert_eq!((misplaced.code, misplaced.header("warning")), (400, ""));
}
