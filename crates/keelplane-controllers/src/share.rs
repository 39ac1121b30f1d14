//! Bounds such as `maxSurge`, which are a count or a percentage of some whole.

use keelplane_object::Value;

pub(crate) fn rounded_up(bound: &Value, whole: i64) -> i64 {
    hundredths(bound, whole).saturating_add(99) / 100
}

pub(crate) fn rounded_down(bound: &Value, whole: i64) -> i64 {
    hundredths(bound, whole) / 100
}

fn hundredths(bound: &Value, whole: i64) -> i64 {
    match bound.text().strip_suffix('%') {
        Some(percent) => whole.saturating_mul(percent.parse().unwrap_or(0)),
        None => bound.int().saturating_mul(100),
    }
}
