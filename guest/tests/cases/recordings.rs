//! What the real Copilot CLI and Qwen Code printed as reviewers, at the tested versions, against a mock model.
//!
//! In the recordings, paths are replaced, and the echoed prompt and the lists of skills and commands are cut.

use std::fs;

use review_budget_guest::Transcript;

use crate::prelude::*;
use crate::streams::{ending, exit, gist, lines, stopped};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings");

struct Recording {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Recording {
    fn of(agent: &str, case: &str) -> Self {
        let text = fs::read_to_string(format!("{FOLDER}/{agent}/{case}.txt")).unwrap();
        let (code, output) = text.strip_prefix("exit ").unwrap().split_once("\n--- stdout\n").unwrap();
        let (stdout, stderr) = output.split_once("--- stderr\n").unwrap();
        Self { code: code.parse().unwrap(), stdout: stdout.to_owned(), stderr: stderr.to_owned() }
    }

    /// Its standard output before the first event of this type.
    fn before(&self, kind: &str) -> &str {
        self.stdout.split_once(&format!(r#"{{"type":"{kind}""#)).unwrap().0
    }
}

fn endings(agent: &str) -> String {
    let files = fs::read_dir(format!("{FOLDER}/{agent}")).unwrap().map(|entry| entry.unwrap().path());
    let mut cases: Vec<_> = files.map(|path| path.file_stem().unwrap().to_string_lossy().into_owned()).collect();
    cases.sort();
    let line = |case: &String| {
        let Recording { code, stdout, stderr } = Recording::of(agent, case);
        format!("{case}: {}", gist(&ending(agent, &stdout, &stderr, exit(code))))
    };
    cases.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_of_copilots_endings_gets_its_class() {
    assert_snapshot!(endings("copilot"), @r#"
    answer: Completed "API Error: 401 is handled well." used 2/200/40/0
    cut-answer: IncompleteStream retry (its answer was cut at the model's output limit) "and the second." used 1/300/60/0
    no-login: Auth (Error: No authentication information found. Copilot can be authenticated with GitHub using an OAuth Token or a Fine-Grained Personal Access Token. To authenticate, you can use any of the following methods:)
    outage: Transient retry (Failed to get response from the AI model; retried 5 times (total retry wait time: 5.00 seconds) Last error: 503 Service Unavailable)
    quota: Quota (Failed to get response from the AI model; retried 5 times (total retry wait time: 5.00 seconds) Last error: 429 You exceeded your current quota)
    rate-limit: RateLimit retry (Failed to get response from the AI model; retried 5 times (total retry wait time: 5.00 seconds) Last error: 429 Too many requests)
    recovered: Completed "Done." used 1/100/20/0
    too-large: InputTooLarge (400 This model's maximum context length is 32000 tokens.)
    wrong-effort: Configuration (error: invalid value 'utmost' for '--reasoning-effort <level>' [possible values: none, minimal, low, medium, high, xhigh, max] For more information, try '--help'.)
    wrong-key: Auth (Authentication failed with provider at http://127.0.0.1:45409/v1 (HTTP 401). Check your COPILOT_PROVIDER_API_KEY, COPILOT_PROVIDER_API_KEY_COMMAND, or COPILOT_PROVIDER_BEARER_TOKEN.)
    "#);
}

#[test]
fn each_of_qwens_endings_gets_its_class() {
    assert_snapshot!(endings("qwen"), @r#"
    answer: Completed "API Error: 401 is handled well." used 2/200/40/0
    cut-answer: Completed "The first half, and the second." used 1/300/60/0
    model-fallback: Completed "Done." used 1/100/20/0
    no-login: Auth (Missing API key for OpenAI-compatible auth. Set settings.security.auth.apiKey, or set the 'OPENAI_API_KEY' environment variable.)
    outage: Transient retry ([API Error: 503 Service Unavailable]) used 1/0/0/0
    quota: Quota ([API Error: 429 You exceeded your current quota]) used 1/0/0/0
    rate-limit: RateLimit retry ([API Error: 429 Too many requests]) used 1/0/0/0
    recovered: Completed "Done." used 1/100/20/0
    too-large: InputTooLarge ([API Error: 400 This model's maximum context length is 32000 tokens.]) used 1/0/0/0
    wrong-effort: Configuration (Invalid effort value. Supported: low, medium, high, xhigh, max)
    wrong-key: Auth ([API Error: 401 Incorrect API key provided]) used 1/0/0/0
    "#);
}

#[test]
fn an_answer_without_the_final_event_is_unfinished_and_has_its_turns_counted() {
    for (agent, turns) in [("copilot", 2), ("qwen", 1)] {
        let ending = ending(agent, Recording::of(agent, "answer").before("result"), "", exit(0));
        assert_eq!((ending.class, ending.usage.turns), (EndingClass::IncompleteStream, turns), "{agent}");
    }
}

#[test]
fn copilot_is_not_said_to_time_out_while_it_retries() {
    let retrying = Recording::of("copilot", "rate-limit");
    assert_eq!(
        ending("copilot", retrying.before("session.error"), "", stopped(Stop::Timeout)).class,
        EndingClass::RateLimit
    );
}

/// No mock can have these sent, so they follow the schema of events in its package.
#[test]
fn the_errors_of_copilots_own_service_are_sorted_by_their_type() {
    use EndingClass::{Auth, InputTooLarge, Quota, RateLimit};
    let cases =
        [("authorization", Auth), ("quota", Quota), ("rate_limit", RateLimit), ("context_limit", InputTooLarge)];
    for (kind, class) in cases {
        let error = json!({"type": "session.error", "data": {"errorType": kind, "message": "No."}});
        assert_eq!(ending("copilot", &lines(&[error]), "", exit(1)).class, class);
    }
}

#[test]
fn qwen_is_stopped_for_a_quota_only_in_a_long_wait() {
    let retrying = Recording::of("qwen", "quota");
    let after_wait = |seconds: u32| {
        let mut transcript = Transcript::new("qwen", NO_LIMITS, false, Vec::new());
        transcript.feed(Channel::Stderr, retrying.stderr.replace(" in 1s ", &format!(" in {seconds}s ")).as_bytes());
        transcript.feed(Channel::Stdout, retrying.before("assistant").as_bytes());
        transcript.watch(0);
        let stop = transcript.watch(5000).stop?;
        transcript.feed(Channel::Stderr, b"Operation cancelled.\n");
        Some(transcript.finish(stopped(stop), NOW).class)
    };
    assert_eq!([9, 10].map(after_wait), [None, Some(EndingClass::Quota)]);
}

#[test]
fn qwen_is_stopped_when_it_leaves_a_model_that_was_named() {
    let stop = |is_named| {
        let mut transcript = Transcript::new("qwen", NO_LIMITS, is_named, Vec::new());
        transcript.feed(Channel::Stdout, Recording::of("qwen", "model-fallback").stdout.as_bytes());
        transcript.watch(0).stop
    };
    assert_eq!([true, false].map(stop), [Some(Stop::Fault), None]);
}
