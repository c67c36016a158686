//! Errors that only their wording can sort.

use review_budget_guest::Transcript;

use crate::prelude::*;
use crate::streams::{ending, exit, gist, lines};

fn reported(message: &str, now: Moment) -> Ending {
    let mut transcript = Transcript::new("gemini", NO_LIMITS, false, Vec::new());
    transcript.feed(Channel::Stdout, lines(&[json!({"type": "error", "message": message})]).as_bytes());
    transcript.finish(exit(1), now)
}

#[test]
fn a_status_decides_where_it_can_and_wording_elsewhere() {
    use EndingClass::*;
    for (message, class) in [
        ("401 quota", Auth),
        ("unexpected status 402: api key", Quota),
        ("Error (413)", InputTooLarge),
        (r#"{"code": 503, "message": "quota"}"#, Transient),
        ("HTTP 408", Transient),
        ("unknown option '--api-key'", Configuration),
        ("429 unknown option", RateLimit),
        ("Quota exceeded for requests per minute", RateLimit),
        ("Quota exceeded per day. Please retry in 20s", Quota),
        ("400 prompt is too long", InputTooLarge),
        ("403 billing", Auth),
        ("403 usage limit", Quota),
        ("429 Resource has been exhausted (e.g. check quota)", RateLimit),
        ("429 You’ve hit your limit", Quota),
        ("You hit your rate limit. Request a quota increase.", RateLimit),
        ("400 too many requests", RateLimit),
        ("400 bad api key", Auth),
        ("404 connection", Configuration),
        ("stream disconnected: connection reset", IncompleteStream),
        ("terminated", IncompleteStream),
        ("the model's connection is invalid", Transient),
        ("the model does not exist", Configuration),
        ("the model is thinking", Transient),
        ("file not found", Transient),
        ("invalid_request_error", Configuration),
        ("399 bottles", Transient),
    ] {
        assert_eq!(reported(message, NOW).class, class, "{message}");
    }
}

#[test]
fn only_a_line_that_is_shaped_like_a_notice_is_one() {
    use EndingClass::*;
    let log = r#"timestamp=1 level=ERROR message="stream error" error.error="Invalid API key""#;
    for (line, class) in [
        ("⚠ You've hit your limit", Quota),
        ("API Error: something new", Transient),
        ("Invalid API key · Please run /login", Auth),
        ("Rate limit reached for the model", RateLimit),
        ("error: the rate limit was hit", RateLimit),
        ("error: the api is odd", Completed),
        ("error: connection refused", Completed),
        ("API error handling is done.", Completed),
        ("Invalid API key now returns 401.", Completed),
        ("The rate limit was hit", Completed),
        (log, Auth),
        (&format!("{log} small=true"), Completed),
        (&log.replace("stream", "tool"), Completed),
        (&format!("a {log}"), Completed),
    ] {
        assert_eq!(ending("text", line, "", exit(0)).class, class, "{line}");
    }
}

#[test]
fn what_a_cli_says_before_its_first_event_is_read_from_the_top() {
    let told = [
        "Warning: quota\n\nNot logged in\nb\nc\nd",
        "no such flag\nUsage: codex, with an api key",
        "--flag is odd",
        "something broke",
    ]
    .map(|stderr| gist(&ending("codex", "", stderr, exit(2))));
    assert_snapshot!(told.join("\n"), @"
    Auth (Not logged in b c)
    Configuration (no such flag Usage: codex, with an api key)
    Configuration (--flag is odd)
    Transient retry (it exited with code 2: something broke)
    ");
}

#[test]
fn the_time_at_which_a_limit_lifts_is_read_as_providers_write_it() {
    // 09:00 on the 15th of January 2027, on a clock that is an hour ahead of UTC.
    let now = Moment { utc_offset_seconds: 3600, ..NOW };
    let (second, minute, hour, day) = (1000_i64, 60_000, 3_600_000, 86_400_000);
    for (words, wait_ms) in [
        ("retry in 250ms", Some(250)),
        ("retry in ~1.5 seconds.", Some(1500)),
        ("retry after 20.", Some(20 * second)),
        ("again in 2h30m", Some(2 * hour + 30 * minute)),
        ("resets in 4 days, 3 hours 7 eggs", Some(4 * day + 3 * hour)),
        ("retry in .5s", None),
        ("retry in a while", None),
        ("limit reached|1800000060", Some(minute)),
        ("resets 5pm (Europe/Berlin)", Some(8 * hour)),
        ("resets 12pm", Some(3 * hour)),
        ("resets 12am", Some(15 * hour)),
        ("again at 10:17 AM.", Some(hour + 17 * minute)),
        ("again at 23:05", Some(14 * hour + 5 * minute)),
        ("again at 8:59am", Some(-minute)),
        ("again at 8:58am", Some(day - 2 * minute)),
        ("resets 5pm (UTC)", Some(9 * hour)),
        ("resets 2027-01-16T08:00:00Z", Some(day)),
        ("resets 2027-01-16T08:00:00 in Graz", Some(day - hour)),
        ("access on 2027-01-14 at 08:00 UTC", Some(-day)),
        ("resets Jan 15", Some(-9 * hour)),
        ("resets Feb 1, 9am", Some(17 * day)),
        ("resets Jan 14, 9am", Some(364 * day)),
        ("resets Jan 16 10 am", Some(day + hour)),
        ("again at Jan 15th, 2028 9:00 AM", Some(365 * day)),
        ("resets Jan 15 1970", Some(-9 * hour)),
        ("resets 13pm", None),
        ("resets 24:00", None),
        ("resets 5 times", None),
    ] {
        let reset_at = reported(&format!("usage limit; {words}"), now).reset_at;
        assert_eq!(reset_at.map(|at| at as i64 - now.unix_ms as i64), wait_ms, "{words}");
    }
}
