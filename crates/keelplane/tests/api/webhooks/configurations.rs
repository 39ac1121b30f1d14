//! The two kinds, and when what they say is in force.

use keelplane::ControlPlane;

use super::*;
use crate::support::Cases;

const BASE: &str = "
metadata: {name: guard}
webhooks:
- name: guard.hooks.test
  clientConfig: {service: {namespace: tools, name: guard}}
  admissionReviewVersions: [v1]
  sideEffects: None
  rules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]
";

#[tokio::test]
async fn a_webhook_is_defaulted_and_validated() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, MUTATING, BASE).under("webhooks[0]");
    let defaults = "failurePolicy: Fail, matchPolicy: Equivalent, reinvocationPolicy: Never, timeoutSeconds: 10, \
                    objectSelector: {}, namespaceSelector: {}, rules[0].scope: '*', clientConfig.service.port: 443";
    cases.defaults(&[("", defaults)]).await;
    cases
        .create(&[
            ("name: guard.test", "name Invalid"),
            ("failurePolicy: ''", "failurePolicy NotSupported"),
            ("reinvocationPolicy: Always", "reinvocationPolicy NotSupported"),
            ("sideEffects: null", "sideEffects Required"),
            ("timeoutSeconds: 45", "timeoutSeconds Invalid"),
            ("admissionReviewVersions: [v2, v1, v1]", "admissionReviewVersions[2] Invalid"),
            ("admissionReviewVersions: [v2]", "admissionReviewVersions Invalid"),
            ("objectSelector: {matchLabels: {a: '?'}}", "objectSelector.matchLabels Invalid"),
            ("rules[0].apiGroups: ['*', apps]", "rules[0].apiGroups Invalid"),
            ("rules[0].apiVersions: ['']", "rules[0].apiVersions[0] Required"),
            ("rules[0].resources: ['pods/*', pods/log]", "rules[0].resources[1] Invalid"),
            ("rules[0].resources: ['*/scale', jobs/scale]", "rules[0].resources[1] Invalid"),
            ("rules[0].resources: ['*/*', jobs]", "rules[0].resources Invalid"),
            ("rules[0].resources: ['*', jobs]", "rules[0].resources Invalid"),
            ("rules[0].resources: ['*', jobs/status]", ""),
        ])
        .await;
}

#[tokio::test]
async fn a_configuration_is_in_force_from_its_answer_and_can_always_be_removed() {
    let (plane, peer) = (Plane::start().await, serve(|_, _| deny("closed")).await);
    for round in ["first", "second"] {
        configure(&plane, VALIDATING, "all", [hook(&peer, "gate", "*/*", "")]).await;
        plane.post(CONFIGMAPS, &named(round)).await.expect(400);
        plane.delete(&format!("{VALIDATING}/all")).await.expect(200);
        plane.post(CONFIGMAPS, &named(round)).await.expect(201);
    }
}

#[tokio::test]
async fn a_disabled_plugin_calls_no_webhook() {
    let peer = serve(|_, _| deny("closed")).await;
    for (plugin, collection) in [("MutatingAdmissionWebhook", MUTATING), ("ValidatingAdmissionWebhook", VALIDATING)] {
        let plane = Plane::start_with(ControlPlane::builder().admission_plugin(plugin, false)).await;
        configure(&plane, collection, "all", [hook(&peer, "gate", "configmaps", "")]).await;
        plane.post(CONFIGMAPS, &named("a")).await.expect(201);
    }
}

#[tokio::test]
async fn a_webhook_that_refuses_everything_does_not_stop_a_restart() {
    let (folder, peer) = (tempfile::tempdir().unwrap(), serve(|_, _| deny("closed")).await);
    let builder = ControlPlane::builder().data_dir(folder.path());
    let first = Plane::start_with(builder.clone()).await;
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:discovery";
    first.delete(role).await.expect(200);
    configure(&first, VALIDATING, "all", [hook(&peer, "gate", "*/*", "")]).await;
    first.control.shutdown().await;

    let second = Plane::start_with(builder).await;
    second.get(role).await.expect(200);
    second.post(CONFIGMAPS, &named("a")).await.expect(400);
}
