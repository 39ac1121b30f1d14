//! One field of a schedule: a list of ranges, each with an optional step.

/// What a field counts.
pub(super) struct Unit {
    name: &'static str,
    first: usize,
    last: usize,
    /// Names for the values, from the first.
    words: &'static [&'static str],
}

pub(super) const MINUTE: Unit = Unit { name: "minute", first: 0, last: 59, words: &[] };
pub(super) const HOUR: Unit = Unit { name: "hour", first: 0, last: 23, words: &[] };
pub(super) const DAY: Unit = Unit { name: "day of the month", first: 1, last: 31, words: &[] };
pub(super) const MONTH: Unit = Unit {
    name: "month",
    first: 1,
    last: 12,
    words: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
pub(super) const WEEKDAY: Unit =
    Unit { name: "day of the week", first: 0, last: 6, words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] };

/// The values that a field matches.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Set {
    bits: u64,
    /// It was written as `*` or `?`, which is not the same as listing every value.
    pub(super) is_wildcard: bool,
}

impl Set {
    /// Kubernetes takes a field of nothing but commas.
    pub(super) fn is_empty(self) -> bool {
        self.bits == 0
    }

    pub(super) fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }
}

impl Unit {
    pub(super) fn parse(&self, field: &str) -> Result<Set, String> {
        let mut set = Set::default();
        for item in field.split(',').filter(|item| !item.is_empty()) {
            self.add(item, &mut set).map_err(|flaw| format!("the {} {item:.32?} {flaw}", self.name))?;
        }
        Ok(set)
    }

    fn add(&self, item: &str, set: &mut Set) -> Result<(), String> {
        let (range, step) = split(item, '/');
        let stride = step.map_or(Some(1), |step| step.parse().ok()).filter(|&stride| stride > 0);
        let stride: usize = stride.ok_or("needs a step of 1 or more")?;
        let (from, to) = match split(range, '-') {
            ("*" | "?", _) => {
                set.is_wildcard |= stride == 1;
                (self.first, self.last)
            }
            (from, Some(to)) => (self.value(from)?, self.value(to)?),
            (from, None) if step.is_some() => (self.value(from)?, self.last),
            (only, None) => (self.value(only)?, self.value(only)?),
        };
        if from > to {
            return Err("runs backwards".into());
        }
        set.bits = (from..=to).step_by(stride).fold(set.bits, |bits, value| bits | 1 << value);
        Ok(())
    }

    fn value(&self, text: &str) -> Result<usize, String> {
        let named = self.words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|at| self.first + at);
        let value = named.or_else(|| text.parse().ok()).filter(|value| (self.first..=self.last).contains(value));
        value.ok_or_else(|| format!("must be between {} and {}", self.first, self.last))
    }
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}
