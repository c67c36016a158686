//! Times as people type them: `07:00`, `8h`, `2027-01-05` or `2027-01-05 07:00`, on the local clock.

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, ToSpan, Zoned};
use review_budget::Period;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Ahead,
    Back,
}

/// In milliseconds since the Unix epoch. A time of day is the next such time, and a length counts from now.
pub fn ahead(text: &str) -> Result<u64, String> {
    parse(text, Direction::Ahead)
}

/// A time of day is the last such time, and a length counts back from now.
pub fn back(text: &str) -> Result<u64, String> {
    parse(text, Direction::Back)
}

fn parse(text: &str, direction: Direction) -> Result<u64, String> {
    let time = instant(text.trim(), direction, &Zoned::now()).map(|time| time.as_millisecond().max(0).unsigned_abs());
    time.ok_or_else(|| "expected a time such as 07:00, 8h, 2027-01-05 or '2027-01-05 07:00'".to_owned())
}

fn instant(text: &str, direction: Direction, now: &Zoned) -> Option<Timestamp> {
    let sign = if direction == Direction::Ahead { 1 } else { -1 };
    let local = |time: DateTime| Some(time.to_zoned(now.time_zone().clone()).ok()?.timestamp());
    if let Some(time) = text.parse().ok().or_else(|| local(text.parse().ok()?)) {
        Some(time)
    } else if let Some(time) =
        ["%H:%M", "%H:%M:%S", "%I%P", "%I:%M%P"].iter().find_map(|form| Time::strptime(form, text).ok())
    {
        let today = now.date().to_datetime(time);
        let is_wrong_day = (today > now.datetime()) != (direction == Direction::Ahead);
        local(today.checked_add(if is_wrong_day { sign } else { 0 }.days()).ok()?)
    } else {
        let length = i64::try_from(text.parse::<Period>().ok()?.millis()).ok()?;
        now.timestamp().checked_add(SignedDuration::from_millis(sign * length)).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::{Direction::*, instant};

    #[test]
    fn a_time_means_the_nearest_in_its_direction() {
        let now = "2027-01-04T22:30+01:00[+01:00]".parse().unwrap();
        for (text, direction, expected) in [
            ("7:00", Ahead, "2027-01-05T06:00:00Z"),
            ("23:00", Ahead, "2027-01-04T22:00:00Z"),
            ("7AM", Ahead, "2027-01-05T06:00:00Z"),
            ("23:00", Back, "2027-01-03T22:00:00Z"),
            ("07:00:30", Back, "2027-01-04T06:00:30Z"),
            ("90m", Ahead, "2027-01-04T23:00:00Z"),
            ("2d", Back, "2027-01-02T21:30:00Z"),
            ("2027-01-02", Back, "2027-01-01T23:00:00Z"),
            ("2027-01-05 07:00", Ahead, "2027-01-05T06:00:00Z"),
            ("2027-01-05T07:00:00Z", Ahead, "2027-01-05T07:00:00Z"),
        ] {
            assert_eq!(instant(text, direction, &now).unwrap().to_string(), expected, "{text}");
        }
        assert!(["", "25:00", "soon", "7"].iter().all(|text| instant(text, Ahead, &now).is_none()));
    }
}
