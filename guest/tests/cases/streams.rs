//! Each provider's events, and how its run ended.

use review_budget_guest::Transcript;

use crate::prelude::*;

pub fn exit(code: i32) -> Exit {
    Exit { code: Some(code), signal: None, stop: None, elapsed_ms: 1500 }
}

pub fn stopped(stop: Stop) -> Exit {
    Exit { code: None, signal: Some(15), stop: Some(stop), elapsed_ms: 1500 }
}

pub fn lines(events: &[Value]) -> String {
    // As every CLI does, put the type first.
    let line = |event: &Value| {
        let mut rest = event.clone();
        let kind = rest.as_object_mut().unwrap().remove("type").unwrap();
        format!("{{\"type\":{kind},{}\n", &rest.to_string()[1..]).replace(",}\n", "}\n")
    };
    events.iter().map(line).collect()
}

/// Standard error comes last.
pub fn ending(format: &str, stdout: &str, stderr: &str, exit: Exit) -> Ending {
    let mut transcript = Transcript::new(format, NO_LIMITS, false, Vec::new());
    for (channel, text) in [(Channel::Stdout, stdout), (Channel::Stderr, stderr)] {
        text.as_bytes().chunks(100).for_each(|chunk| transcript.feed(channel, chunk));
    }
    transcript.watch(0);
    transcript.finish(exit, NOW)
}

pub fn gist(ending: &Ending) -> String {
    let class = format!("{:?}", ending.class).replace("EndingClass::", "");
    let Usage { turns, input_tokens, output_tokens, cost_usd } = ending.usage;
    let parts = [
        Some(class),
        ending.retry.then(|| "retry".to_owned()),
        Some(format!("({})", ending.reason)).filter(|_| !ending.reason.is_empty()),
        Some(format!("{:?}", ending.reply)).filter(|_| !ending.reply.is_empty()),
        ending.reset_at.map(|at| format!("lifts in {} ms", at - NOW.unix_ms)),
        (turns > 0 || input_tokens > 0).then(|| format!("used {turns}/{input_tokens}/{output_tokens}/{cost_usd}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// What the run would come to if it ended after each event, and what it is then seen to do.
fn after_each(format: &str, events: &[Value]) -> String {
    let after = |count: usize| {
        let mut transcript = Transcript::new(format, NO_LIMITS, false, Vec::new());
        transcript.feed(Channel::Stdout, lines(&events[..count]).as_bytes());
        let activity = transcript.watch(0).activity;
        let ending = gist(&transcript.finish(exit(0), NOW));
        format!(
            "{count}: [{activity}] {}",
            ending.replace("IncompleteStream retry (its output ended before the final event)", "unfinished")
        )
    };
    (1..=events.len()).map(after).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_classes(format: &str, code: i32, cases: &[(Value, EndingClass)]) {
    for (event, class) in cases {
        assert_eq!(ending(format, &lines(std::slice::from_ref(event)), "", exit(code)).class, *class, "{event}");
    }
}

fn claude_message(id: &str, block: Value) -> Value {
    let usage =
        json!({"input_tokens": 1, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 4, "output_tokens": 8});
    json!({"type": "assistant", "message": {"id": id, "content": [block], "usage": usage}})
}

#[test]
fn claude_is_followed_from_event_to_event() {
    let events = [
        json!({"type": "system", "subtype": "api_retry", "error": "rate_limit"}),
        claude_message("a", json!({"text": "Looking. "})),
        claude_message("a", json!({"text": "Still."})),
        claude_message("a", json!({"name": "Read", "input": {"file_path": "a.rs"}})),
        json!({"type": "user", "isSynthetic": true, "message": {"content": [{"type": "tool_result"}]}}),
        claude_message("", json!({"text": "One."})),
        claude_message("", json!({"text": "Two."})),
        json!({"type": "assistant", "parent_tool_use_id": "x", "error": "billing_error"}),
        json!({"type": "result", "subtype": "success", "result": "wo."}),
        json!({"type": "result", "result": "Done.", "num_turns": 9, "total_cost_usd": 0.5}),
        json!({"type": "result", "result": "", "num_turns": 1, "usage": {"input_tokens": 3}}),
    ];
    assert_snapshot!(after_each("claude", &events), @r#"
    1: [retrying a request] RateLimit retry (its requests kept failing (rate limit))
    2: [writing] unfinished "Looking. " used 1/7/8/0
    3: [writing] unfinished "Looking. Still." used 1/7/8/0
    4: [Read a.rs] unfinished used 1/7/8/0
    5: [Read a.rs] unfinished used 1/7/8/0
    6: [writing] unfinished "One." used 2/14/16/0
    7: [writing] unfinished "Two." used 3/21/24/0
    8: [writing] unfinished "Two." used 3/21/24/0
    9: [writing] Completed "wo." used 3/21/24/0
    10: [writing] Completed "Done." used 9/0/0/0.5
    11: [writing] NoFinalText retry (it finished without a final answer) used 1/3/0/0
    "#);
}

#[test]
fn an_answer_that_claude_continues_is_put_together() {
    let reply = |result: &str, last: Value| {
        let go_on = json!({"type": "user", "isSynthetic": true});
        let [first, second] = [claude_message("a", json!({"text": "One, "})), claude_message("b", last)];
        let third = claude_message("c", json!({"text": "two."}));
        let events = [
            first,
            go_on.clone(),
            go_on,
            json!({"type": "user"}),
            second,
            third,
            json!({"type": "result", "result": result}),
        ];
        ending("claude", &lines(&events), "", exit(0)).reply
    };
    assert_eq!(reply("two.", json!({"text": "and "})), "One, and two.");
    assert_eq!(reply("other", json!({"text": "and "})), "other");
    assert_eq!(reply("", json!({"text": "and "})), "");
    assert_eq!(reply("wo.", json!({"name": "Read"})), "wo.");
}

#[test]
fn claudes_errors_are_sorted_by_their_fields() {
    use EndingClass::*;
    let error = |kind, text| json!({"type": "assistant", "error": kind, "message": {"content": [{"text": text}]}});
    let result =
        |subtype, reason| json!({"type": "result", "subtype": subtype, "is_error": true, "terminal_reason": reason});
    assert_classes(
        "claude",
        1,
        &[
            (error("authentication_failed", ""), Auth),
            (error("account_on_hold", ""), Auth),
            (error("billing_error", ""), Quota),
            (error("model_not_found", ""), Configuration),
            (error("max_output_tokens", ""), IncompleteStream),
            (error("server_error", "quota"), Transient),
            (error("rate_limit", ""), RateLimit),
            (error("invalid_request", ""), Configuration),
            (error("unknown", "Prompt is too long"), InputTooLarge),
            (json!({"type": "assistant", "error": "rate_limit", "api_error": "usage_limit_reached"}), Quota),
            (result("error_max_turns", ""), TurnLimit),
            (result("success", "prompt_too_long"), InputTooLarge),
            (result("success", "five_hour_line_reached"), Quota),
            (result("success", "aborted_tools"), Killed),
            (
                json!({"type": "result", "subtype": "error_during_execution", "errors": ["a", "401"], "result": "quota"}),
                Transient,
            ),
            (json!({"type": "result", "is_error": true, "errors": [], "result": "quota"}), Quota),
        ],
    );
    let then_result = |text| {
        let events = [error("model_not_found", "No."), json!({"type": "result", "is_error": true, "result": text})];
        ending("claude", &lines(&events), "", exit(1)).class
    };
    assert_eq!([then_result("No."), then_result("Other.")], [Configuration, Transient]);
    let stop = |subtype| ending("claude", &lines(&[result(subtype, "")]), "", exit(1)).stop;
    assert_eq!([stop("error_max_budget_usd"), stop("error_max_turns")], [Some(Stop::OverBudget), None]);
}

#[test]
fn claudes_reset_time_counts_only_for_a_limit_that_was_hit() {
    let reset_at = |status, kind| {
        let limit =
            json!({"type": "rate_limit_event", "rate_limit_info": {"status": status, "resetsAt": 1_800_000_060}});
        ending("claude", &lines(&[limit, json!({"type": "assistant", "error": kind})]), "", exit(1)).reset_at
    };
    assert_eq!(reset_at("rejected", "billing_error"), Some(NOW.unix_ms + 60_000));
    assert_eq!([reset_at("allowed", "billing_error"), reset_at("rejected", "overloaded")], [None, None]);
}

#[test]
fn codex_is_followed_from_event_to_event() {
    let item = |kind, item| json!({"type": kind, "item": item});
    let events = [
        json!({"type": "error", "message": "401 Unauthorized"}),
        item("item.started", json!({"type": "command_execution", "command": "ls"})),
        item("item.completed", json!({"type": "command_execution"})),
        item("item.completed", json!({"type": "agent_message", "text": "First."})),
        item("item.started", json!({"type": "file_change", "path": "a.rs"})),
        item("item.completed", json!({"type": "file_change"})),
        item("item.completed", json!({"type": "agent_message", "text": "Done."})),
        item("item.completed", json!({"type": "error", "message": "a warning"})),
        json!({"type": "turn.completed", "usage": {"input_tokens": 5, "output_tokens": 6}}),
        json!({"type": "turn.failed", "error": {"message": "You've hit your usage limit. Try again in 2 hours."}}),
    ];
    assert_snapshot!(after_each("codex", &events), @r#"
    1: [] Auth (401 Unauthorized)
    2: [run ls] unfinished
    3: [run ls] unfinished used 1/0/0/0
    4: [writing] unfinished "First." used 1/0/0/0
    5: [file_change a.rs] unfinished used 1/0/0/0
    6: [file_change a.rs] unfinished used 2/0/0/0
    7: [writing] unfinished "Done." used 2/0/0/0
    8: [writing] unfinished "Done." used 2/0/0/0
    9: [writing] Completed "Done." used 3/5/6/0
    10: [writing] Quota (You've hit your usage limit. Try again in 2 hours.) "Done." lifts in 7200000 ms used 3/5/6/0
    "#);
}

#[test]
fn pi_is_followed_from_event_to_event() {
    let usage = json!({"input": 1, "cacheRead": 2, "cacheWrite": 4, "output": 8, "cost": {"total": 0.25}});
    let message = |role, reason, content| {
        let message = json!({"role": role, "stopReason": reason, "content": content, "usage": usage, "errorMessage": "429 slow down"});
        json!({"type": "message_end", "message": message})
    };
    let events = [
        message("assistant", "error", json!([])),
        message("assistant", "length", json!([])),
        message("assistant", "aborted", json!([])),
        message("assistant", "toolUse", json!([{"text": "So."}, {"name": "grep", "arguments": {"pattern": "x"}}])),
        message("assistant", "stop", json!([{"text": "Done."}])),
        message("user", "error", json!([{"text": "Not its words."}])),
        json!({"type": "agent_settled"}),
    ];
    assert_snapshot!(after_each("pi", &events), @r#"
    1: [] RateLimit retry (429 slow down) used 0/7/8/0.25
    2: [] IncompleteStream retry (its answer was cut at the model's output limit) used 1/14/16/0.5
    3: [] Killed retry (it was aborted) used 2/21/24/0.75
    4: [grep x] unfinished used 3/28/32/1
    5: [writing] unfinished "Done." used 4/35/40/1.25
    6: [writing] unfinished "Done." used 4/35/40/1.25
    7: [writing] Completed "Done." used 4/35/40/1.25
    "#);
    let after = |event| ending("pi", &lines(&[json!({"type": event})]), "invalid flag", exit(1)).class;
    assert_eq!([after("agent_start"), after("session")], [EndingClass::IncompleteStream, EndingClass::Configuration]);
}

#[test]
fn gemini_is_followed_from_event_to_event() {
    let events = [
        json!({"type": "message", "role": "user", "content": "The prompt."}),
        json!({"type": "error", "severity": "warning", "message": "quota"}),
        json!({"type": "error", "severity": "error", "message": "an empty response"}),
        json!({"type": "result", "status": "error"}),
        json!({"type": "tool_use", "tool_name": "read_file", "parameters": {"path": "a.rs"}}),
        json!({"type": "message", "role": "assistant", "content": "Done."}),
        json!({"type": "result", "status": "success", "stats": {"input_tokens": 5, "output_tokens": 6}}),
        json!({"type": "result", "status": "error"}),
    ];
    assert_snapshot!(after_each("gemini", &events), @r#"
    1: [] unfinished
    2: [] unfinished
    3: [] NoFinalText retry (an empty response)
    4: [] NoFinalText retry (an empty response) used 1/0/0/0
    5: [read_file a.rs] unfinished used 2/0/0/0
    6: [writing] unfinished "Done." used 2/0/0/0
    7: [writing] Completed "Done." used 3/5/6/0
    8: [writing] Transient retry (it reported an error and gave no reason) "Done." used 4/5/6/0
    "#);
}

#[test]
fn geminis_errors_are_sorted_by_their_type_and_exit_code() {
    use EndingClass::*;
    let error = |kind| json!({"type": "result", "status": "error", "error": {"type": kind, "message": "No."}});
    let cases = [
        (error("FatalTurnLimitedError"), TurnLimit),
        (error("FatalCancellationError"), Killed),
        (error("FatalAuthenticationError"), Auth),
        (error("FatalConfigError"), Configuration),
        (error("TerminalQuotaError"), Quota),
        (error("RetryableQuotaError"), RateLimit),
        (error("Error"), Transient),
    ];
    assert_classes("gemini", 1, &cases);
    assert_classes("gemini", 401 % 256, &[(error("Error"), Auth), (error("TerminalQuotaError"), Quota)]);
    assert_classes("codex", 401 % 256, &[(json!({"type": "error", "message": "No."}), Transient)]);
    let at_startup = |format| [41, 52, 53, 1].map(|code| ending(format, "", "", exit(code)).class);
    assert_eq!(at_startup("gemini"), [Auth, Configuration, TurnLimit, Transient]);
    assert_eq!(at_startup("codex"), [Transient; 4]);
}

#[test]
fn opencode_is_followed_from_event_to_event() {
    let tokens = json!({"input": 1, "cache": {"read": 2, "write": 4}, "output": 8, "reasoning": 16});
    let finish = |reason| json!({"type": "step_finish", "part": {"reason": reason, "tokens": tokens, "cost": 0.25}});
    let text = |text| json!({"type": "text", "part": {"text": text}});
    let events = [
        text("So."),
        json!({"type": "tool_use", "part": {}}),
        finish("tool-calls"),
        finish("length"),
        finish("other"),
        text("Done."),
        finish("stop"),
        json!({"type": "step_start"}),
        json!({"type": "error", "error": {"data": {"message": "No.", "statusCode": 429, "responseHeaders": {"retry-after": "7"}}}}),
    ];
    assert_snapshot!(after_each("opencode", &events), @r#"
    1: [writing] unfinished "So."
    2: [using a tool] unfinished
    3: [using a tool] unfinished used 1/7/24/0.25
    4: [using a tool] IncompleteStream retry (its answer was cut at the model's output limit) used 2/14/48/0.5
    5: [using a tool] IncompleteStream retry (a step ended with the reason `other`) used 3/21/72/0.75
    6: [writing] unfinished "Done." used 3/21/72/0.75
    7: [writing] Completed "Done." used 4/28/96/1
    8: [writing] unfinished used 4/28/96/1
    9: [writing] RateLimit retry (No.) lifts in 7000 ms used 4/28/96/1
    "#);

    use EndingClass::*;
    let error = |name| json!({"type": "error", "error": {"name": name}});
    let cases = [
        (error("ProviderAuthError"), Auth),
        (error("ContextOverflowError"), InputTooLarge),
        (error("MessageAbortedError"), Killed),
        (error("MessageOutputLengthError"), IncompleteStream),
    ];
    assert_classes("opencode", 1, &cases);
}

/// Reading them would give the same ending for real output, and take ten times as long.
#[test]
fn tool_results_and_repeats_are_not_parsed() {
    let as_if = |format, start: &str, rest: &str| ending(format, &format!("{start},{rest}}}\n"), "", exit(0));
    let result = r#""type":"result","result":"Read.","status":"success""#;
    assert_eq!(as_if("claude", r#"{"type":"user","a":{"type":"tool_result"}"#, result).reply, "");
    assert_eq!(as_if("claude", r#"{"type":"other","a":{"type":"tool_result"}"#, result).reply, "Read.");
    let far = format!(r#"{{"type":"user","b":"{}","a":{{"type":"tool_result"}}"#, "x".repeat(200));
    assert_eq!(as_if("claude", &far, result).reply, "Read.");
    assert_eq!(as_if("gemini", r#"{"type":"tool_result""#, result).class, EndingClass::IncompleteStream);
    for start in [r#"{"type":"message_update""#, r#"{"type":"x","message":{"role":"toolResult"}"#] {
        assert_eq!(as_if("pi", start, r#""type":"agent_settled""#).class, EndingClass::IncompleteStream);
    }
}

#[test]
fn half_a_character_and_a_byte_order_mark_spoil_no_event() {
    let ending = ending("claude", "\u{feff} {\"type\":\"result\",\"result\":\"a\\ud83d\"}\r", "", exit(0));
    assert!(ending.class == EndingClass::Completed && ending.reply.starts_with("a\u{fffd}"), "{ending:?}");
}

#[test]
fn how_a_process_went_away_counts_when_its_output_says_nothing() {
    let (started, done) = ("{\"type\":\"system\"}\n", "{\"type\":\"result\",\"result\":\"Yes.\"}\n");
    let aborted = "{\"type\":\"result\",\"is_error\":true,\"terminal_reason\":\"aborted_tools\",\"result\":\"Cut.\"}";
    let (quota, failed) = ("You've hit your limit", "{\"type\":\"assistant\",\"error\":\"billing_error\"}");
    let cases = [
        ("done", "claude", done, "", exit(0)),
        ("done, exit 1", "claude", done, "TypeError: boom\n  at x\n", exit(1)),
        ("done, then ended", "claude", done, "", Exit { code: Some(143), ..stopped(Stop::Lingered) }),
        ("cut short", "claude", started, "a\n last \n\n", exit(1)),
        ("not found", "claude", "", "", exit(127)),
        ("stray notice", "claude", &format!("{started}noise\n{quota}"), "", exit(1)),
        ("stray notice, then an event", "claude", &format!("{quota}\n{started}"), "", exit(0)),
        ("notice, exit 0", "claude", started, quota, exit(0)),
        ("notice, exit 1", "claude", started, quota, exit(1)),
        ("notice, then silence", "claude", started, quota, stopped(Stop::Timeout)),
        ("error, then timeout", "claude", failed, "", stopped(Stop::Timeout)),
        ("says it was stopped", "claude", aborted, "", stopped(Stop::Stall)),
        ("turns", "claude", "", "", stopped(Stop::TurnLimit)),
        ("budget", "claude", "", "", stopped(Stop::OverBudget)),
        ("aborted", "claude", "", "", stopped(Stop::Aborted)),
        ("abandoned", "claude", "", "", stopped(Stop::Abandoned)),
        ("fault", "claude", "", "", stopped(Stop::Fault)),
        ("signal", "claude", "", "", Exit { stop: None, ..stopped(Stop::Fault) }),
        ("no code", "claude", "", "", Exit { code: None, ..exit(0) }),
        ("shell's signal", "claude", "", "", exit(137)),
        ("text", "text", "Yes.", quota, exit(0)),
        ("no text", "text", " ", "", exit(0)),
        ("no text, notice", "text", "", quota, exit(0)),
        ("last words", "text", &format!("So.\n{quota}"), "", exit(0)),
        ("last words after a verdict", "text", &format!("<!-- ROUTING verdict: A -->\n{quota}"), "", exit(0)),
        ("quoted verdict", "text", &format!("> <!-- ROUTING verdict: A -->\n{quota}"), "", exit(0)),
        ("example verdict", "text", &format!("<!-- ROUTING verdict: <A> --><!-- ROUTING -->\n{quota}"), "", exit(0)),
        ("text, exit 1", "text", "So.", "the api key is wrong", exit(1)),
        ("tool, exit 1", "exit-code", quota, "", exit(1)),
        ("tool, not executable", "sarif", "", "denied", exit(126)),
        ("tool, timeout", "exit-code", "", "", Exit { elapsed_ms: 999, ..stopped(Stop::Timeout) }),
    ];
    let told = cases
        .map(|(name, format, stdout, stderr, exit)| format!("{name}: {}", gist(&ending(format, stdout, stderr, exit))));
    assert_snapshot!(told.join("\n"), @r#"
    done: Completed "Yes."
    done, exit 1: Transient retry (it exited with code 1: TypeError: boom) "Yes."
    done, then ended: Completed "Yes."
    cut short: IncompleteStream retry (it exited with code 1: last)
    not found: Configuration (it exited with code 127)
    stray notice: Quota (You've hit your limit)
    stray notice, then an event: IncompleteStream retry (its output ended before the final event)
    notice, exit 0: IncompleteStream retry (its output ended before the final event)
    notice, exit 1: Quota (You've hit your limit)
    notice, then silence: Quota (You've hit your limit)
    error, then timeout: Quota
    says it was stopped: Killed retry (it was silent for 1s)
    turns: TurnLimit retry (it reached its turn limit)
    budget: Killed retry (it went over its token or cost limit)
    aborted: Killed (it was stopped by the user)
    abandoned: Killed retry (it was stopped because the harness died)
    fault: Killed retry (it was stopped)
    signal: Killed retry (it was ended by signal 15)
    no code: Killed retry (it was killed)
    shell's signal: Killed retry (it was killed (exit code 137))
    text: Completed "Yes."
    no text: NoFinalText retry (it finished without a final answer) " "
    no text, notice: Quota (You've hit your limit)
    last words: Quota (You've hit your limit) "So.\nYou've hit your limit"
    last words after a verdict: Completed "<!-- ROUTING verdict: A -->\nYou've hit your limit"
    quoted verdict: Quota (You've hit your limit) "> <!-- ROUTING verdict: A -->\nYou've hit your limit"
    example verdict: Quota (You've hit your limit) "<!-- ROUTING verdict: <A> --><!-- ROUTING -->\nYou've hit your limit"
    text, exit 1: Auth (the api key is wrong) "So."
    tool, exit 1: Completed "You've hit your limit"
    tool, not executable: Configuration (it exited with code 126: denied)
    tool, timeout: Killed retry (it timed out after 999ms)
    "#);
}

#[test]
fn diagnostics_are_the_printable_end_of_standard_error() {
    let stderr = format!("{}\u{1b}[1;31ma\u{7}\tb\u{202e}\u{2028}\u{1b}c ghp_0123456789abcdef", "-".repeat(40_000));
    let diagnostics = ending("text", "", &stderr, exit(1)).diagnostics;
    assert_eq!(diagnostics.trim_start_matches('-'), "a\tb\nc [masked]");
    assert!((16_300..16_384).contains(&diagnostics.len()), "{}", diagnostics.len());
}
