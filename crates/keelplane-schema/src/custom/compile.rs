//! From the text of an `openAPIV3Schema` to a [`Schema`].
//!
//! Compiling never fails: the validation of the definition refuses what makes no sense, and here it is passed over.
//! Decoding the definition has bounded its depth.

use std::{collections::HashMap, sync::Arc};

use keelplane_object::{Text, Value};

use super::{
    Keywords, Rule, format_check,
    keywords::{Junctors, Leads},
    pattern::Pattern,
    prune,
    validate::Range,
};
use crate::{Field, List, ListType, MapOf, MapType, Schema, SchemaRef, Struct, Type, builtin};

/// The schema of a custom kind in one version.
pub fn compile(openapi_v3_schema: &Value) -> SchemaRef {
    Compiler::default().node(openapi_v3_schema, true).into()
}

/// Like [`compile`], but `load` is not called until the schema is looked at, so an idle kind costs next to nothing.
pub fn compile_on_first_use(load: impl FnOnce() -> Value + Send + 'static) -> SchemaRef {
    SchemaRef::deferred(|| Compiler::default().node(&load(), true))
}

/// The schema of a value within an object.
pub fn compile_part(source: &Value) -> SchemaRef {
    Compiler::default().part(source)
}

#[derive(Default)]
struct Compiler<'a> {
    /// Generated schemas repeat a few patterns many times, and each is large once it is compiled.
    patterns: HashMap<&'a str, Arc<Pattern>>,
}

impl<'a> Compiler<'a> {
    fn part(&mut self, source: &'a Value) -> SchemaRef {
        self.node(source, false).into()
    }

    fn node(&mut self, source: &'a Value, is_root: bool) -> Schema {
        let mut keywords = self.keywords(source, is_root);
        let mut schema = Schema::new(self.shape(source, &keywords));
        keywords.leads_to = leads(source, &schema.ty, &keywords);
        schema.allowed = source["enum"].items().to_vec();
        schema.keywords = Some(keywords);
        if source.has("default") {
            let mut default = source["default"].clone();
            // A definition is refused if this fails.
            _ = prune(&schema, &mut default, &mut Vec::new());
            schema.keywords.get_or_insert_default().default = Some(default);
        }
        schema
    }

    fn keywords(&mut self, source: &'a Value, is_root: bool) -> Box<Keywords> {
        let embedded = is_root || source["x-kubernetes-embedded-resource"].is_true();
        Box::new(Keywords {
            untyped: !source.has("type") && !source["x-kubernetes-int-or-string"].is_true(),
            nullable: source["nullable"].is_true(),
            preserves_unknown: source["x-kubernetes-preserve-unknown-fields"].is_true(),
            embedded,
            additional_properties: source["additionalProperties"].as_bool(),
            metadata: source["properties"].get("metadata").filter(|_| embedded).map(|source| self.part(source)),
            format: source["format"].text().into(),
            default: None,
            required: source["required"].texts().map(Text::new).collect(),
            min_length: source["minLength"].as_i64(),
            max_length: source["maxLength"].as_i64(),
            min_items: source["minItems"].as_i64(),
            max_items: source["maxItems"].as_i64(),
            min_properties: source["minProperties"].as_i64(),
            max_properties: source["maxProperties"].as_i64(),
            rules: source["x-kubernetes-validations"].items().iter().map(Rule::read).collect(),
            format_check: format_check(source["format"].text()),
            pattern: source["pattern"].as_str().map(|text| self.pattern(text)),
            range: Range::read(source),
            junctors: self.junctors(source),
            leads_to: Leads::default(),
        })
    }

    fn pattern(&mut self, text: &'a str) -> Arc<Pattern> {
        self.patterns.entry(text).or_insert_with(|| Arc::new(Pattern::new(text))).clone()
    }

    fn junctors(&mut self, source: &'a Value) -> Option<Box<Junctors>> {
        ["allOf", "anyOf", "oneOf", "not"].into_iter().any(|junctor| source.has(junctor)).then(|| {
            let [all_of, any_of, one_of] = ["allOf", "anyOf", "oneOf"]
                .map(|junctor| source[junctor].items().iter().map(|branch| self.part(branch)).collect());
            Box::new(Junctors { all_of, any_of, one_of, not: source.get("not").map(|branch| self.part(branch)) })
        })
    }

    fn shape(&mut self, source: &'a Value, keywords: &Keywords) -> Type {
        match source["type"].text() {
            _ if keywords.embedded => self.object(source, keywords),
            _ if source["x-kubernetes-int-or-string"].is_true() => Type::IntOrString,
            "boolean" => Type::Bool,
            "integer" => Type::Int64,
            "number" => Type::Number,
            "string" => Type::String,
            "array" => self.list(source),
            "object" => self.object(source, keywords),
            _ if source.has("properties") || source.has("additionalProperties") => self.object(source, keywords),
            _ if source.has("items") => self.list(source),
            _ => Type::Any,
        }
    }

    fn list(&mut self, source: &'a Value) -> Type {
        let list_type = match source["x-kubernetes-list-type"].text() {
            "atomic" => Some(ListType::Atomic),
            "set" => Some(ListType::Set),
            "map" => Some(ListType::Map(source["x-kubernetes-list-map-keys"].texts().map(Text::new).collect())),
            _ => None,
        };
        Type::List(List::new(self.part(&source["items"]), list_type))
    }

    fn object(&mut self, source: &'a Value, keywords: &Keywords) -> Type {
        let map_type = match source["x-kubernetes-map-type"].text() {
            "atomic" => Some(MapType::Atomic),
            "granular" => Some(MapType::Granular),
            _ => None,
        };
        let (properties, values) = (&source["properties"], &source["additionalProperties"]);
        if values.as_map().is_some() && !keywords.embedded {
            return Type::Map(MapOf { values: self.part(values), map_type });
        }
        let declared = properties.entries().filter(|(name, _)| !(keywords.embedded && *name == "metadata"));
        let mut fields: Vec<_> = declared.map(|(name, source)| field(name, self.part(source), keywords)).collect();
        if keywords.embedded {
            let implied = ["apiVersion", "kind"].into_iter().filter(|name| !properties.has(name));
            fields.extend(implied.map(|name| field(name, Type::String.into(), keywords)));
            let metadata = builtin::named("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta");
            fields.extend(metadata.map(|metadata| field("metadata", metadata, keywords)));
        }
        Type::Struct(Struct::new(fields, map_type))
    }
}

fn field(name: &str, schema: SchemaRef, parent: &Keywords) -> Field {
    let default = schema.keywords.as_ref().and_then(|keywords| keywords.default.clone());
    Field { required: parent.required.iter().any(|each| each == name), default, ..Field::new(name, schema) }
}

fn leads(source: &Value, ty: &Type, keywords: &Keywords) -> Leads {
    let children: Vec<&SchemaRef> = match ty {
        Type::List(list) => vec![&list.items],
        Type::Map(map) => vec![&map.values],
        Type::Struct(fields) => fields.fields().iter().map(|field| &field.schema).chain(&keywords.metadata).collect(),
        _ => Vec::new(),
    };
    let below = |test: fn(Leads) -> bool| children.iter().any(|child| child.says(|child| test(child.leads_to)));
    Leads {
        default: source.has("default") || below(|leads| leads.default),
        resource: keywords.embedded || below(|leads| leads.resource),
        unique_items: matches!(source["x-kubernetes-list-type"].text(), "set" | "map")
            || below(|leads| leads.unique_items),
    }
}
