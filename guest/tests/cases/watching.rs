//! When a run that is still going must be stopped.

use review_budget_guest::Transcript;

use crate::prelude::*;
use crate::streams::{exit, gist, lines, stopped};

fn fed(format: &str, limits: Limits, channel: Channel, text: &str) -> Transcript {
    let mut transcript = Transcript::new(format, limits, false, Vec::new());
    transcript.feed(channel, text.as_bytes());
    transcript
}

/// It spoke at one second. Nothing is due just before `due_ms`, and `stop` is due then.
#[track_caller]
fn assert_due(mut transcript: Transcript, due_ms: u64, stop: Option<Stop>) {
    assert_eq!([1000, due_ms - 1, due_ms].map(|ms| transcript.watch(ms).stop), [None, None, stop]);
}

#[test]
fn time_limits_end_a_run_at_their_moment() {
    let (timeout, stall) =
        (Limits { timeout_ms: Some(9000), ..NO_LIMITS }, Limits { stall_ms: Some(2000), ..NO_LIMITS });
    assert_due(fed("text", timeout, Channel::Stdout, "a"), 9000, Some(Stop::Timeout));
    assert_due(fed("text", stall, Channel::Stderr, "a"), 3000, Some(Stop::Stall));
    assert_due(fed("claude", stall, Channel::Stdout, "{\"type\":\"result\"}\n"), 4000, Some(Stop::Lingered));
    let reasons = [(timeout, Stop::Timeout), (stall, Stop::Stall)]
        .map(|(limits, stop)| fed("text", limits, Channel::Stdout, "").finish(stopped(stop), NOW).reason);
    assert_eq!(reasons, ["it timed out after 9s", "it was silent for 2s"]);
}

#[test]
fn silence_after_a_spent_quota_ends_an_agent_and_no_tool() {
    let quota = "You've hit your limit\n";
    assert_due(fed("text", NO_LIMITS, Channel::Stderr, quota), 6000, Some(Stop::Fault));
    assert_due(fed("exit-code", NO_LIMITS, Channel::Stderr, quota), 6000, None);
    assert_due(fed("text", NO_LIMITS, Channel::Stderr, "API Error: 529\n"), 6000, None);

    let mut recovered = fed("text", NO_LIMITS, Channel::Stderr, quota);
    recovered.feed(Channel::Stdout, b"Going on.");
    assert_eq!([0, 9000].map(|ms| recovered.watch(ms).stop), [None, None]);
    assert_eq!(recovered.finish(stopped(Stop::Timeout), NOW).class, EndingClass::Killed);
}

#[test]
fn usage_may_reach_its_limit_and_not_pass_it() {
    let usage = json!({"input": 3, "output": 4, "cost": {"total": 0.5}});
    let turn = lines(&[json!({"type": "message_end", "message": {"role": "assistant", "usage": usage}})]);
    for (limits, stop) in [
        (Limits { turns: Some(1), ..NO_LIMITS }, Stop::TurnLimit),
        (Limits { tokens: Some(7), ..NO_LIMITS }, Stop::OverBudget),
        (Limits { cost_usd: Some(0.5), ..NO_LIMITS }, Stop::OverBudget),
    ] {
        let after = |turns| fed("pi", limits, Channel::Stdout, &turn.repeat(turns)).watch(0).stop;
        assert_eq!([0, 1, 2].map(after), [None, None, Some(stop)]);
    }
}

#[test]
fn a_switch_of_model_stops_a_run_only_if_the_model_is_fixed() {
    let switch = lines(&[json!({"type": "system", "subtype": "model_fallback", "content": "the model was not found"})]);
    let watched = |fixed_model, text: &str| {
        let mut transcript = Transcript::new("claude", NO_LIMITS, fixed_model, Vec::new());
        transcript.feed(Channel::Stdout, text.as_bytes());
        let stop = transcript.watch(0).stop;
        (stop, transcript.finish(stop.map_or(exit(0), stopped), NOW).class)
    };
    assert_eq!(watched(true, &switch), (Some(Stop::Fault), EndingClass::Configuration));
    assert_eq!([watched(false, &switch), watched(true, "")], [(None, EndingClass::IncompleteStream); 2]);
}

#[test]
fn the_activity_is_one_short_safe_line() {
    let activity = |format, text: &str| fed(format, NO_LIMITS, Channel::Stdout, text).watch(0).activity;
    assert_eq!(activity("text", "one\ntwo  ghp_0123456789abcdef\n"), "two [masked]");
    assert_eq!(activity("sarif", "{}"), "");
    assert_eq!(activity("exit-code", &"é".repeat(100)), "é".repeat(100));
    assert_eq!(activity("exit-code", &"é".repeat(101)), "é".repeat(99) + "…");
}

#[test]
fn a_wait_of_up_to_five_minutes_is_retried() {
    let after = |seconds| {
        let notice = format!("API Error: 429 retry after {seconds}");
        gist(&fed("text", NO_LIMITS, Channel::Stderr, &notice).finish(exit(1), NOW))
    };
    assert!(after(300).starts_with("RateLimit retry (") && after(301).starts_with("RateLimit ("));
}
