//! How custom kinds come, are served, change and go.

mod conversion;
mod life_cycle;
mod objects;
mod versions;

use keelplane_object::{Value, value};

use crate::support::{custom::*, *};

const DEFINITION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.test.io";
const GADGETS_V2: &str = "/apis/test.io/v2/namespaces/default/gadgets";

fn object_of(properties: Value) -> Value {
    value!({"type": "object", "properties": properties})
}

/// A version whose `spec` takes anything, with these further fields.
fn open_version(name: &str, more: Value) -> Value {
    let mut version = version(name, &value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    more.entries().for_each(|(key, value)| version.set(key, value));
    version
}

async fn plane_with(versions: impl IntoIterator<Item = Value>) -> Plane {
    let plane = Plane::start().await;
    plane.define(&definition("Gadget", versions)).await;
    plane
}

async fn redefine(plane: &Plane, versions: Value) {
    plane.patch(DEFINITION, MERGE_PATCH, &value!({"spec": {"versions": versions}})).await.expect(200);
}
