//! Schemas as OpenAPI spells them, and its documents as bytes.
//!
//! A named type is written once, as a component, and referred to wherever it is used. Other types are written in place.

mod custom;
mod encoding;
mod gnostic;
mod keywords;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use keelplane_object::{Text, Value, format_text, split_api_version, value};

use crate::{Field, Schema, SchemaRef, Struct, Type, builtin};
pub use custom::CustomKind;
pub use encoding::{Chapter, Encoding, Piece};

/// A major version of OpenAPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Also called Swagger. Kubernetes publishes no defaults, nulls or alternatives in it.
    V2,
    V3,
}

impl Dialect {
    fn reference(self, name: &str) -> Value {
        let section = if self == Self::V2 { "definitions" } else { "components/schemas" };
        value!({"$ref": format_text!("#/{section}/{name}")})
    }
}

/// Collects the named schemas of one document: the types that it refers to, and all that those contain.
pub struct Components<'a> {
    dialect: Dialect,
    descriptions: &'a Value,
    referred: BTreeMap<&'static str, SchemaRef>,
    /// The custom kinds, which are spelled already.
    defined: Vec<(Text, Value)>,
}

impl<'a> Components<'a> {
    /// `descriptions` is an object of texts, under `name` for a type and `name/field` for its fields.
    pub fn new(dialect: Dialect, descriptions: &'a Value) -> Self {
        Self { dialect, descriptions, referred: BTreeMap::new(), defined: Vec::new() }
    }

    /// What stands for `schema` in the document: a reference if it has a name, or else the schema itself.
    pub fn mention(&mut self, schema: &SchemaRef) -> Value {
        let Some(name) = schema.name else { return self.spell_out(schema) };
        self.referred.entry(name).or_insert_with(|| schema.clone());
        self.dialect.reference(name)
    }

    /// The components, by name.
    pub fn finish(mut self) -> Value {
        let mut written = BTreeMap::new();
        while let Some((name, schema)) = self.referred.pop_first() {
            written.entry(name).or_insert_with(|| self.component(name, &schema));
        }
        self.defined.extend(written.into_iter().map(|(name, component)| (name.into(), component)));
        Value::Object(self.defined.into_iter().collect())
    }

    fn description(&self, owner: &str, field: &str) -> &'a Value {
        &self.descriptions[format_text!("{owner}/{field}").as_str()]
    }

    fn component(&mut self, name: &str, schema: &Schema) -> Value {
        let mut component = self.spell_out(schema);
        component.set("description", &self.descriptions[name]);
        let kinds = builtin::kinds().iter().filter(|kind| kind.type_name == name);
        let kinds = kinds.map(|kind| group_version_kind(kind.api_version, kind.kind));
        component.set("x-kubernetes-group-version-kind", unless_empty(kinds.collect()));
        component
    }

    fn spell_out(&mut self, schema: &Schema) -> Value {
        let mut spelled = keywords::of_type(&schema.ty, self.dialect);
        spelled.set("enum", unless_empty(schema.allowed.iter().collect()));
        match &schema.ty {
            Type::List(list) => spelled.set("items", self.element(&list.items)),
            Type::Map(map) => spelled.set("additionalProperties", self.element(&map.values)),
            Type::Struct(fields) => {
                let required = fields.fields().iter().filter(|field| field.required);
                spelled.set("required", unless_empty(required.map(|field| &field.name).collect()));
                spelled.set("properties", self.properties(schema.name.unwrap_or_default(), fields));
            }
            _ => {}
        }
        spelled
    }

    fn properties(&mut self, owner: &str, fields: &Struct) -> Value {
        let property = |field: &Field| -> (Text, Value) {
            let mut notes = keywords::of_field(field);
            notes.set("description", self.description(owner, &field.name));
            (field.name.clone(), annotated(self.mention(&field.schema), notes, self.dialect))
        };
        unless_empty(Value::Object(fields.fields().iter().map(property).collect()))
    }

    /// An item of a list or a value of a map. Kubernetes gives Go's zero value as its default.
    fn element(&mut self, schema: &SchemaRef) -> Value {
        let notes = match schema.ty {
            Type::String => value!({"default": ""}),
            Type::Int32 | Type::Int64 => value!({"default": 0}),
            Type::Struct(_) => value!({"default": {}}),
            _ => Value::object(),
        };
        annotated(self.mention(schema), notes, self.dialect)
    }
}

/// The value of `x-kubernetes-group-version-kind`.
pub fn group_version_kind(api_version: &str, kind: &str) -> Value {
    let (group, version) = split_api_version(api_version);
    value!({"group": group, "version": version, "kind": kind})
}

/// Adds keywords to a schema. OpenAPI 3.0 ignores whatever stands beside a `$ref`, so that is wrapped first.
fn annotated(mut schema: Value, mut notes: Value, dialect: Dialect) -> Value {
    if dialect == Dialect::V2 {
        notes.take("default");
    } else if schema.has("$ref") && !notes.is_empty() {
        schema = value!({"allOf": [schema]});
    }
    schema.make_map().extend(std::mem::take(notes.make_map()));
    schema
}

fn unless_empty(value: Value) -> Value {
    if value.is_empty() { Value::Null } else { value }
}
