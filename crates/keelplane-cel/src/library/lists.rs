//! Aggregates and searches over lists, and lists as sets.

use std::cmp::Ordering;

use super::{Call, Declaration, Price, function, method, operators::add};
use crate::{
    Error,
    val::{List, Outcome, Val},
};

const SORTABLE: &str = "list(int) -> bool; list(uint) -> bool; list(double) -> bool; list(bool) -> bool; \
                        list(duration) -> bool; list(timestamp) -> bool; list(string) -> bool; list(bytes) -> bool";
const EXTREME: &str = "list(int) -> int; list(uint) -> uint; list(double) -> double; list(bool) -> bool; \
                       list(duration) -> duration; list(timestamp) -> timestamp; list(string) -> string; \
                       list(bytes) -> bytes";
const SETS: &str = "list(A), list(A) -> bool";

pub(super) const FUNCTIONS: &[Declaration] = &[
    method("isSorted", SORTABLE, is_sorted).priced(Price::Traverse),
    method("min", EXTREME, |c| extreme(c, "min", Ordering::Less)).priced(Price::Traverse),
    method("max", EXTREME, |c| extreme(c, "max", Ordering::Greater)).priced(Price::Traverse),
    method("sum", "list(int) -> int", |c| sum(c, Val::Int(0))).priced(Price::Traverse),
    method("sum", "list(uint) -> uint", |c| sum(c, Val::Uint(0))).priced(Price::Traverse),
    method("sum", "list(double) -> double", |c| sum(c, Val::Double(0.0))).priced(Price::Traverse),
    method("sum", "list(duration) -> duration", |c| sum(c, Val::Duration(0))).priced(Price::Traverse),
    method("indexOf", "list(A), A -> int", |c| search(c, 0..c.list(0)?.len())).priced(Price::Traverse),
    method("lastIndexOf", "list(A), A -> int", |c| search(c, (0..c.list(0)?.len()).rev())).priced(Price::Traverse),
    function("sets.contains", SETS, |c| Ok((!has_any(c, c.list(1)?, c.list(0)?, false)?).into()))
        .priced(Price::Pairs(1)),
    function("sets.intersects", SETS, |c| Ok(has_any(c, c.list(0)?, c.list(1)?, true)?.into())).priced(Price::Pairs(1)),
    function("sets.equivalent", SETS, equivalent).priced(Price::Pairs(2)),
];

fn is_sorted<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let list = c.list(0)?;
    for (before, after) in list.iter().zip(list.iter().skip(1)) {
        if before?.order(&after?)?.is_gt() {
            return Ok(false.into());
        }
    }
    Ok(true.into())
}

fn extreme<'a>(c: Call<'_, 'a>, name: &str, better: Ordering) -> Outcome<'a> {
    let mut items = c.list(0)?.iter();
    let first = items.next().ok_or_else(|| Error::failed(format_args!("{name} called on empty list")))??;
    items.try_fold(first, |best, item| item.and_then(|item| Ok(if item.order(&best)? == better { item } else { best })))
}

fn sum<'a>(c: Call<'_, 'a>, zero: Val<'a>) -> Outcome<'a> {
    c.list(0)?.iter().try_fold(zero, |sum, item| add(Call::new(&[sum, item?], c.meter)))
}

fn search<'a>(c: Call<'_, 'a>, indices: impl Iterator<Item = usize>) -> Outcome<'a> {
    let (list, wanted) = (c.list(0)?, c.arg(1)?);
    for (index, item) in indices.filter_map(|index| Some((index, list.get(index)?))) {
        if item?.equals(wanted, c.meter)? {
            return Ok(index.into());
        }
    }
    Ok(Val::Int(-1))
}

/// Whether one of `items` is in `set`, or if not `inside`, is missing from it.
fn has_any<'a>(c: Call, items: &List<'a>, set: &List<'a>, inside: bool) -> Result<bool, Error> {
    c.meter.work(items.len())?;
    for item in items.iter() {
        if set.contains(&item?, c.meter)? == inside {
            return Ok(true);
        }
    }
    Ok(false)
}

fn equivalent<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let (a, b) = (c.list(0)?, c.list(1)?);
    Ok((!has_any(c, a, b, false)? && !has_any(c, b, a, false)?).into())
}
