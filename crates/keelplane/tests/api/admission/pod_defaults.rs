//! ServiceAccount, DefaultTolerationSeconds and TaintNodesByCondition.

use super::*;

#[tokio::test]
async fn a_pod_needs_its_account() {
    let plane = Plane::start().await;
    let mut sent = pod("", "");
    sent.set("metadata", parse("generateName: web-"));
    let refusal = r#"pods "web-" is forbidden: error looking up service account default/default"#;
    assert_verdict(&try_out(&plane, "pods", &sent).await, refusal);
}

#[tokio::test]
async fn the_token_is_mounted_unless_the_pod_or_its_account_declines() {
    let plane = start().await;
    let shy = parse("metadata: {name: shy}, automountServiceAccountToken: false, imagePullSecrets: [{name: hub}]");
    create(&plane, "serviceaccounts", &shy).await.expect(201);
    for (spec, volumes, pull_secret) in [
        ("", 1, ""),
        ("automountServiceAccountToken: false", 0, ""),
        ("volumes: [{name: kube-api-access-mine, emptyDir: {}}]", 1, ""),
        ("serviceAccountName: shy", 0, "hub"),
        ("serviceAccountName: shy, automountServiceAccountToken: true, imagePullSecrets: [{name: own}]", 1, "own"),
    ] {
        let made = try_out(&plane, "pods", &pod(spec, "")).await.expect(201).take("spec");
        assert_eq!(made["volumes"].items().len(), volumes, "{spec}");
        assert_eq!(made["containers"][0]["volumeMounts"][0]["name"], made["volumes"][0]["name"], "{spec}");
        assert_eq!(made["imagePullSecrets"][0]["name"].text(), pull_secret, "{spec}");
    }
}

#[tokio::test]
async fn an_account_may_confine_pods_to_its_secrets() {
    let plane = Plane::start().await;
    let account = "metadata: {name: default, annotations: {kubernetes.io/enforce-mountable-secrets: 'true'}}, \
                   secrets: [{name: mine}]";
    create(&plane, "serviceaccounts", &parse(account)).await.expect(201);
    for (spec, container, refusal) in [
        ("volumes: [{name: v, secret: {secretName: mine}}]", "envFrom: [{secretRef: {name: mine}}]", ""),
        ("volumes: [{name: v, secret: {secretName: other}}]", "", r#"secret "other" is not allowed"#),
        ("", "env: [{name: A, valueFrom: {secretKeyRef: {name: other, key: k}}}]", r#"secret "other" is not allowed"#),
        ("imagePullSecrets: [{name: mine}]", "", r#"secret "mine" is not allowed"#),
    ] {
        assert_verdict(&try_out(&plane, "pods", &pod(spec, container)).await, refusal);
    }
}

#[tokio::test]
async fn a_mirror_pod_gets_no_credentials() {
    let plane = Plane::start().await;
    for (spec, refusal) in [
        ("", ""),
        ("serviceAccountName: default", "may not reference service accounts"),
        ("volumes: [{name: v, csi: {driver: d, nodePublishSecretRef: {name: s}}}]", "may not reference secrets"),
        ("volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]", "volume projections"),
    ] {
        let mut sent = pod(&format!("nodeName: one, {spec}"), "");
        sent.object_mut("metadata").set("annotations", parse("kubernetes.io/config.mirror: hash"));
        assert_verdict(&try_out(&plane, "pods", &sent).await, refusal);
    }
}

#[tokio::test]
async fn a_pod_tolerates_a_failing_node_for_five_minutes() {
    let plane = start().await;
    for (own, added) in [
        ("{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoSchedule}", "not-ready unreachable"),
        ("{key: node.kubernetes.io/unreachable, operator: Exists}", "not-ready"),
        ("{operator: Exists, effect: NoExecute}", ""),
    ] {
        let made = try_out(&plane, "pods", &pod(&format!("tolerations: [{own}]"), "")).await.expect(201);
        let expected = added.split_whitespace().map(|key| {
            parse(&format!(
                "key: node.kubernetes.io/{key}, operator: Exists, effect: NoExecute, tolerationSeconds: 300"
            ))
        });
        assert_eq!(made["spec"]["tolerations"].items()[1..], expected.collect::<Vec<_>>(), "{own}");
    }
}

#[tokio::test]
async fn a_new_node_is_tainted_once() {
    let plane = Plane::start().await;
    let tainted = parse("taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]");
    for spec in [Value::object(), tainted.clone()] {
        let node = value!({"metadata": {"name": "one"}, "spec": spec});
        assert_eq!(plane.post("/api/v1/nodes?dryRun=All", &node).await.expect(201)["spec"], tainted);
    }
}
