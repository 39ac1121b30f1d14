//! The keywords that describe a type or a field by itself, apart from what it contains.

use keelplane_object::{Value, value};

use super::Dialect;
use crate::{Field, ListType, MapType, Type};

pub(super) fn of_type(ty: &Type, dialect: Dialect) -> Value {
    match ty {
        Type::Quantity if dialect == Dialect::V2 => value!({"type": "string"}),
        Type::IntOrString if dialect == Dialect::V2 => value!({"type": "string", "format": "int-or-string"}),
        Type::Bool => value!({"type": "boolean"}),
        Type::Int32 => value!({"type": "integer", "format": "int32"}),
        Type::Int64 => value!({"type": "integer", "format": "int64"}),
        Type::Number => value!({"type": "number", "format": "double"}),
        Type::String => value!({"type": "string"}),
        Type::Bytes => value!({"type": "string", "format": "byte"}),
        Type::Time | Type::MicroTime => value!({"type": "string", "format": "date-time"}),
        Type::Quantity => value!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
        Type::IntOrString => value!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]}),
        Type::Any | Type::Union(_) => Value::object(),
        Type::Raw => value!({"type": "object"}),
        Type::List(list) => array(list.list_type.as_ref()),
        Type::Map(map) => with_map_type(value!({"type": "object"}), map.map_type),
        Type::Struct(fields) => with_map_type(value!({"type": "object"}), fields.map_type),
    }
}

pub(super) fn of_field(field: &Field) -> Value {
    let mut keywords = with_map_type(Value::object(), field.map_type);
    keywords.set("default", field.default.as_ref());
    keywords.set("x-kubernetes-patch-strategy", field.patch.strategy);
    keywords.set("x-kubernetes-patch-merge-key", field.patch.merge_key);
    keywords
}

fn array(list_type: Option<&ListType>) -> Value {
    match list_type {
        None => value!({"type": "array"}),
        Some(ListType::Atomic) => value!({"type": "array", "x-kubernetes-list-type": "atomic"}),
        Some(ListType::Set) => value!({"type": "array", "x-kubernetes-list-type": "set"}),
        Some(ListType::Map(keys)) => {
            value!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys.clone()})
        }
    }
}

fn with_map_type(mut keywords: Value, map_type: Option<MapType>) -> Value {
    let name = map_type.map(|map_type| if map_type == MapType::Atomic { "atomic" } else { "granular" });
    keywords.set("x-kubernetes-map-type", name);
    keywords
}
