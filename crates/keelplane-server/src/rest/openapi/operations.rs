//! One verb on one path.
//!
//! Generated clients take the names of their methods from `operationId`, so those are Kubernetes' own.

use keelplane_kinds::{Endpoint, Kind, Verb};
use keelplane_object::{Value, value};
use keelplane_schema::{
    Schema, SchemaRef, Type, builtin,
    openapi::{Components, group_version_kind},
};

use super::parameters;
use crate::rest::{
    input,
    negotiate::{JSON, PROTOBUF, YAML},
};

const FORMATS: &[&str] = &[JSON, YAML, PROTOBUF];
const CUSTOM_FORMATS: &[&str] = &[JSON, YAML];
const STREAMS: &[&str] = &["application/json;stream=watch", "application/vnd.kubernetes.protobuf;stream=watch"];

/// A path of a kind.
pub(super) struct Place<'a> {
    pub kind: &'a Kind,
    pub endpoint: &'a Endpoint,
    pub reach: Reach,
    /// Whether this is the path's older twin under `/watch`.
    pub is_watch: bool,
}

/// What stands for a kind's schemas in the document.
pub(super) struct Subject {
    pub object: Value,
    pub list: Value,
}

/// What a path names.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Object,
    Collection,
    AllNamespaces,
}

impl Place<'_> {
    pub(super) fn has_namespace(&self) -> bool {
        self.kind.is_namespaced && self.reach != Reach::AllNamespaces
    }
}

/// The operation for `verb`, and its method.
pub(super) fn describe(
    place: &Place,
    verb: Verb,
    subject: &Subject,
    components: &mut Components,
) -> (&'static str, Value) {
    let Place { kind, endpoint, .. } = place;
    let (method, action, word, does) = match verb {
        Verb::Get => ("get", "get", "read", "Reads"),
        Verb::List => ("get", "list", "list", "Lists or watches"),
        Verb::Watch if place.reach == Reach::Object => ("get", "watch", "watch", "Watches"),
        Verb::Watch => ("get", "watchlist", "watch", "Watches"),
        Verb::Create => ("post", "post", "create", "Creates"),
        Verb::Update => ("put", "put", "replace", "Replaces"),
        Verb::Patch => ("patch", "patch", "patch", "Patches"),
        Verb::Delete => ("delete", "delete", "delete", "Deletes"),
        Verb::DeleteCollection => ("delete", "deletecollection", "delete", "Deletes"),
    };
    let description = match (endpoint.name, place.reach == Reach::Object || verb == Verb::Create) {
        ("", true) => format!("{does} one {}.", kind.kind),
        ("", false) => format!("{does} {} objects.", kind.kind),
        (subresource, _) => format!("{does} one {} through its /{subresource}.", kind.kind),
    };
    let object = endpoint.body_kind().map_or_else(|| subject.object.clone(), |body| components.mention(&body.schema));
    let named = endpoint.body_kind().filter(|_| kind.custom.is_none()).unwrap_or(kind);
    let names = group_version_kind(&named.api_version, &named.kind);
    let answer = match verb {
        Verb::Get | Verb::Create | Verb::Update | Verb::Patch => object.clone(),
        Verb::Delete if kind.habits.delete_returns_object => object.clone(),
        Verb::Delete | Verb::DeleteCollection => components.mention(&meta("Status")),
        Verb::List => subject.list.clone(),
        Verb::Watch => components.mention(&meta("WatchEvent")),
    };
    let mut operation = value!({
        "tags": [tag(kind)],
        "description": description,
        "operationId": operation_id(word, place, verb),
        "responses": responses(kind, verb, answer),
        "x-kubernetes-action": action,
        "x-kubernetes-group-version-kind": names,
    });
    operation.set("parameters", parameters::of_verb(verb));
    operation.set("requestBody", request_body(kind, verb, object, components));
    (method, operation)
}

/// The operation that lists the resources of `kind`'s API version.
pub(super) fn discovery(kind: &Kind, components: &mut Components) -> Value {
    let content = content(FORMATS.iter().copied(), components.mention(&meta("APIResourceList")));
    value!({
        "tags": [tag(kind)],
        "description": "Lists the resources of this API version.",
        "operationId": format!("get{}APIResources", api_name(kind)),
        "responses": {"200": {"description": "OK", "content": content}, "401": {"description": "Unauthorized"}},
    })
}

fn request_body(kind: &Kind, verb: Verb, object: Value, components: &mut Components) -> Option<Value> {
    let formats = if kind.custom.is_some() { CUSTOM_FORMATS } else { &["*/*"] }.iter().copied();
    Some(match verb {
        Verb::Get | Verb::List | Verb::Watch => return None,
        Verb::Create | Verb::Update => {
            value!({"required": true, "content": content(formats, object)})
        }
        Verb::Patch => {
            let mut patch = Schema::new(Type::Raw);
            patch.name = Some("io.k8s.apimachinery.pkg.apis.meta.v1.Patch");
            let media_types = input::patch_formats(kind).map(|(media_type, _)| media_type);
            value!({"required": true, "content": content(media_types, components.mention(&patch.into()))})
        }
        Verb::Delete | Verb::DeleteCollection => {
            value!({"content": content(formats, components.mention(&meta("DeleteOptions")))})
        }
    })
}

fn responses(kind: &Kind, verb: Verb, schema: Value) -> Value {
    let formats = match verb {
        _ if kind.custom.is_some() => CUSTOM_FORMATS.to_vec(),
        Verb::List | Verb::Watch => [FORMATS, STREAMS].concat(),
        _ => FORMATS.to_vec(),
    };
    let content = content(formats, schema);
    let successes = [
        ("200", "OK", true),
        ("201", "Created", matches!(verb, Verb::Create | Verb::Update | Verb::Patch)),
        ("202", "Accepted", matches!(verb, Verb::Create | Verb::Delete)),
    ];
    let mut responses = value!({"401": {"description": "Unauthorized"}});
    for (code, description, _) in successes.into_iter().filter(|(.., happens)| *happens) {
        responses.set(code, value!({"description": description, "content": &content}));
    }
    responses
}

pub(super) fn content<'a>(media_types: impl IntoIterator<Item = &'a str>, schema: Value) -> Value {
    Value::Object(media_types.into_iter().map(|media_type| (media_type, value!({"schema": &schema}))).collect())
}

fn meta(kind: &str) -> SchemaRef {
    builtin::known("v1", kind)
}

/// Such as `deleteCoreV1CollectionNamespacedConfigMap`.
fn operation_id(word: &str, place: &Place, verb: Verb) -> String {
    let when = |holds: bool, part| if holds { part } else { "" };
    [
        word,
        &api_name(place.kind),
        when(verb == Verb::DeleteCollection, "Collection"),
        when(place.has_namespace(), "Namespaced"),
        &place.kind.kind,
        &capitalized(place.endpoint.name),
        when(verb == Verb::Watch && place.reach != Reach::Object, "List"),
        when(place.reach == Reach::AllNamespaces, "ForAllNamespaces"),
    ]
    .concat()
}

/// Such as `RbacAuthorizationV1`.
pub(super) fn api_name(kind: &Kind) -> String {
    group_words(kind).chain([kind.version()]).map(capitalized).collect()
}

/// Such as `rbacAuthorization_v1`.
pub(super) fn tag(kind: &Kind) -> String {
    let mut words = group_words(kind);
    let first = words.next().unwrap_or_default();
    format!("{first}{}_{}", words.map(capitalized).collect::<String>(), kind.version())
}

fn group_words(kind: &Kind) -> impl Iterator<Item = &str> {
    let group = if kind.group().is_empty() { "core" } else { kind.group() };
    group.trim_end_matches(".k8s.io").split(['.', '-'])
}

pub(super) fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
