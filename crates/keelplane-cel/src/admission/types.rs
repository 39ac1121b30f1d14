//! The types of the variables whose fields are known whatever is written.

use std::sync::LazyLock;

use keelplane_object::{Value, value};
use keelplane_schema::{Field, Schema, SchemaRef, Struct, Type as Shape, custom};

pub(super) static REQUEST: LazyLock<SchemaRef> = LazyLock::new(|| {
    let kind = object(&[("group version kind", &plain("string"))]);
    let resource = object(&[("group version resource", &plain("string"))]);
    let user = object(&[
        ("username uid", &plain("string")),
        ("groups", &custom::compile_part(&strings())),
        ("extra", &custom::compile_part(&value!({"type": "object", "additionalProperties": (strings())}))),
    ]);
    object(&[
        ("kind requestKind", &kind),
        ("resource requestResource", &resource),
        ("subResource requestSubResource name namespace operation", &plain("string")),
        ("userInfo", &user),
        ("dryRun", &plain("boolean")),
        // The one shape whose type is dynamic.
        ("options", &Schema::new(Shape::IntOrString).into()),
    ])
});

/// Less than a Namespace has. Kubernetes does spell `UID` so, although no value has such a field.
pub(super) static NAMESPACE: LazyLock<SchemaRef> = LazyLock::new(|| {
    let (time, strings) = (Schema::new(Shape::Time).into(), custom::compile_part(&strings()));
    let by_key = custom::compile_part(&value!({"type": "object", "additionalProperties": {"type": "string"}}));
    let metadata = object(&[
        ("name generateName namespace UID resourceVersion", &plain("string")),
        ("labels annotations", &by_key),
        ("creationTimestamp deletionTimestamp", &time),
        ("deletionGracePeriodSeconds generation", &plain("integer")),
        ("finalizers", &strings),
    ]);
    let conditions = custom::compile_part(&value!({"type": "array", "items": {"type": "object", "properties": {
        "type": {"type": "string"},
        "status": {"type": "string"},
        "reason": {"type": "string"},
        "message": {"type": "string"},
        "lastTransitionTime": {"type": "string", "format": "date-time"},
    }}}));
    object(&[
        ("metadata", &metadata),
        ("spec", &object(&[("finalizers", &strings)])),
        ("status", &object(&[("phase", &plain("string")), ("conditions", &conditions)])),
    ])
});

/// The type of `variables` itself. Each of a policy's is declared under its whole name, so any other is undefined.
pub(super) static VARIABLES: LazyLock<SchemaRef> = LazyLock::new(|| object(&[]));

/// Each group is the names of some fields, and the type that they share.
fn object(groups: &[(&'static str, &SchemaRef)]) -> SchemaRef {
    let fields =
        groups.iter().flat_map(|&(names, schema)| names.split(' ').map(|name| Field::new(name, schema.clone())));
    Schema::new(Shape::Struct(Struct::new(fields.collect(), None))).into()
}

fn plain(type_name: &str) -> SchemaRef {
    custom::compile_part(&value!({"type": type_name}))
}

fn strings() -> Value {
    value!({"type": "array", "items": {"type": "string"}})
}
