//! Default ServiceAccounts, the published authority, token Secrets and aggregated roles.

use base64::prelude::{BASE64_STANDARD, Engine};
use keelplane_object::{Meta, Value, value};

use crate::support::{MERGE_PATCH, Plane, managers, named, names};

const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";
const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";

#[tokio::test]
async fn a_namespace_gets_its_account_and_authority_and_keeps_them() {
    let plane = Plane::running("serviceaccount,root-ca-cert-publisher").await;
    plane.post("/api/v1/namespaces", &named("shop")).await.expect(201);
    let authority = "/api/v1/namespaces/shop/configmaps/kube-root-ca.crt";
    for path in ["/api/v1/namespaces/shop/serviceaccounts/default", authority] {
        let first = plane.until(path, |found| !found.is_null()).await;
        assert_eq!(plane.delete(path).await.code, 200);
        plane.until(path, |found| !found.is_null() && found.uid() != first.uid()).await;
    }
    let data = plane.get(authority).await.expect(200).take("data");
    assert!(data["ca.crt"].text().starts_with("-----BEGIN CERTIFICATE-----"));
    plane.patch(authority, MERGE_PATCH, &value!({"data": {"ca.crt": null, "other": "1"}})).await.expect(200);
    plane.until(authority, |found| found["data"] == data).await;
}

fn token_secret(name: &str, account: &str, uid: Option<&str>) -> Value {
    let mut annotations = value!({"kubernetes.io/service-account.name": account});
    if let Some(uid) = uid {
        annotations.set("kubernetes.io/service-account.uid", uid);
    }
    value!({"metadata": {"name": name, "annotations": annotations}, "type": "kubernetes.io/service-account-token"})
}

#[tokio::test]
async fn a_token_secret_is_filled_and_lives_no_longer_than_its_account() {
    let plane = Plane::running("serviceaccount-token").await;
    let account = value!({"metadata": {"name": "ci"}, "secrets": [{"name": "listed"}, {"name": "plain"}]});
    plane.post(ACCOUNTS, &account).await.expect(201);
    plane.post(SECRETS, &named("plain")).await.expect(201);
    for (name, account, uid) in
        [("listed", "ci", None), ("kept", "ci", None), ("stale", "ci", Some("earlier")), ("lost", "cd", None)]
    {
        plane.post(SECRETS, &token_secret(name, account, uid)).await.expect(201);
    }
    plane.until(SECRETS, |list| names(list) == ["kept", "listed", "plain"]).await;

    let kept = plane.until(&format!("{SECRETS}/kept"), |secret| secret["data"].has("token")).await;
    let token = String::from_utf8(BASE64_STANDARD.decode(kept["data"]["token"].text()).unwrap()).unwrap();
    let review = value!({"spec": {"token": token}});
    let review = plane.post("/apis/authentication.k8s.io/v1/tokenreviews", &review).await.expect(201);
    assert_eq!(review.at("status.user.username").text(), "system:serviceaccount:default:ci");

    plane.delete(&format!("{SECRETS}/listed")).await.expect(200);
    plane.until(&format!("{ACCOUNTS}/ci"), |account| account["secrets"] == value!([{"name": "plain"}])).await;
    plane.delete(&format!("{ACCOUNTS}/ci")).await.expect(200);
    plane.until(SECRETS, |list| names(list) == ["plain"]).await;
}

#[tokio::test]
async fn rules_flow_through_aggregated_roles_and_leave_with_their_source() {
    let plane = Plane::running("clusterrole-aggregation").await;
    let rule = value!({"apiGroups": ["test.io"], "resources": ["gadgets"], "verbs": ["get"]});
    let labels = value!({"rbac.authorization.k8s.io/aggregate-to-view": "true", "gadgets": "yes"});
    let selectors = value!([{"matchLabels": {"gadgets": "yes"}}, {"matchLabels": {"gadgets": "yes"}}]);
    let all = value!({"metadata": {"name": "all"}, "aggregationRule": {"clusterRoleSelectors": selectors}});
    plane.post(ROLES, &all).await.expect(201);
    plane.post(ROLES, &value!({"metadata": {"name": "one", "labels": labels}, "rules": [&rule]})).await.expect(201);

    let (admin, all) = (format!("{ROLES}/admin"), format!("{ROLES}/all"));
    plane.until(&admin, |role| role["rules"].items().contains(&rule)).await;
    let gathered = plane.until(&all, |role| role["rules"] == value!([&rule])).await;
    assert!(managers(&gathered).contains(&"clusterrole-aggregation-controller"));

    plane.delete(&format!("{ROLES}/one")).await.expect(200);
    plane.until(&admin, |role| !role["rules"].items().contains(&rule)).await;
    plane.until(&all, |role| role["rules"].is_empty()).await;
}
