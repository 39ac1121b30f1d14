//! The built-in table and the codecs, as their callers see them.
#![cfg(test)]

mod arbitrary;
mod custom;
mod formats;
mod normal_form;
mod properties;
mod table;
mod wire;

use keelplane_schema::{SchemaRef, builtin};

/// The built-in type whose OpenAPI name ends thus, such as `core.v1.Container`.
fn schema(name: &str) -> SchemaRef {
    ["io.k8s.api", "io.k8s.apimachinery.pkg.apis", "io.k8s.apiextensions-apiserver.pkg.apis"]
        .iter()
        .find_map(|module| builtin::named(&format!("{module}.{name}")))
        .unwrap_or_else(|| panic!("no type {name}"))
}
