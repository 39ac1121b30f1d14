use keelplane_object::time::Time;

use super::{Schedule, Zone};

fn next(schedule: &str, zone: &str, after: &str) -> Option<String> {
    let due = Schedule::parse(schedule).unwrap().next(Time::parse(after).unwrap(), &Zone::named(zone).unwrap());
    due.map(|time| time.to_rfc3339().into())
}

#[test]
fn the_next_time_is_the_first_match_after_the_given_one() {
    // A Wednesday.
    let after = "2025-01-15T10:20:00Z";
    for (schedule, due) in [
        ("* * * * *", "2025-01-15T10:21:00Z"),
        ("20 10 * * *", "2025-01-16T10:20:00Z"),
        ("5/25 * * * *", "2025-01-15T10:30:00Z"),
        ("0 1-9/4,22 * * *", "2025-01-15T22:00:00Z"),
        ("0 0 ? MAR-may Sun", "2025-03-02T00:00:00Z"),
        ("0 0 20 * fri", "2025-01-17T00:00:00Z"),
        ("0 0 */10 * sun", "2025-01-19T00:00:00Z"),
        ("0 0 */1 * sun", "2025-01-19T00:00:00Z"),
        ("0 0 1-31 * sun", "2025-01-16T00:00:00Z"),
        ("0 0 29 2 *", "2028-02-29T00:00:00Z"),
        ("@hourly", "2025-01-15T11:00:00Z"),
        ("@weekly", "2025-01-19T00:00:00Z"),
        ("@yearly", "2026-01-01T00:00:00Z"),
        ("@every 1h30.9s", "2025-01-15T11:20:30Z"),
        ("@every -5m", "2025-01-15T10:20:01Z"),
    ] {
        assert_eq!(next(schedule, "UTC", after).as_deref(), Some(due), "{schedule}");
    }
}

#[test]
fn a_time_that_never_comes_ends_the_search() {
    for schedule in ["0 0 30 2 *", ", * * * *"] {
        assert_eq!(next(schedule, "UTC", "2025-01-15T10:20:00Z"), None, "{schedule}");
    }
    assert_eq!(next("@yearly", "UTC", "9999-06-01T00:00:00Z"), None);
}

#[test]
fn fields_follow_the_wall_clock() {
    for (schedule, zone, after, due) in [
        ("0 9 * * *", "Asia/Kathmandu", "2025-01-15T00:00:00Z", "2025-01-15T03:15:00Z"),
        // Half past two is skipped in spring, and comes twice in autumn.
        ("30 2 * * *", "Europe/Berlin", "2025-03-29T12:00:00Z", "2025-03-31T00:30:00Z"),
        ("30 2 * * *", "Europe/Berlin", "2025-10-25T12:00:00Z", "2025-10-26T00:30:00Z"),
        ("30 2 * * *", "Europe/Berlin", "2025-10-26T00:30:00Z", "2025-10-26T01:30:00Z"),
        // This day has no midnight.
        ("0 * 7 9 *", "America/Santiago", "2025-09-01T00:00:00Z", "2025-09-07T04:00:00Z"),
    ] {
        assert_eq!(next(schedule, zone, after).as_deref(), Some(due), "{schedule} in {zone} after {after}");
    }
}

#[test]
fn errors_name_the_field_at_fault() {
    for (schedule, says) in [
        ("* * * *", "found 4"),
        ("@fortnightly", "found 1"),
        ("* 24 * * *", "the hour \"24\" must be between 0 and 23"),
        ("* * 0 * *", "the day of the month \"0\""),
        ("* * * * sat-sun", "runs backwards"),
        ("*/0 * * * *", "needs a step"),
        ("*/2/3 * * * *", "needs a step"),
        ("1-2-3 * * * *", "the minute"),
        ("@every day", "needs a duration"),
        ("CRON_TZ=UTC @daily", "use timeZone"),
    ] {
        let error = Schedule::parse(schedule).unwrap_err().to_string();
        assert!(error.contains(says), "{schedule}: {error}");
    }
}
