//! The document of one API version: which paths its kinds have, and which operations each path takes.

use std::{io::Read, sync::LazyLock};

use flate2::read::DeflateDecoder;
use keelplane_kinds::{Form, Kind, Verb};
use keelplane_object::{Map, Value, json, value};
use keelplane_schema::{
    builtin,
    openapi::{Components, CustomKind, Dialect},
};

use super::{
    connect,
    operations::{self, Place, Reach, Subject},
    parameters,
};
use crate::rest::version;

/// What the build script collected.
#[expect(clippy::expect_used, reason = "the file is part of the program, and a test reads it")]
static DESCRIPTIONS: LazyLock<Value> = LazyLock::new(|| {
    let mut text = Vec::new();
    let compressed: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptions.deflate"));
    DeflateDecoder::new(compressed).read_to_end(&mut text).expect("the descriptions inflate");
    json::parse(&text).expect("the descriptions are JSON")
});

/// The index's key for the document that has `kind`. The kind's paths start with it too.
pub(super) fn key(kind: &Kind) -> String {
    format!("{}/{}", if kind.group().is_empty() { "api" } else { "apis" }, kind.api_version)
}

/// The v3 document for these kinds, which share their API version.
pub(super) fn describe(kinds: &[&Kind]) -> Value {
    Contents::new(kinds, Dialect::V3).into_v3()
}

pub(super) fn info() -> Value {
    value!({"title": "Kubernetes", "version": version::RELEASE})
}

pub(super) fn security_schemes() -> Value {
    value!({"BearerToken": {"type": "apiKey", "in": "header", "name": "authorization"}})
}

/// What a document says of one API version.
#[derive(PartialEq)]
pub(super) struct Contents {
    pub paths: Value,
    pub schemas: Value,
}

impl Contents {
    /// The paths are laid out as in v3, whatever the dialect of the schemas that they mention.
    pub(super) fn new(kinds: &[&Kind], dialect: Dialect) -> Self {
        let mut components = Components::new(dialect, &DESCRIPTIONS);
        let mut paths = Vec::new();
        if let Some(kind) = kinds.iter().find(|kind| kind.custom.is_none()) {
            paths.push((format!("/{}/", key(kind)), value!({"get": operations::discovery(kind, &mut components)})));
        }
        for kind in kinds {
            let subject = subject(kind, &mut components);
            for (place, verbs) in places(kind) {
                if let Form::Connect(purpose) = place.endpoint.form {
                    paths.extend(connect::describe(&place, purpose, path(&place)));
                    continue;
                }
                let verbs = verbs.iter().filter(|verb| place.endpoint.verbs.contains(**verb));
                let describe = |verb: &Verb| operations::describe(&place, *verb, &subject, &mut components);
                let mut item: Map = verbs.map(describe).collect();
                if !item.is_empty() {
                    item.insert("parameters", parameters::of_path(&place));
                    paths.push((path(&place), item.into()));
                }
            }
        }
        Self { paths: Map::from_iter(paths).into(), schemas: components.finish() }
    }

    pub(super) fn into_v3(self) -> Value {
        value!({
            "openapi": "3.0.0",
            "info": info(),
            "paths": self.paths,
            "components": {"schemas": self.schemas, "securitySchemes": security_schemes()},
        })
    }
}

fn subject(kind: &Kind, components: &mut Components) -> Subject {
    let Some(custom) = &kind.custom else {
        let list = builtin::kind(&kind.api_version, &kind.list_kind).map(|list| components.mention(&list));
        return Subject { object: components.mention(&kind.schema), list: list.into() };
    };
    let [object, list] = components.define(CustomKind {
        api_version: &kind.api_version,
        kind: &kind.kind,
        list_kind: &kind.list_kind,
        schema: custom.open_api_schema(),
        selectable: kind.selectable.iter().map(|field| field.label.as_str()).collect(),
    });
    Subject { object, list }
}

/// Each path that a kind could have, with the verbs that would fit there.
fn places(kind: &Kind) -> Vec<(Place<'_>, &'static [Verb])> {
    use Verb::*;
    let mut reaches: Vec<(_, &[_])> =
        vec![(Reach::Collection, &[List, Create, DeleteCollection]), (Reach::Object, &[Get, Update, Patch, Delete])];
    if kind.is_namespaced {
        reaches.push((Reach::AllNamespaces, &[List]));
    }
    let place = |endpoint, reach, is_watch| Place { kind, endpoint, reach, is_watch };
    let under_watch: &[_] = if kind.custom.is_some() { &[] } else { &[Watch] };
    let own = reaches.into_iter().flat_map(|(reach, verbs)| {
        [(place(&kind.main, reach, false), verbs), (place(&kind.main, reach, true), under_watch)]
    });
    own.chain(kind.subresources.iter().map(|each| (place(each, Reach::Object, false), each.verbs.0))).collect()
}

fn path(place: &Place) -> String {
    let key = key(place.kind);
    let segments = [
        key.as_str(),
        if place.is_watch { "watch" } else { "" },
        if place.has_namespace() { "namespaces/{namespace}" } else { "" },
        place.kind.plural(),
        if place.reach == Reach::Object { "{name}" } else { "" },
        place.endpoint.name,
    ];
    segments.into_iter().filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}
