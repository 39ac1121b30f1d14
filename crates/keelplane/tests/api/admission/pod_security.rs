//! PodSecurity.

use super::*;
use crate::support::{MERGE_PATCH, STRATEGIC_PATCH, faults};

const TIGHT_POD: &str = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}";
const TIGHT: &str = "allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}";

/// Labels the namespace, as in `enforce: baseline`.
async fn label(plane: &Plane, modes: &str) -> Answer {
    let mut labels = Value::object();
    for (mode, value) in parse(modes).entries() {
        labels.set(&format!("pod-security.kubernetes.io/{mode}"), value);
    }
    plane.patch(CORE, MERGE_PATCH, &value!({"metadata": {"labels": labels}})).await
}

#[tokio::test]
async fn baseline_refuses_known_ways_onto_the_node() {
    let plane = start().await;
    label(&plane, "enforce: baseline").await.expect(200);
    for (spec, container, refusal) in [
        ("", "securityContext: {runAsUser: 0, capabilities: {add: [KILL]}}", ""),
        ("hostIPC: true", "", r#""baseline:latest": host namespaces (spec.hostIPC must not be true)"#),
        ("volumes: [{name: v, hostPath: {path: /etc}}]", "", "hostPath volumes"),
        ("securityContext: {appArmorProfile: {type: Unconfined}}", "", "forbidden AppArmor profile"),
        ("securityContext: {seccompProfile: {type: Unconfined}}", "", "seccompProfile"),
        ("securityContext: {seLinuxOptions: {type: container_t, level: s0}}", "", ""),
        ("securityContext: {sysctls: [{name: kernel.msgmax, value: '1'}]}", "", "forbidden sysctls"),
        ("hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}", "", "hostProcess ("),
        ("hostUsers: false", "securityContext: {procMount: Unmasked}", "procMount"),
        ("initContainers: [{name: a, image: a, securityContext: {privileged: true}}]", "", "privileged ("),
        ("", "securityContext: {seLinuxOptions: {role: admin}}", "seLinuxOptions"),
        ("", "securityContext: {capabilities: {add: [SYS_TIME]}}", "non-default capabilities"),
        ("", "ports: [{containerPort: 53, hostPort: 53}]", "hostPort"),
        ("", "lifecycle: {preStop: {httpGet: {host: localhost, port: 80}}}", "probe or lifecycle host"),
    ] {
        assert_verdict(&try_out(&plane, "pods", &pod(spec, container)).await, refusal);
    }
}

#[tokio::test]
async fn restricted_demands_every_protection() {
    let plane = start().await;
    label(&plane, "enforce: restricted").await.expect(200);
    for (spec, context, refusal) in [
        (TIGHT_POD, TIGHT, ""),
        (TIGHT_POD, "capabilities: {drop: [ALL]}", "allowPrivilegeEscalation != false"),
        (TIGHT_POD, "allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [KILL]}", "unrestricted cap"),
        (TIGHT_POD, &format!("{TIGHT}, runAsNonRoot: false"), "runAsNonRoot != true"),
        (TIGHT_POD, &format!("{TIGHT}, runAsUser: 0"), "runAsUser=0"),
        ("", &format!("{TIGHT}, runAsNonRoot: true"), "seccompProfile"),
        (&format!("{TIGHT_POD}, volumes: [{{name: v, nfs: {{server: s, path: /}}}}]"), TIGHT, "restricted volume"),
        ("os: {name: windows}", "runAsNonRoot: true", ""),
    ] {
        let sent = pod(spec, &format!("securityContext: {{{context}}}"));
        assert_verdict(&try_out(&plane, "pods", &sent).await, refusal);
    }
}

#[tokio::test]
async fn a_version_pins_the_definition_of_a_level() {
    let plane = start().await;
    let keepalive = pod("securityContext: {sysctls: [{name: net.ipv4.tcp_keepalive_time, value: '9'}]}", "");
    let probing = pod("", "livenessProbe: {tcpSocket: {host: localhost, port: 80}}");
    let capable = pod(TIGHT_POD, "securityContext: {allowPrivilegeEscalation: false}");
    for (level, sent, allows, refuses) in
        [("baseline", keepalive, 29, 28), ("baseline", probing, 33, 34), ("restricted", capable, 21, 22)]
    {
        for (minor, refusal) in [(allows, ""), (refuses, &format!("{level}:v1.{refuses}"))] {
            label(&plane, &format!("enforce: {level}, enforce-version: v1.{minor}")).await.expect(200);
            assert_verdict(&try_out(&plane, "pods", &sent).await, refusal);
        }
    }
}

#[tokio::test]
async fn a_template_is_only_warned_of() {
    let plane = start().await;
    let template = value!({"metadata": {"name": "web"}, "template": pod("hostPID: true", "")});
    for (modes, count) in [("audit: baseline", 0), ("enforce: baseline", 1), ("warn: privileged", 0)] {
        label(&plane, modes).await.expect(200);
        let answer = try_out(&plane, "podtemplates", &template).await;
        answer.expect(201);
        assert_eq!(warnings(&answer).len(), count, "{modes}");
    }
}

#[tokio::test]
async fn an_older_pod_is_warned_of_and_may_run_nothing_new() {
    let plane = start().await;
    for name in ["web", "web-2"] {
        let mut sent = pod("hostPID: true", "");
        sent.object_mut("metadata").set("name", name);
        create(&plane, "pods", &sent).await.expect(201);
    }
    let answer = label(&plane, "enforce: baseline").await;
    assert!(matches!(warnings(&answer)[..], [_, pods] if pods.contains("web (and 1 other pod): host namespaces")));

    for (subresource, patch, refusal) in [
        ("", "metadata: {labels: {a: b}}", ""),
        ("", "spec: {containers: [{name: app, image: 'app:2'}]}", "violates PodSecurity"),
        ("/ephemeralcontainers", "spec: {ephemeralContainers: [{name: debug, image: d}]}", "violates PodSecurity"),
    ] {
        assert_verdict(
            &plane.patch(&format!("{PODS}/web{subresource}"), STRATEGIC_PATCH, &parse(patch)).await,
            refusal,
        );
    }
}

#[tokio::test]
async fn labels_that_name_no_level_or_version_are_refused() {
    let plane = Plane::start().await;
    let status = label(&plane, "audit: strict, warn-version: v1.07, enforce-version: v1.99").await.expect(422);
    let expected = ["audit", "warn-version"].map(|mode| format!("metadata.labels[pod-security.kubernetes.io/{mode}]"));
    assert_eq!(faults(&status), expected);
}
