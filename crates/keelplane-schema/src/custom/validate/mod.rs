//! Whether a custom object fits its schema.
//!
//! There are three checks, which differ in what an update is forgiven:
//!
//! | Check | Forgiven |
//! |---|---|
//! | [`values`]: OpenAPI's keywords | a fault inside any value that the update leaves as it was |
//! | [`lists`]: no repeats in sets and maps | all repeats, if the old object has one anywhere |
//! | [`resources`]: the type and metadata of embedded resources | nothing |

mod defaults;
mod findings;
mod lists;
mod numbers;
mod resources;
mod values;

use keelplane_object::{Fault, check::Field};

pub use defaults::validate_defaults;
pub(super) use numbers::Range;

use super::Keywords;
use crate::{Schema, Type};

/// Validation rules are typed and priced by the schema, so they do not run on an object with one of these faults.
const BLOCKING: [Fault; 5] = [Fault::NotSupported, Fault::Required, Fault::TooLong, Fault::TooMany, Fault::TypeInvalid];

/// Reports all that is wrong with an object, apart from its own metadata. Says whether validation rules may run.
pub fn validate(schema: &Schema, object: Field) -> bool {
    values::validate(schema, object);
    for_children(schema, object, &mut resources::validate);
    lists::validate(schema, object);
    !object.has_reported(&BLOCKING)
}

/// Like [`validate`], for a write to `/status`.
pub fn validate_status(schema: &Schema, object: Field) -> bool {
    let status = object.field("status");
    if let Some(schema) = schema.child("status").filter(|_| status.is_set()) {
        values::validate(schema, status);
    }
    lists::validate(schema, object);
    !object.has_reported(&BLOCKING)
}

/// Visits the values directly inside `field` that the schema describes.
fn for_children(schema: &Schema, field: Field, visit: &mut impl FnMut(&Schema, Field)) {
    match &schema.ty {
        Type::List(list) => field.items().for_each(|item| visit(&list.items, item)),
        Type::Map(map) => field.entries().for_each(|(_, entry)| visit(&map.values, entry)),
        _ => {
            let described = field.value().entries().filter_map(|(name, _)| Some((name, schema.declared(name)?)));
            for (name, schema) in described.filter(|(_, schema)| schema.says(has_parts_to_check)) {
                visit(schema, field.property(name));
            }
        }
    }
}

fn has_parts_to_check(keywords: &Keywords) -> bool {
    keywords.leads_to.resource || keywords.leads_to.unique_items
}
