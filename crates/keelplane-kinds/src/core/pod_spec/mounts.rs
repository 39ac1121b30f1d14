//! How a container uses the pod's volumes: mounted, or as block devices.

use std::collections::{HashMap, HashSet};

use keelplane_object::{Fault, Value, check::Field};

use crate::core::volume::path;

pub(super) const SUB_PATHS: [&str; 2] = ["subPath", "subPathExpr"];

pub(super) fn validate(container: Field, volumes: &HashMap<&str, &Value>) {
    let (mounts, devices) = (container.field("volumeMounts"), container.field("volumeDevices"));
    let is_privileged = container.value()["securityContext"]["privileged"].is_true();
    let mut paths = HashSet::new();
    for mount in mounts.items() {
        validate_volume_name(mount.field("name"), volumes);
        let path = mount.field("mountPath");
        path.required();
        path.must(paths.insert(path.text()), "must be unique");
        let both = SUB_PATHS.iter().all(|name| mount.value().has(name));
        mount.field("subPathExpr").must(!both, "subPathExpr and subPath are mutually exclusive");
        // Kubernetes leaves the mount's index out of these paths.
        validate_options(mounts.holding(mount.value()), is_privileged);
    }
    if devices.is_set() {
        validate_devices(devices, volumes);
        keep_apart((mounts, "mountPath"), (devices, "devicePath"), "must not already exist in volumeDevices");
        keep_apart((devices, "devicePath"), (mounts, "mountPath"), "must not already exist in volumeMounts");
    }
}

fn validate_volume_name(name: Field, volumes: &HashMap<&str, &Value>) {
    name.required();
    name.when(!volumes.contains_key(name.text())).refuse(Fault::NotFound);
}

fn validate_options(mount: Field, is_privileged: bool) {
    for (_, sub_path) in mount.chosen(&SUB_PATHS) {
        sub_path.is(path::descending);
    }
    let propagation = mount.field("mountPropagation").optional().one_of(&["Bidirectional", "HostToContainer", "None"]);
    if propagation.text() == "Bidirectional" && !is_privileged {
        propagation.forbidden("Bidirectional mount propagation is available only to privileged containers");
    }
    let recursive = mount.field("recursiveReadOnly").optional().one_of(&["Disabled", "Enabled", "IfPossible"]);
    if matches!(recursive.text(), "Enabled" | "IfPossible") {
        recursive.when(!mount.value()["readOnly"].is_true()).forbidden("may only be specified when readOnly is true");
        let propagates = propagation.is_set() && propagation.text() != "None";
        recursive.when(propagates).forbidden("may only be specified when mountPropagation is None or not specified");
    }
}

fn validate_devices(devices: Field, volumes: &HashMap<&str, &Value>) {
    let (mut names, mut paths) = (HashSet::new(), HashSet::new());
    for device in devices.items() {
        let (name, path) = (device.field("name"), device.field("devicePath"));
        validate_volume_name(name, volumes);
        name.must(name.text().is_empty() || names.insert(name.text()), "must be unique");
        name.must(
            volumes.get(name.text()).is_none_or(|it| it.has("persistentVolumeClaim") || it.has("ephemeral")),
            "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode",
        );
        path.required();
        if path.passes(|path| _ = path.is(path::no_backsteps)) {
            path.must(paths.insert(path.text()), "must be unique");
        }
    }
}

/// No item of one list has the volume or the path of an item of the other. Each list comes with its path's key.
fn keep_apart((list, key): (Field, &'static str), (others, other_key): (Field, &str), why: &str) {
    let taken: HashMap<_, _> =
        others.value().items().iter().map(|other| (other["name"].text(), other[other_key].text())).collect();
    let taken_paths: HashSet<_> = taken.values().copied().collect();
    for item in list.items() {
        let (name, path) = (item.field("name"), item.field(key));
        name.must(!taken.contains_key(name.text()), why);
        path.must(!taken_paths.contains(path.text()), why);
    }
}
