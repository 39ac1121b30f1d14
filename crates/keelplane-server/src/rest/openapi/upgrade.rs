//! A v3 document for an extension that publishes only v2. It is the reverse of `swagger`.

use keelplane_object::{Value, format_text, value};

use super::{document::Contents, operations::content};
use crate::rest::negotiate::JSON;

pub(super) fn document(v2: &Contents) -> Value {
    let mut contents = Contents { paths: v2.paths.clone(), schemas: v2.schemas.clone() };
    for (key, member) in contents.paths.make_map().values_mut().flat_map(|path| path.make_map().iter_mut()) {
        if key == "parameters" {
            member.items_mut().iter_mut().for_each(respell_parameter);
        } else if member.has("responses") {
            respell_operation(member);
        }
    }
    let mut document = contents.into_v3();
    redirect_references(&mut document);
    document
}

/// Media types move from the operation to the bodies, and the request's body ceases to be a parameter.
fn respell_operation(operation: &mut Value) {
    let [consumes, produces, _] = ["consumes", "produces", "schemes"].map(|key| operation.take(key));
    for response in operation.object_mut("responses").make_map().values_mut() {
        move_schema(response, &produces);
    }
    for mut parameter in std::mem::take(operation.take("parameters").make_array()) {
        if parameter["in"] == "body" {
            let mut body = value!({"required": parameter["required"].is_true(), "schema": parameter.take("schema")});
            move_schema(&mut body, &consumes);
            operation.set("requestBody", body);
        } else {
            respell_parameter(&mut parameter);
            operation.array_mut("parameters").push(parameter);
        }
    }
}

fn move_schema(body: &mut Value, media_types: &Value) {
    let schema = body.take("schema");
    if !schema.is_null() {
        body.set("content", content(media_types.texts().chain(media_types.is_empty().then_some(JSON)), schema));
    }
}

fn respell_parameter(parameter: &mut Value) {
    for keyword in ["type", "format", "items", "enum", "default", "uniqueItems"] {
        let value = parameter.take(keyword);
        parameter.object_mut("schema").set(keyword, value);
    }
}

fn redirect_references(document: &mut Value) {
    let mut pending = vec![document];
    while let Some(node) = pending.pop() {
        if let Some(name) = node["$ref"].text().strip_prefix("#/definitions/") {
            node.set("$ref", format_text!("#/components/schemas/{name}"));
        }
        match node {
            Value::Object(members) => pending.extend(members.values_mut()),
            other => pending.extend(other.items_mut()),
        }
    }
}
