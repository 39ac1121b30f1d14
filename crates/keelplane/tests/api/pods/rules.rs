//! A pod's own defaults, and what each of its endpoints may change.

use keelplane_object::value;

use super::{PODS, given, start};
use crate::support::{Cases, MERGE_PATCH, faults};

const POD: &str = "
metadata: {name: till, labels: {team: red}}
spec:
  automountServiceAccountToken: false
  activeDeadlineSeconds: 500
  initContainers: [{name: setup, image: 'setup:1'}, {name: relay, image: 'relay:1', restartPolicy: Always}]
  containers:
  - {name: app, image: 'app:1', ports: [{containerPort: 70}], resources: {limits: {cpu: 2, memory: 8Mi}}}
";

#[tokio::test]
async fn a_pod_has_defaults_that_a_template_lacks() {
    let plane = start().await;
    let cases = Cases::new(&plane, PODS, POD);
    cases
        .under("spec")
        .defaults(&[
            ("", "enableServiceLinks: true, containers[0].resources.requests: {cpu: '2', memory: 8Mi}"),
            ("hostNetwork: true", "containers[0].ports[0].hostPort: 70"),
            ("terminationGracePeriodSeconds: -9", "terminationGracePeriodSeconds: 1"),
            ("resources.limits: {cpu: 3}", "resources.requests: {cpu: '2', memory: 8Mi}"),
            // The init container runs alone, and the sidecar beside the rest.
            (
                "resources.limits: {cpu: 9}, initContainers[0].resources.requests.cpu: 4,
                 initContainers[1].resources.requests: {cpu: 1, memory: 1Mi}",
                "resources.requests: {cpu: '4', memory: 9Mi}",
            ),
            (
                "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule,
                 labelSelector: {}, matchLabelKeys: [team, absent]}]",
                "topologySpreadConstraints[0].labelSelector.matchExpressions: [{key: team, operator: In, values: [red]}]",
            ),
        ])
        .await;
    cases
        .defaults(&[
            ("status.phase: Running", "status: {phase: Pending, qosClass: Burstable}"),
            ("spec.initContainers: null", "status.qosClass: Guaranteed"),
            ("spec.containers[0].resources: {limits: {cpu: 0}}", "status.qosClass: BestEffort"),
            ("spec.schedulingGates: [{name: wait}]", "status.conditions[0].reason: SchedulingGated"),
            (
                "metadata.annotations: {container.apparmor.security.beta.kubernetes.io/app: localhost/strict}",
                "spec.containers[0].securityContext.appArmorProfile: {type: Localhost, localhostProfile: strict}",
            ),
        ])
        .await;
    let annotated = "metadata.annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}";
    let agreeing = format!("{annotated}, spec.containers[0].securityContext.appArmorProfile.type: Unconfined");
    cases.warnings(&[("metadata.name: till.one", 1), (annotated, 1), (&agreeing, 0)]).await;
}

#[tokio::test]
async fn little_of_a_spec_changes_after_creation() {
    let plane = start().await;
    let cases = Cases::new(&plane, PODS, POD).under("spec");
    cases
        .create(&[
            ("ephemeralContainers: [{name: look, image: tools}]", "ephemeralContainers Forbidden"),
            ("nodeName: one, schedulingGates: [{name: wait}]", "nodeName Forbidden"),
            ("containers[0].image: 'app:1 '", "containers[0].image Invalid"),
        ])
        .await;
    cases
        .update(&[
            ("containers[0].image: 'app:2', initContainers[0].image: 'setup:2', activeDeadlineSeconds: 499", ""),
            ("containers[0].resources.limits.memory: '8388608'", ""),
            ("tolerations[2]: {key: slow, operator: Exists}, tolerations[0].tolerationSeconds: 5", ""),
            ("tolerations[0].tolerationSeconds: null, tolerations[0].effect: null", "tolerations Forbidden"),
            ("containers[1]: {name: more, image: more}", "containers Forbidden"),
            ("activeDeadlineSeconds: 501", "activeDeadlineSeconds Invalid"),
            ("activeDeadlineSeconds: null", "activeDeadlineSeconds Invalid"),
            ("schedulingGates: [{name: wait}]", "schedulingGates[0].name Forbidden"),
            ("nodeSelector: {rack: a}", "spec Forbidden"),
            ("containers[0].resources.limits.cpu: 3", "spec Forbidden"),
        ])
        .await;
    cases
        .update_at(
            "resize",
            &[
                ("containers[0].resources.limits.cpu: 3, initContainers[1].resources.limits.cpu: 1, hostname: x", ""),
                ("containers[0].resources.limits: {cpu: 2}", "containers[0].resources.limits Forbidden"),
                ("containers[0].resources.requests.ephemeral-storage: 1Gi", "spec Forbidden"),
                ("initContainers[0].resources.limits.cpu: 1", "spec Forbidden"),
                ("containers[0].name: other", "containers[0].name Forbidden"),
            ],
        )
        .await;
}

#[tokio::test]
async fn a_gated_pod_narrows_its_choice_of_nodes() {
    const TERMS: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
    let plane = start().await;
    let gated = format!(
        "{POD}  schedulingGates: [{{name: wait}}]\n  nodeSelector: {{rack: a}}\n  affinity:\n    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{{matchExpressions: [{{key: gpu, operator: Exists}}]}}]"
    );
    let cases = Cases::new(&plane, PODS, &gated).under("spec");
    cases
        .update(&[
            ("nodeSelector.row: b, schedulingGates: null", ""),
            ("nodeSelector.rack: b", "nodeSelector Invalid"),
            (&format!("{TERMS}[0].matchExpressions[1]: {{key: ssd, operator: Exists}}"), ""),
            (&format!("{TERMS}[0].matchExpressions[0].key: ssd"), &format!("{TERMS}[0] Invalid")),
            ("affinity: null", &format!("{TERMS} Invalid")),
        ])
        .await;
}

#[tokio::test]
async fn ephemeral_containers_stay_as_they_were_added() {
    let plane = start().await;
    let path = given(&plane, "till", "", "").await + "/ephemeralcontainers";
    let with =
        |image: &str| value!({"spec": {"hostname": "x", "ephemeralContainers": [{"name": "look", "image": image}]}});
    let pod = plane.patch(&path, MERGE_PATCH, &with("tools:1")).await.expect(200);
    assert_eq!(pod["spec"]["ephemeralContainers"][0]["image"], "tools:1");
    assert!(!pod["spec"].has("hostname"));
    assert_eq!(
        faults(&plane.patch(&path, MERGE_PATCH, &with("tools:2")).await.expect(422)),
        ["spec.ephemeralContainers"]
    );
}

#[tokio::test]
async fn a_status_is_consistent_with_the_one_before() {
    let plane = start().await;
    let ended = "observedGeneration: 1, podIP: 127.0.0.7, containerStatuses: [{name: app, state: {terminated: {}}}]";
    let path = given(&plane, "till", "restartPolicy: OnFailure", ended).await;
    Cases::new(&plane, PODS, POD)
        .under("status")
        .update_at(
            "status",
            &[
                ("podIPs[1].ip: '::1', hostIP: 127.0.0.8, hostIPs: [{ip: 127.0.0.8}]", ""),
                ("podIPs[1].ip: 127.0.0.8", "podIPs Invalid"),
                ("podIP: seven", "podIPs[0] Invalid"),
                ("hostIPs: [{ip: 127.0.0.8}]", "hostIPs[0].ip Invalid"),
                ("qosClass: Guaranteed", "qosClass Invalid"),
                ("conditions: [{type: a/b/c}]", "conditions[0].Type Invalid"),
                ("containerStatuses[0].state: {running: {}}", "containerStatuses[0].state Forbidden"),
                ("resourceClaimStatuses: [{name: card}]", "resourceClaimStatuses[0].name Invalid"),
            ],
        )
        .await;
    let erase = value!({"status": {"qosClass": null, "observedGeneration": null}});
    let status = plane.patch(&format!("{path}/status"), MERGE_PATCH, &erase).await.expect(200).take("status");
    assert_eq!((status["qosClass"].text(), status["observedGeneration"].int()), ("BestEffort", 1));
    assert_eq!(status["podIPs"], value!([{"ip": "127.0.0.7"}]));
}
