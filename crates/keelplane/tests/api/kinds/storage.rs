//! The group `storage.k8s.io`.

use keelplane_object::{Meta, value};

use crate::support::*;

#[tokio::test]
async fn a_storage_class_keeps_how_it_provisions() {
    let plane = Plane::start().await;
    let class = "{metadata: {name: quick}, provisioner: Example.org/disks}";
    let classes = Cases::new(&plane, "/apis/storage.k8s.io/v1/storageclasses", class);
    classes.defaults(&[("", "reclaimPolicy: Delete, volumeBindingMode: Immediate")]).await;
    let new = [
        ("provisioner: a/b/c, reclaimPolicy: Recycle", "provisioner Invalid, reclaimPolicy NotSupported"),
        ("parameters: {'': a}", "parameters Invalid"),
        (
            "allowedTopologies: [{matchLabelExpressions: [{key: rack, values: [a, b]}]},
                                 {matchLabelExpressions: [{key: rack, values: [b, a]}]}]",
            "allowedTopologies[1].matchLabelExpressions Duplicate",
        ),
    ];
    classes.create(&new).await;
    let changed = [
        ("allowVolumeExpansion: true, mountOptions: [ro]", ""),
        ("parameters: {a: b}, reclaimPolicy: Retain", "parameters Forbidden, reclaimPolicy Forbidden"),
        ("volumeBindingMode: WaitForFirstConsumer", "volumeBindingMode Invalid"),
    ];
    classes.update(&changed).await;
}

#[tokio::test]
async fn an_attributes_class_needs_parameters() {
    let plane = Plane::start().await;
    let class = "{metadata: {name: gold}, driverName: example.org, parameters: {speed: high}}";
    let classes = Cases::new(&plane, "/apis/storage.k8s.io/v1/volumeattributesclasses", class);
    classes.defaults(&[("", "metadata.finalizers: [kubernetes.io/vac-protection]")]).await;
    classes.create(&[("parameters: null", "parameters Required")]).await;
    classes.update(&[("parameters.speed: low, driverName: other", "parameters Forbidden, driverName Forbidden")]).await;
}

#[tokio::test]
async fn a_driver_counts_its_generations_from_zero() {
    const DRIVERS: &str = "/apis/storage.k8s.io/v1/csidrivers";
    let plane = Plane::start().await;
    let drivers = Cases::new(&plane, DRIVERS, "{metadata: {name: example.org}, spec: {}}").under("spec");
    drivers.defaults(&[("", "attachRequired: true, seLinuxMount: false, volumeLifecycleModes: [Persistent]")]).await;
    let changed = [
        ("fsGroupPolicy: None", ""),
        ("attachRequired: false", "attachedRequired Invalid"),
        (
            "tokenRequests: [{audience: a, expirationSeconds: 60}, {audience: a}]",
            "tokenRequests[0].expirationSeconds Invalid, tokenRequests[1].audience Duplicate",
        ),
    ];
    drivers.update(&changed).await;

    let (path, patch) = (format!("{DRIVERS}/example.org"), value!({"spec": {"podInfoOnMount": true}}));
    assert_eq!(plane.get(&path).await.expect(200).generation(), 0);
    assert_eq!(plane.patch(&path, MERGE_PATCH, &patch).await.expect(200).generation(), 1);
}

#[tokio::test]
async fn the_drivers_of_a_node_come_and_go_but_do_not_change() {
    let plane = Plane::start().await;
    let node = "{metadata: {name: worker}, spec: {drivers: [{name: example.org, nodeID: w}]}}";
    let table = [
        ("drivers: [{name: other.example.org, nodeID: x}]", ""),
        ("drivers[0].nodeID: x", "drivers Invalid"),
        ("drivers[1]: {name: b, topologyKeys: [rack, rack]}", "drivers[1].nodeID Required, drivers[1] Duplicate"),
    ];
    Cases::new(&plane, "/apis/storage.k8s.io/v1/csinodes", node).under("spec").update(&table).await;
}

#[tokio::test]
async fn a_capacity_keeps_its_class_and_its_topology() {
    let plane = Plane::start().await;
    let capacity = "{metadata: {name: pool}, storageClassName: quick}";
    let table = [
        ("capacity: 1Ti", ""),
        ("capacity: -1, storageClassName: slow", "capacity Invalid, storageClassName Invalid"),
        ("nodeTopology: {}", "nodeTopology Invalid"),
    ];
    Cases::new(&plane, "/apis/storage.k8s.io/v1/namespaces/default/csistoragecapacities", capacity)
        .update(&table)
        .await;
}

#[tokio::test]
async fn an_attachment_has_one_source_for_good() {
    const ATTACHMENTS: &str = "/apis/storage.k8s.io/v1/volumeattachments";
    let plane = Plane::start().await;
    let attachment =
        "{metadata: {name: a}, spec: {attacher: example.org, nodeName: w, source: {persistentVolumeName: d}}}";
    let attachments = Cases::new(&plane, ATTACHMENTS, attachment);
    attachments.defaults(&[("status.attached: true", "status.attached: false")]).await;
    let new = [
        ("source: {}", "source Required"),
        ("source.inlineVolumeSpec: {}", "source Forbidden"),
        (
            "source: {inlineVolumeSpec: {accessModes: [ReadOnlyMany], csi: {driver: d, volumeHandle: h}, claimRef: {}}}",
            "source.inlineVolumeSpec.claimRef Forbidden",
        ),
    ];
    attachments.under("spec").create(&new).await;
    attachments.update(&[("spec.nodeName: x", "spec Invalid")]).await;

    let patch = value!({"metadata": {"labels": {"a": "b"}}, "status": {"attached": true}});
    let patched = plane.patch(&format!("{ATTACHMENTS}/a/status"), MERGE_PATCH, &patch).await.expect(200);
    assert!(patched.at("status.attached").is_true() && patched.label("a").is_none(), "{patched}");
}
