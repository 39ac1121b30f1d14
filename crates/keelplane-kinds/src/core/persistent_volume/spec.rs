//! The rules of a PersistentVolume's spec, which a VolumeAttachment may also hold inline.

use keelplane_object::{FieldError, check::Field, names};

use crate::core::{
    pod_spec::node_selector,
    volume::{
        claim, iscsi,
        source::{self, Home},
    },
};

pub(super) fn validate(spec: Field, volume_name: &str) {
    validate_shared(spec, volume_name);
    validate_capacity(spec.field("capacity"));
    claim::validate_class_name(spec.field("storageClassName"));
    spec.field("volumeMode").one_of(&claim::VOLUME_MODES);
    spec.field("persistentVolumeReclaimPolicy").one_of(&["Delete", "Recycle", "Retain"]);

    let affinity = spec.field("nodeAffinity").optional();
    node_selector::validate(affinity.field("required").required_because("must specify required node constraints"));
}

/// An inline spec says how to attach a CSI volume, and nothing of its life.
pub(crate) fn validate_inline(spec: Field) {
    const NOT_INLINE: &str = "may not be specified in the context of inline volumes";
    validate_shared(spec, "");
    spec.field("csi").required_because("has to be specified in the context of inline volumes");
    for name in ["capacity", "claimRef", "nodeAffinity", "storageClassName"] {
        spec.field(name).absent(NOT_INLINE);
    }
    for (name, only) in [("persistentVolumeReclaimPolicy", "Retain"), ("volumeMode", "Filesystem")] {
        let field = spec.field(name).optional();
        field.when(field.text() != only).forbidden(format_args!("may only be {only} in the context of inline volumes"));
    }
}

fn validate_shared(spec: Field, volume_name: &str) {
    claim::validate_access_modes(spec.field("accessModes"));
    match source::validate(spec, Home::PersistentVolume) {
        Some("iscsi") => {
            let disk = spec.field("iscsi");
            iscsi::validate_interface_name(
                disk.field("targetPortal").called("targetportal"),
                volume_name,
                disk.value(),
            );
        }
        Some("local") => _ = spec.field("nodeAffinity").required_because("a local volume needs node affinity"),
        _ => {}
    }

    let policy = spec.field("persistentVolumeReclaimPolicy");
    let wipes_host = policy.text() == "Recycle" && is_root(spec.value()["hostPath"]["path"].text());
    policy.when(wipes_host).forbidden("may not be 'Recycle' for a hostPath mount of '/'");

    if spec.value().has("volumeAttributesClassName") {
        spec.field("volumeAttributesClassName").required().is(names::dns_subdomain);
        spec.field("csi").required_because("has to be specified when using volumeAttributesClassName");
    }
}

fn validate_capacity(capacity: Field) {
    capacity.required();
    let is_storage_alone = capacity.value().has("storage") && capacity.value().entries().len() == 1;
    capacity.when(!is_storage_alone).report(|path| FieldError::not_supported(path, capacity.value(), &["storage"]));
    capacity.entries().for_each(|(_, size)| claim::validate_size(size));
}

fn is_root(path: &str) -> bool {
    let depth = path.split('/').fold(0_usize, |depth, step| match step {
        "" | "." => depth,
        ".." => depth.saturating_sub(1),
        _ => depth + 1,
    });
    path.starts_with('/') && depth == 0
}
