//! What surrounds a message in a request or an answer: the envelope, a list, a watch event.

use keelplane_object::Value;

use super::{
    decode,
    decode::bytes,
    encode,
    wire::{Payload, Writer, field_size},
};
use crate::{DecodeError, Schema};

const MAGIC: &[u8] = b"k8s\0";

/// The envelope's `contentEncoding` and `contentType`, both empty.
const TRAILER: &[u8] = b"\x1a\x00\x22\x00";

/// A bare message, with the names of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub message: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Opens a body of the media type `application/vnd.kubernetes.protobuf`.
    pub fn parse(body: &'a [u8]) -> Result<Self, DecodeError> {
        let content = body.strip_prefix(MAGIC).filter(|content| !content.is_empty());
        let content = content.ok_or(DecodeError::Protobuf("the body is not the prefix k8s\\0 and an envelope"))?;
        let [names, message] = Payload::Bytes(content).first_fields()?;
        let [api_version, kind] = Payload::Bytes(bytes(names)?).first_fields()?;
        let name = |field| str::from_utf8(bytes(field)?).map_err(|_| DecodeError::Protobuf("the kind is not UTF-8"));
        Ok(Self { api_version: name(api_version)?, kind: name(kind)?, message: bytes(message)? })
    }

    /// Appends a body of the media type `application/vnd.kubernetes.protobuf`.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.reserve(self.size());
        write_names(self.api_version, self.kind, out);
        out.bytes(2, self.message);
        out.extend_from_slice(TRAILER);
    }

    fn size(&self) -> usize {
        let names = field_size(self.api_version.len()) + field_size(self.kind.len());
        MAGIC.len() + field_size(names) + field_size(self.message.len()) + TRAILER.len()
    }
}

fn write_names(api_version: &str, kind: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(MAGIC);
    out.nested(1, |out| {
        out.bytes(1, api_version.as_bytes());
        out.bytes(2, kind.as_bytes());
    });
}

/// Reads an object in an envelope. It gets the envelope's `apiVersion` and `kind`, if its type has those fields.
pub fn decode_object(schema: &Schema, body: &[u8]) -> Result<Value, DecodeError> {
    let envelope = Envelope::parse(body)?;
    let mut object = decode(schema, envelope.message)?;
    for (key, name) in [("apiVersion", envelope.api_version), ("kind", envelope.kind)] {
        if !name.is_empty() && schema.field(key).is_some() {
            object.set(key, name);
        }
    }
    Ok(object)
}

/// Appends an object, such as a Status, in an envelope that bears its `apiVersion` and `kind`.
pub fn encode_object(schema: &Schema, object: &Value, out: &mut Vec<u8>) {
    write_names(object["apiVersion"].text(), object["kind"].text(), out);
    out.nested(2, |out| encode(schema, object, out));
    out.extend_from_slice(TRAILER);
}

/// A list in its envelope, to be sent in pieces: the head, each item, the tail. The head holds the length of the
/// whole, so the items have to be measured first.
#[derive(Clone, Copy, Debug)]
pub struct ListFrame<'a> {
    pub api_version: &'a str,
    /// The list's own kind, such as `PodList`.
    pub kind: &'a str,
    /// The bare message of its ListMeta.
    pub metadata: &'a [u8],
    /// The sum of [`ListFrame::item_size`] over its items.
    pub items_size: usize,
}

impl ListFrame<'_> {
    /// How many bytes [`ListFrame::write_item`] writes for a bare message of this length.
    pub fn item_size(message_length: usize) -> usize {
        field_size(message_length)
    }

    pub fn write_head(&self, out: &mut Vec<u8>) {
        write_names(self.api_version, self.kind, out);
        out.header(2, field_size(self.metadata.len()) + self.items_size);
        out.bytes(Self::field_numbers(self.api_version).0, self.metadata);
    }

    pub fn write_item(api_version: &str, message: &[u8], out: &mut Vec<u8>) {
        out.bytes(Self::field_numbers(api_version).1, message);
    }

    pub fn write_tail(out: &mut Vec<u8>) {
        out.extend_from_slice(TRAILER);
    }

    /// The numbers of `metadata` and `items`. One list type got its metadata later than its items.
    fn field_numbers(api_version: &str) -> (u32, u32) {
        if api_version == "meta.k8s.io/v1beta1" { (2, 1) } else { (1, 2) }
    }
}

/// Appends an event such as `ADDED` as a WebSocket message holds it.
pub fn write_watch_event(event_type: &str, object: &Envelope, out: &mut Vec<u8>) {
    out.bytes(1, event_type.as_bytes());
    out.header(2, field_size(object.size()));
    out.header(1, object.size());
    object.write(out);
}

/// Appends an event as a streamed answer holds it: after its length.
pub fn write_watch_frame(event_type: &str, object: &Envelope, out: &mut Vec<u8>) {
    let length = field_size(event_type.len()) + field_size(field_size(object.size()));
    out.extend_from_slice(&(length as u32).to_be_bytes());
    write_watch_event(event_type, object, out);
}
