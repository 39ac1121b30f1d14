//! The command line. It uses only the library's public API.

pub(crate) mod flags;
pub(crate) mod serve;
mod syntax;
