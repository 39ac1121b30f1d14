//! Objects that are read under another version or schema than they were written in.

use keelplane_object::Meta;

use super::*;

#[tokio::test]
async fn a_new_schema_prunes_defaults_and_selects_stored_objects_without_a_write() {
    let (text, red) = (value!({"type": "string"}), value!({"type": "string", "default": "red"}));
    let plane = plane_with([version("v1", &object_of(value!({"colour": &text, "old": text})))]).await;
    let made = plane.post(GADGETS, &gadget("a", &value!({"old": "x"}))).await.expect(201);
    plane.post(GADGETS, &gadget("b", &value!({"colour": "blue"}))).await.expect(201);
    plane.post(GADGETS, &gadget("c", &value!({"colour": "red"}))).await.expect(201);
    let mut newer = version("v1", &object_of(value!({"colour": red})));
    newer.set("selectableFields", value!([{"jsonPath": ".spec.colour"}]));
    redefine(&plane, value!([newer])).await;

    let read = plane.get(&format!("{GADGETS}/a")).await.expect(200);
    assert_eq!((&read["spec"], read.resource_version()), (&value!({"colour": "red"}), made.resource_version()));
    let reds = format!("{GADGETS}?fieldSelector=spec.colour=red");
    let first = plane.get(&format!("{reds}&limit=1")).await.expect(200);
    let rest = plane.get(&format!("{reds}&continue={}", first.metadata()["continue"].text())).await.expect(200);
    assert_eq!([names(&first), names(&rest)], [["a"], ["c"]]);

    let mut watch = plane.watch(&format!("{reds}&watch=1&resourceVersion={}", rest.resource_version())).await;
    plane.patch(&format!("{GADGETS}/a"), MERGE_PATCH, &value!({"spec": {"colour": "green"}})).await.expect(200);
    assert_eq!(watch.event().await["type"], "DELETED");
}

#[tokio::test]
async fn each_version_shows_what_both_it_and_the_stored_one_know() {
    let int = || value!({"type": "integer"});
    let stored = object_of(value!({"both": int(), "one": {"type": "integer", "default": 1}}));
    let plane =
        plane_with([version("v1", &stored), version("v2", &object_of(value!({"both": int(), "two": int()})))]).await;
    let mut watch = plane.watch(&format!("{GADGETS_V2}?watch=1")).await;
    let mut object = gadget("a", &value!({"both": 5, "two": 2}));
    object.set("apiVersion", "test.io/v2");
    let made = plane.post(GADGETS_V2, &object).await.expect(201);
    assert_eq!((made["apiVersion"].text(), &made["spec"]), ("test.io/v2", &value!({"both": 5})));
    assert_eq!(watch.event().await["object"], made);
    assert_eq!(plane.get(&format!("{GADGETS}/a")).await.expect(200)["spec"], value!({"both": 5, "one": 1}));
}

#[tokio::test]
async fn an_object_outlives_the_version_that_it_was_stored_in() {
    let plane = plane_with([open_version("v1", Value::Null)]).await;
    plane.post(GADGETS, &gadget("a", &value!({"n": 1}))).await.expect(201);
    let v2 = open_version("v2", value!({"storage": true}));
    redefine(&plane, value!([open_version("v1", value!({"storage": false})), &v2])).await;
    let migrated = value!({"status": {"storedVersions": ["v2"]}});
    plane.patch(&format!("{DEFINITION}/status"), MERGE_PATCH, &migrated).await.expect(200);
    redefine(&plane, value!([v2])).await;
    let patched = plane.patch(&format!("{GADGETS_V2}/a"), MERGE_PATCH, &value!({"spec": {"m": 2}})).await.expect(200);
    assert_eq!(patched["spec"], value!({"m": 2, "n": 1}));
}

#[tokio::test]
async fn a_deprecated_version_names_a_better_one_if_there_is_any() {
    let deprecated = |name| open_version(name, value!({"deprecated": true}));
    let plane = plane_with([deprecated("v1beta1"), open_version("v1", Value::Null), deprecated("v2")]).await;
    let warnings = [
        ("v1beta1", r#"299 - "test.io/v1beta1 Gadget is deprecated; use test.io/v1 Gadget""#),
        ("v1", ""),
        ("v2", r#"299 - "test.io/v2 Gadget is deprecated""#),
    ];
    for (name, warning) in warnings {
        assert_eq!(plane.get(&format!("/apis/test.io/{name}/gadgets")).await.header("warning"), warning);
    }
}
