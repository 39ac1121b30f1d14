//! Structural schemas and the codecs that they drive.
//!
//! Whichever format an object arrives in, [`Schema::decode`] gives the same value: its normal form, which
//! [`Schema::conform`] defines and restores after an edit.

pub mod builtin;
mod conform;
pub mod custom;
mod decode;
mod error;
pub mod openapi;
pub mod protobuf;
mod respell;
mod scalar;
mod schema;

pub use conform::MAX_NESTING;
pub use custom::{Keywords, Rule};
pub use decode::{Decoded, Format};
pub use error::{DecodeError, MAX_NOTICES, Notice};
pub use schema::{Field, List, ListType, MapOf, MapType, PatchStrategy, Presence, Schema, SchemaRef, Struct, Type};
