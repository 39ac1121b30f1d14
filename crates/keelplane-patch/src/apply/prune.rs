//! Removing what a manager has given up.
//!
//! An item or a map entry goes with all that is in it, even the fields that others set, once nobody owns the item
//! itself. A declared field is owned by whoever owns anything below it, so it goes with its last owned part.

use keelplane_object::Value;

use super::{
    FieldSet,
    shape::{Parts, Shape},
};

/// Removes the parts of `value` that are in `given_up` and not in `kept`.
pub(super) fn prune(shape: Shape, value: &mut Value, given_up: &FieldSet, kept: &FieldSet) {
    if given_up.children().is_empty() || matches!(shape.parts(value), Parts::Whole) || value.is_empty() {
        return;
    }
    match value {
        Value::Object(map) => {
            map.retain(|name, value| stays(shape.field(name), value, given_up.field(name), kept.field(name)));
        }
        Value::Array(items) => items.retain_mut(|item| {
            let step = shape.step_to(item);
            stays(shape.item(), item, given_up.child(&step), kept.child(&step))
        }),
        _ => {}
    }
    // Kubernetes leaves null in place of a container that it has emptied and cannot remove.
    if value.is_empty() {
        *value = Value::Null;
    }
}

fn stays(shape: Shape, value: &mut Value, given_up: &FieldSet, kept: &FieldSet) -> bool {
    let covers = |set: &FieldSet| if shape.is_declared { !set.is_empty() } else { set.is_member };
    let stays = !covers(given_up) || covers(kept);
    if stays {
        prune(shape, value, given_up, kept);
    }
    stays
}
