//! Codex CLI.

use serde_json::json;

use super::{Access, Agent, CommandLine};
use crate::stream::{Problem, Reading, Stream, has_marker};
use crate::text::json::Object;

pub static AGENT: Agent = Agent {
    name: "codex",
    oldest: "0.145.0",
    tested: "0.177.4",
    command_line,
    set_effort: Some(|line, effort| line.option("-c", format!("model_reasoning_effort={}", json!(effort)))),
    last_arguments: &["-"],
    base_settings: None,
    // A `$name` anywhere in the prompt attaches that skill, even in a folder that is not trusted.
    unsafe_files: &["/.agents/skills", "/.codex/skills"],
    unsafe_links: &[],
    is_read_only: true,
    reports_cost: false,
    // "Try again at 10:17" may mean 10:17:59.
    stream: Stream { clock_slack_ms: 60_000, ..Stream::of(read) },
    stop_reason_bytes: Some(10_000),
};

fn command_line(line: &mut CommandLine) {
    // An allow rule, the branch's or the user's, would write through the sandbox.
    line.push("codex exec --json --ephemeral --skip-git-repo-check --ignore-rules");
    // Older versions refuse `--disable` for a feature that they lack. A subagent's tokens are not reported.
    line.push("-c features.unbounded_connection_retries=false -c features.hooks=false -c agents.enabled=false");
    line.option("-c", r#"approval_policy="never""#);
    line.option("-c", format!(r#"shell_environment_policy.set.REVIEW_BUDGET_ROLE="{}""#, line.role));
    // In a trusted folder, `.codex/config.toml` starts commands. A JSON string is a TOML string too.
    line.option("-c", format!(r#"projects={{{}={{trust_level="untrusted"}}}}"#, json!(line.root)));
    if line.has_base_rules() {
        // Older versions load `AGENTS.md` even in a folder that is not trusted.
        line.push("-c project_doc_max_bytes=0");
    }
    line.push(match line.access {
        Access::Read => "--sandbox read-only",
        Access::Edit => "--sandbox workspace-write",
        Access::Shell => "--sandbox danger-full-access",
    });
}

fn read(line: &[u8], reading: &mut Reading) {
    if line.starts_with(br#"{"type":"item.completed""#) && has_marker(line, r#""type":"command_execution""#) {
        return finish_tool(reading);
    }
    let Some(event) = Object::from_bytes(line) else { return };
    reading.started = true;
    let item = event.at("item");
    match (&*event.text("type"), &*item.text("type")) {
        ("item.completed", "agent_message") => {
            reading.reply.clear();
            reading.say(&item.text("text"));
        }
        // An item of type `error` is a warning, and the others here end no answer.
        (_, "error" | "reasoning" | "todo_list" | "agent_message") => {}
        ("item.started", tool) => reading.use_tool(if tool == "command_execution" { "run" } else { tool }, &item),
        ("item.completed", _) => finish_tool(reading),
        ("error", _) => reading.problem = Some(Problem::reported(&event.text("message"), None)),
        ("turn.failed", _) => {
            (reading.ended, reading.problem) =
                (true, Some(Problem::reported(&event.at("error").text("message"), None)));
        }
        ("turn.completed", _) => {
            (reading.ended, reading.problem) = (true, None);
            let usage = event.at("usage");
            reading.spend(1, &[usage.count("input_tokens")], usage.count("output_tokens"), 0.0);
        }
        _ => {}
    }
}

/// Codex counts no turns, so each tool call is one.
fn finish_tool(reading: &mut Reading) {
    reading.progress();
    reading.reply.clear();
    reading.spend(1, &[], 0, 0.0);
}
