//! Values that may be absent.

use keelplane_object::time::Time;

use super::{Body, Call, Declaration, Price, function, method};
use crate::{
    Error,
    expr::Access,
    val::{List, Outcome, Val},
};

const INDEXING: &str = "list(A), int -> optional(A); optional(list(A)), int -> optional(A); \
                        map(A, B), A -> optional(B); optional(map(A, B)), A -> optional(B)";

pub(super) const FUNCTIONS: &[Declaration] = &[
    function("optional.none", "-> optional(A)", |_| Ok(Val::Optional(None))),
    function("optional.of", "A -> optional(A)", |c| Ok(Some(c.arg(0)?.clone()).into())),
    function("optional.ofNonZeroValue", "A -> optional(A)", |c| Ok(Some(c.arg(0)?.clone()).filter(is_nonzero).into())),
    function("optional.unwrap", "list(optional(A)) -> list(A)", unwrap),
    method("unwrapOpt", "list(optional(A)) -> list(A)", unwrap),
    method("hasValue", "optional(A) -> bool", |c| Ok(c.optional(0)?.is_some().into())),
    method("value", "optional(A) -> A", |c| {
        c.optional(0)?.cloned().ok_or_else(|| Error::failed("optional.none() dereference"))
    }),
    method("first", "list(A) -> optional(A)", |c| Ok(c.list(0)?.iter().next().transpose()?.into())),
    method("last", "list(A) -> optional(A)", |c| Ok(c.list(0)?.iter().next_back().transpose()?.into())),
    function("_[?_]", INDEXING, |c| c.arg(0)?.access(c.arg(1)?, Access::Optional, c.meter)),
    fallback("or", "optional(A), optional(A) -> optional(A)", Body::Or),
    fallback("orValue", "optional(A), A -> A", Body::OrValue),
];

const fn fallback(name: &'static str, signatures: &'static str, body: Body) -> Declaration {
    Declaration { name, is_method: true, signatures, body, price: Price::Flat(1) }
}

/// In Kubernetes, a list or a map that comes through a schema is never zero, even if it is empty.
fn is_nonzero(value: &Val) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Duration(0) => false,
        Val::String(_) | Val::Bytes(_) | Val::List(_) | Val::Map(_) => value.has_schema() || value.size() > 0,
        Val::Timestamp(timestamp) => timestamp.time != Time::ZERO,
        _ => value.number() != Some(0.0),
    }
}

fn unwrap<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    c.meter.reserve::<Val>(c.list(0)?.len())?;
    let contents = c.list(0)?.iter().map(|item| Ok(Call::new(&[item?], c.meter).optional(0)?.cloned()));
    Ok(contents.filter_map(Result::transpose).collect::<Result<List, Error>>()?.into())
}
