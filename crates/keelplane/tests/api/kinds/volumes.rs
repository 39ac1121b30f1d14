//! The volumes of a pod.

use keelplane_object::value;

use crate::support::*;

const TEMPLATES: &str = "/api/v1/namespaces/default/podtemplates";
const TEMPLATE: &str = "
    metadata: {name: web}
    template: {spec: {containers: [{name: web, image: web}], volumes: [{name: data}]}}";

fn volume(plane: &Plane) -> Cases<'_> {
    Cases::new(plane, TEMPLATES, TEMPLATE).under("template.spec.volumes[0]")
}

#[tokio::test]
async fn sources_get_their_defaults() {
    let plane = Plane::start().await;
    let table = [
        ("", "emptyDir: {}"),
        ("hostPath: {path: /srv}", "hostPath.type: '', emptyDir: null"),
        ("secret: {secretName: keys}", "secret.defaultMode: 420"),
        ("configMap: {name: web, defaultMode: 0}", "configMap.defaultMode: 0"),
        ("rbd: {monitors: [m], image: i}", "rbd.pool: rbd, rbd.user: admin, rbd.keyring: /etc/ceph/keyring"),
        (
            "projected.sources: [{serviceAccountToken: {path: token}}]",
            "projected.sources[0].serviceAccountToken.expirationSeconds: 3600",
        ),
        (
            "downwardAPI.items: [{path: uid, fieldRef: {fieldPath: metadata.uid}}]",
            "downwardAPI.items[0].fieldRef.apiVersion: v1",
        ),
    ];
    volume(&plane).defaults(&table).await;
}

#[tokio::test]
async fn each_source_has_its_rules() {
    let plane = Plane::start().await;
    let table = [
        ("name: Data", "name Invalid"),
        ("nfs: {server: s, path: /a}, cephfs: {}, hostPath: {path: /a}", "nfs Forbidden, cephFS Forbidden"),
        ("emptyDir.sizeLimit: -1Ki", "emptyDir.sizeLimit Forbidden"),
        ("hostPath: {path: /a/../b, type: Pipe}", "hostPath.path Invalid, hostPath.type NotSupported"),
        ("nfs: {path: exports}", "nfs.server Required, nfs.path Invalid"),
        ("gcePersistentDisk.partition: 256", "persistentDisk.pdName Required, persistentDisk.partition Invalid"),
        ("iscsi: {targetPortal: p, iqn: 'iqn.2010-09.org.example:a:1'}", ""),
        ("iscsi: {targetPortal: p, iqn: eui.12, chapAuthSession: true}", "iscsi.iqn Invalid, iscsi.secretRef Required"),
        ("fc: {targetWWNs: [a], wwids: [b]}", "fc.targetWWNs Invalid, fc.lun Required"),
        ("flexVolume: {driver: d, options: {x.K8s.io/a: b}}", "flexVolume.options[x.K8s.io/a] Invalid"),
        ("quobyte: {registry: '[::1]:7861,host', volume: v}", "quobyte.registry Invalid"),
        ("azureDisk: {diskName: d, diskURI: 'https://d', kind: Managed}", "azureDisk.diskURI NotSupported"),
        ("csi: {driver: Disks.Example.com, nodePublishSecretRef: {}}", "csi.nodePublishSecretRef.name Required"),
        ("ephemeral: {}", "ephemeral.volumeClaimTemplate Required"),
    ];
    volume(&plane).create(&table).await;

    let template = [
        (
            "metadata.name: a, spec.accessModes: [ReadOnlyMany]",
            "metadata.name Forbidden, spec.resources[storage] Required",
        ),
        ("metadata.labels: {a: b}, spec.resources.requests.storage: 1Gi", "spec.accessModes Required"),
    ];
    volume(&plane).under("ephemeral.volumeClaimTemplate").create(&template).await;
}

#[tokio::test]
async fn files_stay_inside_their_volume() {
    let plane = Plane::start().await;
    let keys = [
        ("name: c, items: [{key: k, path: a/..b}]", ""),
        ("name: c, items: [{key: k, path: ..data}]", "items[0].path Invalid"),
        (
            "name: c, items: [{path: /a, mode: 512}]",
            "items[0].key Required, items[0].path Invalid, items[0].mode Invalid",
        ),
    ];
    volume(&plane).under("configMap").create(&keys).await;

    let downward = [
        (r#"items: [{path: a, fieldRef: {fieldPath: "metadata.labels['tier']"}}]"#, ""),
        ("items: [{path: a, fieldRef: {fieldPath: spec.nodeName}}]", "fieldRef.fieldPath NotSupported"),
        ("items: [{path: a, fieldRef: {fieldPath: spec.colour}}]", "fieldRef.fieldPath Invalid"),
        (
            "items: [{path: a, resourceFieldRef: {resource: limits.cpu, divisor: 1Ki}}]",
            "resourceFieldRef.containerName Required, resourceFieldRef.divisor Invalid",
        ),
    ];
    volume(&plane).under("downwardAPI").create(&downward).await;

    let projected = [
        ("projected.sources: [{secret: {name: a}, configMap: {name: b}}]", "projected.sources[0] Forbidden"),
        (
            "projected.sources: [{serviceAccountToken: {path: ../token, expirationSeconds: 599}}]",
            "projected.path Invalid, projected.sources[0].serviceAccountToken.expirationSeconds Invalid",
        ),
        ("projected.sources[0].secret: {name: a, items: [{key: a, path: p}, {key: b, path: p}]}", "projected Invalid"),
    ];
    volume(&plane).create(&projected).await;
}

#[tokio::test]
async fn overlapping_files_and_retired_sources_are_warned_of() {
    let plane = Plane::start().await;
    let table = [
        ("secret: {secretName: s, items: [{key: k, path: a}, {key: k, path: a.b}, {key: k, path: ab/c}]}", 0),
        ("secret: {secretName: s, items: [{key: k, path: a/b}, {key: k, path: a.b}, {key: k, path: a/}]}", 1),
        ("secret: {secretName: s, items: [{key: k, path: a}, {key: k, path: a/b}, {key: k, path: a}]}", 3),
        ("projected.sources: [{serviceAccountToken: {path: a}}, {secret: {name: s, items: [{key: k, path: a}]}}]", 1),
        ("gitRepo.repository: r", 1),
    ];
    volume(&plane).warnings(&table).await;
}

#[tokio::test]
async fn an_image_volume_is_dropped_with_its_mounts() {
    let plane = Plane::start().await;
    let table = [(
        "volumes[1]: {name: tools, image: {reference: tools}}, containers[0].volumeMounts: [{name: tools, mountPath: /t}]",
        "volumes: [{name: data, emptyDir: {}}], containers[0].volumeMounts: null",
    )];
    Cases::new(&plane, TEMPLATES, TEMPLATE).under("template.spec").defaults(&table).await;
}

#[tokio::test]
async fn a_pod_cannot_mount_the_claim_of_its_ephemeral_volume_by_name() {
    let plane = Plane::start().await;
    plane.post("/api/v1/namespaces/default/serviceaccounts", &named("runner")).await.expect(201);
    let claim = value!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let pod = format!(
        "{{metadata: {{name: web}}, spec: {{serviceAccountName: runner, containers: [{{name: web, image: web}}],
          volumes: [{{name: cache, ephemeral: {{volumeClaimTemplate: {{spec: {claim}}}}}}}, {{name: data}}]}}}}"
    );
    let table = [("claimName: web-data", ""), ("claimName: web-cache", "claimName Invalid")];
    let pods = Cases::new(&plane, "/api/v1/namespaces/default/pods", &pod);
    pods.under("spec.volumes[1].persistentVolumeClaim").create(&table).await;
}
