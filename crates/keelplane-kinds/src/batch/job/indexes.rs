//! Sets of completion indexes, which are written as ascending intervals: `0,2-5,9`.

use std::{fmt, ops::Range};

use keelplane_object::check::Field;

/// Some of an Indexed Job's indexes. Its intervals are in order, and neither overlap nor touch.
#[derive(Clone, Default)]
pub struct Indexes(Vec<Range<i64>>);

impl Indexes {
    /// Reads a field whose indexes are all below `completions`. One that is reported as invalid reads as empty.
    pub(super) fn check(field: Field, completions: i64) -> Self {
        Self::parse(field.text(), completions).inspect_err(|flaw| _ = field.invalid(flaw)).unwrap_or_default()
    }

    /// Reads a stored field, less the indexes that scaling down to `completions` has taken away.
    pub fn below(text: &str, completions: i64) -> Self {
        let stored = Self::parse(text, i64::MAX).unwrap_or_default();
        Self::merge(stored.0.into_iter().map(|interval| interval.start..interval.end.min(completions)))
    }

    fn parse(text: &str, completions: i64) -> Result<Self, String> {
        let index = |text: &str| {
            let index = text.parse().ok().filter(|index| (0..completions).contains(index));
            index.ok_or_else(|| format!("{text:.16?} is not an index of a Job with {completions} completions"))
        };
        let mut intervals: Vec<Range<i64>> = Vec::new();
        for interval in text.split(',').filter(|_| !text.is_empty()) {
            let ends = interval.split_once('-');
            let (first, last) = ends.unwrap_or((interval, interval));
            let (first, last) = (index(first)?, index(last)?);
            if (ends.is_some() && first >= last) || intervals.last().is_some_and(|before| before.end > first) {
                return Err(format!("indexes must be in increasing order, and {interval:.32?} is not"));
            }
            intervals.push(first..last + 1);
        }
        Ok(Self::merge(intervals))
    }

    fn merge(intervals: impl IntoIterator<Item = Range<i64>>) -> Self {
        let mut intervals: Vec<_> = intervals.into_iter().filter(|interval| !interval.is_empty()).collect();
        intervals.sort_by_key(|interval| interval.start);
        intervals.dedup_by(|later, kept| {
            let touches = later.start <= kept.end;
            if touches {
                kept.end = kept.end.max(later.end);
            }
            touches
        });
        Self(intervals)
    }

    /// The indexes that are in either.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self::merge(self.0.iter().chain(&other.0).cloned())
    }

    /// How many there are.
    pub fn count(&self) -> i64 {
        self.0.iter().map(|interval| interval.end - interval.start).sum()
    }

    /// How many are in both.
    pub fn count_shared(&self, other: &Self) -> i64 {
        self.count() - self.union(other).count() + other.count()
    }

    pub fn contains(&self, index: i64) -> bool {
        let nearest = self.0.partition_point(|interval| interval.end <= index);
        self.0.get(nearest).is_some_and(|interval| interval.start <= index)
    }

    /// The indexes below `completions` that it lacks, in order.
    pub fn gaps(&self, completions: i64) -> impl Iterator<Item = i64> {
        let starts = [0].into_iter().chain(self.0.iter().map(|interval| interval.end));
        let ends = self.0.iter().map(|interval| interval.start).chain([completions]);
        starts.zip(ends).flat_map(move |(start, end)| start..end.min(completions))
    }
}

impl FromIterator<i64> for Indexes {
    fn from_iter<I: IntoIterator<Item = i64>>(indexes: I) -> Self {
        Self::merge(indexes.into_iter().map(|index| index..index.saturating_add(1)))
    }
}

/// As Kubernetes writes them: two neighbours are listed, and more make a range.
impl fmt::Display for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, interval) in self.0.iter().enumerate() {
            let (comma, first, last) = (if position == 0 { "" } else { "," }, interval.start, interval.end - 1);
            match last - first {
                0 => write!(f, "{comma}{first}")?,
                1 => write!(f, "{comma}{first},{last}")?,
                _ => write!(f, "{comma}{first}-{last}")?,
            }
        }
        Ok(())
    }
}
