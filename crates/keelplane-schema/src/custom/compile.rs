//! From the text of an `openAPIV3Schema` to a [`Schema`].
//!
//! Compiling never fails: the validation of the definition refuses what makes no sense, and here it is passed over.
//! Decoding the definition has bounded its depth.

use keelplane_object::{Text, Value};

use super::{Keywords, Rule, prune};
use crate::{Field, List, ListType, MapOf, MapType, Schema, SchemaRef, Struct, Type, builtin};

/// The schema of a custom kind in one version.
pub fn compile(openapi_v3_schema: &Value) -> SchemaRef {
    node(openapi_v3_schema, true).into()
}

/// Like [`compile`], but `load` is not called until the schema is looked at, so an idle kind costs next to nothing.
pub fn compile_on_first_use(load: impl FnOnce() -> Value + Send + 'static) -> SchemaRef {
    SchemaRef::deferred(|| node(&load(), true))
}

/// The schema of a value within an object.
pub fn compile_part(source: &Value) -> SchemaRef {
    node(source, false).into()
}

fn node(source: &Value, is_root: bool) -> Schema {
    let mut keywords = keywords(source, is_root);
    let mut schema = Schema::new(shape(source, &keywords));
    keywords.leads_to_default = source.has("default") || has_default_below(&schema, &keywords);
    schema.allowed = source["enum"].items().iter().map(with_plain_numbers).collect();
    schema.keywords = Some(Box::new(keywords));
    if source.has("default") {
        let mut default = source["default"].clone();
        // A definition is refused if this fails.
        _ = prune(&schema, &mut default, &mut Vec::new());
        schema.keywords.get_or_insert_default().default = Some(default);
    }
    schema
}

fn keywords(source: &Value, is_root: bool) -> Keywords {
    let embedded = is_root || source["x-kubernetes-embedded-resource"].is_true();
    Keywords {
        untyped: !source.has("type") && !source["x-kubernetes-int-or-string"].is_true(),
        nullable: source["nullable"].is_true(),
        preserves_unknown: source["x-kubernetes-preserve-unknown-fields"].is_true(),
        embedded,
        additional_properties: source["additionalProperties"].as_bool(),
        metadata: source["properties"].get("metadata").filter(|_| embedded).map(compile_part),
        format: source["format"].text().into(),
        required: source["required"].texts().map(Text::new).collect(),
        min_length: source["minLength"].as_i64(),
        max_length: source["maxLength"].as_i64(),
        min_items: source["minItems"].as_i64(),
        max_items: source["maxItems"].as_i64(),
        min_properties: source["minProperties"].as_i64(),
        max_properties: source["maxProperties"].as_i64(),
        rules: source["x-kubernetes-validations"].items().iter().map(Rule::read).collect(),
        ..Keywords::default()
    }
}

fn shape(source: &Value, keywords: &Keywords) -> Type {
    match source["type"].text() {
        _ if keywords.embedded => object(source, keywords),
        _ if source["x-kubernetes-int-or-string"].is_true() => Type::IntOrString,
        "boolean" => Type::Bool,
        "integer" => Type::Int64,
        "number" => Type::Number,
        "string" => Type::String,
        "array" => list(source),
        "object" => object(source, keywords),
        _ if source.has("properties") || source.has("additionalProperties") => object(source, keywords),
        _ if source.has("items") => list(source),
        _ => Type::Any,
    }
}

fn list(source: &Value) -> Type {
    let list_type = match source["x-kubernetes-list-type"].text() {
        "atomic" => Some(ListType::Atomic),
        "set" => Some(ListType::Set),
        "map" => Some(ListType::Map(source["x-kubernetes-list-map-keys"].texts().map(Text::new).collect())),
        _ => None,
    };
    Type::List(List::new(compile_part(&source["items"]), list_type))
}

fn object(source: &Value, keywords: &Keywords) -> Type {
    let map_type = match source["x-kubernetes-map-type"].text() {
        "atomic" => Some(MapType::Atomic),
        "granular" => Some(MapType::Granular),
        _ => None,
    };
    let (properties, values) = (&source["properties"], &source["additionalProperties"]);
    if values.as_map().is_some() && !keywords.embedded {
        return Type::Map(MapOf { values: compile_part(values), map_type });
    }
    let declared = properties.entries().filter(|(name, _)| !(keywords.embedded && *name == "metadata"));
    let mut fields: Vec<_> = declared.map(|(name, source)| field(name, compile_part(source), keywords)).collect();
    if keywords.embedded {
        let implied = ["apiVersion", "kind"].into_iter().filter(|name| !properties.has(name));
        fields.extend(implied.map(|name| field(name, Type::String.into(), keywords)));
        let metadata = builtin::named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta");
        fields.extend(metadata.map(|metadata| field("metadata", metadata, keywords)));
    }
    Type::Struct(Struct::new(fields, map_type))
}

fn field(name: &str, schema: SchemaRef, parent: &Keywords) -> Field {
    let default = schema.keywords.as_ref().and_then(|keywords| keywords.default.clone());
    Field { required: parent.required.iter().any(|each| each == name), default, ..Field::new(name, schema) }
}

fn has_default_below(schema: &Schema, keywords: &Keywords) -> bool {
    let leads = |child: &SchemaRef| child.says(|child| child.leads_to_default);
    match &schema.ty {
        Type::List(list) => leads(&list.items),
        Type::Map(map) => leads(&map.values),
        Type::Struct(fields) => fields.fields().iter().map(|field| &field.schema).chain(&keywords.metadata).any(leads),
        _ => false,
    }
}

fn with_plain_numbers(value: &Value) -> Value {
    let mut value = value.clone();
    super::prune::settle_numbers(&mut value);
    value
}
