//! Webhooks that do not answer as they should.

use super::*;

/// Misbehaves in the way that its path names.
async fn misbehave(seen: Seen) -> Response {
    match &seen.uri.path()[1..] {
        "hang" => std::future::pending().await,
        "flood" => peer::text(200, &" ".repeat(17 << 20)),
        "crash" => peer::text(502, "upstream is away"),
        "redirect" => {
            let mut response = peer::text(307, "");
            response.headers_mut().insert("location", "/elsewhere".parse().unwrap());
            response
        }
        "prose" => peer::text(200, "all good"),
        "untyped" => peer::json(200, &value!({"response": allow()})),
        "empty" => peer::json(200, &value!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"})),
        "stranger" => reply(&seen, from_yaml("{allowed: true, uid: other}")),
        "quoted" => reply(&seen, from_yaml("{allowed: 'true'}")),
        "raw" => reply(&seen, from_yaml("{allowed: true, patchType: JSONPatch, patch: '[]'}")),
        "bare" => reply(&seen, from_yaml("{allowed: true, patchType: JSONPatch}")),
        _ => reply(&seen, allow()),
    }
}

#[tokio::test]
async fn a_failed_call_names_its_cause_unless_it_is_ignored() {
    let (plane, peer) = (Plane::start().await, Peer::start(misbehave).await);
    let try_out = format!("{CONFIGMAPS}?dryRun=All");
    for (name, cause) in [
        ("hang", "timed out"),
        ("flood", "16777216"),
        ("crash", r#"502: "upstream is away""#),
        ("redirect", "307"),
        ("prose", "not JSON"),
        ("untyped", "expected the apiVersion"),
        ("empty", "response was absent"),
        ("stranger", "expected response.uid"),
        ("quoted", "response.allowed"),
        ("raw", "not base64"),
        ("bare", "but not response.patch"),
    ] {
        let timeout = if name == "hang" { "timeoutSeconds: 1" } else { "timeoutSeconds: 30" };
        configure(&plane, MUTATING, "faulty", [hook(&peer, name, "configmaps", timeout)]).await;
        let status = plane.post(&try_out, &named("a")).await.expect(500);
        let message = status["message"].text();
        assert!(message.contains(&format!("failed calling webhook \"{name}.hooks.test\"")), "{message}");
        assert!(message.contains(cause), "{message}");

        let lenient = hook(&peer, name, "configmaps", &format!("{timeout}, failurePolicy: Ignore"));
        configure(&plane, MUTATING, "faulty", [lenient]).await;
        plane.post(&try_out, &named("a")).await.expect(201);
    }
}

#[tokio::test]
async fn a_v1beta1_reply_may_be_terse() {
    let (plane, peer) = (Plane::start().await, Peer::start(misbehave).await);
    let terse = hook(&peer, "untyped", "configmaps", "admissionReviewVersions: [v3, v1beta1, v1]");
    configure(&plane, VALIDATING, "old", [terse]).await;
    plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    assert_eq!(peer.seen()[0].json()["apiVersion"], "admission.k8s.io/v1beta1");
}

#[tokio::test]
async fn a_validating_webhook_may_not_patch() {
    let (plane, peer) = (Plane::start().await, serve(|_, _| patch("[{op: add, path: /data, value: {}}]")).await);
    configure(&plane, VALIDATING, "eager", [hook(&peer, "eager", "configmaps", "")]).await;
    let status = plane.post(CONFIGMAPS, &named("a")).await.expect(500);
    assert!(status["message"].text().contains("may not return response.patch"), "{status}");
}
