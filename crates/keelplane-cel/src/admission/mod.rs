//! Expressions about a write: the match conditions of webhooks, and those of admission policies.
//!
//! A [`Scope`] compiles them, and an [`Evaluation`] runs them on an [`Input`]. A policy's `variables` are expressions
//! too. Each sees those before it, and is computed at most once in an evaluation, when it is first read.

mod conditions;
mod evaluation;
mod scope;
mod types;

pub use conditions::{MatchConditions, check_match_conditions};
pub use evaluation::{Evaluation, Input};
pub use scope::{Expression, Purpose, Scope, Variables};

pub use crate::syntax::is_identifier;
