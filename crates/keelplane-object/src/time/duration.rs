//! Durations as Go spells them, in flags and in fields: `1h30m`, `1.5s`, `-300ms`.

use std::{fmt, str::FromStr, time::Duration};

use crate::{
    digits::{split_decimal, split_sign},
    format_text,
};

const MICROSECOND: u64 = 1000;
const MILLISECOND: u64 = 1000 * MICROSECOND;
const SECOND: u64 = 1000 * MILLISECOND;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// A signed count of nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GoDuration(pub i64);

/// Why a text is not a duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("expected a duration such as 90s or 1h30m, in the units ns, us, ms, s, m and h")]
    Malformed,
    #[error("a duration cannot be longer than 292 years")]
    TooLong,
}

impl GoDuration {
    /// Reads a sign and one or more numbers, each with its unit. Only `0` needs none.
    pub fn parse(text: &str) -> Result<Self, DurationError> {
        let (negative, mut rest) = split_sign(text);
        if rest == "0" {
            return Ok(Self(0));
        }
        let mut total = take_term(&mut rest)?;
        while !rest.is_empty() {
            total = total.saturating_add(take_term(&mut rest)?);
        }
        let total = i128::from(total);
        i64::try_from(if negative { -total } else { total }).map(Self).map_err(|_| DurationError::TooLong)
    }

    /// The same length, unless it is negative.
    pub fn to_std(self) -> Option<Duration> {
        u64::try_from(self.0).ok().map(Duration::from_nanos)
    }
}

/// Takes one number and its unit off `text`, as nanoseconds. Saturates.
fn take_term(text: &mut &str) -> Result<u64, DurationError> {
    let (whole, fraction, rest) = split_decimal(text);
    let (unit, rest) = rest.split_at(rest.find(|c: char| c == '.' || c.is_ascii_digit()).unwrap_or(rest.len()));
    *text = rest;
    let unit = match unit {
        _ if whole.is_empty() && fraction.is_empty() => return Err(DurationError::Malformed),
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => MICROSECOND,
        "ms" => MILLISECOND,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return Err(DurationError::Malformed),
    };
    let units = |digit: u8| u64::from(digit - b'0') * unit;
    let whole = whole.bytes().fold(0, |sum: u64, digit| sum.saturating_mul(10).saturating_add(units(digit)));
    Ok(whole.saturating_add(fraction.bytes().rfold(0, |sum, digit| (sum + units(digit)) / 10)))
}

/// Saturates at 292 years.
impl From<Duration> for GoDuration {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().try_into().unwrap_or(i64::MAX))
    }
}

impl FromStr for GoDuration {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, DurationError> {
        Self::parse(text)
    }
}

/// The canonical spelling: `1h0m0s`, `1.5ms`.
impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.0.unsigned_abs();
        f.write_str(if self.0 < 0 { "-" } else { "" })?;
        if nanos >= HOUR {
            write!(f, "{}h", nanos / HOUR)?;
        }
        if nanos >= MINUTE {
            write!(f, "{}m", nanos % HOUR / MINUTE)?;
        }
        let (unit, symbol) = match nanos {
            0 | SECOND.. => (SECOND, "s"),
            MILLISECOND.. => (MILLISECOND, "ms"),
            MICROSECOND.. => (MICROSECOND, "\u{b5}s"),
            _ => (1, "ns"),
        };
        let number = format_text!("{}.{:02$}", nanos % MINUTE / unit, nanos % unit, unit.ilog10() as usize);
        write!(f, "{}{symbol}", number.trim_end_matches('0').trim_end_matches('.'))
    }
}
