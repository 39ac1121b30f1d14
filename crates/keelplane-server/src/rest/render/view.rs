//! How much of an object a client wants to see.

use keelplane_kinds::{Kind, Verb};
use keelplane_object::{Reason, Status};
use keelplane_schema::Format;

use crate::rest::{
    head::Head,
    negotiate::{self, Wish},
    style::Style,
};

pub(super) const METADATA: &str = "PartialObjectMetadata";
pub(super) const METADATA_LIST: &str = "PartialObjectMetadataList";
pub(super) const TABLE: &str = "Table";

/// What stands for an object in an answer. `api_version` is a version of `meta.k8s.io`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Object,
    Metadata { api_version: &'static str },
    Row { api_version: &'static str, include: Include },
}

/// What a row of a Table carries beside its cells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Include {
    Nothing,
    Metadata,
    Object,
}

/// Settles the answer's form before the verb runs, so that no write is made whose answer would be refused.
pub(super) fn negotiate(head: &Head, verb: Verb, kind: &Kind) -> Result<(View, Style), Status> {
    // A custom object has no protobuf form, though its metadata has.
    let exists = |wish: &Wish| kind.custom.is_none() || wish.format != Format::Protobuf || wish.target.is_some();
    let (wish, target) = negotiate::choose(head.headers, |wish| known_target(wish).filter(|_| exists(wish)))?;
    let is_list = matches!(verb, Verb::List | Verb::DeleteCollection);
    let view = match target {
        None => View::Object,
        Some((api_version, TABLE)) => View::Row { api_version, include: include(head.query.text("includeObject"))? },
        // A deletion may answer with a Status, which suits either kind.
        Some((api_version, kind)) if is_list == (kind == METADATA_LIST) || verb == Verb::Delete => {
            View::Metadata { api_version }
        }
        Some((_, kind)) => {
            let what = if is_list { "a list" } else { "not a list" };
            let message = format_args!("you requested {kind}, but the requested object is {what}");
            return Err(Status::new(Reason::NotAcceptable, message));
        }
    };
    Ok((view, head.style(&wish)))
}

/// The apiVersion and kind that a clause asks for, if any. `None` declines the clause.
fn known_target(wish: &Wish) -> Option<Option<(&'static str, &'static str)>> {
    let Some([group, version, kind]) = wish.target else { return Some(None) };
    let api_version = match (group, version) {
        ("meta.k8s.io", "v1") => "meta.k8s.io/v1",
        ("meta.k8s.io", "v1beta1") => "meta.k8s.io/v1beta1",
        _ => return None,
    };
    let kind = [METADATA, METADATA_LIST, TABLE].into_iter().find(|known| *known == kind)?;
    (kind != TABLE || wish.format != Format::Protobuf).then_some(Some((api_version, kind)))
}

fn include(word: &str) -> Result<Include, Status> {
    match word {
        "None" => Ok(Include::Nothing),
        "" | "Metadata" => Ok(Include::Metadata),
        "Object" => Ok(Include::Object),
        _ => Err(Status::bad_request(format_args!(
            "Unable to convert to Table as requested: includeObject: Invalid value: {word:?}: \
             must be 'Metadata', 'Object', 'None', or empty"
        ))),
    }
}
