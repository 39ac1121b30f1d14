//! CustomResourceDefinitions in the group `test.io`.

use keelplane_object::{Meta, Value, value};

use super::Client;

pub(crate) const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/// The objects of `definition("Gadget", ..)` in its version `v1`.
pub(crate) const GADGETS: &str = "/apis/test.io/v1/namespaces/default/gadgets";

/// A served version whose objects have this `spec`, and a `status` that takes anything.
pub(crate) fn version(name: &str, spec: &Value) -> Value {
    let status = value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = value!({"type": "object", "properties": {"spec": spec, "status": status}});
    value!({"name": name, "served": true, "storage": name == "v1", "schema": {"openAPIV3Schema": schema}})
}

/// A namespaced kind, whose plural is its name with an `s`.
pub(crate) fn definition(kind: &str, versions: impl IntoIterator<Item = Value>) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    value!({
        "metadata": {"name": format!("{plural}.test.io")},
        "spec": {
            "group": "test.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": versions.into_iter().collect::<Value>(),
        },
    })
}

pub(crate) fn gadget(name: &str, spec: &Value) -> Value {
    value!({"apiVersion": "test.io/v1", "kind": "Gadget", "metadata": {"name": name}, "spec": spec})
}

/// The condition of this type, or null.
pub(crate) fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    object["status"]["conditions"].items().iter().find(|each| each["type"] == name).unwrap_or(Value::NULL)
}

impl Client {
    /// Creates a definition, and returns it once it is established.
    pub(crate) async fn define(&self, definition: &Value) -> Value {
        self.post(DEFINITIONS, definition).await.expect(201);
        self.await_condition(definition.name(), "Established", "True").await
    }

    pub(crate) async fn await_condition(&self, definition: &str, name: &str, status: &str) -> Value {
        let mut watch = self.watch(&format!("{DEFINITIONS}?watch=1&fieldSelector=metadata.name={definition}")).await;
        loop {
            let definition = watch.event().await.take("object");
            if condition(&definition, name)["status"] == status {
                return definition;
            }
        }
    }
}
