//! Sorts a provider's error by its HTTP status where that decides, and else by its wording.

use crate::text::{clip, contains_any, printable};
use crate::wit::EndingClass;

const MESSAGE_CHARS_MAX: usize = 4000;
/// After a shorter wait, silence may be a new request that is going well.
const LONG_WAIT_SECONDS: u32 = 10;

const TOO_LARGE: &[&str] = &[
    "prompt is too long",
    "input is too long",
    "context window",
    "context length",
    "context_length",
    "context is too large",
    "prompt budget",
    "request_too_large",
    "request too large",
    "exceeds the maximum number of tokens",
    "exceeds the maximum allowed number of bytes",
    "exceeds the maximum length",
    "payload size exceeds",
];
/// These mark a limit that lifts by the minute, even in a message that says "quota".
const PER_MINUTE: &[&str] =
    &["per minute", "per min ", "perminute", "please retry in", "rate limit reached for", "not your usage limit"];
const QUOTA: &[&str] = &[
    "usage limit",
    "usage_limit",
    "hit your ",
    "reached your ",
    "credit balance",
    "credits",
    "quota",
    "billing",
    "weekly limit",
    "hour limit",
    "session limit",
    "daily limit",
    "spend limit",
    "spend cap",
    "spending limit",
    "extra usage",
    "insufficient balance",
    "exhausted your capacity",
    "upgrade to plus",
    "out of usage",
    "usage allocation",
    "seat type",
    "usagelimiterror",
    "usage exceeded",
    "available balance",
    "out of budget",
    "allowance",
];
const RATE_LIMIT: &[&str] = &[
    "rate limit",
    "rate_limit",
    "rate-limit",
    "too many requests",
    "resource_exhausted",
    "resource has been exhausted",
    "resource exhausted",
    "throttl",
];
const AUTH: &[&str] = &[
    "api key",
    "api_key",
    "api-key",
    "unauthorized",
    "unauthenticated",
    "authenticat",
    "not logged in",
    "/login",
    "log in again",
    "sign in again",
    "refresh token",
    "could not be refreshed",
    "access token",
    "oauth token",
    "credential",
    "does not have permission",
    "permission_error",
    "permission_denied",
    "forbidden",
    "auth method",
    "missing environment variable",
];
const CUT_SHORT: &[&str] = &[
    "max_output_tokens",
    "output token maximum",
    "stream ended",
    "stream disconnected",
    "stream closed",
    "incomplete response",
    "other side closed",
    "error: terminated",
    "malformed response",
    "premature close",
];
const TRANSIENT: &[&str] = &[
    "overloaded",
    "at capacity",
    "high demand",
    "connection",
    "unable to connect",
    "econn",
    "enotfound",
    "fetch failed",
    "timed out",
    "internal error",
    "internal server",
    "server error",
    "unavailable",
    "bad gateway",
];
const MODEL_FAULTS: &[&str] = &["not found", "not_found", "does not exist", "not supported", "unknown", "invalid"];
const USAGE_ERRORS: &[&str] = &["unknown option", "unknown argument", "unexpected argument", "unrecognized argument"];
/// Only for a CLI that exited before its first event; in other text these mean anything.
const STARTUP_ERRORS: &[&str] = &[
    " --",
    "'--",
    "`--",
    "usage:",
    "options:",
    "config",
    "settings",
    "invalid",
    "not found",
    "no prompt",
    "must provide",
    "must be",
    "no input",
    "trusted directory",
    "cannot be used",
    "no models",
    "requires",
];
/// How the CLIs begin a line that reports their own failure.
const NOTICES: &[&str] = &[
    "[api error",
    "ai_apicallerror",
    "ai_retryerror",
    "error:",
    "error ",
    "you've hit your",
    "you've reached your",
    "you're out of",
    "you have reached your",
    "claude ai usage limit",
    "claude usage limit",
    "credit balance is",
];
/// As `NOTICES`, but an agent may begin a sentence with these, as in "API error handling is done".
const HEADINGS: &[&str] = &[
    "api error",
    "usage limit reached",
    "rate limit reached",
    "rate limit exceeded",
    "quota exceeded",
    "invalid api key",
    "not logged in",
];
/// After a bare `error`, these are as likely to come from a tool that the agent ran.
const PROVIDER_WORDS: &[&str] = &[
    " api ",
    "usage limit",
    "rate limit",
    "your limit",
    "quota exceeded",
    "current quota",
    "credit balance",
    "overloaded",
];

#[derive(Clone)]
pub struct Problem {
    pub class: EndingClass,
    pub message: String,
    /// From a field made for it, such as `Retry-After`.
    pub wait_ms: Option<u64>,
}

impl Problem {
    pub fn new(class: EndingClass, message: impl AsRef<str>) -> Self {
        Self { class, message: clip(message.as_ref(), MESSAGE_CHARS_MAX), wait_ms: None }
    }

    pub fn no_final_text() -> Self {
        Self::new(EndingClass::NoFinalText, "it finished without a final answer")
    }

    pub fn cut_at_output_limit() -> Self {
        Self::new(EndingClass::IncompleteStream, "its answer was cut at the model's output limit")
    }

    /// An error from a field that holds nothing else.
    pub fn reported(message: &str, status: Option<u16>) -> Self {
        Self::recognised(message, status).unwrap_or_else(|| Self::new(EndingClass::Transient, message))
    }

    pub fn recognised(message: &str, status: Option<u16>) -> Option<Self> {
        let words = normalised(message);
        Some(Self::new(classify(&words, status.or_else(|| status_in(&words)))?, message))
    }

    /// A line of free text, if it is shaped like a CLI's report of its own failure.
    pub fn from_notice(line: &str) -> Option<Self> {
        let words = normalised(line);
        let words = words.trim_start_matches(|c: char| !c.is_ascii() || c == ' ');
        // opencode's log is the only sign of the requests that it retries.
        if words.starts_with("timestamp=")
            && words.contains("message=\"stream error\"")
            && !words.contains("small=true")
        {
            return Some(Self::reported(
                line.split_once(" error")
                    .and_then(|(_, rest)| rest.split_once(" error"))
                    .map_or(line, |(_, error)| error),
                None,
            ));
        }
        if let Some(cause) = cause_of_long_wait(line) {
            return Some(Self::reported(cause, None));
        }
        let is_prose = |rest: &str| rest.trim_start().starts_with(char::is_alphabetic) && !rest.starts_with(" for ");
        let heading = HEADINGS.iter().find(|heading| words.strip_prefix(**heading).is_some_and(|rest| !is_prose(rest)));
        let opening = heading.or_else(|| NOTICES.iter().find(|notice| words.starts_with(**notice)))?;
        let is_vague = opening.starts_with("error");
        if is_vague && !contains_any(words, PROVIDER_WORDS) {
            return None;
        }
        Self::recognised(line, None).or_else(|| (!is_vague).then(|| Self::new(EndingClass::Transient, line)))
    }

    /// What a CLI wrote to standard error when it exited before its first event.
    pub fn at_startup(stderr: &str, class_by_code: Option<EndingClass>) -> Option<Self> {
        let stderr = printable(stderr);
        let is_noise = |line: &str| {
            let line = line.to_ascii_lowercase();
            line.is_empty() || ["warning", "ripgrep", "[startup]"].iter().any(|start| line.starts_with(start))
        };
        let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !is_noise(line)).collect();
        // Help text follows a usage error and mentions keys and limits, so the first line leads.
        let first = *lines.first().unwrap_or(&"it could not start");
        let message = lines.iter().copied().take(3).collect::<Vec<_>>().join(" ");
        let class =
            class_by_code.or_else(|| Self::recognised(first, None).map(|problem| problem.class)).or_else(|| {
                let is_misuse = contains_any(&format!(" {}", normalised(&lines.join(" "))), STARTUP_ERRORS);
                is_misuse.then_some(EndingClass::Configuration)
            })?;
        Some(Self::new(class, if message.is_empty() { first } else { &message }))
    }
}

/// Qwen Code says why it retries only in a line such as `Retrying in 15s (attempt 2/7): HTTP 429: …`.
fn cause_of_long_wait(line: &str) -> Option<&str> {
    let (seconds, rest) = line.strip_prefix("Retrying in ")?.split_once("s (")?;
    let (_, cause) = rest.split_once("): ")?;
    (seconds.parse::<u32>().ok()? >= LONG_WAIT_SECONDS).then_some(cause)
}

fn normalised(message: &str) -> String {
    clip(message, MESSAGE_CHARS_MAX).to_ascii_lowercase().replace('’', "'")
}

fn classify(words: &str, status: Option<u16>) -> Option<EndingClass> {
    let has = |needles| contains_any(words, needles);
    Some(match status {
        Some(401) => EndingClass::Auth,
        Some(402) => EndingClass::Quota,
        Some(413) => EndingClass::InputTooLarge,
        Some(408 | 409 | 500..) => EndingClass::Transient,
        None if has(USAGE_ERRORS) => EndingClass::Configuration,
        _ if has(PER_MINUTE) && !has(&["per day", "perday"]) => EndingClass::RateLimit,
        _ if has(TOO_LARGE) => EndingClass::InputTooLarge,
        Some(403) if !has(&["usage limit", "credit", "quota exceeded"]) => EndingClass::Auth,
        // Gemini's plain 429 reads "Resource has been exhausted (e.g. check quota)".
        _ if has(&["check quota"]) => EndingClass::RateLimit,
        _ if contains_any(&words.replace("request a quota increase", "").replace("your rate limit", ""), QUOTA) => {
            EndingClass::Quota
        }
        Some(429) => EndingClass::RateLimit,
        _ if has(RATE_LIMIT) => EndingClass::RateLimit,
        _ if has(AUTH) => EndingClass::Auth,
        Some(400..) => EndingClass::Configuration,
        _ if has(CUT_SHORT) || words == "terminated" => EndingClass::IncompleteStream,
        _ if has(TRANSIENT) => EndingClass::Transient,
        _ if has(&["model"]) && has(MODEL_FAULTS) => EndingClass::Configuration,
        _ if has(&["invalid_request_error", "invalid argument"]) => EndingClass::Configuration,
        _ => return None,
    })
}

/// An HTTP error status, in the places where CLIs put one.
fn status_in(words: &str) -> Option<u16> {
    let after = ["status ", "status: ", "error: ", "error (", "rejected (", "\"code\":", "http "];
    let places = after.iter().filter_map(|marker| Some(words.split_once(marker)?.1));
    [words].into_iter().chain(places).find_map(|text| {
        let digits = text.trim_start().split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|status| (400..600).contains(status))
    })
}
