//! Claude Code.

use serde_json::json;

use super::shell::{ONLY_VERIFY, quoted};
use super::{Access, Agent, CommandLine};
use crate::stream::{Problem, Reading, Stream, has_marker};
use crate::text::json::Object;
use crate::wit::{EndingClass, Usage};

pub static AGENT: Agent = Agent {
    name: "claude",
    oldest: "2.1.258",
    tested: "2.1.358",
    command_line,
    set_effort: Some(|line, effort| line.option("--effort", effort)),
    last_arguments: &[],
    base_settings: Some(".claude/settings.json"),
    // It is loaded for the login that people keep there, and its `apiKeyHelper` is a command.
    unsafe_files: &["/.claude/settings.local.json"],
    unsafe_links: &[],
    is_read_only: true,
    reports_cost: true,
    stream: Stream::of(read),
    stop_reason_bytes: Some(50_000),
};

fn command_line(line: &mut CommandLine) {
    line.push("claude -p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config");
    let mut settings = json!({
        "disableAllHooks": true,
        // The user's settings may mark every agent as the person's own.
        "env": {"REVIEW_BUDGET_ROLE": line.role},
        "permissions": {"deny": deny_rules(line.base_settings.as_deref().unwrap_or_default())},
    });
    let commands: Vec<_> = line.allowed_commands.iter().map(|it| it.trim()).filter(|it| has_exact_rule(it)).collect();
    let runs_commands = !commands.is_empty();
    if runs_commands {
        settings["permissions"]["allow"] = commands.iter().map(|command| allow_rule(command)).collect();
        // Rules only add to the user's own, and to the commands that it takes for harmless.
        settings["env"]["CLAUDE_CODE_SHELL_PREFIX"] = r#"sh -c "${REVIEW_BUDGET_SHELL:?}" sh"#.into();
        settings["env"]["REVIEW_BUDGET_SHELL"] = shell_for_only(&commands).into();
    }
    line.option("--settings", settings);
    line.push(match line.access {
        Access::Read => "--permission-mode dontAsk --tools Read,Grep,Glob",
        Access::Edit if runs_commands => "--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write,Bash",
        Access::Edit => "--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write",
        Access::Shell => "--permission-mode acceptEdits --tools Read,Grep,Glob,Edit,Write,Bash --allowedTools Bash",
    });
    // The project's settings are the branch's, and can run commands.
    line.push("--setting-sources user,local");
    line.option_if_set("--add-dir", line.shown_folder.clone());
    line.option_if_set("--max-turns", line.limits.turns);
    line.option_if_set("--max-budget-usd", line.limits.cost_usd.and_then(serde_json::Number::from_f64));
    // An `@path` in the prompt, or in a CLAUDE.md, would attach that file.
    line.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", 1);
    line.set("CLAUDE_CODE_DISABLE_CLAUDE_MDS", 1);
    // Its default of ten retries hides a wrong key for three minutes.
    line.set("CLAUDE_CODE_MAX_RETRIES", 2);
    line.set("CLAUDE_CODE_NO_MODEL_FALLBACK", 1);
    // Under the Stop hook this is inherited, and would mark the run as nested.
    line.set("CLAUDECODE", "");
}

/// In a rule, `*` is a wildcard and `\` an escape.
fn has_exact_rule(command: &str) -> bool {
    !command.contains(|it: char| it.is_control() || matches!(it, '*' | '\\'))
}

fn allow_rule(command: &str) -> String {
    format!("Bash({})", command.replace('(', r"\(").replace(')', r"\)"))
}

/// A script that is handed each line meant for the shell, in which the model's command follows `eval`.
/// It runs our copy of a command and never that line, so a wrong match cannot run anything else.
fn shell_for_only(commands: &[&str]) -> String {
    let case = |command: &&str| {
        // A lone word is not quoted.
        let [long, short] = [&quoted(command), *command].map(|text| quoted(&format!("&& eval {text} ")));
        format!("*{long}*|*{short}*) exec sh -c {} </dev/null;; ", quoted(command))
    };
    let cases: String = commands.iter().map(case).collect();
    format!(r#"unset CLAUDE_CODE_SHELL_PREFIX; case "$1" in {cases}esac; echo '{ONLY_VERIFY}' >&2; exit 126"#)
}

/// In a project's settings, `Read(/a)` starts at the project's root. On a command line, `./a` does.
fn deny_rules(settings: &str) -> Vec<String> {
    let settings = Object::from_bytes(settings.trim().as_bytes()).unwrap_or_default();
    let rules: Vec<String> = settings.at("permissions").get("deny").read().unwrap_or_default();
    let from_root = |rule: String| match rule.split_once("(/") {
        Some((tool @ ("Read" | "Edit" | "Write" | "Glob" | "Grep"), path)) if !path.starts_with('/') => {
            format!("{tool}(./{path}")
        }
        _ => rule,
    };
    rules.into_iter().map(from_root).collect()
}

fn read(line: &[u8], reading: &mut Reading) {
    if line.starts_with(br#"{"type":"user""#) && has_marker(line, r#""type":"tool_result""#) {
        return;
    }
    let Some(event) = Object::from_bytes(line) else { return };
    reading.started = true;
    let kind = event.text("error");
    match (&*event.text("type"), &*event.text("subtype")) {
        // A subagent's events say nothing about the main agent's answer.
        _ if !event.get("parent_tool_use_id").is_null() => {}
        ("system", "api_retry") => {
            let message = format!("its requests kept failing ({})", kind.replace('_', " "));
            reading.problem = Some(api_error(&kind, &message, event.get("error_status").read()));
            reading.activity = "retrying a request".to_owned();
        }
        ("system", "model_fallback") => reading.model_switch = Some(Problem::reported(&event.text("content"), None)),
        ("rate_limit_event", _) => {
            let limit = event.at("rate_limit_info");
            let seconds = if limit.text("status") == "rejected" { limit.get("resetsAt").read::<u64>() } else { None };
            reading.reset_at = seconds.map(|seconds| seconds.saturating_mul(1000));
        }
        ("user", _) => reading.continued |= event.get("isSynthetic").is_true(),
        ("assistant", _) if kind.is_empty() => read_message(&event.at("message"), reading),
        ("assistant", _) => {
            let text = event.at("message").objects("content").next().unwrap_or_default().text("text");
            let kind = if event.text("api_error") == "usage_limit_reached" { "billing_error" } else { &kind };
            reading.problem = Some(api_error(kind, &text, event.get("api_error_status").read()));
        }
        ("result", subtype) => read_result(&event, subtype, reading),
        _ => {}
    }
}

fn read_message(message: &Object, reading: &mut Reading) {
    reading.progress();
    let id = message.text("id");
    if id.is_empty() || id != reading.message_id {
        reading.message_id = id.into_owned();
        spend(reading, 1, &message.at("usage"), 0.0);
        if !reading.continued {
            reading.reply.clear();
        }
    }
    for block in message.objects("content") {
        if let Some(name) = block.get("name").text() {
            reading.continued = false;
            reading.use_tool(&name, &block.at("input"));
        } else {
            reading.say(&block.text("text"));
        }
    }
}

fn read_result(event: &Object, subtype: &str, reading: &mut Reading) {
    reading.ended = true;
    let cost_usd = event.get("total_cost_usd").read();
    if cost_usd.is_some() || !event.get("usage").is_null() {
        reading.usage = Usage::NONE;
        spend(reading, event.get("num_turns").read().unwrap_or(0), &event.at("usage"), cost_usd.unwrap_or(0.0));
    }
    let text = event.text("result");
    if !event.get("is_error").is_true() && !subtype.starts_with("error") {
        reading.problem = None;
        // After a cut, `result` holds only the last piece.
        if !(reading.continued && !text.is_empty() && reading.reply.text().ends_with(&*text)) {
            reading.reply.clear();
            reading.reply.push(text.as_bytes());
        }
        return;
    }
    let errors = event.get("errors").read::<Vec<String>>().filter(|errors| !errors.is_empty());
    let message = errors.map_or(text.into_owned(), |errors| errors.join("; "));
    reading.over_budget = subtype == "error_max_budget_usd";
    reading.problem = Some(match (subtype, &*event.text("terminal_reason")) {
        ("error_max_turns" | "error_max_budget_usd", _) => Problem::new(EndingClass::TurnLimit, message),
        (_, "prompt_too_long" | "blocking_limit") => Problem::new(EndingClass::InputTooLarge, message),
        (_, "five_hour_line_reached") => Problem::new(EndingClass::Quota, message),
        (_, "aborted_streaming" | "aborted_tools") => Problem::new(EndingClass::Killed, message),
        // The assistant event that has this same message also named its kind.
        _ => match reading.problem.take() {
            Some(named) if named.message == message => named,
            _ => Problem::reported(&message, event.get("api_error_status").read()),
        },
    });
}

fn api_error(kind: &str, message: &str, status: Option<u16>) -> Problem {
    let class = match kind {
        "authentication_failed" | "oauth_org_not_allowed" | "cloud_credential_error" => EndingClass::Auth,
        "account_on_hold" | "verification_required" => EndingClass::Auth,
        "billing_error" => EndingClass::Quota,
        "model_not_found" => EndingClass::Configuration,
        "max_output_tokens" => EndingClass::IncompleteStream,
        "server_error" | "overloaded" => EndingClass::Transient,
        "rate_limit" => return Problem::reported(message, Some(429)),
        "invalid_request" => return Problem::reported(message, status.or(Some(400))),
        _ => return Problem::reported(message, status),
    };
    Problem::new(class, message)
}

fn spend(reading: &mut Reading, turns: u32, usage: &Object, cost_usd: f64) {
    let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(|key| usage.count(key));
    reading.spend(turns, &input, usage.count("output_tokens"), cost_usd);
}
