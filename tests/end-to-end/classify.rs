//! Endings that no recording has, in the wording of each CLI's own source.

use review_budget::wit::{Channel, Ending, Exit, Limits, Moment};
use review_budget::{Policy, Word, view};
use serde_json::json;

use crate::support::*;

/// 09:00 on 2 January 2027, one hour east of Greenwich.
const NOW: Moment = Moment { unix_ms: 1_798_876_800_000, utc_offset_seconds: 3600 };

fn ending(format: &str, stdout: &str, stderr: &str, code: i32) -> Ending {
    let transcript = Policy::new().unwrap().transcript(format, Limits::default(), false).unwrap();
    transcript.feed(Channel::Stdout, stdout.as_bytes()).unwrap();
    transcript.feed(Channel::Stderr, stderr.as_bytes()).unwrap();
    transcript.finish(Exit { code: Some(code), signal: None, stop: None, elapsed_ms: 0 }, NOW).unwrap()
}

#[test]
fn limits_and_their_reset_times() {
    // Codex leaves the seconds out of a time of day, so it is rounded up.
    let cases = [
        ("You’ve hit your usage limit. Try again at 10:17 AM.", "quota", "2027-01-02T09:18:00Z", false),
        ("You’ve hit your usage limit. Try again at 9:03 AM.", "quota", "2027-01-02T08:04:00Z", true),
        ("You’ve hit your usage limit. Try again at Jan 3rd, 2027 8:00 AM.", "quota", "2027-01-03T07:01:00Z", false),
        ("You’ve hit your usage limit. Try again later.", "quota", "", false),
        ("You've hit your 5-hour limit · resets 12am (UTC)", "quota", "2027-01-03T00:01:00Z", false),
        ("You've hit your weekly limit · resets Jan 5, 8:30am (UTC)", "quota", "2027-01-05T08:31:00Z", false),
        ("You've hit your Opus limit · resets Feb 6, 2028, 8am (UTC)", "quota", "2028-02-06T08:01:00Z", false),
        ("Claude AI usage limit reached|1798880400", "quota", "2027-01-02T09:00:00Z", false),
        (
            "You have hit your ChatGPT usage limit (plus plan). Try again in ~4 min.",
            "quota",
            "2027-01-02T08:04:00Z",
            true,
        ),
        ("Weekly usage limit reached. It will reset in 2 hours 5 minutes.", "quota", "2027-01-02T10:05:00Z", false),
        ("Your workspace is out of credits.", "quota", "", false),
        ("Server is temporarily limiting requests (not your usage limit)", "rate-limit", "", true),
        (
            "stream disconnected before completion: Rate limit reached for tokens per min (TPM). Please try again in 1m30.5s.",
            "rate-limit",
            "2027-01-02T08:01:30Z",
            true,
        ),
        (
            "429 Rate limit reached for requests. Visit https://example.invalid/account/billing to raise it.",
            "rate-limit",
            "",
            true,
        ),
        ("429 Resource has been exhausted (e.g. check quota).", "rate-limit", "", true),
        ("Your access token could not be refreshed. Please log out and sign in again.", "auth", "", false),
        ("unexpected status 400 Bad Request: unsupported parameter", "configuration", "", false),
        ("unexpected status 502 Bad Gateway: invalid api key cache", "transient", "", true),
        ("something never seen before", "transient", "", true),
    ];
    for (message, class, reset_at, retry) in cases {
        let ending = ending("codex", &json!({"type": "turn.failed", "error": {"message": message}}).to_string(), "", 1);
        assert_eq!(
            (ending.class.word(), ending.reset_at.map(view::time).unwrap_or_default(), ending.retry),
            (class.into(), reset_at.into(), retry),
            "{message}"
        );
    }
}

#[test]
fn a_subscriptions_reset_time_comes_from_its_own_field() {
    let events = [
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1_798_884_000}}),
        json!({"type": "assistant", "error": "rate_limit", "api_error": "usage_limit_reached", "message": {"content": [{"text": "New wording"}]}}),
        json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": 429, "result": "New wording"}),
    ];
    let ending = ending("claude", &events.map(|event| format!("{event}\r\n")).concat(), "", 1);
    assert_eq!((ending.class.word(), ending.reset_at), ("quota".into(), Some(1_798_884_000_000)));
}

#[test]
fn tool_output_and_a_subagent_are_never_evidence() {
    let failure = json!({"type": "result", "is_error": true, "api_error_status": 401, "result": "Invalid API key"});
    let events = [
        json!({"type": "user", "message": {"content": [{"tool_use_id": "1", "content": format!("\n{failure}\n")}]}}),
        json!({"type": "assistant", "parent_tool_use_id": "1", "error": "billing_error", "message": {}}),
    ];
    assert_eq!(
        ending("claude", &events.map(|event| format!("{event}\n")).concat(), "", 0).class.word(),
        "incomplete-stream"
    );
}

#[test]
fn an_answer_that_was_cut_and_continued_is_put_together() {
    let said =
        |id, text| json!({"type": "assistant", "message": {"id": id, "content": [{"type": "text", "text": text}]}});
    let events = [
        said("1", "The first "),
        json!({"type": "user", "isSynthetic": true}),
        said("2", "half."),
        json!({"result": "half.", "type": "result"}),
    ];
    assert_eq!(ending("claude", &events.map(|event| format!("{event}\n")).concat(), "", 0).reply, "The first half.");
}

#[test]
fn classify_reports_turns_tokens_and_cost() {
    let project = Project::bare();
    project.scenario("[[rule]]\ndelay = '1ms'");
    for (format, cost) in [
        ("claude", 0.01),
        ("codex", 0.0),
        ("pi", 0.01),
        ("gemini", 0.0),
        ("opencode", 0.01),
        ("copilot", 0.0),
        ("qwen", 0.0),
    ] {
        let output = project.run_plain(&format!("agent ../scenario.toml --format {format}")).stdout;
        let ran = project.run_on(&format!("classify --format {format} --exit-code 0"), &output);
        assert_eq!(
            (ran.text("/class"), &ran.json["usage"]),
            ("completed", &json!({"turns": 2, "input_tokens": 2400, "output_tokens": 160, "cost_usd": cost}))
        );
    }
}
