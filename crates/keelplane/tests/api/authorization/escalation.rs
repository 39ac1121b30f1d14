use keelplane_object::{Value, value};

use super::{binding, rule};
use crate::support::{MERGE_PATCH, Plane, rbac};

fn role(rule: Value) -> Value {
    value!({"metadata": {"generateName": "made-"}, "rules": [rule]})
}

#[tokio::test]
async fn a_role_holds_no_more_than_its_author() {
    let plane = Plane::start().await;
    plane.grant("", "author", [rule("create patch", "roles clusterroles", ""), rule("get", "kites */tail", "")]).await;
    plane.grant("default", "local", [rule("list", "kites", ""), rule("get", "spools", "red")]).await;
    let create = |namespace, rule| plane.post(&rbac(namespace, "roles"), &role(rule)).user("alice");
    for (rule, code) in [
        (rule("get list", "kites", "box"), 201),
        (rule("get", "reels/tail spools", "red"), 201),
        (rule("get", "spools", ""), 403),
        (rule("get", "spools", "red blue"), 403),
        (rule("*", "kites", ""), 403),
        (rule("get", "*", ""), 403),
    ] {
        assert_eq!(create("default", rule.clone()).await.code, code, "{rule}");
    }
    create("", rule("list", "kites", "")).await.expect(403);
    create("", value!({"verbs": ["get"], "nonResourceURLs": ["/apis/apps/*"]})).await.expect(201);
    create("", value!({"verbs": ["get"], "nonResourceURLs": ["/api*"]})).await.expect(403);

    let edit =
        |name: &str, patch| plane.patch(&format!("{}/{name}", rbac("", "roles")), MERGE_PATCH, &patch).user("alice");
    edit("author", value!({"aggregationRule": {"clusterRoleSelectors": [{}]}})).await.expect(403);
    edit("cluster-admin", value!({"metadata": {"labels": {"joins": "mine"}}})).await.expect(403);
    edit("cluster-admin", value!({"metadata": {"finalizers": ["corp.test/hold"]}})).await.expect(200);

    plane.grant("default", "escalating", [rule("escalate", "roles", "")]).await;
    create("default", rule("*", "*", "")).await.expect(201);
    create("kube-public", rule("*", "*", "")).await.expect(403);
}

#[tokio::test]
async fn a_binding_gives_no_more_than_its_author_holds_or_may_bind() {
    let plane = Plane::start().await;
    plane
        .grant("default", "author", [rule("create", "rolebindings", ""), rule("bind", "clusterroles", "system:node")])
        .await;
    for (kind, name, code) in [
        ("Role", "author", 201),
        ("ClusterRole", "system:node", 201),
        ("Role", "system:node", 404),
        ("ClusterRole", "cluster-admin", 403),
    ] {
        let made = binding(&format!("{kind}-{name}"), kind, name, value!({"kind": "User", "name": "bob"}));
        plane.post(&rbac("default", "rolebindings"), &made).user("alice").await.expect(code);
    }
}

#[tokio::test]
async fn a_role_too_large_to_compare_is_refused() {
    let plane = Plane::start().await;
    plane.grant("default", "author", [rule("create", "*", "")]).await;
    let words: String = (0..400).map(|number| format!("w{number} ")).collect();
    for verbs in ["create", ""] {
        let refusal = plane.post(&rbac("default", "roles"), &role(rule(verbs, &words, &words))).user("alice").await;
        assert!(refusal.expect(403)["message"].text().contains("too many to compare"));
    }
}
