//! The validation rules of custom kinds.

use keelplane_object::{Value, value};

use crate::support::{custom::*, *};

const GADGET: &str = "/apis/test.io/v1/namespaces/default/gadgets/a";
const MERGE: &str = "application/merge-patch+json";

fn ruled(mut schema: Value, rule: Value) -> Value {
    schema.array_mut("x-kubernetes-validations").push(rule);
    schema
}

fn integer(rule: &str) -> Value {
    ruled(value!({"type": "integer"}), value!({"rule": rule}))
}

fn object(properties: Value) -> Value {
    value!({"type": "object", "properties": properties})
}

async fn serving(spec: &Value) -> Plane {
    let plane = Plane::start().await;
    plane.define(&definition("Gadget", [version("v1", spec)])).await;
    plane
}

/// Each cause as `field: message`.
fn causes(status: &Value) -> Vec<String> {
    let causes = status["details"]["causes"].items().iter();
    causes.map(|cause| format!("{}: {}", cause["field"].text(), cause["message"].text())).collect()
}

#[tokio::test]
async fn a_broken_rule_is_reported_with_its_message_reason_and_path() {
    let rule = value!({
        "rule": "self.size < 5",
        "messageExpression": "'%d is too big'.format([self.size])",
        "reason": "FieldValueForbidden",
        "fieldPath": ".size",
    });
    let plane = serving(&ruled(object(value!({"size": integer("self % 2 == 0")})), rule)).await;
    let refusal = async |spec| causes(&plane.post(GADGETS, &gadget("a", &spec)).await.expect(422));

    assert_eq!(
        refusal(value!({"size": 7})).await,
        ["spec.size: Forbidden: 7 is too big", r#"spec.size: Invalid value: "integer": failed rule: self % 2 == 0"#]
    );
    assert_eq!(
        refusal(value!({})).await,
        [r#"spec: Invalid value: "object": no such key: size evaluating rule: self.size < 5"#]
    );
    assert!(refusal(value!({"size": "big"})).await[1].contains("some validation rules were not checked"));
    plane.post(GADGETS, &gadget("a", &value!({"size": 4}))).await.expect(201);
}

#[tokio::test]
async fn a_transition_rule_pairs_items_by_their_keys() {
    let mut item = object(value!({"id": {"type": "integer"}, "count": integer("self >= oldSelf")}));
    item.set("required", value!(["id"]));
    let list =
        value!({"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]});
    let plane = serving(&list).await;
    plane.post(GADGETS, &gadget("a", &value!([{"id": 1, "count": 5}]))).await.expect(201);

    let lower = value!({"spec": [{"id": 2, "count": 0}, {"id": 1, "count": 4}]});
    assert_eq!(faults(&plane.patch(GADGET, MERGE, &lower).await.expect(422)), ["spec[1].count"]);
    plane.patch(GADGET, MERGE, &value!({"spec": [{"id": 2, "count": 0}, {"id": 1, "count": 6}]})).await.expect(200);
}

#[tokio::test]
async fn a_new_rule_tolerates_what_an_update_leaves_alone() {
    let spec = |item: Value| object(value!({"note": {"type": "string"}, "sizes": {"type": "array", "items": item}}));
    let plane = serving(&spec(value!({"type": "integer"}))).await;
    plane.post(GADGETS, &gadget("a", &value!({"sizes": [9]}))).await.expect(201);
    let stricter = value!({"spec": {"versions": [version("v1", &spec(integer("self < 5")))]}});
    plane.patch(&format!("{DEFINITIONS}/gadgets.test.io"), MERGE, &stricter).await.expect(200);

    plane.patch(GADGET, MERGE, &value!({"spec": {"note": "kept"}})).await.expect(200);
    let refusal = plane.patch(GADGET, MERGE, &value!({"spec": {"sizes": [9, 1]}})).await.expect(422);
    assert_eq!(faults(&refusal), ["spec.sizes[0]"]);
}

#[tokio::test]
async fn a_definition_with_a_bad_rule_is_refused_at_that_rule() {
    let list = |items: Value| value!({"type": "array", "items": items});
    let with = |rule| ruled(value!({"type": "integer", "default": 1}), rule);
    let cases = [
        (integer("self == 'a'"), "rule", "found no matching overload"),
        (integer(&"(".repeat(5000)), "rule", "recursion limit"),
        (list(integer("self == oldSelf")), "rule", "uncorrelatable"),
        (list(integer("self + self + self + self > 0")), "rule", "exceeds budget by factor of 1.258291x"),
        (with(value!({"rule": "true", "fieldPath": ".a"})), "fieldPath", "must be a valid path"),
        (with(value!({"rule": "true", "messageExpression": "self"})), "messageExpression", "evaluate to a string"),
        (with(value!({"rule": "self > 1"})), "default", "failed rule: self > 1"),
    ];
    let plane = Plane::start().await;
    for (spec, field, says) in cases {
        let refusal = plane.post(DEFINITIONS, &definition("Gadget", [version("v1", &spec)])).await.expect(422);
        let causes = causes(&refusal);
        assert!(
            causes.len() == 1 && causes[0].contains(&format!(".{field}: ")) && causes[0].contains(says),
            "{causes:?}"
        );
    }
}
