//! Cron schedules, in the dialect of CronJobs.
//!
//! A schedule is five fields (`30 9-17/2 * jan-jun mon,fri`), a macro (`@daily`) or an interval (`@every 90m`).
//! Fields are matched against the wall clock of a zone. So a time that the clocks skip does not come that day, and one
//! that they repeat comes twice.

mod field;
#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp, ZonedDateTime, tz::TimeZone};
use keelplane_object::time::{GoDuration, Time};

use field::{DAY, HOUR, MINUTE, MONTH, Set, WEEKDAY};

/// How far ahead a match is looked for. The 30th of February never comes.
const HORIZON_YEARS: i16 = 5;

/// What is wrong with a schedule or with the name of a zone.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScheduleError(String);

/// When a CronJob runs.
#[derive(Clone, Copy, Debug)]
pub struct Schedule(Rhythm);

#[derive(Clone, Copy, Debug)]
enum Rhythm {
    Calendar(Calendar),
    /// Every so many seconds.
    Interval(i64),
}

#[derive(Clone, Copy, Debug)]
struct Calendar {
    minutes: Set,
    hours: Set,
    days: Set,
    months: Set,
    weekdays: Set,
}

/// A zone of the IANA database, of which Keelplane carries its own copy.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// The zone of exactly this name, letter case included.
    pub fn named(name: &str) -> Result<Self, ScheduleError> {
        let zone = TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name));
        zone.map(Self).ok_or_else(|| ScheduleError("unknown time zone: use an IANA name, such as Asia/Tokyo".into()))
    }

    /// A time as this zone's clocks show it, in RFC 3339.
    pub fn format(&self, time: Time) -> String {
        let instant = Timestamp::from_second(time.unix_seconds()).ok();
        match instant.map(|instant| (instant, self.0.to_offset(instant))) {
            Some((instant, offset)) if offset.seconds() != 0 => instant.display_with_offset(offset).to_string(),
            _ => time.to_string(),
        }
    }
}

impl Schedule {
    pub fn parse(text: &str) -> Result<Self, ScheduleError> {
        let rhythm = match text {
            _ if text.contains("TZ") => Err("cannot use TZ or CRON_TZ in schedule, use timeZone field instead".into()),
            "@yearly" | "@annually" => calendar("0 0 1 1 *"),
            "@monthly" => calendar("0 0 1 * *"),
            "@weekly" => calendar("0 0 * * 0"),
            "@daily" | "@midnight" => calendar("0 0 * * *"),
            "@hourly" => calendar("0 * * * *"),
            _ => text.strip_prefix("@every ").map_or_else(|| calendar(text), interval),
        };
        rhythm.map(Self).map_err(ScheduleError)
    }

    /// The first time after `after` that is due, if there is one within five years.
    pub fn next(&self, after: Time, zone: &Zone) -> Option<Time> {
        let seconds = match self.0 {
            Rhythm::Interval(seconds) => after.unix_seconds().checked_add(seconds)?,
            Rhythm::Calendar(calendar) => {
                let after = Timestamp::from_second(after.unix_seconds()).ok()?.to_zoned_datetime(zone.0.clone());
                calendar.next(&after)?.timestamp().as_second()
            }
        };
        Some(Time::from_unix(seconds, 0))
    }
}

fn calendar(text: &str) -> Result<Rhythm, String> {
    let fields: Vec<&str> = text.split_whitespace().collect();
    let [minutes, hours, days, months, weekdays] = fields[..] else {
        return Err(format!("expected exactly 5 fields, found {}; or use a macro, such as @daily", fields.len()));
    };
    Ok(Rhythm::Calendar(Calendar {
        minutes: MINUTE.parse(minutes)?,
        hours: HOUR.parse(hours)?,
        days: DAY.parse(days)?,
        months: MONTH.parse(months)?,
        weekdays: WEEKDAY.parse(weekdays)?,
    }))
}

/// An interval counts whole seconds, and at least one.
fn interval(text: &str) -> Result<Rhythm, String> {
    let GoDuration(nanos) = GoDuration::parse(text).map_err(|flaw| format!("@every needs a duration: {flaw}"))?;
    Ok(Rhythm::Interval(SignedDuration::from_nanos(nanos).as_secs().max(1)))
}

impl Calendar {
    fn next(&self, after: &ZonedDateTime) -> Option<ZonedDateTime> {
        if self.minutes.is_empty() || self.hours.is_empty() {
            return None;
        }
        let later = |from: &ZonedDateTime, seconds| from.checked_add(SignedDuration::from_secs(seconds)).ok();
        let mut at = later(after, 60 - i64::from(after.second()))?;
        while at.year() <= after.year() + HORIZON_YEARS {
            at = if !self.has_day(&at) {
                at.date().tomorrow().ok()?.to_zoned_datetime(at.time_zone().clone()).ok()?
            } else if !self.hours.has(at.hour()) {
                later(&at, 60 * (60 - i64::from(at.minute())))?
            } else if !self.minutes.has(at.minute()) {
                later(&at, 60)?
            } else {
                return Some(at);
            };
        }
        None
    }

    /// Where both the day of the month and the day of the week are restricted, either will do.
    fn has_day(&self, at: &ZonedDateTime) -> bool {
        let (by_date, by_weekday) = (self.days.has(at.day()), self.weekdays.has(at.weekday().to_sunday_zero_offset()));
        let needs_both = self.days.is_wildcard || self.weekdays.is_wildcard;
        self.months.has(at.month()) && if needs_both { by_date && by_weekday } else { by_date || by_weekday }
    }
}
