//! ControllerRevision: a piece of JSON that never changes, under a number that may.

use keelplane_object::{Fault, GroupKind, Meta, Value, check::Field, split_api_version};

use crate::{Column, Kind, Strategy};

pub(crate) fn kind() -> Kind {
    Kind::namespaced("apps/v1", "ControllerRevision", "controllerrevisions").strategy(ControllerRevision).columns([
        Column::name(),
        Column::of("Controller", "The object whose history this belongs to.", controller),
        Column::of("Revision", "Its place in that history.", |revision| revision["revision"].int()),
        Column::age(),
    ])
}

struct ControllerRevision;

impl Strategy for ControllerRevision {
    fn validate(&self, revision: Field) {
        revision.field("revision").at_least(0);
        // `data` is raw JSON, so it is compared as text: another key order is a change.
        let data = revision.field("data").immutable();
        let is_object = matches!(data.value(), Value::Raw(json) if json.as_str().starts_with('{'));
        data.when(!data.is_update() && !is_object).fault(Fault::Required, "data must be a JSON object");
    }
}

/// As kubectl names an object: `statefulset.apps/web`.
fn controller(revision: &Value) -> String {
    let Some(owner) = revision.controller() else { return "<none>".into() };
    let kind = GroupKind::new(split_api_version(owner["apiVersion"].text()).0, owner["kind"].text());
    format!("{}/{}", kind.to_string().to_lowercase(), owner["name"].text())
}
