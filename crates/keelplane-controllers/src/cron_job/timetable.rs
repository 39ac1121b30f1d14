//! The times at which a CronJob is due.

use std::iter::successors;

use keelplane_kinds::{Schedule, Zone};
use keelplane_object::{Value, time::Time};

use crate::notice::Notice;

pub(super) struct Timetable {
    schedule: Schedule,
    pub zone: Zone,
}

impl Timetable {
    /// Validation refuses a bad schedule or zone, but a zone may leave the database after a CronJob was stored.
    pub(super) fn of(spec: &Value) -> Result<Self, Notice> {
        let zone = spec["timeZone"].as_str().map_or(Ok(Zone::UTC), Zone::named);
        let schedule = Schedule::parse(spec["schedule"].text());
        Ok(Self {
            zone: zone.map_err(|flaw| Notice::warning("UnknownTimeZone", flaw))?,
            schedule: schedule.map_err(|flaw| Notice::warning("UnparseableSchedule", flaw))?,
        })
    }

    /// In order, from the first that is later than `start`.
    pub(super) fn after(&self, start: Time) -> impl Iterator<Item = Time> {
        successors(self.schedule.next(start, &self.zone), |&time| self.schedule.next(time, &self.zone))
    }

    /// The last time that is later than `start` and no later than `now`.
    ///
    /// Years may lie between the two, so it looks back from `now`, twice as far each time. It goes in multiples of the
    /// first gap, because `@every` counts from wherever it is asked.
    pub(super) fn latest(&self, start: Time, now: Time) -> Option<Time> {
        let mut times = self.after(start).take_while(|time| *time <= now);
        let first = times.next()?;
        let Some(second) = times.next() else { return Some(first) };
        let gap = (second.unix_seconds() - first.unix_seconds()).max(1);
        let gaps = (now.unix_seconds() - first.unix_seconds()) / gap;
        let looks_back = successors(Some(1), |back| (*back < gaps).then(|| gaps.min(back * 2)));
        looks_back
            .map(|back| first.plus_seconds((gaps - back) * gap))
            .find_map(|from| self.after(from).take_while(|time| *time <= now).last())
    }
}
