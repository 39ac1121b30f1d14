//! The rules of a PodSpec, through PodTemplate, which adds none of its own.

use keelplane_object::{Meta, value};

use crate::support::*;

const TEMPLATES: &str = "/api/v1/namespaces/default/podtemplates";

const TEMPLATE: &str = "
metadata: {name: ledger}
template:
  spec:
    containers: [{name: app, image: 'ledger:3'}]
    volumes: [{name: tmp, emptyDir: {}}, {name: disk, persistentVolumeClaim: {claimName: disk}}]
    resourceClaims: [{name: gpu, resourceClaimName: shared}]
";

fn template(plane: &Plane) -> Cases<'_> {
    Cases::new(plane, TEMPLATES, TEMPLATE).under("template")
}

fn spec(plane: &Plane) -> Cases<'_> {
    template(plane).under("spec")
}

fn container(plane: &Plane) -> Cases<'_> {
    spec(plane).under("containers[0]")
}

#[tokio::test]
async fn defaults_are_filled_in_and_disabled_fields_dropped() {
    let plane = Plane::start().await;
    let of_spec = [
        ("", "dnsPolicy: ClusterFirst, restartPolicy: Always, securityContext: {}, terminationGracePeriodSeconds: 30"),
        ("terminationGracePeriodSeconds: 0", "terminationGracePeriodSeconds: 0, enableServiceLinks: null"),
        ("serviceAccount: old", "serviceAccountName: old"),
        ("serviceAccount: old, serviceAccountName: new", "serviceAccount: new"),
        ("initContainers: [{name: a, image: a, restartPolicy: Never}]", "initContainers[0].restartPolicy: null"),
        ("hostnameOverride: box, overhead.cpu: 10u", "hostnameOverride: null, overhead.cpu: 1m"),
    ];
    spec(&plane).defaults(&of_spec).await;
    let of_container = [
        ("ports[0].containerPort: 80", "ports[0].protocol: TCP, terminationMessagePolicy: File"),
        ("startupProbe.httpGet.port: 80", "startupProbe.httpGet: {port: 80, path: /, scheme: HTTP}"),
        ("livenessProbe.grpc.port: 80", "livenessProbe.grpc.service: '', livenessProbe.periodSeconds: 10"),
        ("resources.limits.cpu: '1.0001'", "resources: {limits: {cpu: 1001m}}"),
        ("lifecycle.stopSignal: SIGINT, restartPolicyRules: [{}]", "lifecycle: null, restartPolicyRules: null"),
        ("restartPolicy: Always", "restartPolicy: null"),
        ("image: ledger", "imagePullPolicy: Always"),
        ("image: 'Hub.test:5000/a__b/c--d:latest'", "imagePullPolicy: Always"),
        ("image: 'hub.test:5000/ledger:3'", "imagePullPolicy: IfNotPresent"),
        ("image: Ledger", "imagePullPolicy: IfNotPresent"),
        ("image: 'ledger:latest@sha256:00'", "imagePullPolicy: IfNotPresent"),
    ];
    container(&plane).defaults(&of_container).await;
}

#[tokio::test]
async fn each_sort_of_container_has_its_own_rules() {
    let table = [
        ("containers: []", "containers Required"),
        ("containers[1]: {name: app}", "containers[1].name Duplicate, containers[1].image Required"),
        ("initContainers: [{name: app, image: a}]", "initContainers[0].name Duplicate"),
        ("initContainers: [{name: a, image: a, lifecycle: {}}]", "initContainers[0].lifecycle Forbidden"),
        ("initContainers: [{name: a, image: a, lifecycle: {}, restartPolicy: Always}]", ""),
        (
            "ephemeralContainers: [{name: a, image: a, targetContainerName: b, ports: [{containerPort: 1}]}]",
            "ephemeralContainers Forbidden, ephemeralContainers[0].targetContainerName NotFound, \
             ephemeralContainers[0].ports Forbidden",
        ),
        (
            "restartPolicy: Never, containers[0].resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]",
            "containers[0].resizePolicy Invalid",
        ),
    ];
    spec(&Plane::start().await).create(&table).await;
}

#[tokio::test]
async fn ports_variables_mounts_and_probes_are_checked() {
    let table = [
        ("ports: [{name: '-'}]", "ports[0].name Invalid, ports[0].name Invalid, ports[0].containerPort Required"),
        ("ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9}]", "ports[1].hostPort Duplicate"),
        ("ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9, protocol: UDP}]", ""),
        ("env: [{name: '1 odd.name'}, {name: A, valueFrom: {}}]", "env[1].valueFrom Invalid"),
        ("env: [{name: A, valueFrom: {secretKeyRef: {name: s}}}]", "env[0].valueFrom.secretKeyRef.key Required"),
        ("envFrom: [{}, {secretRef: {}}]", "envFrom Invalid, envFrom[1].secretRef.name Required"),
        ("volumeMounts: [{name: other, mountPath: /a}]", "volumeMounts[0].name NotFound"),
        ("volumeMounts: [{name: tmp, mountPath: /a, subPath: ../b}]", "volumeMounts.subPath Invalid"),
        (
            "volumeMounts: [{name: tmp, mountPath: /a, mountPropagation: Bidirectional}]",
            "volumeMounts.mountPropagation Forbidden",
        ),
        ("volumeDevices: [{name: tmp, devicePath: /a}]", "volumeDevices[0].name Invalid"),
        (
            "volumeDevices: [{name: disk, devicePath: /a}], volumeMounts: [{name: tmp, mountPath: /a}]",
            "volumeDevices[0].devicePath Invalid, volumeMounts[0].mountPath Invalid",
        ),
        ("livenessProbe.successThreshold: 2", "livenessProbe Required, livenessProbe.successThreshold Invalid"),
        (
            "startupProbe: {grpc: {port: 1}, exec: {}}",
            "startupProbe.exec.command Required, startupProbe.grpc Forbidden",
        ),
        ("lifecycle.preStop.sleep.seconds: 30", ""),
        ("lifecycle.preStop.sleep.seconds: 31", "lifecycle.preStop.sleep Invalid"),
    ];
    container(&Plane::start().await).create(&table).await;
}

#[tokio::test]
async fn requests_fit_their_limits_and_containers_their_pod() {
    let plane = Plane::start().await;
    let of_container = [
        ("requests.memory: 1Gi, limits.memory: 1G", "requests Invalid"),
        ("requests: {a.test/gpu: 1}", "limits Required"),
        ("requests: {a.test/gpu: 1}, limits: {a.test/gpu: 2}", "requests Invalid"),
        ("limits: {a.test/gpu: 500m}", "limits[a.test/gpu] Invalid"),
        ("limits: {a.test/gpu: 10P}", "limits[a.test/gpu] Invalid"),
        ("limits.storage: 1", "limits[storage] Invalid"),
        ("limits: {cpu: 1, hugepages-2Mi: 3Mi}", "limits[hugepages-2Mi] Invalid"),
        ("claims: [{name: gpu, request: a}, {name: gpu, request: b}]", ""),
        ("claims: [{name: gpu, request: a}, {name: gpu}, {name: tpu}]", "claims[1] Duplicate, claims[2] NotFound"),
    ];
    container(&plane).under("resources").create(&of_container).await;
    let of_pod = [
        ("containers[0].resources.limits.hugepages-2Mi: 2Mi", "containers[0].resources Forbidden"),
        ("resources.limits.ephemeral-storage: 1", "resources.limits[ephemeral-storage] NotSupported"),
        ("resources.requests.cpu: 1, containers[0].resources.requests.cpu: 2", "resources.requests[cpu] Invalid"),
        (
            "resources.limits.cpu: 1, containers[0].resources.limits.cpu: 2",
            "resources.containers[0][cpu].limits Invalid",
        ),
        ("overhead.cpu: -1", "overhead.limits[cpu] Invalid"),
    ];
    spec(&plane).create(&of_pod).await;
}

#[tokio::test]
async fn security_settings_must_suit_each_other_and_the_system() {
    let table = [
        ("securityContext.supplementalGroups: [0, -1]", "securityContext.supplementalGroups[1] Invalid"),
        ("securityContext.seccompProfile.type: Localhost", "securityContext.seccompProfile.localhostProfile Required"),
        ("securityContext.sysctls: [{name: kernel/shmmax}]", ""),
        ("securityContext.sysctls: [{name: kernel/shmmax}], hostIPC: true", "securityContext.sysctls[0].name Invalid"),
        ("containers[0].securityContext.procMount: Unmasked", "containers[0].securityContext.procMount Invalid"),
        ("containers[0].securityContext.procMount: Unmasked, hostUsers: false", ""),
        ("securityContext.sysctls: [{name: fs.mqueue/a}], hostIPC: true", ""),
        ("hostUsers: false, hostIPC: true", "HostIPC Forbidden"),
        ("os.name: plan9", "os NotSupported"),
        ("os.name: windows, securityContext.fsGroup: 0", "securityContext.fsGroup Forbidden"),
        ("os.name: linux, securityContext.windowsOptions: {}", "securityContext.windowsOptions Forbidden"),
        ("securityContext.windowsOptions.hostProcess: true", "hostNetwork Invalid"),
        (r"securityContext.windowsOptions.runAsUserName: 'NT AUTHORITY\SYSTEM'", ""),
        ("securityContext.windowsOptions.runAsUserName: a@b", "securityContext.windowsOptions.runAsUserName Invalid"),
    ];
    spec(&Plane::start().await).create(&table).await;
}

#[tokio::test]
async fn names_and_placement_are_checked() {
    let plane = Plane::start().await;
    let table = [
        ("dnsPolicy: None", "dnsConfig Required"),
        ("dnsConfig.searches: ['.', _tcp.a., A]", "dnsConfig.searches[2] Invalid"),
        ("hostNetwork: true, containers[0].ports: [{containerPort: 1}]", ""),
        (
            "hostNetwork: true, containers[0].ports: [{containerPort: 1, hostPort: 2}]",
            "containers[0].ports[0].hostPort Invalid",
        ),
        ("tolerations: [{operator: Exists}, {value: a}]", "tolerations[1].operator Invalid"),
        ("tolerations: [{key: a, tolerationSeconds: 0}]", "tolerations[0].effect Invalid"),
        ("schedulingGates: [{name: a}, {name: a}]", "schedulingGates[1] Duplicate"),
        (
            "topologySpreadConstraints: [{topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, minDomains: 2}]",
            "topologySpreadConstraints[0].maxSkew Invalid, topologySpreadConstraints[0].minDomains Invalid",
        ),
    ];
    spec(&plane).create(&table).await;

    let toward_nodes = [
        ("matchExpressions: [{key: a, operator: Lt}]", "matchExpressions[0].values Required"),
        ("matchExpressions: [{key: a, operator: In, values: ['?']}]", "matchExpressions[0].values[0] Invalid"),
        ("matchFields: [{key: spec.a, operator: In, values: [a]}]", "matchFields[0].key Invalid"),
    ];
    let term = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]";
    spec(&plane).under(term).create(&toward_nodes).await;

    let toward_pods = [
        ("topologyKey: rack, namespaces: [A]", "namespace Invalid"),
        ("topologyKey: rack, matchLabelKeys: [a]", "matchLabelKeys Forbidden"),
        ("topologyKey: a, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]", "matchLabelKeys[0] Invalid"),
    ];
    let term = "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0]";
    spec(&plane).under(term).create(&toward_pods).await;
}

#[tokio::test]
async fn well_known_annotations_are_checked() {
    let table = [
        ("metadata.labels.tier: '?'", "labels Invalid"),
        ("metadata.annotations: {controller.kubernetes.io/pod-deletion-cost: '-7'}", ""),
        (
            "metadata.annotations: {controller.kubernetes.io/pod-deletion-cost: '07'}",
            "annotations[controller.kubernetes.io/pod-deletion-cost] Invalid",
        ),
        ("metadata.annotations: {scheduler.alpha.kubernetes.io/tolerations: '[1]'}", "annotations Invalid"),
        (
            "metadata.annotations: {container.apparmor.security.beta.kubernetes.io/other: unconfined}",
            "annotations[container.apparmor.security.beta.kubernetes.io/other] Invalid",
        ),
        (
            "metadata.annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}, \
             spec.securityContext.seccompProfile.type: RuntimeDefault",
            "spec.securityContext.seccompProfile.type Forbidden",
        ),
    ];
    template(&Plane::start().await).create(&table).await;
}

#[tokio::test]
async fn likely_mistakes_are_warned_of() {
    let table = [
        ("", 0),
        ("nodeSelector: {beta.kubernetes.io/os: linux}", 1),
        ("imagePullSecrets: [{name: a}, {name: a}, {}]", 2),
        ("hostAliases: [{ip: 127.0.0.01}]", 1),
        ("containers[0].resources.requests.memory: 400m", 1),
        ("containers[0].env: [{name: A}, {name: A, value: '$(A):b'}]", 0),
        ("containers[0].env: [{name: A}, {name: A, value: b}]", 1),
        ("containers[0].ports: [{containerPort: 1}, {containerPort: 1, hostPort: 1}]", 1),
        ("topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]", 1),
    ];
    spec(&Plane::start().await).warnings(&table).await;
}

#[tokio::test]
async fn only_a_changed_template_is_a_new_generation_and_is_warned_of_again() {
    let plane = Plane::start().await;
    let spec = value!({"containers": [{"name": "a", "image": "a"}], "imagePullSecrets": [{}]});
    plane.post(TEMPLATES, &value!({"metadata": {"name": "a"}, "template": {"spec": spec}})).await.expect(201);
    let labelled = value!({"metadata": {"labels": {"tier": "back"}}});
    for (patch, generation, is_warned) in [(labelled.clone(), 1, false), (value!({"template": labelled}), 2, true)] {
        let answer = plane.patch(&format!("{TEMPLATES}/a"), MERGE_PATCH, &patch).await;
        assert_eq!((answer.expect(200).generation(), answer.headers.contains_key("warning")), (generation, is_warned));
    }
}

#[tokio::test]
async fn a_static_pod_has_no_resource_claims() {
    let plane = Plane::start().await;
    let pod = "
metadata: {name: etcd, annotations: {kubernetes.io/config.mirror: sum}}
spec: {nodeName: first, containers: [{name: a, image: a}]}";
    let table = [("", ""), ("spec.resourceClaims: [{name: gpu, resourceClaimName: shared}]", "[] Forbidden")];
    Cases::new(&plane, "/api/v1/namespaces/default/pods", pod).create(&table).await;
}
