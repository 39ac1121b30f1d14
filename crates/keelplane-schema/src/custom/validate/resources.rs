//! An embedded resource has a type, and metadata that could be some object's.

use keelplane_object::{
    check::{self, Field},
    names,
};

use super::for_children;
use crate::Schema;

pub(super) fn validate(schema: &Schema, field: Field) {
    if !schema.says(|keywords| keywords.leads_to.resource) {
        return;
    }
    if schema.says(|keywords| keywords.embedded) && field.value().as_map().is_some() {
        type_and_metadata(schema, field);
    }
    for_children(schema, field, &mut validate);
}

pub(super) fn type_and_metadata(schema: &Schema, resource: Field) {
    let api_version = resource.field("apiVersion").present();
    api_version.must(!api_version.text().is_empty(), "must not be empty");
    api_version.must(api_version.text().matches('/').count() < 2, "must be 'version' or 'group/version'");
    let kind = resource.field("kind").present();
    if let Err(flaws) = names::dns_1035_label(&kind.text().to_lowercase()) {
        kind.invalid(format_args!("may have mixed case, but should otherwise match: {flaws}"));
    }

    // A template need not have a name yet.
    let metadata = resource.field("metadata");
    let mut named = metadata.value().clone();
    named.set_default("name", "unnamed");
    // An applied object is validated before it is brought to normal form.
    match schema.child("metadata").map(|schema| schema.conform(&mut named)) {
        Some(Err(error)) => _ = metadata.invalid(error),
        _ => check::metadata(metadata.holding(&named), |_| Ok(())),
    }
}
