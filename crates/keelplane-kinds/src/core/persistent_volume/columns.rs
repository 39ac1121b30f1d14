//! The table of PersistentVolumes.

use crate::{Column, core::volume::cells};

pub(super) fn all() -> [Column; 11] {
    [
        Column::name(),
        Column::of("Capacity", "How much it holds.", |volume| cells::size(&volume["spec"])),
        Column::of("Access Modes", "How it can be mounted.", |volume| cells::access_modes(&volume["spec"])),
        Column::text("Reclaim Policy", "What becomes of it once it is released.", "spec.persistentVolumeReclaimPolicy"),
        cells::status(),
        Column::of("Claim", "The claim that it is bound to.", |volume| match volume.at("spec.claimRef") {
            claim if claim.is_null() => String::new(),
            claim => format!("{}/{}", claim["namespace"].text(), claim["name"].text()),
        }),
        cells::storage_class(),
        cells::attributes_class(),
        Column::text("Reason", "Why it has failed.", "status.reason"),
        Column::age(),
        cells::volume_mode(),
    ]
}
