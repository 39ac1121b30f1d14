//! Instants and durations in the spellings of the API, and the clock that a control plane lives by.

mod age;
mod clock;
mod duration;
mod rfc3339;
#[cfg(test)]
mod tests;

use std::{
    fmt,
    ops::{Add, Sub},
    time::{Duration, SystemTime},
};

pub use clock::Clock;
pub use duration::{DurationError, GoDuration};
pub use rfc3339::TimeError;

use crate::Value;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// An instant, to the nanosecond. The default is the Unix epoch. Arithmetic saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    seconds: i64,
    nanos: u32,
}

impl Time {
    /// The start of year 1, by which Go means "no time". The API writes it as `null`.
    pub const ZERO: Self = Self { seconds: -62_135_596_800, nanos: 0 };

    /// The instant that lies `seconds` plus `nanos` after the Unix epoch.
    pub fn from_unix(seconds: i64, nanos: i64) -> Self {
        Self { seconds, nanos: 0 }.shifted(nanos.into())
    }

    /// Whole seconds since the Unix epoch.
    pub fn unix_seconds(self) -> i64 {
        self.seconds
    }

    /// The nanoseconds past [`Self::unix_seconds`].
    pub fn nanos(self) -> u32 {
        self.nanos
    }

    /// Whether this is [`Self::ZERO`].
    pub fn is_zero(self) -> bool {
        self == Self::ZERO
    }

    /// This time, moved in either direction.
    pub fn plus_seconds(self, seconds: i64) -> Self {
        self.shifted(i128::from(seconds) * NANOS_PER_SECOND)
    }

    /// How long after `earlier` this is, or zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos_u128(self.nanos_since(earlier).max(0).unsigned_abs())
    }

    fn nanos_since(self, earlier: Self) -> i128 {
        self.unix_nanos() - earlier.unix_nanos()
    }

    fn unix_nanos(self) -> i128 {
        i128::from(self.seconds) * NANOS_PER_SECOND + i128::from(self.nanos)
    }

    fn shifted(self, nanos: i128) -> Self {
        let total = self.unix_nanos() + nanos;
        Self {
            seconds: total.div_euclid(NANOS_PER_SECOND).clamp(i64::MIN.into(), i64::MAX.into()) as i64,
            nanos: total.rem_euclid(NANOS_PER_SECOND) as u32,
        }
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        self.shifted(duration.as_nanos().cast_signed())
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        self.shifted(-duration.as_nanos().cast_signed())
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => Self::default() + after,
            Err(before) => Self::default() - before.duration(),
        }
    }
}

/// RFC 3339, to the second.
impl From<Time> for Value {
    fn from(time: Time) -> Self {
        Self::String(time.to_rfc3339())
    }
}

/// RFC 3339, to the second.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_rfc3339())
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_rfc3339_micro())
    }
}
