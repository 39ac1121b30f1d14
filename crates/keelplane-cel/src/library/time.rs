//! Timestamps, and the parts of timestamps and durations.

use std::fmt;

use jiff::{
    SignedDuration,
    civil::{DateTime, datetime},
    tz::TimeZone,
};
use keelplane_object::time::Time;

use super::{Call, Declaration, method};
use crate::{Error, val::Outcome};

const IN_A_ZONE: &str = "timestamp -> int; timestamp, string -> int";

pub(super) const FUNCTIONS: &[Declaration] = &[
    method("getFullYear", IN_A_ZONE, |c| part(c, |it| it.year().into())),
    method("getMonth", IN_A_ZONE, |c| part(c, |it| i64::from(it.month()) - 1)),
    method("getDayOfYear", IN_A_ZONE, |c| part(c, |it| i64::from(it.day_of_year()) - 1)),
    method("getDayOfMonth", IN_A_ZONE, |c| part(c, |it| i64::from(it.day()) - 1)),
    method("getDate", IN_A_ZONE, |c| part(c, |it| it.day().into())),
    method("getDayOfWeek", IN_A_ZONE, |c| part(c, |it| it.weekday().to_sunday_zero_offset().into())),
    method("getHours", IN_A_ZONE, |c| part(c, |it| it.hour().into())),
    method("getMinutes", IN_A_ZONE, |c| part(c, |it| it.minute().into())),
    method("getSeconds", IN_A_ZONE, |c| part(c, |it| it.second().into())),
    method("getMilliseconds", IN_A_ZONE, |c| part(c, |it| it.millisecond().into())),
    method("getHours", "duration -> int", |c| Ok((c.duration(0)? / (3600 * SECOND)).into())),
    method("getMinutes", "duration -> int", |c| Ok((c.duration(0)? / (60 * SECOND)).into())),
    method("getSeconds", "duration -> int", |c| Ok((c.duration(0)? / SECOND).into())),
    method("getMilliseconds", "duration -> int", |c| Ok((c.duration(0)? / (SECOND / 1000)).into())),
];

const SECOND: i64 = 1_000_000_000;
const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
const END_OF_YEAR_9999: i64 = 253_402_300_799;

/// An instant in the years 1 to 9999.
#[derive(Clone, Copy)]
pub(crate) struct Timestamp {
    pub(crate) time: Time,
    /// The zone that it was written in, in seconds east of UTC. Only its text shows that.
    offset: i32,
}

impl Timestamp {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let zone = text.rfind(['+', '-']).filter(|_| !text.ends_with('Z')).and_then(|at| fixed_offset(&text[at..]));
        Self::new(Time::parse(text).map_err(Error::failed)?, zone.unwrap_or(0))
    }

    pub(crate) fn from_unix(seconds: i64) -> Result<Self, Error> {
        Self::new(Time::from_unix(seconds, 0), 0)
    }

    fn new(time: Time, offset: i32) -> Result<Self, Error> {
        let is_in_range = Time::ZERO <= time && time.unix_seconds() <= END_OF_YEAR_9999;
        is_in_range.then_some(Self { time, offset }).ok_or_else(|| Error::failed("timestamp overflow"))
    }

    pub(super) fn shifted(self, nanos: i64) -> Result<Self, Error> {
        let seconds = self.time.unix_seconds() + nanos / SECOND;
        Self::new(Time::from_unix(seconds, i64::from(self.time.nanos()) + nanos % SECOND), self.offset)
    }

    pub(super) fn nanos_since(self, earlier: Self) -> Option<i64> {
        (self.since_epoch() - earlier.since_epoch()).as_nanos().try_into().ok()
    }

    fn since_epoch(self) -> SignedDuration {
        SignedDuration::new(self.time.unix_seconds(), self.time.nanos().cast_signed())
    }

    fn civil(self, offset: i32) -> DateTime {
        EPOCH.saturating_add(self.since_epoch() + SignedDuration::from_secs(offset.into()))
    }

    /// The offset at this instant of a zone such as `Asia/Tokyo` or `+09:00`.
    fn offset_in(self, zone: &str) -> Option<i32> {
        match zone {
            "" | "UTC" | "Local" => Some(0),
            _ if zone.contains(':') => fixed_offset(zone),
            _ => {
                let rules = TimeZone::get(zone).ok().filter(|found| found.iana_name() == Some(zone))?;
                let instant = jiff::Timestamp::from_second(self.time.unix_seconds()).unwrap_or(jiff::Timestamp::MAX);
                Some(rules.to_offset(instant).seconds())
            }
        }
    }
}

/// RFC 3339, with no more decimals than it takes.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (civil, minutes) = (self.civil(self.offset), self.offset.abs() / 60);
        match self.offset {
            0 => write!(f, "{civil}Z"),
            offset => write!(f, "{civil}{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, minutes / 60, minutes % 60),
        }
    }
}

fn fixed_offset(zone: &str) -> Option<i32> {
    let (hours, minutes) = zone.split_once(':')?;
    let (hours, minutes) = (i32::from(hours.parse::<i16>().ok()?), i32::from(minutes.parse::<i16>().ok()?));
    Some((hours * 60 + if zone.starts_with('-') { -minutes } else { minutes }) * 60)
}

fn part<'a>(c: Call<'_, 'a>, read: fn(DateTime) -> i64) -> Outcome<'a> {
    let (timestamp, zone) = (c.timestamp(0)?, c.maybe(1, Call::str)?.unwrap_or_default());
    let offset = timestamp.offset_in(zone).ok_or_else(|| Error::failed(format_args!("unknown time zone {zone}")))?;
    Ok(read(timestamp.civil(offset)).into())
}
