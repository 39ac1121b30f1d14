//! Binding, releasing and protecting volumes.

use std::collections::HashSet;

use keelplane_object::{Meta, Value, value};

use crate::support::{MERGE_PATCH, Plane, reconciled::PODS};

const VOLUMES: &str = "/api/v1/persistentvolumes";
const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";

async fn start() -> Plane {
    Plane::running("persistentvolume-binder,pv-protection,pvc-protection,volumeattributesclass-protection-controller")
        .await
}

async fn add_volume(plane: &Plane, name: &str, size: &str, mut spec: Value) {
    spec.set_default("accessModes", vec!["ReadWriteOnce"]);
    spec.set("capacity", value!({"storage": size}));
    if !spec.has("hostPath") {
        spec.set("csi", value!({"driver": "disks.example.com", "volumeHandle": name}));
    }
    plane.post(VOLUMES, &value!({"metadata": {"name": name}, "spec": spec})).await.expect(201);
    plane.until(&format!("{VOLUMES}/{name}"), |volume| volume["status"]["phase"] != "Pending").await;
}

async fn add_claim(plane: &Plane, name: &str, mut spec: Value) {
    spec.set("accessModes", vec!["ReadWriteOnce"]);
    spec.set("resources", value!({"requests": {"storage": "2Gi"}}));
    plane.post(CLAIMS, &value!({"metadata": {"name": name}, "spec": spec})).await.expect(201);
}

async fn add_pod(plane: &Plane, claim: &str) {
    let volume = value!({"name": "data", "persistentVolumeClaim": {"claimName": claim}});
    let spec = value!({"nodeName": "rack", "containers": [{"name": "main", "image": "db"}], "volumes": [volume]});
    plane.post(PODS, &value!({"metadata": {"name": claim}, "spec": spec})).await.expect(201);
}

async fn until_phase(plane: &Plane, collection: &str, name: &str, phase: &str) -> Value {
    plane.until(&format!("{collection}/{name}"), |object| object["status"]["phase"] == phase).await
}

async fn volume_of(plane: &Plane, claim: &str) -> String {
    until_phase(plane, CLAIMS, claim, "Bound").await["spec"]["volumeName"].text().into()
}

async fn until_event(plane: &Plane, name: &str, reason: &str) {
    let path = format!("/api/v1/events?fieldSelector=involvedObject.name={name},reason={reason}");
    plane.until(&path, |list| !list["items"].items().is_empty()).await;
}

#[tokio::test]
async fn claims_get_what_is_reserved_for_them_and_then_the_closest_fit() {
    let plane = start().await;
    add_volume(&plane, "tiny", "1Gi", value!({})).await;
    add_volume(&plane, "block", "2Gi", value!({"volumeMode": "Block"})).await;
    add_volume(&plane, "classy", "2Gi", value!({"storageClassName": "gold"})).await;
    add_volume(&plane, "shared", "2Gi", value!({"accessModes": ["ReadWriteOnce", "ReadWriteMany"]})).await;
    add_volume(&plane, "big", "8Gi", value!({})).await;
    add_volume(&plane, "snug", "3Gi", value!({})).await;
    add_volume(&plane, "kept", "9Gi", value!({"claimRef": {"namespace": "default", "name": "b"}})).await;
    for (claim, volume) in [("a", "snug"), ("b", "kept"), ("c", "big"), ("d", "shared")] {
        add_claim(&plane, claim, value!({})).await;
        assert_eq!(volume_of(&plane, claim).await, volume);
    }
    add_claim(&plane, "e", value!({})).await;
    until_event(&plane, "e", "FailedBinding").await;
    add_claim(&plane, "f", value!({"volumeName": "tiny"})).await;
    until_event(&plane, "f", "VolumeMismatch").await;
}

#[tokio::test]
async fn waiting_claims_never_share_a_volume() {
    let (plane, names) = (start().await, ["a", "b", "c", "d", "e", "f"]);
    for name in names {
        add_claim(&plane, name, value!({})).await;
    }
    futures_util::future::join_all(names.map(|name| add_volume(&plane, name, "2Gi", value!({})))).await;
    let bound = futures_util::future::join_all(names.map(|name| volume_of(&plane, name))).await;
    assert_eq!(bound.iter().collect::<HashSet<_>>().len(), names.len());
}

#[tokio::test]
async fn a_delayed_claim_is_served_where_its_pod_is() {
    let plane = start().await;
    plane.post("/api/v1/nodes", &value!({"metadata": {"name": "rack", "labels": {"row": "2"}}})).await.expect(201);
    add_claim(&plane, "first", value!({})).await;
    let metadata = value!({"name": "local", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
    let class =
        value!({"metadata": metadata, "provisioner": "disks.example.com", "volumeBindingMode": "WaitForFirstConsumer"});
    plane.post(CLASSES, &class).await.expect(201);
    for row in ["1", "2"] {
        let term = value!({"matchExpressions": [{"key": "row", "operator": "In", "values": [row]}]});
        let spec = value!({"storageClassName": "local", "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}});
        add_volume(&plane, &format!("row-{row}"), "2Gi", spec).await;
    }
    until_event(&plane, "first", "WaitForFirstConsumer").await;
    add_pod(&plane, "first").await;
    assert_eq!(volume_of(&plane, "first").await, "row-2");

    add_claim(&plane, "second", value!({})).await;
    add_pod(&plane, "second").await;
    until_event(&plane, "second", "ExternalProvisioning").await;
    let claim = plane.get(&format!("{CLAIMS}/second")).await.expect(200);
    assert_eq!(claim.annotation("volume.kubernetes.io/selected-node"), Some("rack"));
    assert_eq!(claim.annotation("volume.kubernetes.io/storage-provisioner"), Some("disks.example.com"));
    let reference = value!({"namespace": "default", "name": "second", "uid": claim.uid()});
    add_volume(&plane, "made", "2Gi", value!({"storageClassName": "local", "claimRef": reference})).await;
    assert_eq!(volume_of(&plane, "second").await, "made");
}

#[tokio::test]
async fn each_side_of_a_binding_notices_when_the_other_goes() {
    let plane = start().await;
    let plain = value!({"persistentVolumeReclaimPolicy": "Delete", "hostPath": {"path": "/data"}});
    let driven = value!({"persistentVolumeReclaimPolicy": "Delete"});
    for (name, spec, phase) in [("plain", plain, "Failed"), ("driven", driven, "Released")] {
        add_volume(&plane, name, "2Gi", spec).await;
        add_claim(&plane, name, value!({})).await;
        assert_eq!(volume_of(&plane, name).await, name);
        plane.delete(&format!("{CLAIMS}/{name}")).await.expect(200);
        until_phase(&plane, VOLUMES, name, phase).await;
    }

    let path = format!("{VOLUMES}/driven");
    plane.patch(&path, MERGE_PATCH, &value!({"spec": {"claimRef": null}})).await.expect(200);
    add_claim(&plane, "next", value!({})).await;
    assert_eq!(volume_of(&plane, "next").await, "driven");
    plane.delete(&path).await.expect(200);
    plane.patch(&path, MERGE_PATCH, &value!({"metadata": {"finalizers": null}})).await.expect(200);
    assert_eq!(until_phase(&plane, CLAIMS, "next", "Lost").await["status"], value!({"phase": "Lost"}));
}

#[tokio::test]
async fn storage_outlives_its_deletion_until_its_last_user_goes() {
    let (plane, classes) = (start().await, "/apis/storage.k8s.io/v1/volumeattributesclasses");
    let class = value!({"metadata": {"name": "fast"}, "driverName": "disks.example.com", "parameters": {"iops": "9"}});
    plane.post(classes, &class).await.expect(201);
    add_volume(&plane, "disk", "2Gi", value!({"volumeAttributesClassName": "fast"})).await;
    add_claim(&plane, "data", value!({"volumeAttributesClassName": "fast"})).await;
    add_pod(&plane, "data").await;
    let claim = until_phase(&plane, CLAIMS, "data", "Bound").await;
    assert_eq!(claim["status"]["currentVolumeAttributesClassName"], "fast");

    let paths = [format!("{classes}/fast"), format!("{VOLUMES}/disk"), format!("{CLAIMS}/data")];
    for path in &paths {
        plane.delete(path).await.expect(200);
    }
    // By the time that an unused claim has come and gone, the deletions above have been looked at.
    add_claim(&plane, "unused", value!({})).await;
    plane.delete(&format!("{CLAIMS}/unused")).await.expect(200);
    plane.until_gone(&format!("{CLAIMS}/unused")).await;
    for path in &paths {
        assert!(plane.get(path).await.expect(200).is_terminating());
    }
    plane.delete(&format!("{PODS}/data?gracePeriodSeconds=0")).await.expect(200);
    for path in &paths {
        plane.until_gone(path).await;
    }
}

#[tokio::test]
async fn an_ephemeral_volume_gets_a_claim_that_its_pod_owns() {
    let plane = Plane::running("ephemeral-volume").await;
    let spec = value!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let template = value!({"metadata": {"labels": {"use": "scratch"}}, "spec": spec});
    let volume = value!({"name": "tmp", "ephemeral": {"volumeClaimTemplate": template}});
    let spec = value!({"containers": [{"name": "main", "image": "app"}], "volumes": [volume]});
    let pod = value!({"metadata": {"name": "build"}, "spec": spec});
    let pod = plane.post("/api/v1/namespaces/default/pods", &pod).await.expect(201);
    let path = "/api/v1/namespaces/default/persistentvolumeclaims/build-tmp";
    let claim = plane.until(path, |claim| !claim.is_null()).await;
    assert_eq!(claim.at("metadata.ownerReferences").items()[0]["uid"], pod["metadata"]["uid"]);
    assert_eq!(*claim.at("metadata.labels.use"), "scratch");
}
