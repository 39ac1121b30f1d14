//! The parameters of paths and operations.
//!
//! kubectl leaves validation to the server only if it finds `fieldValidation` among those of a kind's PATCH.

use keelplane_kinds::Verb;
use keelplane_object::{Value, value};

use super::operations::{Place, Reach};

/// A name, a type and a description.
type Parameter<'a> = (&'a str, &'a str, &'a str);

const NAME: Parameter = ("name", "string", "The object's name.");
const NAMESPACE: Parameter = ("namespace", "string", "The namespace to act in.");
const PRETTY: Parameter = ("pretty", "string", "`true` indents the answer.");
const DRY_RUN: Parameter = ("dryRun", "string", "`All` takes every step of the request, but stores nothing.");
const FORCE: Parameter = ("force", "boolean", "Takes over the fields that others manage. Only for an apply patch.");

const SELECT: &[Parameter] = &[
    ("continue", "string", "Asks for the next page: the `metadata.continue` of the one before."),
    ("fieldSelector", "string", "Keeps the objects whose fields match."),
    ("labelSelector", "string", "Keeps the objects whose labels match."),
    ("limit", "integer", "The most objects that a page may hold."),
    ("resourceVersion", "string", "The version to read at, or to watch from."),
    ("resourceVersionMatch", "string", "How to take `resourceVersion`: `Exact` or `NotOlderThan`."),
    ("sendInitialEvents", "boolean", "Starts a watch with an event for each object that exists, and then a bookmark."),
    ("timeoutSeconds", "integer", "Ends the request after this long."),
];

const FOLLOW: &[Parameter] = &[
    ("allowWatchBookmarks", "boolean", "Asks for BOOKMARK events, which say how far a watch has come."),
    ("shardSelector", "string", "Keeps the objects whose UID or namespace has a hash in the given ranges."),
    ("watch", "boolean", "Streams changes instead of listing."),
];

const WRITE: &[Parameter] = &[
    DRY_RUN,
    ("fieldManager", "string", "Who makes this change, in at most 128 printable characters."),
    (
        "fieldValidation",
        "string",
        "What unknown and repeated fields cause: `Ignore`, `Warn` (the default) or `Strict`.",
    ),
];

const DELETE: &[Parameter] = &[
    DRY_RUN,
    ("gracePeriodSeconds", "integer", "How long the object gets to shut down. Zero deletes it at once."),
    ("orphanDependents", "boolean", "The older way to ask for `propagationPolicy=Orphan`."),
    ("propagationPolicy", "string", "What becomes of dependents: `Orphan`, `Background` or `Foreground`."),
];

/// Those that every operation on a path has.
pub(super) fn of_path(place: &Place) -> Value {
    segments(place).chain([describe(PRETTY, "query")]).collect()
}

/// Those that are part of the path itself.
pub(super) fn segments(place: &Place) -> impl Iterator<Item = Value> {
    let present = [(place.reach == Reach::Object).then_some(NAME), place.has_namespace().then_some(NAMESPACE)];
    present.into_iter().flatten().map(segment)
}

pub(super) fn segment(parameter: Parameter) -> Value {
    let mut parameter = describe(parameter, "path");
    parameter.set("required", true);
    parameter
}

/// A verb's own, in alphabetical order.
pub(super) fn of_verb(verb: Verb) -> Option<Value> {
    let mut parameters = match verb {
        Verb::Get => return None,
        Verb::List | Verb::Watch => [SELECT, FOLLOW].concat(),
        Verb::Create | Verb::Update => WRITE.to_vec(),
        Verb::Patch => [WRITE, &[FORCE]].concat(),
        Verb::Delete => DELETE.to_vec(),
        Verb::DeleteCollection => [SELECT, DELETE].concat(),
    };
    parameters.sort_unstable();
    Some(parameters.into_iter().map(|parameter| describe(parameter, "query")).collect())
}

pub(super) fn describe((name, ty, description): Parameter, location: &str) -> Value {
    value!({"name": name, "in": location, "description": description, "schema": {"type": ty, "uniqueItems": true}})
}
