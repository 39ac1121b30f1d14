//! The fields that a definition offers to field selectors.

use std::collections::HashSet;

use keelplane_object::{Fault, FieldError, Value, check::Field};

const MAX_FIELDS: usize = 8;

pub(super) fn validate(fields: Field, schema: &Value) {
    let mut seen = HashSet::new();
    for path in fields.items().map(|field| field.field("jsonPath").required()) {
        let Some(target) = resolve(path.text(), schema) else {
            path.invalid("is an invalid path: it must lead to a declared field through names alone, as in .spec.color");
            continue;
        };
        path.must(path.text().split('.').nth(1) != Some("metadata"), "must not point to fields in metadata").must(
            ["string", "boolean", "integer"].contains(&target["type"].text()),
            "must point to a field of type string, boolean or integer",
        );
        path.when(!seen.insert(path.text()))
            .report(|at| FieldError::new(Fault::Duplicate, at, "").showing(path.value()));
    }
    fields.when(seen.len() > MAX_FIELDS).fault(Fault::TooMany, format_args!("must have at most {MAX_FIELDS} items"));
}

/// The schema of the field at `path`.
fn resolve<'a>(path: &str, root: &'a Value) -> Option<&'a Value> {
    path.strip_prefix('.')?.split('.').try_fold(root, |schema, name| match schema.get("properties") {
        _ if name.is_empty() || name.contains(['[', ']']) => None,
        Some(properties) => properties.get(name),
        None => schema.get("additionalProperties").filter(|values| values.as_map().is_some()),
    })
}
