//! A definition's defaults must be values that an object could have been sent with.

use keelplane_object::{
    FieldError, Value,
    check::{Field, Report},
    value,
};

use super::{resources, values};
use crate::{
    DecodeError, Schema,
    custom::prune::{has_unknown_fields, prune},
};

/// Checks the defaults in `source`, the `openAPIV3Schema` that `schema` was compiled from. Like Kubernetes, it does
/// not look under `additionalProperties`.
pub fn validate_defaults(schema: &Schema, source: Field) {
    walk(schema, source, None);
}

/// A place within a resource's `apiVersion`, `kind` or `metadata`, where a default is judged by the resource it makes.
#[derive(Clone, Copy)]
struct InHeader<'a> {
    resource: &'a Schema,
    /// Builds a resource that has a value at this place.
    surround: &'a dyn Fn(Value) -> Value,
}

fn walk(schema: &Schema, source: Field, header: Option<InHeader>) {
    if !schema.says(|keywords| keywords.leads_to.default) {
        return;
    }
    let default = source.field("default");
    match header {
        _ if !default.is_set() => {}
        Some(header) => of_header(schema, default, header),
        None => of_content(schema, default),
    }

    if let Some(items) = schema.items() {
        descend(items, source.field("items"), header, |item| value!([item]));
    }
    for (name, source) in source.field("properties").entries() {
        let Some(child) = schema.declared(name) else { continue };
        let mut header = header;
        if schema.says(|keywords| keywords.embedded) && ["apiVersion", "kind", "metadata"].contains(&name) {
            header = Some(InHeader { resource: schema, surround: &with_type });
        }
        descend(child, source, header, |field| value!({(name): field}));
    }
}

/// `wrap` makes the parent's value from the child's.
fn descend(schema: &Schema, source: Field, header: Option<InHeader>, wrap: impl Fn(Value) -> Value) {
    match header {
        Some(outer) => {
            walk(schema, source, Some(InHeader { surround: &|value| (outer.surround)(wrap(value)), ..outer }))
        }
        None => walk(schema, source, None),
    }
}

fn with_type(mut resource: Value) -> Value {
    for (name, placeholder) in [("apiVersion", "v1"), ("kind", "Object")] {
        if !resource.has(name) {
            resource.set(name, placeholder);
        }
    }
    resource
}

fn of_content(schema: &Schema, default: Field) {
    default.must(!has_unknown_fields(schema, default.value()), "must not have unknown fields");
    match prune(schema, &mut default.value().clone(), &mut Vec::new()) {
        Err(DecodeError::Value { path, problem }) if !path.is_empty() => {
            default.report(|prefix| FieldError::invalid(format!("{prefix}.{path}"), default.value(), problem));
        }
        _ if default.passes(|default| resources::validate(schema, default)) => values::validate(schema, default),
        _ => {}
    }
}

fn of_header(schema: &Schema, default: Field, header: InHeader) {
    match header_fault(header.resource, (header.surround)(default.value().clone())) {
        Some(fault) => _ = default.invalid(format_args!("must result in valid metadata: {fault}")),
        None => values::validate(schema, default),
    }
}

fn header_fault(schema: &Schema, mut resource: Value) -> Option<String> {
    if let Err(error) = prune(schema, &mut resource, &mut Vec::new()) {
        return Some(error.to_string());
    }
    let report = Report::default();
    resources::type_and_metadata(schema, report.root(&resource, None));
    report.finish().0.first().map(FieldError::to_string)
}
