//! Reads one type of `types.txt`, whose format `tools/schemagen/README.md` describes.

use keelplane_object::{Text, Value, json};

use super::named;
use crate::{Field, List, ListType, MapOf, MapType, PatchStrategy, Presence, Schema, SchemaRef, Struct, Type};

/// `text` is the type's paragraph without the name. Only references to other types are made, so this never recurses.
pub(super) fn read(name: &'static str, text: &'static str) -> Option<Schema> {
    let (head, body) = text.split_once('\n').unwrap_or((text, ""));
    let (shape, facts) = head.split_once(' ').unwrap_or((head, ""));
    let ty = match shape {
        "struct" => Type::Struct(fields(body, &Facts::read(facts)?)?),
        "union" => Type::Union(fields(body, &Facts::default())?),
        scalar_name => scalar(scalar_name)?,
    };
    let mut schema = Schema::new(ty);
    schema.name = Some(name);
    Some(schema)
}

fn fields(body: &'static str, facts: &Facts) -> Option<Struct> {
    let (fields, numbers): (_, Vec<_>) = body.lines().map(field).collect::<Option<_>>()?;
    let mut fields = Struct::new(fields, facts.map_type);
    for (name, number) in numbers.into_iter().filter(|(_, number)| *number != "-") {
        let route = number.split('.').map(|step| step.parse().ok()).collect::<Option<Vec<_>>>()?;
        let position = fields.position(name)?;
        fields.layout.place(&route, position)?;
    }
    Some(fields)
}

/// A field, with its name and its protobuf number.
fn field(line: &'static str) -> Option<(Field, (&'static str, &'static str))> {
    let mut words = line.trim_start().splitn(5, ' ');
    let (name, number, presence, shape) = (words.next()?, words.next()?, words.next()?, words.next()?);
    let mut facts = Facts::read(words.next().unwrap_or_default())?;
    let presence = match presence {
        "optional" => Presence::Optional,
        "omitzero" => Presence::OmitZero,
        "nullable" => Presence::Nullable,
        "always" => Presence::Always,
        _ => return None,
    };
    let schema = reference(shape, &mut facts)?;
    let Facts { required, default, map_type, patch, .. } = facts;
    Some((Field { name: Text::const_new(name), schema, presence, required, default, map_type, patch }, (name, number)))
}

/// Takes from `facts` those that belong to the type and not to the field.
fn reference(shape: &'static str, facts: &mut Facts) -> Option<SchemaRef> {
    let mut list = |items, wrapped| {
        let list_type = facts.list_type.take();
        Some(Type::List(List { items: reference(items, facts)?, list_type, wrapped }).into())
    };
    if let Some(items) = shape.strip_prefix("[]") {
        list(items, false)
    } else if let Some(items) = shape.strip_prefix("[wrapped]") {
        list(items, true)
    } else if let Some(values) = shape.strip_prefix("{}") {
        let map_type = facts.map_type.take();
        Some(Type::Map(MapOf { values: reference(values, facts)?, map_type }).into())
    } else if let Some(ty) = scalar(shape) {
        let mut schema = Schema::new(ty);
        schema.allowed = std::mem::take(&mut facts.allowed);
        Some(schema.into())
    } else {
        named(shape)
    }
}

fn scalar(name: &str) -> Option<Type> {
    Some(match name {
        "bool" => Type::Bool,
        "int32" => Type::Int32,
        "int64" => Type::Int64,
        "number" => Type::Number,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "time" => Type::Time,
        "microtime" => Type::MicroTime,
        "quantity" => Type::Quantity,
        "intorstring" => Type::IntOrString,
        "any" => Type::Any,
        "raw" => Type::Raw,
        _ => return None,
    })
}

/// The optional words at the end of a line.
#[derive(Default)]
struct Facts {
    required: bool,
    default: Option<Value>,
    allowed: Vec<Value>,
    list_type: Option<ListType>,
    map_type: Option<MapType>,
    patch: PatchStrategy,
}

impl Facts {
    fn read(words: &'static str) -> Option<Self> {
        let mut facts = Self::default();
        for word in words.split_ascii_whitespace() {
            match word.split_once('=').unwrap_or((word, "")) {
                ("required", "") => facts.required = true,
                ("default", value) => facts.default = Some(json::parse(value.as_bytes()).ok()?),
                ("enum", values) => facts.allowed = json::parse(values.as_bytes()).ok()?.items().to_vec(),
                ("list", "atomic") => facts.list_type = Some(ListType::Atomic),
                ("list", "set") => facts.list_type = Some(ListType::Set),
                ("keys", keys) => facts.list_type = Some(ListType::Map(keys.split(',').map(Text::from).collect())),
                ("map", "atomic") => facts.map_type = Some(MapType::Atomic),
                ("map", "granular") => facts.map_type = Some(MapType::Granular),
                ("patch", strategy) => facts.patch.strategy = Some(strategy),
                ("mergekey", key) => facts.patch.merge_key = Some(key),
                _ => return None,
            }
        }
        Some(facts)
    }
}
