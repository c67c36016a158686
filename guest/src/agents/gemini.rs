//! Gemini CLI.

use serde_json::json;

use super::{Access, Agent, CommandLine};
use crate::stream::{Problem, Reading, Stream};
use crate::text::json::Object;
use crate::wit::EndingClass;

pub static AGENT: Agent = Agent {
    name: "gemini",
    oldest: "0.58.0",
    tested: "0.72.0",
    command_line,
    // Only a settings file can say it, and one that is not the user's or the project's must belong to root.
    set_effort: None,
    last_arguments: &[],
    base_settings: None,
    // Either `.env` chooses the model and the endpoint, and a GEMINI.md attaches the files that it mentions.
    unsafe_files: &["/.gemini/.env", "/.env", "gemini.md"],
    unsafe_links: &[],
    // It ignores our policy on a machine that has policies of its own.
    is_read_only: false,
    reports_cost: false,
    stream: Stream { refine, startup_class, ..Stream::of(read) },
    stop_reason_bytes: None,
};

fn command_line(line: &mut CommandLine) {
    line.push("gemini --output-format stream-json --skip-trust --approval-mode default");
    let rules = line.allowed_commands.iter().map(|command| allow_rule(command.trim()));
    let policy = line.file("policy.toml", rules.fold(policy(line.access), |policy, rule| policy + &rule));
    line.option("--admin-policy", policy);
    // On standard input, an `@name` attaches that file and alters the text. An earlier message is sent as it is.
    let prompt = std::mem::replace(&mut line.prompt, "Do what the message above asks.".to_owned());
    let session = line.file("session.jsonl", session_with(&prompt));
    line.option("--session-file", session);
    line.option_if_set("--include-directories", line.shown_folder.clone());
    // In a trusted folder, the project's settings start commands.
    line.set("GEMINI_CLI_TRUST_WORKSPACE", false);
}

/// Denies every other tool: leaving plan mode, for one, would allow them all.
fn policy(access: Access) -> String {
    let mut tools = vec!["read_file", "list_directory", "glob", "grep_search"];
    if access != Access::Read {
        tools.extend(["write_file", "replace"]);
    }
    if access == Access::Shell {
        tools.push("run_shell_command");
    }
    let redirection = if access == Access::Shell { "allowRedirection = true\n" } else { "" };
    format!(
        "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900\n\n\
         [[rule]]\ntoolName = {}\ndecision = \"allow\"\npriority = 950\n{redirection}",
        json!(tools)
    )
}

/// A `commandPrefix` would allow more arguments. The pattern is tried on a call's arguments as JSON, with a
/// NUL on either side of each. Every part of a list or a pipe must match a rule too, so those stay refused.
fn allow_rule(command: &str) -> String {
    let literal = |it: char| {
        if it.is_ascii_punctuation() || it.is_ascii_control() { format!(r"\x{:02x}", u32::from(it)) } else { it.into() }
    };
    let pattern: String = format!("\0\"command\":{}\0", json!(command)).chars().map(literal).collect();
    format!(
        "\n[[rule]]\ntoolName = \"run_shell_command\"\nargsPattern = '{pattern}'\ndecision = \"allow\"\npriority = 950\n"
    )
}

fn session_with(prompt: &str) -> String {
    // It drops a message that starts like one of its own commands.
    let lead = if prompt.trim_start().starts_with(['/', '?']) { "The task:\n" } else { "" };
    let heading = json!({"sessionId": "review-budget", "projectHash": "review-budget"});
    let message = json!({"id": "prompt", "type": "user", "content": [{"text": format!("{lead}{prompt}")}]});
    format!("{heading}\n{message}\n")
}

fn read(line: &[u8], reading: &mut Reading) {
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
            // Thinking is only in the total.
            let input = stats.count("input_tokens");
            let output = stats.count("total_tokens").saturating_sub(input).max(stats.count("output_tokens"));
            reading.spend(1, &[input], output, 0.0);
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
fn refine(problem: Problem, exit_code: Option<i32>) -> Problem {
    match exit_code.and_then(|code| u16::try_from(code).ok()) {
        Some(code @ 144..=255) if problem.class == EndingClass::Transient => {
            Problem::reported(&problem.message, Some(code + 256))
        }
        _ => problem,
    }
}

fn startup_class(exit_code: Option<i32>) -> Option<EndingClass> {
    match exit_code? {
        41 => Some(EndingClass::Auth),
        42 | 44 | 52 | 55 => Some(EndingClass::Configuration),
        53 => Some(EndingClass::TurnLimit),
        _ => None,
    }
}
