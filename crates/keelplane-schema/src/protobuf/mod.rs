//! Kubernetes' protobuf encoding, driven by a schema.
//!
//! The bytes are the ones that Go writes: fields in the order of their numbers, map entries in the order of their
//! keys, nothing packed, and every field that is not a pointer present even when it is zero. A bare message has no
//! `apiVersion` and `kind`; an [`Envelope`] carries them.

mod decode;
mod encode;
mod envelope;
mod layout;
mod wire;

pub use decode::decode;
pub use encode::encode;
pub use envelope::{Envelope, ListFrame, decode_object, encode_object, write_watch_event, write_watch_frame};
pub(crate) use layout::Layout;
pub(crate) use wire::Writer;
