use std::{
    pin::pin,
    task::{Context, Waker},
    time::Duration,
};

use super::*;

#[test]
fn times_are_read_by_the_rules_of_go_and_written_in_utc() {
    for (text, utc) in [
        ("2024-02-29T23:59:59Z", "2024-02-29T23:59:59Z"),
        ("2024-01-01T01:00:00.999999999999+02:30", "2023-12-31T22:30:00Z"),
        ("2024-01-01T1:00:00,5-24:60", "2024-01-02T02:00:00Z"),
        ("1969-12-31T23:59:59.9Z", "1969-12-31T23:59:59Z"),
        ("9999-12-31T23:59:59Z", "9999-12-31T23:59:59Z"),
        ("0000-01-01T00:00:00+01:00", "-0001-12-31T23:00:00Z"),
    ] {
        assert_eq!(Time::parse(text).unwrap().to_rfc3339(), utc);
    }
    assert_eq!(Time::parse("2001-09-09T01:46:40.25Z"), Ok(Time::from_unix(1_000_000_000, 250_000_000)));
    assert!(Time::parse("0001-01-01T00:00:00Z").unwrap().is_zero());
}

#[test]
fn near_misses_are_not_times() {
    for text in [
        "",
        "2024-01-01",
        "2024-01-01T00:00:00",
        "2024-01-01 00:00:00Z",
        "2024-01-01t00:00:00z",
        "2023-02-29T00:00:00Z",
        "2024-1-01T00:00:00Z",
        "2024-01-01T24:00:00Z",
        "2016-12-31T23:59:60Z",
        "2024-01-01T00:00:00.Z",
        "2024-01-01T00:00:00+0100",
        "2024-01-01T00:00:00+25:00",
        "2024-01-01T00:00:00Z ",
    ] {
        assert_eq!(Time::parse(text), Err(TimeError::Seconds), "{text}");
    }
}

#[test]
fn micro_times_have_exactly_six_decimals() {
    let time = Time::parse_micro("2024-01-01T01:00:00.001200+01:00").unwrap();
    assert_eq!(time.to_rfc3339_micro(), "2024-01-01T00:00:00.001200Z");
    for fraction in ["", ".123", ".1234567"] {
        assert_eq!(Time::parse_micro(&format!("2024-01-01T00:00:00{fraction}Z")), Err(TimeError::Microseconds));
    }
}

#[test]
fn extreme_instants_saturate() {
    let (first, last) = (Time::from_unix(i64::MIN, i64::MIN), Time::from_unix(i64::MAX, 0) + Duration::MAX);
    assert_eq!(last.to_rfc3339(), "292277026596-12-04T15:30:07Z");
    assert_eq!((first - Duration::MAX).unix_seconds(), i64::MIN);
    assert_eq!((last.since(first).as_secs() >> 63, first.since(last)), (1, Duration::ZERO));
}

#[test]
fn ages_keep_two_or_three_figures() {
    const HOUR: i64 = 3600;
    const DAY: i64 = 24 * HOUR;
    for (seconds, age) in [
        (-2, "<invalid>"),
        (-1, "0s"),
        (119, "119s"),
        (120, "2m"),
        (599, "9m59s"),
        (3 * HOUR - 1, "179m"),
        (3 * HOUR + 59, "3h"),
        (8 * HOUR - 1, "7h59m"),
        (2 * DAY - 1, "47h"),
        (8 * DAY - 1, "7d23h"),
        (730 * DAY - 1, "729d"),
        (731 * DAY, "2y1d"),
        (3000 * DAY, "8y"),
    ] {
        assert_eq!(Time::default().age(Time::from_unix(seconds, 0)), age);
    }
    assert_eq!(Time::ZERO.age(Time::default()), "<unknown>");
}

#[test]
fn durations_are_read_and_spelled_as_in_go() {
    for (text, canonical) in [
        ("0", "0s"),
        ("1h", "1h0m0s"),
        ("+90s", "1m30s"),
        ("1.5h.5s", "1h30m0.5s"),
        ("-1500us", "-1.5ms"),
        ("10μs", "10µs"),
        ("100.9ns", "100ns"),
        ("-9223372036854775808ns", "-2562047h47m16.854775808s"),
    ] {
        assert_eq!(GoDuration::parse(text).unwrap().to_string(), canonical);
    }
    for text in ["", "1", "1d", "s", ".s", "1h 1m", "1h-1m", "1.2.3s"] {
        assert_eq!(GoDuration::parse(text), Err(DurationError::Malformed), "{text}");
    }
    for text in ["9223372036854775808ns", "99999999999999999999999h", "2562047h1h"] {
        assert_eq!(GoDuration::parse(text), Err(DurationError::TooLong), "{text}");
    }
    assert_eq!([GoDuration(5).to_std(), GoDuration(-5).to_std()], [Some(Duration::from_nanos(5)), None]);
}

#[tokio::test]
async fn advancing_the_clock_wakes_only_those_whose_time_has_come() {
    const HOUR: Duration = Duration::from_secs(3600);
    let clock = Clock::new();
    let deadline = clock.now() + 2 * HOUR;
    let mut sleeper = pin!(clock.sleep_until(deadline));
    for _ in 0..2 {
        assert!(sleeper.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        clock.clone().advance(HOUR);
    }
    sleeper.await;
    assert!(clock.now() >= deadline && Clock::new().now() < deadline);
}
