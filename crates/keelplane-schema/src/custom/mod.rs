//! The schemas of custom kinds.
//!
//! A definition's `openAPIV3Schema` compiles to the same tree as a built-in type, so decoding, patching and apply need
//! no second version. What only a definition can say is in each node's [`Keywords`]. An object is pruned when it is
//! decoded, and then given its [`default`]s.

mod compile;
mod correlate;
mod defaults;
mod keywords;
mod prune;

pub use compile::{compile, compile_on_first_use, compile_part};
pub use correlate::{correlated_items, is_unchanged};
pub use defaults::default;
pub use keywords::{Keywords, Rule};
pub(crate) use prune::prune;
