//! The paths of connections, which take methods rather than verbs and have no schema for what flows through them.

use keelplane_kinds::Connect;
use keelplane_object::{Value, value};
use keelplane_schema::{Type, openapi::group_version_kind};

use super::{
    operations::{Place, api_name, capitalized, content, tag},
    parameters,
};

/// The item for `path`, and for a proxy the item for the paths below it too.
pub(super) fn describe(place: &Place, connect: Connect, path: String) -> Vec<(String, Value)> {
    let below = (connect == Connect::Proxy).then(|| {
        let mut item = item(place, connect, "WithPath");
        item.array_mut("parameters").push(parameters::segment(("path", "string", "The path to ask for.")));
        (format!("{path}/{{path}}"), item)
    });
    [(path, item(place, connect, ""))].into_iter().chain(below).collect()
}

fn item(place: &Place, connect: Connect, suffix: &str) -> Value {
    let Place { kind, endpoint, .. } = place;
    let methods: &[_] = match connect {
        Connect::Log => &["get"],
        Connect::Proxy => &["delete", "get", "head", "options", "patch", "post", "put"],
        Connect::Exec | Connect::Attach | Connect::PortForward => &["get", "post"],
    };
    let scope = if kind.is_namespaced { "Namespaced" } else { "" };
    let subject = format!("{scope}{}{}{suffix}", kind.kind, capitalized(endpoint.name));
    let mut item = value!({"parameters": parameters(place, connect)});
    for method in methods {
        let (id, action, named) = match connect {
            Connect::Log => (format!("read{}", api_name(kind)), "get", kind.kind.to_string()),
            _ => (format!("connect{}{}", api_name(kind), capitalized(method)), "connect", connect.options_kind(kind)),
        };
        let answer = value!({"description": "OK", "content": content(["*/*"], value!({"type": "string"}))});
        let operation = value!({
            "tags": [tag(kind)],
            "description": format!("Connects to the /{} of one {}.", endpoint.name, kind.kind),
            "operationId": id + &subject,
            "responses": {"200": answer, "401": {"description": "Unauthorized"}},
            "x-kubernetes-action": action,
            "x-kubernetes-group-version-kind": group_version_kind(&kind.api_version, &named),
        });
        item.set(method, operation);
    }
    item
}

fn parameters(place: &Place, connect: Connect) -> Value {
    let fields = connect.parameters(place.kind);
    let description = format!("The field of this name in {}.", connect.options_kind(place.kind));
    let in_query = fields.iter().map(|field| {
        let type_name = match &field.schema.ty {
            Type::Bool => "boolean",
            Type::Int64 => "integer",
            _ => "string",
        };
        parameters::describe((&field.name, type_name, &description), "query")
    });
    parameters::segments(place).chain(in_query).collect()
}
