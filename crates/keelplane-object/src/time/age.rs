//! The ages in kubectl's tables.

use super::{NANOS_PER_SECOND, Time};
use crate::{Text, format_text};

/// A length in seconds, and its letter.
#[derive(Clone, Copy)]
struct Unit(i128, char);

const SECOND: Unit = Unit(1, 's');
const MINUTE: Unit = Unit(60, 'm');
const HOUR: Unit = Unit(60 * MINUTE.0, 'h');
const DAY: Unit = Unit(24 * HOUR.0, 'd');
const YEAR: Unit = Unit(365 * DAY.0, 'y');

/// Ages under so many seconds are told in this unit, and what remains of them in the other.
const PRECISIONS: [(i128, Unit, Option<Unit>); 8] = [
    (2 * MINUTE.0, SECOND, None),
    (10 * MINUTE.0, MINUTE, Some(SECOND)),
    (3 * HOUR.0, MINUTE, None),
    (8 * HOUR.0, HOUR, Some(MINUTE)),
    (2 * DAY.0, HOUR, None),
    (8 * DAY.0, DAY, Some(HOUR)),
    (2 * YEAR.0, DAY, None),
    (8 * YEAR.0, YEAR, Some(DAY)),
];

impl Time {
    /// How long before `now` this was, in two or three figures: `90s`, `5m12s`, `3d4h`.
    pub fn age(self, now: Time) -> Text {
        let seconds = match now.nanos_since(self) / NANOS_PER_SECOND {
            _ if self.is_zero() => return "<unknown>".into(),
            ..-1 => return "<invalid>".into(),
            // A second into the future is put down to clock skew.
            seconds => seconds.max(0),
        };
        let (_, Unit(size, letter), finer) =
            PRECISIONS.into_iter().find(|(limit, ..)| seconds < *limit).unwrap_or((0, YEAR, None));
        let (count, remainder) = (seconds / size, seconds % size);
        match finer {
            Some(Unit(size, finer)) if remainder >= size => format_text!("{count}{letter}{}{finer}", remainder / size),
            _ => format_text!("{count}{letter}"),
        }
    }
}
