//! CustomResourceDefinition.
//!
//! The first deletion of a definition only marks it, and gives it a finalizer that lasts as long as its objects.

use keelplane_object::{Meta, Text, Value, check::Field, format_text, time::Time, value};

use super::{CLEANUP_FINALIZER, approval, conversion, names, versions};
use crate::{Column, Habits, Kind, Strategy};

pub(crate) fn kind() -> Kind {
    let habits =
        Habits { update_needs_version: true, has_no_dependents: true, takes_any_finalizer: true, ..Habits::default() };
    Kind::cluster_wide("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
        .categories(&["api-extensions"])
        .generation(&["spec"])
        .short_names(&["crd", "crds"])
        .strategy(Definition)
        .habits(habits)
        .status(Status)
        .columns([Column::name(), Column::created_at()])
}

struct Definition;

impl Strategy for Definition {
    fn default(&self, definition: &mut Value) {
        let spec = definition.object_mut("spec");
        let names = spec.object_mut("names");
        let kind = Text::new(names["kind"].text());
        if !kind.is_empty() {
            names.set_default("singular", kind.to_lowercase());
            names.set_default("listKind", format_text!("{kind}List"));
        }
        conversion::default(spec.object_mut("conversion"));
        if definition.at("status.storedVersions").is_empty() {
            note_storage_version(definition);
        }
    }

    fn prepare_create(&self, definition: &mut Value) {
        let status = value!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": null, "storedVersions": null});
        definition.set("status", status);
        note_storage_version(definition);
    }

    fn prepare_update(&self, definition: &mut Value, _old: &Value, _now: Time) {
        note_storage_version(definition);
    }

    fn validate(&self, definition: Field) {
        let spec = definition.field("spec");
        let is_established =
            definition.old().and_then(|old| condition(old, "Established")).is_some_and(|it| it == "True");
        names::validate(definition);
        let scope = spec.field("scope");
        scope.required().one_of(&["Cluster", "Namespaced"]);
        scope.when(is_established).immutable();
        spec.field("names").field("kind").when(is_established).immutable();
        let preserves = spec.field("preserveUnknownFields");
        preserves.must(
            !preserves.value().is_true(),
            "cannot set to true, set x-kubernetes-preserve-unknown-fields in a version's schema instead",
        );
        versions::validate(spec);
        conversion::validate(spec, is_established);
        validate_stored_versions(definition.field("status").field("storedVersions"), spec.value()["versions"].items());
        approval::validate(definition);
    }

    fn outlives_deletion(&self, definition: &Value) -> bool {
        !definition.is_terminating()
    }

    fn prepare_termination(&self, definition: &mut Value) {
        // Only a repeated deletion is an ordinary one, with a grace period.
        if condition(definition, "Terminating").is_some() {
            return;
        }
        let metadata = definition.metadata_mut();
        metadata.take("deletionGracePeriodSeconds");
        metadata.set("generation", metadata["generation"].int() - 1);
        if !metadata["finalizers"].texts().any(|finalizer| finalizer == CLEANUP_FINALIZER) {
            metadata.array_mut("finalizers").push(CLEANUP_FINALIZER.into());
        }
        let terminating = value!({
            "type": "Terminating",
            "status": "True",
            "reason": "InstanceDeletionPending",
            "message": "the definition's objects are about to be deleted",
            "lastTransitionTime": &metadata["deletionTimestamp"],
        });
        definition.object_mut("status").array_mut("conditions").push(terminating);
    }
}

struct Status;

impl Strategy for Status {
    fn validate(&self, definition: Field) {
        names::validate_spelling(definition.field("status").field("acceptedNames"));
    }
}

/// The status of a condition, if the definition has it.
fn condition<'a>(definition: &'a Value, name: &str) -> Option<&'a Value> {
    let conditions = definition.at("status.conditions").items();
    conditions.iter().find(|condition| condition["type"] == name).map(|condition| &condition["status"])
}

fn storage_versions(versions: &[Value]) -> impl Iterator<Item = &Value> {
    versions.iter().filter(|version| version["storage"].is_true()).map(|version| &version["name"])
}

fn note_storage_version(definition: &mut Value) {
    let Some(name) = storage_versions(definition.at("spec.versions").items()).next().cloned() else { return };
    let stored = definition.object_mut("status").array_mut("storedVersions");
    if !stored.contains(&name) {
        stored.push(name);
    }
}

fn validate_stored_versions(stored: Field, versions: &[Value]) {
    let names = stored.value().items();
    stored.must(!names.is_empty(), "must have at least one stored version");
    for name in storage_versions(versions) {
        stored.must(names.contains(name), format_args!("must have the storage version {}", name.text()));
    }
    for name in stored.items() {
        name.must(
            versions.iter().any(|version| version["name"] == *name.value()),
            "missing from spec.versions; objects may still be stored in this version, so rewrite them and \
             remove it from status.storedVersions first",
        );
    }
}
