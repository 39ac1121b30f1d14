//! Which properties of an object an expression sees, and how it spells their names.

use std::{borrow::Cow, sync::LazyLock};

use keelplane_object::value;
use keelplane_schema::{Schema, SchemaRef, Type as Shape, custom};

use crate::syntax::is_reserved;

const ESCAPES: [(&str, &str); 4] = [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

/// What rules see of every resource, declared or not.
static RESOURCE: LazyLock<SchemaRef> = LazyLock::new(|| {
    custom::compile_part(&value!({"type": "object", "properties": {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object", "properties": {"name": {"type": "string"}, "generateName": {"type": "string"}}},
    }}))
});

/// The schema of what an object holds under `name`.
pub(crate) fn schema<'s>(object: &'s Schema, name: &str) -> Option<&'s Schema> {
    let is_resource = object.keywords.as_ref().is_some_and(|keywords| keywords.embedded);
    match RESOURCE.declared(name).filter(|_| is_resource) {
        Some(implied) if !declares_identity(object) => Some(implied),
        _ => object.declared(name),
    }
}

/// A resource's own word on these fields only counts if it covers all four.
fn declares_identity(resource: &Schema) -> bool {
    let declares = |object: &Schema, name| {
        object.declared(name).is_some_and(|field| field.keywords.is_some() && matches!(field.ty, Shape::String))
    };
    resource.declared("metadata").is_some_and(|it| declares(it, "name") && declares(it, "generateName"))
        && declares(resource, "apiVersion")
        && declares(resource, "kind")
}

/// OpenAPI's `format`, or "".
pub(crate) fn format(schema: &Schema) -> &str {
    match schema.ty {
        Shape::Bytes => "byte",
        Shape::Time | Shape::MicroTime => "date-time",
        _ => schema.keywords.as_ref().map_or("", |keywords| &keywords.format),
    }
}

/// The identifier for a property: `x-y` is `x__dash__y`, and `if` is `__if__`.
pub(crate) fn escape(name: &str) -> String {
    if is_reserved(name) {
        return format!("__{name}__");
    }
    ESCAPES.iter().fold(name.to_owned(), |name, (plain, escaped)| name.replace(plain, escaped))
}

/// The property that an identifier stands for. A reserved word may also stand for itself.
pub(crate) fn unescape(identifier: &str) -> Option<Cow<'_, str>> {
    if !identifier.contains("__") {
        return Some(identifier.into());
    }
    let wrapped = identifier.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = wrapped.filter(|word| is_reserved(word)) {
        return Some(word.into());
    }
    let (mut name, mut rest) = (String::new(), identifier);
    while !rest.is_empty() {
        let next = &rest[..rest.ceil_char_boundary(1)];
        let (plain, spelled) = ESCAPES.into_iter().find(|(_, it)| rest.starts_with(it)).unwrap_or((next, next));
        name.push_str(plain);
        rest = &rest[spelled.len()..];
    }
    (escape(&name) == identifier).then_some(name.into())
}
