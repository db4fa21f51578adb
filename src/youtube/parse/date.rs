//! Times in YouTube's answers. Dates in words are English and in UTC, because requests ask for that.

use std::time::Duration;

use jiff::{civil::DateTime, tz::Offset};

use super::json::Json;
use crate::model::Timestamp;

pub fn epoch_seconds(seconds: Json) -> Option<Timestamp> {
    Timestamp::from_millis(seconds.number::<u64>()?.checked_mul(1000)?)
}

/// What follows the words that announce a stream or premiere.
pub fn announced(text: &str) -> Option<&str> {
    text.strip_prefix("Scheduled for ").or(text.strip_prefix("Premieres "))
}

/// What follows the words that date a finished stream or premiere.
pub fn aired(text: &str) -> Option<&str> {
    ["Streamed live on ", "Premiered on ", "Premiered "].iter().find_map(|words| text.strip_prefix(words))
}

/// The least that words such as "Streamed 6 months ago" can mean.
pub fn ago(text: &str) -> Option<Duration> {
    const DAY: u64 = 86_400;

    let mut words = text.strip_suffix(" ago")?.rsplit(' ');
    let unit = match words.next()?.trim_end_matches('s') {
        "second" => 1,
        "minute" => 60,
        "hour" => 3600,
        "day" => DAY,
        "week" => 7 * DAY,
        "month" => 28 * DAY,
        "year" => 365 * DAY,
        _ => return None,
    };
    Some(Duration::from_secs(words.next()?.parse::<u64>().ok()?.checked_mul(unit)?))
}

/// A date with no time of day gives its midnight.
pub fn english(text: &str) -> Option<Timestamp> {
    const FORMATS: [&str; 5] =
        ["%b %d, %Y", "%d %b %Y", "%b %d, %Y, %I:%M %p", "%m/%d/%y, %I:%M %p", "%d/%m/%Y, %H:%M"];

    let text = text.replace(['\u{a0}', '\u{202f}'], " ").replace("Sept ", "Sep ");
    let time = FORMATS.iter().find_map(|format| DateTime::strptime(format, &text).ok())?;
    Timestamp::from_millis(Offset::UTC.to_timestamp(time).ok()?.as_millisecond().try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_dates_are_read_and_others_are_not() {
        for (text, time) in [
            ("Scheduled for Feb 7, 2026", Some("2026-02-07T00:00:00.000Z")),
            ("Premieres 17 Sept 2026", Some("2026-09-17T00:00:00.000Z")),
            ("Scheduled for 8/3/27, 7:05\u{202f}PM", Some("2027-08-03T19:05:00.000Z")),
            ("Scheduled for 03/08/2027, 19:05", Some("2027-08-03T19:05:00.000Z")),
            ("Scheduled for Feb 30, 2026", None),
            ("Premieres in 5 hours", None),
            ("Geplant für: 24.12.2026", None),
        ] {
            assert_eq!(announced(text).and_then(english).map(|time| time.to_string()).as_deref(), time, "{text}");
        }
    }
}
