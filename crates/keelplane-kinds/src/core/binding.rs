//! Binding, the command with which a scheduler gives a pod its node.

use keelplane_object::check::Field;

use crate::{Kind, Strategy};

pub(crate) fn kind() -> Kind {
    Kind::namespaced("v1", "Binding", "bindings").strategy(Binding).command()
}

struct Binding;

impl Strategy for Binding {
    fn validate(&self, binding: Field) {
        let target = binding.field("target");
        target.field("kind").optional().one_of(&["Node"]);
        target.field("name").required();
    }
}
