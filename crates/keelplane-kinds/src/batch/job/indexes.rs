//! Sets of completion indexes, which are written as ascending intervals: `0,2-5,9`.

use std::ops::RangeInclusive;

use keelplane_object::check::Field;

#[derive(Default)]
pub(super) struct Indexes(Vec<RangeInclusive<i64>>);

impl Indexes {
    /// Reads a field whose indexes are all below `completions`. One that is reported as invalid reads as empty.
    pub(super) fn check(field: Field, completions: i64) -> Self {
        Self::parse(field.text(), completions).inspect_err(|flaw| _ = field.invalid(flaw)).unwrap_or_default()
    }

    fn parse(text: &str, completions: i64) -> Result<Self, String> {
        let index = |text: &str| {
            let index = text.parse().ok().filter(|index| (0..completions).contains(index));
            index.ok_or_else(|| format!("{text:.16?} is not an index of a Job with {completions} completions"))
        };
        let mut intervals: Vec<RangeInclusive<i64>> = Vec::new();
        for interval in text.split(',').filter(|_| !text.is_empty()) {
            let ends = interval.split_once('-');
            let (first, last) = ends.unwrap_or((interval, interval));
            let (first, last) = (index(first)?, index(last)?);
            if (ends.is_some() && first >= last) || intervals.last().is_some_and(|before| *before.end() >= first) {
                return Err(format!("indexes must be in increasing order, and {interval:.32?} is not"));
            }
            intervals.push(first..=last);
        }
        Ok(Self(intervals))
    }

    pub(super) fn len(&self) -> i64 {
        self.0.iter().map(|interval| interval.end() - interval.start() + 1).sum()
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|interval| {
            let nearest = other.0.partition_point(|each| each.end() < interval.start());
            other.0.get(nearest).is_some_and(|each| each.start() <= interval.end())
        })
    }
}
