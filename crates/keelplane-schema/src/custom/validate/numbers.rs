//! The keywords of numbers.

use std::cmp::Ordering;

use keelplane_object::{Fault, Value};

use super::findings::Findings;
use crate::error::Path;

/// `minimum`, `maximum` and `multipleOf`. For an integer, Kubernetes first drops their fractions.
#[derive(Debug)]
pub(crate) struct Range {
    minimum: Option<Bound>,
    maximum: Option<Bound>,
    multiple_of: Option<f64>,
}

#[derive(Debug)]
struct Bound {
    limit: f64,
    is_exclusive: bool,
}

impl Range {
    /// `None` if `source` has none of the keywords.
    pub(crate) fn read(source: &Value) -> Option<Box<Self>> {
        let bound = |limit: &str, exclusive: &str| {
            Some(Bound { limit: source[limit].as_f64()?, is_exclusive: source[exclusive].is_true() })
        };
        let (minimum, maximum) = (bound("minimum", "exclusiveMinimum"), bound("maximum", "exclusiveMaximum"));
        let multiple_of = source["multipleOf"].as_f64();
        let has_any = minimum.is_some() || maximum.is_some() || multiple_of.is_some();
        has_any.then(|| Box::new(Self { minimum, maximum, multiple_of }))
    }

    pub(super) fn check(&self, number: &Value, path: &Path, findings: &mut Findings) {
        if let Some(factor) = self.multiple_of.filter(|&factor| !is_multiple(number, factor)) {
            findings.in_body(Fault::Invalid, path, number, format_args!("should be a multiple of {factor}"));
        }
        for (bound, side, word) in
            [(&self.minimum, Ordering::Greater, "greater"), (&self.maximum, Ordering::Less, "less")]
        {
            let Some(Bound { limit, is_exclusive }) = *bound else { continue };
            let order = compare(number, limit);
            if order != Some(side) && (is_exclusive || order != Some(Ordering::Equal)) {
                let or_equal = if is_exclusive { "" } else { "or equal to " };
                let limit = Value::Float(limit);
                findings.in_body(Fault::Invalid, path, number, format_args!("should be {word} than {or_equal}{limit}"));
            }
        }
    }
}

fn compare(number: &Value, limit: f64) -> Option<Ordering> {
    match number {
        Value::Int(number) => Some(number.cmp(&(limit as i64))),
        _ => number.as_f64()?.partial_cmp(&limit),
    }
}

fn is_multiple(number: &Value, factor: f64) -> bool {
    match *number {
        Value::Int(number) => factor >= 1.0 && number % factor as i64 == 0,
        Value::Float(number) if factor >= 1.0 => is_whole(number / factor),
        Value::Float(number) => factor > 0.0 && is_whole(factor.recip() * number),
        _ => true,
    }
}

/// Whether a float counts as an integer: it is small enough to be exact, and at most a rounding error above one.
pub(super) fn is_whole(number: f64) -> bool {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    const TOLERANCE: f64 = 1e-9;
    let excess = number.fract();
    number.abs() < EXACT && (excess == 0.0 || (number > 1.0 && excess / (number + number.trunc()) < TOLERANCE))
}
