//! What both kinds of class hold: the name of a driver, and parameters for it. Neither can change.

use keelplane_object::{Fault, Value, check::Field, names};

const MAX_PARAMETERS: usize = 512;
pub(super) const MAX_MAP_BYTES: usize = 256 * 1024;

pub(super) fn validate_driver(name: Field) {
    name.required().is(|name| names::qualified_name(&name.to_lowercase()));
    fixed(name);
}

pub(super) fn validate_parameters(parameters: Field) {
    fixed(parameters);
    if parameters.value().entries().len() > MAX_PARAMETERS {
        parameters.fault(Fault::TooLong, format_args!("may not have more than {MAX_PARAMETERS} entries"));
        return;
    }
    parameters.must(!parameters.value().has(""), "a key may not be empty");
    parameters.max_total_bytes(size(parameters.value()), MAX_MAP_BYTES);
}

/// Like [`Field::immutable`], where Kubernetes gives the reason `Forbidden`.
pub(super) fn fixed(field: Field) {
    field.when(field.is_changed()).forbidden("updates to this field are forbidden");
}

/// The bytes in the keys and values of a map.
pub(super) fn size(map: &Value) -> usize {
    map.entries().map(|(key, value)| key.len() + value.text().len()).sum()
}
