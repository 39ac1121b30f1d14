//! Request bodies.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use keelplane_object::{Reason, Status};
use keelplane_patch::PatchType;
use keelplane_schema::Format;

use super::negotiate::{self, JSON, PROTOBUF, YAML};

const MAX_BODY_BYTES: usize = 3 * 1024 * 1024;
/// How much of a refused request's body is read and thrown away, and for how long.
const MAX_DISCARDED_BYTES: usize = 64 * 1024 * 1024;
const MAX_DISCARD_TIME: Duration = Duration::from_secs(1);

const PATCH_TYPES: [(&str, PatchType); 3] = [
    ("application/json-patch+json", PatchType::Json),
    ("application/merge-patch+json", PatchType::Merge),
    ("application/strategic-merge-patch+json", PatchType::Strategic),
];

/// The whole body.
pub(super) async fn read(body: &mut Incoming) -> Result<Bytes, Status> {
    let too_large = || {
        Status::new(Reason::RequestEntityTooLarge, format_args!("Request entity too large: limit is {MAX_BODY_BYTES}"))
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(cause) if cause.is::<LengthLimitError>() => Err(too_large()),
        Err(cause) => Err(Status::bad_request(format_args!("the request's body broke off: {cause}"))),
    }
}

/// Lets a client finish sending, since many read no answer before they have, and would see only a broken pipe.
pub(super) async fn discard(body: Incoming) {
    let mut body = Limited::new(body, MAX_DISCARDED_BYTES);
    let _ = tokio::time::timeout(MAX_DISCARD_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await;
}

/// The format of an object in the body.
pub(super) fn format(headers: &HeaderMap) -> Result<Format, Status> {
    let named = match negotiate::text(headers, header::CONTENT_TYPE) {
        "" => JSON,
        content_type => negotiate::essence(content_type),
    };
    let format = negotiate::format_of(named).or_else(|| negotiate::format_of(&named.to_ascii_lowercase()));
    format.ok_or_else(|| unsupported(&[JSON, YAML, PROTOBUF]))
}

pub(super) fn patch_type(headers: &HeaderMap) -> Result<PatchType, Status> {
    let named = negotiate::essence(negotiate::text(headers, header::CONTENT_TYPE));
    let found = PATCH_TYPES.into_iter().find(|(media_type, _)| *media_type == named);
    let refusal = || super::status::with_empty_details(unsupported(&PATCH_TYPES.map(|(media_type, _)| media_type)));
    found.map(|(_, patch_type)| patch_type).ok_or_else(refusal)
}

fn unsupported(accepted: &[&str]) -> Status {
    let accepted = accepted.join(", ");
    let message =
        format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
    Status::new(Reason::UnsupportedMediaType, message)
}
