//! Server-side apply, on objects whose `spec` has a schema that each test gives.

mod limits;
mod properties;
mod scenarios;
mod versions;

use keelplane_object::{Meta, Status, Value, time::Time, value};
use keelplane_patch::apply::Writer;
use keelplane_schema::{SchemaRef, custom};

/// One object and its history. Each write is a second later than the last.
struct Subject {
    schema: SchemaRef,
    object: Option<Value>,
    writes: i64,
}

impl Subject {
    fn new(spec_schema: &Value) -> Self {
        Self { schema: schema(spec_schema), object: None, writes: 0 }
    }

    fn apply(&mut self, manager: &str, spec: &Value, force: bool) -> Result<(), Status> {
        self.writes += 1;
        let writer = writer(manager, "v1", &self.schema, self.writes);
        self.object = Some(writer.apply(self.object.as_ref(), &manifest("v1", spec), force, &*self.schema)?);
        Ok(())
    }

    fn update(&mut self, manager: &str, spec: &Value) {
        self.writes += 1;
        let (writer, mut sent) = (writer(manager, "v1", &self.schema, self.writes), manifest("v1", spec));
        let owners = writer.update(self.object.as_ref(), &sent, &*self.schema).unwrap();
        sent.metadata_mut().set("managedFields", owners);
        self.object = Some(sent);
    }

    fn object(&self) -> &Value {
        self.object.as_ref().unwrap_or(Value::NULL)
    }
}

fn schema(spec_schema: &Value) -> SchemaRef {
    custom::compile(&value!({"type": "object", "properties": {"spec": spec_schema}}))
}

fn writer<'a>(manager: &'a str, api_version: &'a str, schema: &'a SchemaRef, second: i64) -> Writer<'a> {
    Writer { manager, api_version, subresource: "", schema, frozen: &[], now: Time::from_unix(second, 0) }
}

fn manifest(api_version: &str, spec: &Value) -> Value {
    let mut manifest = value!({"apiVersion": api_version, "kind": "Thing", "metadata": {"name": "a"}});
    manifest.set("spec", spec);
    manifest
}

/// The FieldsV1 of what a manager owns in the spec, or null.
fn owned(object: &Value, manager: &str) -> Value {
    let entry = object.metadata()["managedFields"].items().iter().find(|entry| entry["manager"] == manager);
    match entry.map(|entry| &entry["fieldsV1"]) {
        Some(Value::Raw(fields)) => fields.parse().unwrap().take("f:spec"),
        _ => Value::Null,
    }
}
