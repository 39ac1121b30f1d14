//! What Kubernetes charges for a call, mostly as a formula over the sizes of its arguments.
//!
//! The same formulas give the estimate, from the largest sizes that a schema allows.

use crate::{Error, budget::Meter, val::Val};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Price {
    Flat(u64),
    /// `dyn`, whose result is its argument.
    Identity,
    /// `a[b]`
    Index,
    /// Reads its first argument.
    Scan,
    ScanTwice,
    /// Reads it, and gives a text of at most `times` its size, plus `plus`.
    Rewrite {
        times: u64,
        plus: u64,
    },
    /// `startsWith` and `endsWith`.
    Affix,
    /// Looks for one text in another.
    Search,
    /// Runs a regular expression.
    Match,
    /// `+` on texts.
    Concatenate,
    /// `+` on lists.
    Append,
    /// Reads both sides, as far as the shorter goes.
    Compare,
    /// `==`, which is [`Self::Compare`] except on the libraries' types.
    Equate,
    /// `in` on a list.
    Membership,
    /// Visits each item of a list, or each character.
    Traverse,
    Replace,
    Split,
    Join,
    /// Compares each item of one list with each of another, this many times.
    Pairs(u64),
    ContainsIp,
    ContainsCidr,
    /// Validates a text against a named format.
    Validate,
    /// Parses a label or field selector.
    Selector,
}

/// The cost of reading a text.
pub(crate) fn scan(size: u64) -> u64 {
    scale(size, 0.1)
}

/// In floating point, so as to round where Kubernetes does. Saturates.
fn scale(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

impl Price {
    /// Reads a text, and gives one that is no longer.
    pub(super) const COPY: Self = Self::Rewrite { times: 1, plus: 0 };

    /// The cost by the sizes of the first two arguments, where nothing else matters.
    pub(crate) fn by_sizes(self, size: impl Fn(usize) -> u64) -> u64 {
        match self {
            Self::Flat(cost) => cost,
            Self::Identity | Self::Index | Self::Append => 1,
            Self::Scan | Self::Rewrite { .. } | Self::Traverse | Self::Join => scan(size(0)),
            Self::ScanTwice | Self::Replace | Self::Split | Self::ContainsIp => scale(size(0), 0.2),
            Self::Affix => scan(size(1)),
            Self::Search => scan(size(0)).saturating_mul(scan(size(1))),
            Self::Match => scan(size(0).saturating_add(1)).saturating_mul(scale(size(1), 0.25)),
            Self::Concatenate => scan(size(0).saturating_add(size(1))),
            Self::Compare | Self::Equate => scan(size(0).min(size(1))),
            Self::Membership => size(1),
            Self::Pairs(times) => size(0).saturating_mul(size(1)).saturating_mul(times).saturating_add(1),
            Self::ContainsCidr => scale(size(0), 0.2) + scan(size(0)) + 1,
            Self::Validate => scan(size(1)).saturating_mul(32),
            Self::Selector => scale(size(1), 0.5).saturating_mul(50).saturating_add(scan(size(1))).saturating_add(10),
        }
    }

    /// The cost of a call with these arguments.
    pub(crate) fn of(self, args: &[Val], meter: &Meter) -> Result<u64, Error> {
        let size = |at: usize| args.get(at).map_or(0, |arg| arg.size() as u64);
        Ok(match (self, args) {
            (Self::Affix, _) => scan(size(0)),
            (Self::Equate, [Val::Ip(_) | Val::Cidr(_), _]) => 1,
            (Self::Traverse, [target, ..]) => traversal(target, meter)?,
            (Self::Join, [Val::List(items), ..]) => {
                meter.work(items.len())?;
                let texts: u64 = items.iter().flatten().map(|item| item.bytes() as u64).sum();
                scale(texts + size(0).saturating_sub(1) * size(1), 0.2)
            }
            (Self::ContainsIp | Self::ContainsCidr, [_, Val::String(_)]) => self.by_sizes(size) + scan(size(1)),
            (Self::Validate, [Val::Format(format), _]) => {
                Self::Match.by_sizes(|at| if at == 0 { size(1) } else { format.pattern_size })
            }
            _ => self.by_sizes(size),
        })
    }
}

fn traversal(value: &Val, meter: &Meter) -> Result<u64, Error> {
    meter.work(1)?;
    match value {
        Val::String(_) | Val::Bytes(_) => Ok(value.bytes() as u64 / 10),
        Val::List(list) => list.iter().map(|item| traversal(&item?, meter)).sum(),
        Val::Map(map) => map.iter().map(|(key, value)| Ok(traversal(&key, meter)? + traversal(&value?, meter)?)).sum(),
        _ => Ok(1),
    }
}
