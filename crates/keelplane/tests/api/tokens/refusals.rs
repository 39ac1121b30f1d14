//! Tokens that the server did not issue, written here with and without its key.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use keelplane::ControlPlane;
use keelplane_object::{Value, json, value};
use rcgen::KeyPair;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};

use super::{SECRETS, create_account, is_accepted, issue, p256_key, part};
use crate::support::{MERGE_PATCH, Plane, file};

fn unsigned(algorithm: &str, claims: &Value) -> String {
    [&value!({"alg": algorithm}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(json::to_vec(part))).join(".")
}

fn signed(key: &KeyPair, algorithm: &str, claims: &Value) -> String {
    let (message, random) = (unsigned(algorithm, claims), SystemRandom::new());
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.serialized_der(), &random).unwrap();
    format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(key.sign(&random, message.as_bytes()).unwrap()))
}

async fn start() -> (Plane, KeyPair) {
    let key = p256_key();
    let public = file(&key.public_key_pem());
    (Plane::start_with(ControlPlane::builder().service_account_key_file(public.path())).await, key)
}

#[tokio::test]
async fn forged_expired_unsigned_and_misdirected_tokens_get_401() {
    let (plane, key) = start().await;
    create_account(&plane).await;
    let genuine = issue(&plane, value!({})).await;
    let claims = part(&genuine, 1);
    let with = |claim: &str, value: Value| {
        let mut claims = claims.clone();
        claims.set(claim, value);
        signed(&key, "ES256", &claims)
    };
    let now = claims["iat"].int();
    assert!(is_accepted(&plane, &genuine).await);
    assert!(is_accepted(&plane, &with("exp", value!(now + 90))).await);

    let borrowed_signature = genuine.rsplit('.').next().unwrap();
    for (fault, token) in [
        ("another key", signed(&p256_key(), "ES256", &claims)),
        ("another token's signature", format!("{}.{borrowed_signature}", unsigned("ES256", &claims))),
        ("another algorithm", signed(&key, "HS256", &claims)),
        ("no algorithm", unsigned("none", &claims) + "."),
        ("an empty signature", unsigned("ES256", &claims) + "."),
        ("no signature", unsigned("ES256", &claims)),
        ("expired", with("exp", value!(now - 90))),
        ("endless", with("exp", Value::Null)),
        ("early", with("nbf", value!(now + 900))),
        ("another audience", with("aud", value!(["billing"]))),
        ("another issuer", with("iss", value!("https://elsewhere.test"))),
        ("no account", with("kubernetes.io", value!({}))),
    ] {
        assert!(!is_accepted(&plane, &token).await, "{fault}");
    }
}

#[tokio::test]
async fn the_token_of_a_secret_is_good_while_the_secret_holds_it() {
    let (plane, key) = start().await;
    let account = create_account(&plane).await;
    let claims = value!({
        "iss": "kubernetes/serviceaccount",
        "sub": "system:serviceaccount:default:builder",
        "kubernetes.io/serviceaccount/namespace": "default",
        "kubernetes.io/serviceaccount/secret.name": "login",
        "kubernetes.io/serviceaccount/service-account.name": "builder",
        "kubernetes.io/serviceaccount/service-account.uid": &account["metadata"]["uid"],
    });
    let token = signed(&key, "ES256", &claims);
    assert!(!is_accepted(&plane, &token).await);
    plane.post(SECRETS, &value!({"metadata": {"name": "login"}, "stringData": {"token": &token}})).await.expect(201);
    assert!(is_accepted(&plane, &token).await);
    plane.patch(&format!("{SECRETS}/login"), MERGE_PATCH, &value!({"stringData": {"token": "new"}})).await.expect(200);
    assert!(!is_accepted(&plane, &token).await);
}
