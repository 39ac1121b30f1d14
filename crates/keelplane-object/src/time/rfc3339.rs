//! Timestamps as text.
//!
//! Go's idea of RFC 3339 is its own: `T` and `Z` are upper case and there is no leap second, but the hour may have
//! one digit, the fraction may follow a comma, and an offset may reach 24:60.

use std::ops::RangeInclusive;

use jiff::{
    SignedDuration,
    civil::{DateTime, datetime},
};

use super::Time;
use crate::{Text, digits::split_digits, format_text};

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);

/// The calendar repeats every 400 years. That lets us print years beyond jiff's, which protobuf can carry.
const SECONDS_PER_400_YEARS: i64 = 146_097 * 86_400;

/// Why a text is not a timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    #[error("expected an RFC 3339 time, such as 2006-01-02T15:04:05Z")]
    Seconds,
    #[error("expected an RFC 3339 time with six decimals, such as 2006-01-02T15:04:05.000000Z")]
    Microseconds,
}

impl Time {
    /// Reads a `Time` field: any number of decimals, or none.
    pub fn parse(text: &str) -> Result<Self, TimeError> {
        Scanner(text).time(0..=usize::MAX).ok_or(TimeError::Seconds)
    }

    /// Reads a `MicroTime` field: exactly six decimals.
    pub fn parse_micro(text: &str) -> Result<Self, TimeError> {
        Scanner(text).time(6..=6).ok_or(TimeError::Microseconds)
    }

    /// In UTC, to the second: `2006-01-02T15:04:05Z`.
    pub fn to_rfc3339(self) -> Text {
        let mut text = self.date_and_time();
        text.push('Z');
        text
    }

    /// In UTC, to the microsecond: `2006-01-02T15:04:05.000000Z`.
    pub fn to_rfc3339_micro(self) -> Text {
        format_text!("{}.{:06}Z", self.date_and_time(), self.nanos / 1000)
    }

    fn date_and_time(self) -> Text {
        let civil = EPOCH.saturating_add(SignedDuration::from_secs(self.seconds.rem_euclid(SECONDS_PER_400_YEARS)));
        let year = i64::from(civil.year()) + 400 * self.seconds.div_euclid(SECONDS_PER_400_YEARS);
        let mut text = format_text!("{year:0width$}", width = if year < 0 { 5 } else { 4 });
        let parts = [civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()];
        for (separator, part) in b"--T::".iter().zip(parts.map(i8::unsigned_abs)) {
            text.extend([*separator, b'0' + part / 10, b'0' + part % 10].map(char::from));
        }
        text
    }
}

/// The text that is still to be read.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn time(&mut self, decimals: RangeInclusive<usize>) -> Option<Time> {
        let year = self.digits(4..=4)?.parse().ok()?;
        let (month, day) = (self.part('-', 2)?, self.part('-', 2)?);
        let (hour, minute, second) = (self.part('T', 1)?, self.part(':', 2)?, self.part(':', 2)?);
        let civil = DateTime::new(year, month, day, hour, minute, second, 0).ok()?;

        let fraction = if self.eat('.') || self.eat(',') { self.digits(1..=usize::MAX)? } else { "" };
        let nanos = fraction.bytes().chain([b'0'; 9]).take(9).fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
        let seconds = civil.duration_since(EPOCH).as_secs() - self.offset()?;
        (self.0.is_empty() && decimals.contains(&fraction.len())).then_some(Time { seconds, nanos })
    }

    /// Seconds east of UTC.
    fn offset(&mut self) -> Option<i64> {
        if self.eat('Z') {
            return Some(0);
        }
        let (sign, direction) = if self.0.starts_with('-') { ('-', -1) } else { ('+', 1) };
        let (hours, minutes) = (i64::from(self.part(sign, 2)?), i64::from(self.part(':', 2)?));
        (hours <= 24 && minutes <= 60).then_some(direction * (hours * 60 + minutes) * 60)
    }

    /// A separator, then a number of at most two digits.
    fn part(&mut self, separator: char, min_digits: usize) -> Option<i8> {
        self.0 = self.0.strip_prefix(separator)?;
        self.digits(min_digits..=2)?.parse().ok()
    }

    fn digits(&mut self, count: RangeInclusive<usize>) -> Option<&'a str> {
        let (digits, rest) = split_digits(self.0);
        self.0 = rest;
        count.contains(&digits.len()).then_some(digits)
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.0.strip_prefix(symbol).map(|rest| self.0 = rest).is_some()
    }
}
