use keelplane_object::value;

use super::{REVIEWS, binding, rule};
use crate::support::{Cases, Plane, rbac};

#[tokio::test]
async fn an_access_review_asks_one_thing_about_someone() {
    let plane = Plane::start().await;
    let question = "spec: {user: ida, resourceAttributes: {verb: get, resource: kites, namespace: nowhere}}";
    let (any, local) =
        (format!("{REVIEWS}/subjectaccessreviews"), format!("{REVIEWS}/namespaces/nowhere/localsubjectaccessreviews"));
    let cases = Cases::new(&plane, &any, question);
    cases.defaults(&[("status.allowed: true", "status: {allowed: false}")]).await;
    cases.defaults(&[("spec.groups: ['system:masters']", "status: {allowed: true}")]).await;
    cases
        .create(&[
            ("spec: {}, metadata.name: a", "spec.resourceAttributes Invalid, spec.user Invalid, metadata Invalid"),
            ("spec.nonResourceAttributes: {}", "spec.nonResourceAttributes Invalid"),
        ])
        .await;
    cases
        .under("spec.resourceAttributes")
        .create(&[
            ("labelSelector.requirements: [{key: a, operator: Near}]", ""),
            ("labelSelector: {}", "labelSelector.requirements Required"),
            (
                "fieldSelector: {rawSelector: a=b, requirements: [{key: a, operator: In}]}",
                "fieldSelector.rawSelector Invalid, fieldSelector.requirements[0].values Required",
            ),
        ])
        .await;
    Cases::new(&plane, &local, question)
        .under("spec")
        .create(&[
            ("user: joe", ""),
            ("resourceAttributes.namespace: default", "resourceAttributes.namespace Invalid"),
            ("resourceAttributes: null, nonResourceAttributes: {}", "nonResourceAttributes Invalid"),
        ])
        .await;
}

#[tokio::test]
async fn users_may_ask_about_themselves() {
    let plane = Plane::start().await;
    plane.grant("default", "kites", [rule("fly", "kites", "box")]).await;
    let dangling = binding("lost", "Role", "lost", value!({"kind": "Group", "name": "developers"}));
    plane.post(&rbac("default", "rolebindings"), &dangling).await.expect(201);
    let ask = |plural: &str, spec| plane.post(&format!("{REVIEWS}/{plural}"), &value!({"spec": spec})).user("alice");

    for (namespace, expected) in [("default", true), ("kube-public", false)] {
        let asked = value!({"verb": "fly", "resource": "kites", "name": "box", "namespace": namespace});
        let review = ask("selfsubjectaccessreviews", value!({"resourceAttributes": asked})).await.expect(201);
        assert_eq!(review["status"]["allowed"], expected);
        let status = ask("selfsubjectrulesreviews", value!({"namespace": namespace})).await.expect(201).take("status");
        assert_eq!(status["resourceRules"].items().contains(&rule("fly", "kites", "box")), expected);
        assert_eq!(status.has("evaluationError"), expected);
    }
    ask("selfsubjectrulesreviews", value!({})).await.expect(400);
    ask("subjectaccessreviews", value!({})).await.expect(403);
}
