//! How ownership divides a value.
//!
//! An object divides into its fields unless it is atomic. A list is whole unless it is a set or a map, whose items
//! are told apart by their values or their keys. Where no schema reaches, objects divide and lists do not. A value of
//! a type that its schema no longer allows is whole too, so an object can outlive a change of its definition.

use keelplane_object::{Text, Value};
use keelplane_schema::{ListType, MapType, Schema, Type};

use super::{FieldSet, step::Step};

/// Values that lie deeper are whole. A field set nests as deep as its object, and has to fit inside it.
const MAX_DEPTH: u16 = 1000;

/// A place in a schema.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    /// `None` where any value may stand.
    pub schema: Option<&'a Schema>,
    /// Whether the parent's schema names this field, as opposed to allowing any key.
    pub is_declared: bool,
    /// Whether this place, or one around it, preserves unknown fields.
    is_open: bool,
    /// What the field that leads here says, over what its type says.
    map_type: Option<MapType>,
    depth: u16,
}

/// A value as ownership sees it.
#[derive(Clone, Copy)]
pub(super) enum Parts<'v> {
    /// It is owned, compared and replaced as a whole.
    Whole,
    /// Sorted by name.
    Fields(&'v [(Text, Value)]),
    Items(&'v [Value]),
}

impl<'a> Shape<'a> {
    pub(super) fn of(schema: &'a Schema) -> Self {
        Self { schema: None, is_declared: false, is_open: false, map_type: None, depth: 0 }.descend(Some(schema))
    }

    pub(super) fn parts(self, value: &Value) -> Parts<'_> {
        match (value, self.ty()) {
            _ if self.depth > MAX_DEPTH => Parts::Whole,
            (Value::Object(map), Type::Struct(_) | Type::Map(_) | Type::Any) if !self.is_atomic() => {
                Parts::Fields(map.as_slice())
            }
            (Value::Array(items), Type::List(_)) if !self.is_atomic() => Parts::Items(items),
            _ => Parts::Whole,
        }
    }

    pub(super) fn field(self, name: &str) -> Self {
        match self.ty() {
            Type::Map(map) => self.descend(Some(&map.values)),
            Type::Struct(fields) => fields.field(name).map_or(self.descend(None), |field| Self {
                is_declared: true,
                map_type: field.map_type,
                ..self.descend(Some(&field.schema))
            }),
            _ => self.descend(None),
        }
    }

    pub(super) fn item(self) -> Self {
        self.descend(self.schema.and_then(Schema::as_list).map(|list| &*list.items))
    }

    /// Whether an object here may have fields that the schema does not name.
    pub(super) fn takes_any_field(self) -> bool {
        let Type::Struct(fields) = self.ty() else { return true };
        let additional = self.schema.and_then(|schema| schema.keywords.as_ref()?.additional_properties);
        additional.unwrap_or(self.is_open || fields.fields().is_empty())
    }

    /// The names of the fields that identify an item of this list. A set has none.
    pub(super) fn keys(self) -> &'a [Text] {
        match self.schema.and_then(|schema| schema.as_list()?.list_type.as_ref()) {
            Some(ListType::Map(keys)) => keys,
            _ => &[],
        }
    }

    /// What an item of this list has for a key: its own value, or the default that it is going to be given.
    pub(super) fn key<'v>(self, item: &'v Value, name: &str) -> Option<&'v Value>
    where
        'a: 'v,
    {
        item.get(name).or_else(|| self.item().schema?.field(name)?.default.as_ref())
    }

    /// The step from this list to one of its items.
    pub(super) fn step_to(self, item: &Value) -> Step {
        let entry = |name: &'a Text| Some((name, self.key(item, name)?));
        match self.keys() {
            [] => Step::by_value(item),
            keys if keys.is_sorted() => Step::by_keys(keys.iter().filter_map(entry)),
            keys => {
                let mut entries: Vec<_> = keys.iter().filter_map(entry).collect();
                entries.sort_unstable_by_key(|(name, _)| *name);
                Step::by_keys(entries)
            }
        }
    }

    /// The items of this list by their steps. A stored list may have several under one, which keep their order.
    pub(super) fn sorted(self, items: &[Value]) -> Vec<(Step, &Value)> {
        let mut sorted: Vec<_> = items.iter().map(|item| (self.step_to(item), item)).collect();
        sorted.sort_by(|a, b| a.0.cmp(&b.0));
        sorted
    }

    /// What applying `value` claims: its leaves, and the items and map entries that hold them.
    pub(super) fn fields(self, value: &Value) -> FieldSet {
        let mut set = FieldSet::default();
        match self.parts(value) {
            Parts::Whole | Parts::Fields([]) => set.is_member = true,
            Parts::Fields(fields) => {
                for (name, value) in fields {
                    let shape = self.field(name);
                    let mut below = shape.fields(value);
                    below.is_member |= !shape.is_declared;
                    set.push(|| Step::Field(name.clone()), below);
                }
            }
            Parts::Items(items) => {
                for twins in self.sorted(items).chunk_by(|a, b| a.0 == b.0) {
                    let mut below = if let [(_, only)] = twins { self.item().fields(only) } else { FieldSet::LEAF };
                    below.is_member = true;
                    set.push(|| twins[0].0.clone(), below);
                }
            }
        }
        set
    }

    /// Gives whoever owns a part of a value that has since become atomic the whole of it.
    pub(super) fn collapse(self, set: &mut FieldSet) {
        if self.is_atomic() {
            *set = FieldSet::LEAF;
        } else if self.schema.is_some() {
            for (step, below) in set.children_mut().filter(|(_, below)| !below.children().is_empty()) {
                match step {
                    Step::Field(name) => self.field(name).collapse(below),
                    Step::Item(_) => self.item().collapse(below),
                }
            }
        }
    }

    fn ty(self) -> &'a Type {
        self.schema.map_or(&Type::Any, |schema| &schema.ty)
    }

    fn is_atomic(self) -> bool {
        match self.ty() {
            Type::Struct(fields) => self.map_type.or(fields.map_type) == Some(MapType::Atomic),
            Type::Map(map) => self.map_type.or(map.map_type) == Some(MapType::Atomic),
            Type::List(list) => matches!(list.list_type, None | Some(ListType::Atomic)),
            _ => false,
        }
    }

    fn descend(self, schema: Option<&'a Schema>) -> Self {
        let is_open = match schema.map(|schema| schema.keywords.as_deref()) {
            Some(Some(keywords)) => self.is_open || keywords.preserves_unknown,
            // The metadata of an embedded resource is a built-in type, and as closed as ever.
            Some(None) => false,
            None => true,
        };
        Self { schema, is_declared: false, is_open, map_type: None, depth: self.depth.saturating_add(1) }
    }
}

/// Whether two values mean the same, however their numbers and raw parts are spelled.
pub(super) fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.as_slice().iter().zip(b.as_slice()).all(|(a, b)| a.0 == b.0 && same(&a.1, &b.1))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Int(_), Value::Float(_)) | (Value::Float(_), Value::Int(_)) => a.as_f64() == b.as_f64(),
        _ if a == b => true,
        (Value::Raw(raw), other) | (other, Value::Raw(raw)) => raw.parse().is_ok_and(|parsed| same(&parsed, other)),
        _ => false,
    }
}
