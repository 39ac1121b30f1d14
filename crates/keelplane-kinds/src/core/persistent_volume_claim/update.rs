//! What an update of a claim may change: a name that was left open and, once it is bound, its size and attributes.

use keelplane_object::{Meta, Value, check::Field, quantity::Quantity};

use crate::storage::CLASS_ANNOTATION;

pub(super) fn validate(claim: Field, old: &Value) {
    let spec = claim.field("spec");
    let moves_class = moves_class_into_spec(claim.value(), old);
    let annotation = claim.field("metadata").field("annotations").field(CLASS_ANNOTATION);
    let is_same = annotation.text() == old.annotation(CLASS_ANNOTATION).unwrap_or_default();
    annotation.must(is_same || moves_class, "field is immutable");

    let why =
        "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
    spec.when(*spec.value() != with_allowed_changes(old, spec.value())).forbidden(why);
    // Kubernetes reports this once more, without `spec` in the path.
    let mode = claim.field("volumeMode").holding(&spec.value()["volumeMode"]);
    mode.replacing(Some(old.at("spec.volumeMode"))).immutable();

    // A request may come down again after an expansion has failed, but not as far as what the volume has.
    let size = spec.field("resources").field("requests").field("storage");
    let [before, capacity] = ["spec.resources.requests.storage", "status.capacity.storage"]
        .map(|path| old.at(path).text().parse::<Quantity>().unwrap_or_default());
    let shrinks = size.quantity() < before && size.quantity() <= capacity;
    size.when(shrinks).forbidden("field can not be less than status.capacity");

    let class = spec.field("volumeAttributesClassName");
    let is_applied = old["status"].has("currentVolumeAttributesClassName");
    let is_removed = class.is_changed() && class.text().is_empty();
    class
        .when(is_applied && is_removed)
        .forbidden("cannot be removed once status.currentVolumeAttributesClassName is set");
}

/// Whether the class that only the annotation named is now in the spec, with or without the annotation.
fn moves_class_into_spec(claim: &Value, old: &Value) -> bool {
    let Some(class) = old.annotation(CLASS_ANNOTATION) else { return false };
    !old["spec"].has("storageClassName")
        && claim["spec"]["storageClassName"] == class
        && claim.annotation(CLASS_ANNOTATION).is_none_or(|kept| kept == class)
}

/// The old spec, with those changes of `new` that are allowed.
fn with_allowed_changes(old: &Value, new: &Value) -> Value {
    let mut spec = old["spec"].clone();
    spec.set_default("volumeName", &new["volumeName"]);
    let annotated = old.annotation(CLASS_ANNOTATION);
    let agrees = annotated.is_none_or(|class| new["storageClassName"] == class);
    if agrees && !spec.has("storageClassName") {
        spec.set("storageClassName", &new["storageClassName"]);
    }
    if old["status"]["phase"] == "Bound" {
        spec.set("volumeAttributesClassName", &new["volumeAttributesClassName"]);
        if new["resources"].has("requests") {
            spec.object_mut("resources").object_mut("requests").set("storage", new.at("resources.requests.storage"));
        }
    }
    spec
}
