//! PersistentVolumeClaim. The rules of its spec are in [`super::volume::claim`].

mod status;
mod update;

use keelplane_object::{Text, Value, check::Field, time::Time};

use super::volume::{self, cells, claim};
use crate::{Column, Habits, Kind, Strategy, storage};

pub(crate) fn kind() -> Kind {
    Kind::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
        .short_names(&["pvc"])
        .strategy(Claim)
        .habits(Habits { delete_returns_object: true, ..Habits::default() })
        .status(status::Status)
        .columns([
            Column::name(),
            cells::status(),
            Column::text("Volume", "The volume that it is bound to.", "spec.volumeName"),
            Column::of("Capacity", "How much its volume holds.", |claim| {
                granted(claim).map_or_else(Text::default, cells::size)
            }),
            Column::of("Access Modes", "How its volume can be mounted.", |claim| {
                granted(claim).map_or_else(String::new, cells::access_modes)
            }),
            cells::storage_class(),
            cells::attributes_class(),
            Column::age(),
            cells::volume_mode(),
        ])
}

struct Claim;

impl Strategy for Claim {
    fn default(&self, claim: &mut Value) {
        volume::default_claim(claim);
    }

    fn prepare_create(&self, claim: &mut Value) {
        claim.object_mut("status").set("phase", "Pending");
        settle_data_source(claim.object_mut("spec"), Value::NULL);
    }

    fn prepare_update(&self, claim: &mut Value, old: &Value, _now: Time) {
        settle_data_source(claim.object_mut("spec"), &old["spec"]);
    }

    fn validate(&self, object: Field) {
        claim::validate(object.field("spec"));
        if let Some(old) = object.old() {
            update::validate(object, old);
        }
        storage::warn_of_class_annotation(object);
        claim::warn(object.field("spec"));
    }
}

/// The status, which describes a volume only once the claim has one.
fn granted(claim: &Value) -> Option<&Value> {
    claim["spec"].has("volumeName").then(|| &claim["status"])
}

/// Makes `dataSource` and its successor `dataSourceRef` say the same, if only one of them is given.
fn settle_data_source(spec: &mut Value, old: &Value) {
    // Sources in other namespaces are behind a feature gate.
    if !spec["dataSourceRef"]["namespace"].is_empty() && !old.has("dataSourceRef") {
        spec.take("dataSourceRef");
    }
    // Given alone, the older field is ignored unless it names a claim or a snapshot.
    let source = &spec["dataSource"];
    let is_known = matches!(
        (source["apiGroup"].text(), source["kind"].text()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !is_known && !spec.has("dataSourceRef") && !old.has("dataSource") {
        spec.take("dataSource");
    }

    if !spec.has("dataSourceRef") {
        spec.set("dataSourceRef", spec["dataSource"].clone());
    } else if !spec.has("dataSource") && spec["dataSourceRef"]["namespace"].is_empty() {
        let mut source = spec["dataSourceRef"].clone();
        source.take("namespace");
        spec.set("dataSource", source);
    }
}
