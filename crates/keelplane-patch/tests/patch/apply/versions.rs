//! Managers that write in versions whose fields have different names.

use keelplane_object::{Status, Value, value};
use keelplane_patch::apply::Versions;
use keelplane_schema::{Schema, SchemaRef};

use super::{manifest, owned, schema, writer};

/// `spec.size` in v1 is `spec.count` in v2.
struct Renaming {
    schema: SchemaRef,
    is_down: bool,
}

impl Versions for Renaming {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        ["v1", "v2"].contains(&api_version).then_some(&self.schema)
    }

    fn convert<const N: usize>(&self, objects: [&Value; N], api_version: &str) -> Result<[Value; N], Status> {
        if self.is_down {
            return Err(Status::internal("the converter is down"));
        }
        let (from, to) = if api_version == "v1" { ("count", "size") } else { ("size", "count") };
        Ok(objects.map(|object| {
            let mut object = object.clone();
            object.set("apiVersion", api_version);
            if let Some(spec) = object.get_mut("spec").filter(|spec| spec.has(from)) {
                let moved = spec.take(from);
                spec.set(to, moved);
            }
            object
        }))
    }
}

impl Renaming {
    fn new() -> Self {
        Self {
            schema: schema(&value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})),
            is_down: false,
        }
    }

    fn apply(&self, live: Option<&Value>, manager: &str, api_version: &str, spec: Value) -> Result<Value, Status> {
        let live = live.map(|live| self.convert([live], api_version)).transpose()?.map(|[live]| live);
        writer(manager, api_version, &self.schema, 0).apply(live.as_ref(), &manifest(api_version, &spec), false, self)
    }
}

#[test]
fn a_conflict_is_found_under_the_name_that_the_owner_uses() {
    let kind = Renaming::new();
    let object = kind.apply(None, "ann", "v1", value!({"size": 1})).unwrap();
    let refusal = kind.apply(Some(&object), "bob", "v2", value!({"count": 2})).unwrap_err();
    assert!(refusal.message.ends_with(r#"conflict with "ann": .spec.size"#), "{refusal}");
}

#[test]
fn a_field_stays_while_it_is_owned_under_any_name() {
    let kind = Renaming::new();
    let object = kind.apply(None, "ann", "v1", value!({"size": 1, "note": "x"})).unwrap();
    let object = kind.apply(Some(&object), "bob", "v2", value!({"count": 1})).unwrap();
    let object = kind.apply(Some(&object), "ann", "v1", Value::Null).unwrap();
    assert_eq!(object["spec"], value!({"size": 1}));
    let object = kind.apply(Some(&object), "bob", "v1", value!({"other": 2})).unwrap();
    assert_eq!(object["spec"], value!({"other": 2}));
}

#[test]
fn an_update_keeps_the_owners_that_it_cannot_convert_for() {
    let mut kind = Renaming::new();
    let object = kind.apply(None, "ann", "v2", value!({"count": 1})).unwrap();
    let [live] = kind.convert([&object], "v1").unwrap();
    kind.is_down = true;
    let sent = manifest("v1", &value!({"size": 1, "note": "x"}));
    let owners = writer("eve", "v1", &kind.schema, 1).update(Some(&live), &sent, &kind).unwrap();
    let updated = value!({"metadata": {"managedFields": owners}});
    assert_eq!((owned(&updated, "ann"), owned(&updated, "eve")), (value!({"f:count": {}}), value!({"f:note": {}})));
    assert_eq!(writer("bob", "v1", &kind.schema, 1).apply(Some(&live), &sent, true, &kind).unwrap_err().code, 500);
}
