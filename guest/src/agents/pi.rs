//! Pi. It exits 0 after an API failure, so only its events tell.

use super::{Access, Agent, CommandLine};
use crate::stream::{Problem, Reading, Stream, has_marker};
use crate::text::json::Object;
use crate::wit::EndingClass;

pub static AGENT: Agent = Agent {
    name: "pi",
    oldest: "1.5.2",
    tested: "1.11.0",
    command_line,
    set_effort: Some(|line, effort| line.option("--thinking", effort)),
    last_arguments: &[],
    base_settings: None,
    // It renames this folder when it starts.
    unsafe_files: &["/.pi/commands"],
    unsafe_links: &[],
    is_read_only: true,
    reports_cost: true,
    stream: Stream::of(read),
    stop_reason_bytes: None,
};

fn command_line(line: &mut CommandLine) {
    // `--no-approve` ignores the project's `.pi`, and keeps the user's extensions with their providers.
    // A context file may be a link to a secret, and `--tools` does not limit MCP tools.
    line.push("pi -p --mode json --no-session --no-approve --no-context-files --no-mcp");
    let runs_commands = !line.allowed_commands.is_empty();
    if runs_commands {
        let extension = line.script("extension.ts", include_str!("pi.mjs"));
        line.option("--extension", extension);
    }
    line.push(match line.access {
        Access::Read => "--tools read,grep,find,ls",
        Access::Edit if runs_commands => "--tools read,grep,find,ls,edit,write,verify",
        Access::Edit => "--tools read,grep,find,ls,edit,write",
        Access::Shell => "--tools read,grep,find,ls,edit,write,bash",
    });
}

/// Events that repeat a message or carry a tool's result.
const REPEATS: [&str; 5] = ["message_update", "message_start", "tool_execution_", "turn_end", "agent_end"];

fn read(line: &[u8], reading: &mut Reading) {
    let kind = line.strip_prefix(br#"{"type":""#).unwrap_or_default();
    if REPEATS.iter().any(|repeat| kind.starts_with(repeat.as_bytes()))
        || has_marker(line, r#""message":{"role":"toolResult""#)
    {
        return;
    }
    let Some(event) = Object::from_bytes(line) else { return };
    let message = event.at("message");
    match &*event.text("type") {
        "agent_start" => reading.started = true,
        "agent_settled" => reading.ended = true,
        "message_end" if message.text("role") == "assistant" => read_message(&message, reading),
        _ => {}
    }
}

fn read_message(message: &Object, reading: &mut Reading) {
    reading.progress();
    reading.reply.clear();
    for block in message.objects("content") {
        match block.get("name").text() {
            Some(name) => reading.use_tool(&name, &block.at("arguments")),
            None => reading.say(&block.text("text")),
        }
    }
    let (usage, stop_reason) = (message.at("usage"), message.text("stopReason"));
    let input = ["input", "cacheRead", "cacheWrite"].map(|key| usage.count(key));
    let cost_usd = usage.at("cost").get("total").read().unwrap_or(0.0);
    reading.spend((stop_reason != "error").into(), &input, usage.count("output"), cost_usd);
    reading.problem = match &*stop_reason {
        "error" => Some(Problem::reported(&message.text("errorMessage"), None)),
        "length" => Some(Problem::cut_at_output_limit()),
        "aborted" => Some(Problem::new(EndingClass::Killed, "it was aborted")),
        _ => None,
    };
}
