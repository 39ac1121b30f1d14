//! List types: the items of a set or a map must have an identity.

use std::collections::HashSet;

use keelplane_object::{Fault, check::Field};

use super::{LIST_KEYS, LIST_TYPE, MAP_TYPE, needs_type, subschema};

pub(super) fn validate(node: Field) {
    let list_type = node.field(LIST_TYPE);
    if node.value().has(LIST_KEYS) {
        let why = format_args!("must be map if {LIST_KEYS} is non-empty");
        list_type.when(!list_type.is_set()).fault(Fault::Required, why);
        list_type.optional().must(list_type.text() == "map", why);
    }
    if !list_type.is_set() {
        return;
    }
    list_type.one_of(&["atomic", "set", "map"]);
    needs_type(node, "array", format_args!("{LIST_TYPE} is specified"));
    match list_type.text() {
        "set" => set_members(node.field("items").when(node.value()["type"] == "array")),
        "map" => map_items(node),
        _ => return,
    }
    let nullable = node.field("items").field("nullable").optional();
    nullable.forbidden(format_args!("cannot be nullable when {LIST_TYPE} is {}", list_type.text()));
}

fn set_members(members: Field) {
    let merging = match members.value()["type"].text() {
        "array" => members.field(LIST_TYPE).optional(),
        "object" => members.field(MAP_TYPE),
        _ => return,
    };
    merging.must(merging.text() == "atomic", format_args!("must be atomic as item of a list with {LIST_TYPE}=set"));
}

fn map_items(list: Field) {
    let keys = list.field(LIST_KEYS).required_because(format_args!("must not be empty if {LIST_TYPE} is map"));
    let Some(items) = subschema(list, "items") else {
        let why = format_args!("must have a single schema if {LIST_TYPE} is map");
        list.field("items").required_because(why).invalid(why);
        return;
    };
    let is_object = items.value()["type"] == "object";
    items.field("type").must(is_object, format_args!("must be object if parent array's {LIST_TYPE} is map"));

    let required: HashSet<&str> = items.value()["required"].texts().collect();
    let mut seen = HashSet::new();
    for name in keys.value().texts() {
        let key = items.field("properties").key(name);
        keys.when(is_object)
            .must(key.is_set(), "entries must all be names of item properties")
            .must(seen.insert(name), "must not contain duplicate entries");
        map_key(key.optional(), required.contains(name));
    }
}

fn map_key(key: Field, is_required: bool) {
    let ty = key.field("type");
    ty.must(
        !matches!(ty.text(), "array" | "object"),
        format_args!("must be a scalar type if parent array's {LIST_TYPE} is map"),
    );
    let why = format_args!("this property is in {LIST_KEYS}, so it");
    key.field("nullable").optional().forbidden(format_args!("{why} cannot be nullable"));
    key.field("default")
        .when(!is_required && !key.value().has("default"))
        .fault(Fault::Required, format_args!("{why} must have a default or be a required property"));
}
