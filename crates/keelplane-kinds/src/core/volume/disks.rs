//! The rules of sources that a storage system provides, beyond which of their fields are required.

use keelplane_object::{Fault, FieldError, check::Field, names};

use super::source::{Home, csi_driver_name};

const MAX_TENANT_BYTES: usize = 64;

pub(super) fn partition(disk: Field) {
    disk.field("partition").in_range(0..=255);
}

pub(super) fn gce(disk: Field) {
    disk.field("pdName").required();
    partition(disk);
}

pub(super) fn azure_disk(disk: Field) {
    disk.field("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
    let (start, shape) = match disk.field("kind").one_of(&["Dedicated", "Managed", "Shared"]).text() {
        "Managed" => {
            ("/subscriptions/", "/subscriptions/{id}/resourcegroups/{group}/providers/microsoft.compute/disks/{disk}")
        }
        _ => ("https://", "https://{account}.blob.core.windows.net/{container}/{disk}.vhd"),
    };
    let uri = disk.field("diskURI");
    uri.when(!uri.text().starts_with(start)).report(|path| FieldError::not_supported(path, uri.text(), &[shape]));
}

pub(super) fn azure_file(share: Field) {
    share.field("secretNamespace").optional().required();
}

pub(super) fn csi(volume: Field, home: Home) {
    csi_driver_name(volume.field("driver"));
    if home == Home::Pod {
        let name = volume.field("nodePublishSecretRef").optional().field("name").required();
        // Kubernetes reports a misspelt name one level too high.
        volume.field("name").holding(name.value()).when(!name.text().is_empty()).is(names::dns_subdomain);
        return;
    }
    volume.field("volumeHandle").required();
    // Kubernetes does not look at `nodeStageSecretRef`.
    for purpose in
        ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"]
    {
        let secret = volume.field(purpose).optional();
        secret.field("name").required().is(names::dns_subdomain);
        secret.field("namespace").required().is(names::dns_label);
    }
}

pub(super) fn fibre_channel(disk: Field) {
    let targets = disk.field("targetWWNs");
    if disk.value().has("wwids") {
        targets.must(!targets.is_set(), "targetWWNs and wwids can not be specified simultaneously");
    } else {
        targets.required_because("must specify either targetWWNs or wwids, but not both");
    }
    disk.field("lun").when(targets.is_set()).required_because("needed with targetWWNs").in_range(0..=255);
}

pub(super) fn flex(volume: Field) {
    for (key, option) in volume.field("options").entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or(key).to_lowercase());
        let is_reserved = domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io");
        let why = "kubernetes.io and k8s.io namespaces are reserved";
        option.when(is_reserved).report(|path| FieldError::invalid(path, key, why));
    }
}

pub(super) fn flocker(volume: Field) {
    let name = volume.field("datasetName");
    match (name.is_set(), volume.value().has("datasetUUID")) {
        (false, false) => volume.fault(Fault::Required, "one of datasetName and datasetUUID is required"),
        (true, true) => volume.invalid("datasetName and datasetUUID can not be specified simultaneously"),
        _ => volume,
    };
    name.must(!name.text().contains('/'), "must not contain '/'");
}

pub(super) fn gluster(volume: Field) {
    volume.field("endpointsNamespace").optional().is(names::dns_label);
}

pub(super) fn quobyte(volume: Field) {
    let (registry, tenant) = (volume.field("registry"), volume.field("tenant"));
    if registry.text().is_empty() {
        return;
    }
    if tenant.text().len() > MAX_TENANT_BYTES {
        tenant.fault(Fault::Required, format_args!("must be a UUID of at most {MAX_TENANT_BYTES} characters"));
        return;
    }
    for address in registry.text().split(',') {
        registry.must(is_host_and_port(address), "must be a host:port pair, or several separated by commas");
    }
}

pub(super) fn storage_os(volume: Field, home: Home) {
    volume.field("volumeName").required().is(names::dns_label);
    volume.field("volumeNamespace").optional().is(names::dns_label);
    secret_reference(volume, home);
}

/// A `secretRef` says which Secret. A pod's is in the pod's namespace.
pub(super) fn secret_reference(source: Field, home: Home) {
    let secret = source.field("secretRef").optional();
    secret.field("name").required();
    secret.field("namespace").when(home == Home::PersistentVolume).required();
}

/// Only the punctuation counts: either part may be empty, and a host with colons needs brackets.
fn is_host_and_port(address: &str) -> bool {
    let Some((host, port)) = address.rsplit_once(':') else { return false };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    let is_host = bracketed.map_or(!host.contains([':', '[', ']']), |inner| !inner.contains(['[', ']']));
    is_host && !port.contains(['[', ']'])
}
