//! What ConfigMaps and Secrets have in common.

use keelplane_object::{Value, check::Field, names};

/// The most that the values of one ConfigMap or Secret may hold together.
pub(super) const MAX_BYTES: usize = 1 << 20;

pub(super) fn validate_keys(data: Field) {
    for (key, entry) in data.entries() {
        entry.key_is(key, names::config_key);
    }
}

/// Once `immutable` is true, it stays so and none of `fields` can change.
pub(super) fn validate_immutability(object: Field, fields: &[&'static str]) {
    if object.field("immutable").old().is_some_and(Value::is_true) {
        for field in ["immutable"].iter().chain(fields).map(|name| object.field(name)) {
            field.when(field.is_changed()).forbidden("field is immutable when `immutable` is set");
        }
    }
}

/// The bytes that a map's base64 values stand for.
pub(super) fn decoded_size(data: Field) -> usize {
    data.value().entries().map(|(_, value)| value.text().trim_end_matches('=').len() * 3 / 4).sum()
}
