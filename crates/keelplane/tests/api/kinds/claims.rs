//! PersistentVolumes, their claims, and the admission plugins for them.

use keelplane_object::{Value, value};

use crate::support::*;

const VOLUMES: &str = "/api/v1/persistentvolumes";
const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";

const VOLUME: &str = "
    metadata: {name: disk}
    spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 8Gi}
      csi: {driver: disks.example.org, volumeHandle: d1}
      nodeAffinity:
        required: {nodeSelectorTerms: [{matchExpressions: [{key: beta.kubernetes.io/os, operator: Exists}]}]}";
const CLAIM: &str = "
    metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 4Gi}}}";

#[tokio::test]
async fn a_volume_has_a_size_and_one_source() {
    let plane = Plane::start().await;
    let volumes = Cases::new(&plane, VOLUMES, VOLUME);
    let defaults = "spec.persistentVolumeReclaimPolicy: Retain, spec.volumeMode: Filesystem, status.phase: Pending, \
                    metadata.finalizers: [kubernetes.io/pv-protection]";
    volumes.defaults(&[("status.phase: Bound", defaults)]).await;
    volumes.warnings(&[("spec.nodeAffinity: null", 0), ("spec.persistentVolumeReclaimPolicy: Recycle", 2)]).await;
    let table = [
        ("csi: null", "spec Required"),
        ("capacity: {storage: 0, cpu: 1}", "capacity NotSupported, capacity[storage] Invalid"),
        ("accessModes: [ReadWriteOncePod, ReadOnlyMany]", "accessModes Forbidden"),
        ("csi.nodeExpandSecretRef: {name: login}", "csi.nodeExpandSecretRef.namespace Required"),
        ("csi: null, nodeAffinity: null, local: {path: /mnt}", "nodeAffinity Required"),
        ("csi: null, nfs: {server: s, path: /a}, volumeAttributesClassName: gold", "csi Required"),
        (
            "csi: null, hostPath: {path: //.}, persistentVolumeReclaimPolicy: Recycle",
            "persistentVolumeReclaimPolicy Forbidden",
        ),
    ];
    volumes.under("spec").create(&table).await;
}

#[tokio::test]
async fn a_volume_keeps_its_source_and_its_place() {
    let plane = Plane::start().await;
    let table = [
        ("capacity.storage: 1Gi, csi.controllerExpandSecretRef: {name: login, namespace: disks}", ""),
        ("csi.volumeHandle: d2", "persistentvolumesource Forbidden"),
        ("volumeMode: Block", "volumeMode Invalid"),
        ("nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].key: kubernetes.io/os", ""),
        (
            "nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].key: kubernetes.io/arch",
            "nodeAffinity Invalid",
        ),
    ];
    Cases::new(&plane, VOLUMES, VOLUME).under("spec").update(&table).await;
}

#[tokio::test]
async fn a_volume_notes_when_its_phase_changed() {
    const LONG_AGO: &str = "2019-03-04T05:06:07Z";
    let plane = Plane::start().await;
    Cases::new(&plane, VOLUMES, VOLUME).update(&[("", "")]).await;
    let since_after = async |status: Value| {
        let patch = value!({"status": status});
        let volume = plane.patch(&format!("{VOLUMES}/disk/status"), MERGE_PATCH, &patch).await.expect(200);
        volume.at("status.lastPhaseTransitionTime").text().to_owned()
    };
    assert_eq!(since_after(value!({"phase": "Bound", "lastPhaseTransitionTime": LONG_AGO})).await, LONG_AGO);
    assert_eq!(since_after(value!({"reason": "Kept", "lastPhaseTransitionTime": null})).await, LONG_AGO);
    assert!(since_after(value!({"phase": "Released"})).await.as_str() > LONG_AGO);
}

#[tokio::test]
async fn the_two_data_sources_of_a_claim_agree() {
    let plane = Plane::start().await;
    let claims = Cases::new(&plane, CLAIMS, CLAIM).under("spec");
    let defaults = [
        (
            "dataSource: {kind: PersistentVolumeClaim, name: a}",
            "dataSourceRef: {apiGroup: null, kind: PersistentVolumeClaim, name: a}",
        ),
        ("dataSourceRef: {apiGroup: example.org, kind: Seed, name: a}", "dataSource.kind: Seed"),
        ("dataSource: {apiGroup: example.org, kind: Seed, name: a}", "dataSource: null, dataSourceRef: null"),
        ("dataSourceRef: {apiGroup: example.org, kind: Seed, name: a, namespace: b}", "dataSourceRef: null"),
    ];
    claims.defaults(&defaults).await;
    let faults = [
        ("dataSourceRef: {kind: Seed, name: a}", "dataSource Invalid, dataSourceRef Invalid"),
        (
            "dataSource: {kind: PersistentVolumeClaim, name: a}, dataSourceRef: {kind: PersistentVolumeClaim, name: b}",
            "spec Invalid",
        ),
    ];
    claims.create(&faults).await;
}

#[tokio::test]
async fn a_claim_changes_its_size_only_once_it_is_bound() {
    let plane = Plane::start().await;
    let claims = Cases::new(&plane, CLAIMS, CLAIM).under("spec");
    let pending = [
        ("volumeName: disk, storageClassName: slow, resources.requests.storage: 4096Mi", ""),
        ("resources.requests.storage: 5Gi", "spec Forbidden"),
        ("volumeAttributesClassName: gold", "spec Forbidden"),
    ];
    claims.update(&pending).await;

    let status = value!({"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}});
    plane.patch(&format!("{CLAIMS}/data/status"), MERGE_PATCH, &status).await.expect(200);
    let bound = [
        ("resources.requests.storage: 3Gi, volumeAttributesClassName: gold", ""),
        ("resources.requests.storage: 2Gi", "resources.requests.storage Forbidden"),
        ("accessModes: [ReadWriteMany]", "spec Forbidden"),
    ];
    claims.update(&bound).await;

    let statuses = [
        ("allocatedResources: {example.org/iops: 9}", ""),
        (
            "allocatedResources: {cpu: 1}, capacity.storage: -1",
            "allocatedResources NotSupported, capacity[storage] Invalid",
        ),
        ("allocatedResourceStatuses.storage: Done", "allocatedResourceStatuses NotSupported"),
    ];
    Cases::new(&plane, CLAIMS, CLAIM).under("status").update_at("status", &statuses).await;
}

#[tokio::test]
async fn a_claim_takes_the_default_class_and_grows_if_that_allows_it() {
    let plane = Plane::start().await;
    let claims = Cases::new(&plane, CLAIMS, CLAIM).under("spec");
    claims.defaults(&[("", "storageClassName: null")]).await;

    // The second is newer, or as old and first by name.
    for name in ["slow", "quick"] {
        let metadata = value!({"name": name, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
        plane.post(CLASSES, &value!({"metadata": metadata, "provisioner": "example.org/disks"})).await.expect(201);
    }
    claims.defaults(&[("", "storageClassName: quick"), ("storageClassName: ''", "storageClassName: ''")]).await;

    claims.update(&[("", "")]).await;
    let (path, grow) = (format!("{CLAIMS}/data"), value!({"spec": {"resources": {"requests": {"storage": "9Gi"}}}}));
    plane.patch(&format!("{path}/status"), MERGE_PATCH, &value!({"status": {"phase": "Bound"}})).await.expect(200);
    plane.patch(&path, MERGE_PATCH, &grow).await.expect(403);
    plane.patch(&format!("{CLASSES}/quick"), MERGE_PATCH, &value!({"allowVolumeExpansion": true})).await.expect(200);
    plane.patch(&path, MERGE_PATCH, &grow).await.expect(200);

    let deleted = plane.delete(&path).await.expect(200);
    assert_eq!(*deleted.at("metadata.finalizers"), value!(["kubernetes.io/pvc-protection"]));
    plane.get(&path).await.expect(200);
}
