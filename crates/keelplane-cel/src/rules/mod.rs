//! The validation rules of custom kinds: `x-kubernetes-validations`.

mod compile;
mod definition;
mod field_path;
mod object;

use std::sync::OnceLock;

use compile::Compiled;
pub use definition::{check_rule_fields, check_rules, check_rules_on_defaults};
use keelplane_object::{FieldError, Text, Value, check::Field};
use keelplane_schema::{Rule, Schema, SchemaRef, Type as Shape};

/// The rules of one version of a custom kind. Those of each field are compiled when an object first has that field.
pub struct Rules {
    schema: SchemaRef,
    root: OnceLock<Option<Node>>,
}

impl Rules {
    /// Does not look at the schema yet.
    pub fn new(schema: SchemaRef) -> Self {
        Self { schema, root: OnceLock::new() }
    }

    /// Reports each rule that the object breaks.
    pub fn validate(&self, object: Field) {
        if let Some(root) = self.root() {
            object::validate(root, &self.schema, object);
        }
    }

    /// Reports that the object is too broken for its rules to run, if it has any.
    pub fn skip(&self, object: Field) {
        let why = "some validation rules were not checked because the object was invalid; \
                   correct the existing errors to complete validation";
        object.when(self.root().is_some()).report(|_| FieldError::invalid(object::ROOT, Value::Null, why));
    }

    fn root(&self) -> Option<&Node> {
        self.root.get_or_init(|| Node::of(&self.schema)).as_ref()
    }
}

/// A part of a schema that has rules, or leads to some.
struct Node {
    compiled: OnceLock<Box<[Result<Compiled, String>]>>,
    children: Box<[(Edge, Node)]>,
}

/// The way from a schema to one within it.
enum Edge {
    Property(Text),
    Items,
    Values,
}

impl Node {
    fn of(schema: &Schema) -> Option<Self> {
        let children: Box<[_]> =
            children(schema).into_iter().filter_map(|(edge, child)| Some((edge, Self::of(child)?))).collect();
        (!children.is_empty() || !rules(schema).is_empty()).then(|| Self { compiled: OnceLock::new(), children })
    }
}

fn rules(schema: &Schema) -> &[Rule] {
    schema.keywords.as_ref().map_or(&[], |keywords| &keywords.rules)
}

/// What the definition declares directly within a schema.
fn children(schema: &Schema) -> Vec<(Edge, &Schema)> {
    match &schema.ty {
        Shape::List(list) => vec![(Edge::Items, &*list.items)],
        Shape::Map(map) => vec![(Edge::Values, &*map.values)],
        Shape::Struct(object) => (object.fields().iter())
            .filter_map(|field| Some((Edge::Property(field.name.clone()), schema.declared(&field.name)?)))
            .collect(),
        _ => Vec::new(),
    }
}
