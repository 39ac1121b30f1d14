//! ServiceAccount tokens, and the reviews that say whom a token stands for.

mod keys;
mod lifetime;
mod refusals;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use keelplane_object::{Value, json, value};

use crate::support::{Plane, faults, named};

const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";
const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const TOKEN: &str = "/api/v1/namespaces/default/serviceaccounts/builder/token";
const REVIEWS: &str = "/apis/authentication.k8s.io/v1/tokenreviews";
const WHO_AM_I: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

fn p256_key() -> rcgen::KeyPair {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

async fn create_account(plane: &Plane) -> Value {
    plane.post(ACCOUNTS, &named("builder")).await.expect(201)
}

async fn issue(plane: &Plane, spec: Value) -> String {
    plane.post(TOKEN, &value!({"spec": spec})).await.expect(201)["status"]["token"].text().to_owned()
}

async fn is_accepted(plane: &Plane, token: &str) -> bool {
    let answer = plane.with_token(token).get("/version").await;
    assert!(matches!(answer.code, 200 | 401), "{}", answer.text());
    answer.code == 200
}

/// A token's header for 0, and its claims for 1.
fn part(token: &str, index: usize) -> Value {
    json::parse(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(index).unwrap()).unwrap()).unwrap()
}

#[tokio::test]
async fn a_token_stands_for_its_account() {
    let plane = Plane::start().await;
    let account = create_account(&plane).await;
    let token = issue(&plane, value!({})).await;
    let id = format!("JTI={}", part(&token, 1)["jti"].text());
    let user = value!({
        "username": "system:serviceaccount:default:builder",
        "uid": &account["metadata"]["uid"],
        "groups": ["system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"],
        "extra": {"authentication.kubernetes.io/credential-id": [id]},
    });
    assert_eq!(plane.with_token(&token).post(WHO_AM_I, &value!({})).await.expect(201)["status"]["userInfo"], user);
    assert_eq!(plane.post(REVIEWS, &value!({"spec": {"token": &token}})).await.expect(201)["status"]["user"], user);
    plane.with_token(&token).get(SECRETS).await.expect(403);
}

#[tokio::test]
async fn a_review_names_the_audiences_that_both_sides_know() {
    let plane = Plane::start().await;
    create_account(&plane).await;
    let token = issue(&plane, value!({"audiences": ["billing", "search"]})).await;
    for (token, wanted, shared) in [
        (token.as_str(), value!(["search", "mail"]), value!(["search"])),
        (token.as_str(), value!([]), Value::Null),
        ("alice", value!([]), value!(["https://kubernetes.default.svc.cluster.local"])),
        ("alice", value!(["search"]), Value::Null),
    ] {
        let review = plane.post(REVIEWS, &value!({"spec": {"token": token, "audiences": wanted}})).await.expect(201);
        assert_eq!(review["status"]["audiences"], shared);
        assert_eq!(review["status"]["authenticated"].is_true(), !shared.is_null());
    }
    plane.post(REVIEWS, &value!({})).await.expect(400);
}

#[tokio::test]
async fn a_request_for_a_token_is_checked() {
    let plane = Plane::start().await;
    plane.post(TOKEN, &value!({})).await.expect(404);
    create_account(&plane).await;
    plane.post(SECRETS, &named("lease")).await.expect(201);
    let brief = plane.post(TOKEN, &value!({"spec": {"expirationSeconds": 0}})).await.expect(422);
    assert_eq!(faults(&brief).len(), 1);
    let bound = |reference: Value| value!({"spec": {"boundObjectRef": reference}});
    for (request, code) in [
        (named("other"), 422),
        (value!({"metadata": {"uid": "earlier"}}), 409),
        (bound(value!({"kind": "Secret"})), 400),
        (bound(value!({"kind": "Secret", "name": "gone"})), 404),
        (bound(value!({"kind": "Secret", "name": "lease", "uid": "earlier"})), 409),
        (bound(value!({"apiVersion": "apps/v1", "kind": "Secret", "name": "lease"})), 400),
        (bound(value!({"kind": "Secret", "name": "lease"})), 201),
    ] {
        plane.post(TOKEN, &request).await.expect(code);
    }
}
