//! `gemini --output-format stream-json`

use super::problem::Problem;
use super::reading::Reading;
use crate::text::json::Object;
use crate::wit::EndingClass;

pub fn read(line: &[u8], reading: &mut Reading) {
    if line.starts_with(br#"{"type":"tool_result""#) {
        return;
    }
    let Some(event) = Object::from_bytes(line) else { return };
    reading.started = true;
    match &*event.text("type") {
        "message" if event.text("role") == "assistant" => reading.say(&event.text("content")),
        "tool_use" => {
            reading.use_tool(&event.text("tool_name"), &event.at("parameters"));
            reading.spend(1, &[], 0, 0.0);
        }
        "error" if event.text("severity") != "warning" => reading.problem = Some(problem("", &event.text("message"))),
        "result" => {
            reading.ended = true;
            let stats = event.at("stats");
            reading.spend(1, &[stats.count("input_tokens")], stats.count("output_tokens"), 0.0);
            reading.problem = match (&*event.text("status"), event.get("error").object()) {
                ("success", _) => None,
                (_, Some(error)) => Some(problem(&error.text("type"), &error.text("message"))),
                (_, None) => reading.problem.take().or(Some(problem("", "it reported an error and gave no reason"))),
            };
        }
        _ => {}
    }
}

fn problem(kind: &str, message: &str) -> Problem {
    let class = match kind {
        "FatalTurnLimitedError" => EndingClass::TurnLimit,
        "FatalCancellationError" => EndingClass::Killed,
        "FatalAuthenticationError" => EndingClass::Auth,
        "FatalInputError" | "FatalConfigError" | "FatalSandboxError" => EndingClass::Configuration,
        "TerminalQuotaError" => EndingClass::Quota,
        "RetryableQuotaError" => EndingClass::RateLimit,
        _ if message.contains("empty response") => EndingClass::NoFinalText,
        _ => return Problem::reported(message, None),
    };
    Problem::new(class, message)
}

/// After an API error, the exit code is the HTTP status modulo 256.
pub fn refine(problem: Problem, exit_code: Option<i32>) -> Problem {
    match exit_code.and_then(|code| u16::try_from(code).ok()) {
        Some(code @ 144..=255) if problem.class == EndingClass::Transient => {
            Problem::reported(&problem.message, Some(code + 256))
        }
        _ => problem,
    }
}

pub fn startup_class(exit_code: Option<i32>) -> Option<EndingClass> {
    match exit_code? {
        41 => Some(EndingClass::Auth),
        42 | 44 | 52 | 55 => Some(EndingClass::Configuration),
        53 => Some(EndingClass::TurnLimit),
        _ => None,
    }
}
