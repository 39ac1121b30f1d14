//! What the tables of volumes and of claims have in common.

use keelplane_object::{Meta, Text, Value};

use crate::{Column, storage};

const ABBREVIATIONS: [(&str, &str); 4] =
    [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];

pub(crate) fn size(holder: &Value) -> Text {
    holder["capacity"]["storage"].as_str().unwrap_or("0").into()
}

pub(crate) fn access_modes(holder: &Value) -> String {
    let held = ABBREVIATIONS.into_iter().filter(|(mode, _)| holder["accessModes"].texts().any(|each| each == *mode));
    held.map(|(_, short)| short).collect::<Vec<_>>().join(",")
}

pub(crate) fn status() -> Column {
    Column::of("Status", "Its phase, or Terminating.", |object| {
        Text::new(if object.is_terminating() { "Terminating" } else { object.at("status.phase").text() })
    })
}

pub(crate) fn storage_class() -> Column {
    Column::of("StorageClass", "Its StorageClass.", |object| Text::new(storage::class_of(object).unwrap_or_default()))
}

pub(crate) fn attributes_class() -> Column {
    Column::of("VolumeAttributesClass", "Its VolumeAttributesClass.", |object| {
        Text::new(object.at("spec.volumeAttributesClassName").as_str().unwrap_or("<unset>"))
    })
}

pub(crate) fn volume_mode() -> Column {
    Column::text("VolumeMode", "Filesystem, or Block.", "spec.volumeMode").wide()
}
