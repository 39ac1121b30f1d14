//! OpenAPI v2, which Helm and older clients validate against. Its paths are those of v3, respelled.

use keelplane_kinds::Kind;
use keelplane_object::{Value, value};
use keelplane_schema::openapi::{Chapter, Dialect, Encoding};

use super::document::{self, Contents};

/// All of the document but its paths and definitions.
pub(super) fn cover() -> Value {
    value!({
        "swagger": "2.0",
        "info": document::info(),
        "security": [{"BearerToken": []}],
        "securityDefinitions": document::security_schemes(),
    })
}

/// The paths and definitions of these kinds, which share their API version.
pub(super) fn chapter(kinds: &[&Kind], encoding: Encoding) -> Chapter {
    let Contents { mut paths, schemas } = Contents::new(kinds, Dialect::V2);
    for (key, member) in paths.make_map().values_mut().flat_map(|path| path.make_map().iter_mut()) {
        if key == "parameters" { respell_parameters(member) } else { respell_operation(member) }
    }
    encoding.chapter(&paths, &schemas)
}

/// Media types move from the bodies to the operation, and the request's body becomes a parameter.
fn respell_operation(operation: &mut Value) {
    operation.set("schemes", value!(["https"]));
    operation.set("produces", media_types(operation.at("responses.200")));
    operation.object_mut("responses").make_map().values_mut().for_each(keep_one_schema);
    if let Some(parameters) = operation.get_mut("parameters") {
        respell_parameters(parameters);
    }
    let mut body = operation.take("requestBody");
    if body.is_null() {
        operation.set("consumes", value!(["*/*"]));
    } else {
        operation.set("consumes", media_types(&body));
        keep_one_schema(&mut body);
        body.make_map().extend([("name", "body"), ("in", "body")]);
        operation.array_mut("parameters").insert(0, body);
    }
}

/// A parameter's type stands beside its name.
fn respell_parameters(parameters: &mut Value) {
    for parameter in parameters.items_mut() {
        if let Value::Object(keywords) = parameter.take("schema") {
            parameter.make_map().extend(keywords);
        }
    }
}

fn media_types(body: &Value) -> Value {
    body["content"].entries().map(|(media_type, _)| media_type).collect()
}

/// Every media type of a body has the same schema.
fn keep_one_schema(body: &mut Value) {
    let content = body.take("content");
    body.set("schema", content.entries().next().map(|(_, described)| &described["schema"]));
}
