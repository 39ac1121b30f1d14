//! Dates, times and durations.

use keelplane_object::time::{GoDuration, Time};

use super::spells;

const SECOND: i64 = 1_000_000_000;

/// The abbreviations of a unit, the stem of its name, and its length in nanoseconds.
const UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "µs"], "micro", 1000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h", "hr"], "hour", 3600 * SECOND),
    (&["d"], "day", 24 * 3600 * SECOND),
    (&["w", "wk"], "week", 7 * 24 * 3600 * SECOND),
];

/// The start of a day such as `2006-01-02`, in UTC.
pub(super) fn date(text: &str) -> Option<Time> {
    Time::parse(&format!("{text}T00:00:00Z")).ok()
}

/// It takes lower case and any offset, and insists on a zone.
pub(super) fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['t', 'T']);
    parts.next().and_then(date).is_some()
        && parts.next().is_some_and(|time| {
            spells!(time, "([01][0-9]|2[0-3])(:[0-5][0-9]){2}(.[0-9]+)?([zZ]|[+-][0-9]{2}:[0-9]{2})")
        })
}

/// The nanoseconds in one of Go's durations, or else the sum of all terms such as `3 days` that the text contains.
pub fn duration(text: &str) -> Option<i64> {
    if let Ok(GoDuration(nanos)) = GoDuration::parse(text) {
        return Some(nanos);
    }
    let (mut total, mut rest) = (None::<i64>, text);
    while let Some(start) = rest.find(|digit: char| digit.is_ascii_digit()) {
        let (count, after) = split_run(&rest[start..], |digit| digit.is_ascii_digit());
        let (unit, after) = split_run(after.trim_ascii_start(), |letter| letter.is_ascii_alphabetic() || letter == 'µ');
        if let Some(nanos) = unit_length(&unit.to_ascii_lowercase()) {
            total = Some(total.unwrap_or(0).wrapping_add(nanos.wrapping_mul(count.parse().ok()?)));
        }
        rest = after;
    }
    total
}

fn unit_length(unit: &str) -> Option<i64> {
    UNITS.iter().find(|(short, stem, _)| short.contains(&unit) || unit.starts_with(stem)).map(|(.., nanos)| *nanos)
}

fn split_run(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()))
}
