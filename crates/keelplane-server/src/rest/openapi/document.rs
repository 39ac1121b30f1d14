//! The document of one API version: which paths its kinds have, and which operations each path takes.

use std::{io::Read, sync::LazyLock};

use flate2::read::DeflateDecoder;
use keelplane_kinds::{Kind, Verb};
use keelplane_object::{Map, Value, json, value};
use keelplane_schema::openapi::Components;

use super::{
    operations::{self, Place, Reach},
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

/// The document for these kinds, which share their API version.
pub(super) fn describe<'a>(kinds: impl Iterator<Item = &'a Kind>) -> Value {
    let mut components = Components::new(&DESCRIPTIONS);
    let mut paths = Vec::new();
    let mut kinds = kinds.peekable();
    if let Some(kind) = kinds.peek() {
        paths.push((format!("/{}/", key(kind)), value!({"get": operations::discovery(kind, &mut components)})));
    }
    for (place, verbs) in kinds.flat_map(places) {
        let verbs = verbs.iter().filter(|verb| place.endpoint.verbs.contains(**verb));
        let mut item: Map = verbs.map(|verb| operations::describe(&place, *verb, &mut components)).collect();
        if !item.is_empty() {
            item.insert("parameters", parameters::of_path(&place));
            paths.push((path(&place), item.into()));
        }
    }
    let bearer_token = value!({"type": "apiKey", "in": "header", "name": "authorization"});
    value!({
        "openapi": "3.0.0",
        "info": {"title": "Kubernetes", "version": version::RELEASE},
        "paths": Map::from_iter(paths),
        "components": {"schemas": components.finish(), "securitySchemes": {"BearerToken": bearer_token}},
    })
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
    let own = reaches.into_iter().flat_map(|(reach, verbs)| {
        [(place(&kind.main, reach, false), verbs), (place(&kind.main, reach, true), &[Watch][..])]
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
