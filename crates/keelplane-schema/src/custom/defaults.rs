//! Defaults, which apply from the top down: one that makes an object lets those of its fields apply too.

use keelplane_object::Value;

use crate::{Schema, Struct};

/// Gives defaults to the fields that are absent, and to the values that are null and may not be.
pub fn default(schema: &Schema, value: &mut Value) {
    let Some(keywords) = schema.keywords.as_deref().filter(|keywords| keywords.leads_to.default) else { return };
    if let Some(default) = keywords.default.as_ref().filter(|_| value.is_null() && !keywords.nullable) {
        value.clone_from(default);
    }
    match (value, schema.items()) {
        (Value::Array(items), Some(schema)) => items.iter_mut().for_each(|item| default(schema, item)),
        (Value::Object(map), _) => {
            let fields = schema.as_struct().map_or(&[][..], Struct::fields);
            let of_fields = fields.iter().filter_map(|field| Some((field.name.as_str(), field.default.as_ref()?)));
            let of_metadata =
                keywords.metadata.as_ref().and_then(|metadata| metadata.keywords.as_ref()?.default.as_ref());
            for (name, default) in of_fields.chain(of_metadata.map(|default| ("metadata", default))) {
                if !map.contains_key(name) {
                    map.insert(name, default);
                }
            }
            for (key, value) in map.iter_mut() {
                if let Some(schema) = schema.declared(key) {
                    default(schema, value);
                }
            }
        }
        _ => {}
    }
}
