use base64::{Engine, prelude::BASE64_STANDARD};
use keelplane_object::{Value, value};
use rcgen::{CertificateParams, DnType, KeyPair};

use crate::support::{Cases, MERGE_PATCH, Plane, faults};

const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

fn request(signer: &str, organization: &str) -> Value {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::OrganizationName, organization);
    let pem = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    let spec = value!({"request": BASE64_STANDARD.encode(pem), "signerName": signer, "usages": ["client auth"]});
    value!({"metadata": {"name": "gate"}, "spec": spec})
}

fn certificate() -> String {
    BASE64_STANDARD.encode(CertificateParams::default().self_signed(&KeyPair::generate().unwrap()).unwrap().pem())
}

#[tokio::test]
async fn a_request_is_validated_and_names_its_real_requester() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, REQUESTS, &request("corp.test/doors", "staff").to_string()).under("spec");
    cases.defaults(&[("username: root, extra: {a: [b]}", "username: admin, uid: '1', extra: null")]).await;
    cases
        .create(&[
            ("request: null, usages: null, signerName: null", "request Invalid, usages Required, signerName Required"),
            (&format!("request: '{}'", certificate()), "request Invalid"),
            ("usages: [any, any, flying]", "usages[1] Duplicate, usages[2] NotSupported"),
            ("expirationSeconds: 599", "expirationSeconds Invalid"),
            ("expirationSeconds: 600", ""),
            ("signerName: corp.test/a/b", "signerName Invalid"),
            ("signerName: corp/Doors", "signerName Invalid, signerName Invalid"),
            ("signerName: kubernetes.io/legacy-unknown", "signerName Invalid"),
        ])
        .await;

    let client = "kubernetes.io/kube-apiserver-client";
    plane.post(REQUESTS, &request(client, "system:masters")).await.expect(403);
    plane.post(REQUESTS, &request(client, "staff")).await.expect(201);
}

#[tokio::test]
async fn a_request_that_its_key_did_not_sign_is_refused() {
    let plane = Plane::start().await;
    let mut der = CertificateParams::default().serialize_request(&KeyPair::generate().unwrap()).unwrap().der().to_vec();
    *der.last_mut().unwrap() ^= 1;
    let body = BASE64_STANDARD.encode(der);
    let pem = format!("-----BEGIN CERTIFICATE REQUEST-----\n{body}\n-----END CERTIFICATE REQUEST-----\n");
    let mut altered = request("corp.test/doors", "staff");
    altered.object_mut("spec").set("request", BASE64_STANDARD.encode(pem));
    let status = plane.post(REQUESTS, &altered).await.expect(422);
    assert!(status["message"].text().contains("not signed with its own key"), "{status}");
}

#[tokio::test]
async fn conditions_follow_their_rules() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, REQUESTS, &request("corp.test/doors", "staff").to_string()).under("status");
    let approved = "conditions[0]: {type: Approved, status: 'True'}";
    let both = format!("{approved}, conditions[1]: {{type: Denied, status: 'True'}}");
    let table = [
        (approved, ""),
        (&both, "conditions Invalid"),
        ("conditions: [{type: Denied, status: 'False'}]", "conditions[0].status NotSupported"),
        (
            "conditions: [{type: Seen, status: Unknown}, {type: Seen}]",
            "conditions[1].type Duplicate, conditions[1].status Required",
        ),
    ];
    cases.update_at("approval", &table).await;
    cases
        .update_at("status", &[(approved, "conditions Forbidden"), ("certificate: YQ==", "certificate Invalid")])
        .await;
}

#[tokio::test]
async fn approving_and_signing_are_separate_rights_and_final() {
    let plane = Plane::start().await;
    plane.post(REQUESTS, &request("corp.test/doors", "staff")).await.expect(201);
    let write = |part: &str, status: Value| {
        plane.patch(&format!("{REQUESTS}/gate/{part}"), MERGE_PATCH, &value!({"status": status})).user("alice")
    };
    let approve = |reason: &str| value!({"conditions": [{"type": "Approved", "status": "True", "reason": reason}]});
    let right = |verb: &str, signer: &str| value!({"verbs": [verb], "apiGroups": ["certificates.k8s.io"], "resources": ["signers"], "resourceNames": [signer]});
    let writing = value!({"verbs": ["patch"], "apiGroups": ["*"], "resources": ["*/approval", "*/status"]});
    plane.grant("", "writing", [writing, right("approve", "corp.test/windows")]).await;
    write("approval", approve("Known")).await.expect(403);

    plane.grant("", "approving", [right("approve", "corp.test/*")]).await;
    let approved = write("approval", approve("Known")).await.expect(200);
    assert!(approved.at("status.conditions")[0].has("lastTransitionTime"));
    assert_eq!(faults(&write("approval", value!({"conditions": null})).await.expect(422)), ["status.conditions"]);
    assert_eq!(write("status", approve("Forged")).await.expect(200)["status"], approved["status"]);
    let sign = |part| write(part, value!({"certificate": certificate()}));
    assert!(!sign("approval").await.expect(200)["status"].has("certificate"));
    sign("status").await.expect(403);

    plane.grant("", "signing", [right("sign", "corp.test/doors")]).await;
    sign("status").await.expect(200);
    assert_eq!(faults(&sign("status").await.expect(422)), ["status.certificate"]);
    let table = plane.get(REQUESTS).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").await.expect(200);
    assert_eq!(table["rows"][0]["cells"][5], "Approved,Issued");
}
