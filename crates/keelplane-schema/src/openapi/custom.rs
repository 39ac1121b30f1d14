//! The schemas of custom kinds: the definition's own text, completed with what every object has.

use keelplane_object::{Text, Value, format_text, split_api_version, value};

use super::{Components, Dialect, annotated, group_version_kind, unless_empty};
use crate::builtin;

const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "not", "oneOf"];

/// Built-in kinds that lend their metadata, and its descriptions, to custom ones.
const AN_OBJECT: &str = "ConfigMap";
const A_LIST: &str = "Status";

/// One version of a custom kind.
pub struct CustomKind<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub list_kind: &'a str,
    /// Its `openAPIV3Schema`, which is structural.
    pub schema: Value,
    /// The dotted paths that field selectors may name.
    pub selectable: Vec<&'a str>,
}

impl Components<'_> {
    /// Adds a custom kind and its list, and returns references to the two.
    pub fn define(&mut self, mut custom: CustomKind) -> [Value; 2] {
        let mut schema = std::mem::take(&mut custom.schema);
        if self.dialect == Dialect::V2 && schema[PRESERVES].is_true() {
            schema = value!({"type": "object"});
        } else {
            self.publish(&mut schema);
            self.add_header(&mut schema, AN_OBJECT);
        }
        let object = self.add(&custom, custom.kind, schema);
        let mut list = value!({
            "description": format_text!("{} is a list of {}", custom.list_kind, custom.kind),
            "type": "object",
            "required": ["items"],
            "properties": {"items": {"description": "The objects in this list.", "type": "array", "items": &object}},
        });
        self.add_header(&mut list, A_LIST);
        [object, self.add(&custom, custom.list_kind, list)]
    }

    fn add(&mut self, custom: &CustomKind, kind: &str, mut schema: Value) -> Value {
        let selectable = custom.selectable.iter().map(|&path| value!({"fieldPath": path}));
        schema.set("x-kubernetes-selectable-fields", unless_empty(selectable.collect()));
        schema.set("x-kubernetes-group-version-kind", vec![group_version_kind(custom.api_version, kind)]);
        let name = component_name(custom.api_version, kind);
        let reference = self.dialect.reference(&name);
        self.defined.push((name, schema));
        reference
    }

    /// Rewrites a node, and all below it, as Kubernetes shows it to clients.
    fn publish(&mut self, node: &mut Value) {
        drop_illustrations(node);
        match self.dialect {
            Dialect::V2 => loosen(node),
            Dialect::V3 => unfold_int_or_string(node),
        }
        for child in children(node) {
            self.publish(child);
        }
        let is_opaque = self.dialect == Dialect::V2 && node[PRESERVES].is_true();
        if node[EMBEDDED].is_true() && !is_opaque {
            self.add_header(node, AN_OBJECT);
            for name in ["kind", "apiVersion"] {
                if !node["required"].texts().any(|required| required == name) {
                    node.array_mut("required").push(name.into());
                }
            }
        }
    }

    /// Adds `apiVersion`, `kind` and `metadata`, as the kind `model` has them and whatever the definition says.
    fn add_header(&mut self, node: &mut Value, model: &str) {
        let model = builtin::known("v1", model);
        let fields = ["apiVersion", "kind", "metadata"].into_iter().filter_map(|name| model.field(name));
        for field in fields {
            let mut notes = Value::object();
            notes.set("description", self.description(model.name.unwrap_or_default(), &field.name));
            let property = annotated(self.mention(&field.schema), notes, self.dialect);
            node.object_mut("properties").set(&field.name, property);
        }
    }
}

/// Such as `com.example.toys.v1.Widget`.
fn component_name(api_version: &str, kind: &str) -> Text {
    let (group, version) = split_api_version(api_version);
    Vec::from_iter(group.rsplit('.').chain([version, kind])).join(".").into()
}

/// The schemas of what a value contains.
fn children(node: &mut Value) -> impl Iterator<Item = &mut Value> {
    let keywords = node.as_map_mut().into_iter().flat_map(|keywords| keywords.iter_mut());
    keywords.flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties", Value::Object(properties)) => properties.values_mut().collect(),
        ("items" | "additionalProperties", schema @ Value::Object(_)) => vec![schema],
        _ => Vec::new(),
    })
}

/// Drops the keywords that Kubernetes does not publish, from a node and from the whole of its junctors.
fn drop_illustrations(node: &mut Value) {
    fn drop_deeply(branch: &mut Value) {
        drop_illustrations(branch);
        children(branch).for_each(drop_deeply);
    }
    node.take("example");
    node.take("externalDocs");
    for junctor in JUNCTORS {
        match node.get_mut(junctor) {
            Some(Value::Array(branches)) => branches.iter_mut().for_each(drop_deeply),
            Some(branch) => drop_deeply(branch),
            None => {}
        }
    }
}

/// Says in plain OpenAPI what `x-kubernetes-int-or-string` means, unless the definition has.
fn unfold_int_or_string(node: &mut Value) {
    if !node[INT_OR_STRING].is_true() {
        return;
    }
    let either = value!([{"type": "integer"}, {"type": "string"}]);
    if node["anyOf"] == either || node["allOf"][0]["anyOf"] == either {
        return;
    }
    if node.has("anyOf") {
        node.array_mut("allOf").insert(0, value!({"anyOf": either}));
    } else {
        node.set("anyOf", either);
    }
}

/// Drops what v2 cannot say, and whatever would then make a client refuse an object that the server takes.
fn loosen(node: &mut Value) {
    for keyword in JUNCTORS.into_iter().chain(["default"]) {
        node.take(keyword);
    }
    let is_nullable = node.take("nullable").is_true();
    if is_nullable || node[PRESERVES].is_true() {
        node.take("items");
        node.take("properties");
        if is_nullable || matches!(node["type"].text(), "array" | "object") {
            node.take("type");
        }
    }
    // To such a client, a null is a missing field.
    let may_be_null =
        |name: &str| node["properties"].get(name).unwrap_or(&node["additionalProperties"])["nullable"].is_true();
    let required = node["required"].texts().filter(|name| !may_be_null(name)).collect();
    node.set("required", unless_empty(required));
}
