//! How an answer is spelled, whatever it says.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use keelplane_object::{Status, Value, json, yaml};
use keelplane_schema::{Format, SchemaRef, builtin, protobuf};

use super::{gzip, negotiate};
use crate::body::Body;

/// The format of an answer, and its finish.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub format: Format,
    /// Whether JSON is indented.
    pub pretty: bool,
    /// Whether the client takes a large answer compressed.
    pub gzip: bool,
}

impl Style {
    pub(super) const JSON: Self = Self { format: Format::Json, pretty: false, gzip: false };

    /// Whether stored JSON can be sent as it is.
    pub(super) fn is_compact_json(self) -> bool {
        self.format == Format::Json && !self.pretty
    }

    /// Spells a value that names its own kind.
    pub(super) fn encode(self, value: &Value) -> Result<Vec<u8>, Status> {
        let mut out = Vec::with_capacity(512);
        match self.format {
            Format::Json if self.pretty => json::write_pretty(&mut out, value, 0),
            Format::Json => json::write(&mut out, value),
            Format::Yaml => yaml::write(&mut out, value),
            Format::Protobuf => {
                let schema = schema(value["apiVersion"].as_str().unwrap_or("v1"), value["kind"].text())?;
                protobuf::encode_object(&schema, value, &mut out);
            }
        }
        out.extend((self.format == Format::Json).then_some(b'\n'));
        Ok(out)
    }

    /// Answers with bytes that are in this style already.
    pub(super) fn respond(self, code: StatusCode, bytes: impl Into<Bytes>) -> Response<Body> {
        let bytes = bytes.into();
        let is_large = bytes.len() > gzip::THRESHOLD;
        let response = typed(code, negotiate::media_type(self.format), bytes.into());
        if is_large && self.gzip { gzip::compress(response) } else { response }
    }
}

/// The schema of a kind that every API shares, such as Status.
pub(super) fn schema(api_version: &str, kind: &str) -> Result<SchemaRef, Status> {
    builtin::kind(api_version, kind).ok_or_else(|| Status::internal(format_args!("{kind} has no protobuf form")))
}

pub(super) fn typed(code: StatusCode, content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = code;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// Plain text, which no browser may take for anything else.
pub(super) fn text(code: StatusCode, text: impl Into<Bytes>) -> Response<Body> {
    let mut response = typed(code, "text/plain; charset=utf-8", Body::from(text));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
