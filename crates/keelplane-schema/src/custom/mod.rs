//! The schemas of custom kinds.
//!
//! A definition's `openAPIV3Schema` compiles to the same tree as a built-in type, so decoding, patching and apply need
//! no second version. What only a definition can say is in each node's [`Keywords`]. An object is pruned when it is
//! decoded, then given its [`default`]s, and last checked by [`validate()`].

mod compile;
mod correlate;
mod defaults;
pub mod format;
mod keywords;
mod pattern;
mod prune;
mod validate;

pub use compile::{compile, compile_on_first_use, compile_part};
pub use correlate::{correlated_items, is_unchanged};
pub use defaults::default;
pub use format::format_check;
pub use keywords::{Keywords, Rule};
pub use pattern::go_regex;
pub(crate) use prune::{prune, prune_stored};
pub use validate::{validate, validate_defaults, validate_status};
