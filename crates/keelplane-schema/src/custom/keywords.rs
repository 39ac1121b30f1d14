//! What a definition says of a value, besides its shape.

use std::sync::Arc;

use keelplane_object::{Text, Value};

use super::{format, pattern::Pattern, validate::Range};
use crate::{Schema, SchemaRef, Type};

/// The keywords of one node of a custom kind's schema. Its `enum` is [`Schema::allowed`].
#[derive(Debug, Default)]
pub struct Keywords {
    /// There is no `type`, so any will do. The node is a struct or a list only if it describes fields or items.
    pub untyped: bool,
    pub nullable: bool,
    /// `x-kubernetes-preserve-unknown-fields`.
    pub preserves_unknown: bool,
    /// An object with `apiVersion`, `kind` and `metadata`: the root, or an `x-kubernetes-embedded-resource`.
    pub embedded: bool,
    /// `additionalProperties` as a boolean. With a schema instead, the node is a [`Type::Map`].
    pub additional_properties: Option<bool>,
    /// What a resource declares of its `metadata`. The field itself has the built-in ObjectMeta's schema.
    pub metadata: Option<SchemaRef>,
    /// Empty if there is none.
    pub format: Text,
    pub default: Option<Value>,
    pub required: Box<[Text]>,
    pub min_length: Option<i64>,
    pub max_length: Option<i64>,
    pub min_items: Option<i64>,
    pub max_items: Option<i64>,
    pub min_properties: Option<i64>,
    pub max_properties: Option<i64>,
    pub rules: Vec<Rule>,
    pub(super) format_check: Option<format::Check>,
    pub(super) pattern: Option<Arc<Pattern>>,
    pub(super) range: Option<Box<Range>>,
    pub(super) junctors: Option<Box<Junctors>>,
    pub(super) leads_to: Leads,
}

/// Further schemas for the same value. They only validate it.
#[derive(Debug)]
pub(super) struct Junctors {
    pub(super) all_of: Vec<SchemaRef>,
    pub(super) any_of: Vec<SchemaRef>,
    pub(super) one_of: Vec<SchemaRef>,
    pub(super) not: Option<SchemaRef>,
}

/// What a node or one below it has, so that a walk can pass over the parts that do not concern it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Leads {
    pub(super) default: bool,
    pub(super) resource: bool,
    /// A list of type set or map.
    pub(super) unique_items: bool,
}

/// One of `x-kubernetes-validations`. Texts that were left out are empty.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub rule: Text,
    pub message: Text,
    pub message_expression: Text,
    pub reason: Option<Text>,
    pub field_path: Text,
    pub optional_old_self: Option<bool>,
}

impl Rule {
    pub(super) fn read(rule: &Value) -> Self {
        Self {
            rule: rule["rule"].text().into(),
            message: rule["message"].text().into(),
            message_expression: rule["messageExpression"].text().into(),
            reason: rule["reason"].as_str().map(Text::new),
            field_path: rule["fieldPath"].text().into(),
            optional_old_self: rule["optionalOldSelf"].as_bool(),
        }
    }
}

impl Schema {
    /// Like [`Self::child`], but for a resource's `metadata` it gives what the definition declares, if anything.
    pub fn declared(&self, key: &str) -> Option<&Schema> {
        match &self.keywords {
            Some(keywords) if keywords.embedded && key == "metadata" => keywords.metadata.as_deref(),
            _ => self.child(key).map(|child| &**child),
        }
    }

    /// The schema of the items, if this is a list.
    pub(super) fn items(&self) -> Option<&Schema> {
        if let Type::List(list) = &self.ty { Some(&list.items) } else { None }
    }

    /// Whether this is a custom node, and `test` holds of its keywords.
    pub(super) fn says(&self, test: impl FnOnce(&Keywords) -> bool) -> bool {
        self.keywords.as_deref().is_some_and(test)
    }
}
