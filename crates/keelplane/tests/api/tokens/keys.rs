//! The keys that sign tokens, and how they are published.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use keelplane::ControlPlane;
use keelplane_object::{Value, json, value};
use rcgen::{CertificateParams, KeyPair};
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ECDSA_P384_SHA384_FIXED, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents,
    UnparsedPublicKey,
};
use tempfile::TempDir;

use super::{create_account, is_accepted, issue, p256_key, part};
use crate::support::{Plane, file};

/// Checks a token as another service would, with nothing but a published key.
fn verifies(jwk: &Value, token: &str) -> bool {
    let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).unwrap();
    let (message, signature) = token.rsplit_once('.').unwrap();
    let (message, signature) = (message.as_bytes(), decode(signature));
    let [n, e, x, y] = ["n", "e", "x", "y"].map(|number| decode(jwk[number].text()));
    let curve = match jwk["crv"].text() {
        "P-256" => &ECDSA_P256_SHA256_FIXED,
        "P-384" => &ECDSA_P384_SHA384_FIXED,
        _ => return RsaPublicKeyComponents { n, e }.verify(&RSA_PKCS1_2048_8192_SHA256, message, &signature).is_ok(),
    };
    UnparsedPublicKey::new(curve, [vec![4], x, y].concat()).verify(message, &signature).is_ok()
}

#[tokio::test]
async fn each_form_of_key_signs_and_is_published_once() {
    let key = p256_key();
    let certificate = CertificateParams::default().self_signed(&key).unwrap().pem();
    let as_windows_saves_it = format!("\u{feff}{}", key.serialize_pem().replace('\n', "\r\n"));
    for (algorithm, signing, verifying) in [
        ("RS256", include_str!("rsa.pem"), include_str!("rsa.pem")),
        ("ES384", include_str!("p384.pem"), include_str!("p384.pem")),
        ("ES256", as_windows_saves_it.as_str(), certificate.as_str()),
    ] {
        let (signing, verifying) = (file(signing), file(verifying));
        let builder = ControlPlane::builder().service_account_signing_key_file(signing.path());
        let plane = Plane::start_with(builder.service_account_key_file(verifying.path())).await;
        create_account(&plane).await;
        let token = issue(&plane, value!({})).await;
        let client = plane.with_token(&token);
        let configuration = client.get("/.well-known/openid-configuration").await.expect(200);
        assert_eq!(configuration["id_token_signing_alg_values_supported"], value!([algorithm]));
        assert_eq!(configuration["issuer"], part(&token, 1)["iss"]);
        let published = json::parse(client.get("/openid/v1/jwks").await.text().as_bytes()).unwrap();
        let [jwk] = published["keys"].items() else { panic!("{published}") };
        assert_eq!(part(&token, 0), value!({"alg": algorithm, "kid": &jwk["kid"]}));
        assert!(verifies(jwk, &token), "{algorithm}");
    }
}

#[tokio::test]
async fn the_own_key_is_made_on_first_use_and_outlives_a_restart() {
    let folder = TempDir::new().unwrap();
    let start = || Plane::start_with(ControlPlane::builder().data_dir(folder.path()));
    let plane = start().await;
    create_account(&plane).await;
    assert!(!folder.path().join("service-account.key").exists());
    let token = issue(&plane, value!({})).await;
    assert_eq!(part(&token, 0)["alg"].text(), "ES256");
    drop(plane);
    assert!(is_accepted(&start().await, &token).await);
}

#[tokio::test]
async fn an_unusable_key_stops_the_start() {
    let edwards = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    for (pem, problem) in [(String::new(), "holds no"), (edwards.serialize_pem(), "is not RSA")] {
        let (pem, builder) = (file(&pem), ControlPlane::builder);
        for builder in
            [builder().service_account_signing_key_file(pem.path()), builder().service_account_key_file(pem.path())]
        {
            let error = builder.start().await.unwrap_err().to_string();
            assert!(error.contains(problem), "{error}");
        }
    }
}
