//! `codex exec --json`

use super::problem::Problem;
use super::reading::{Reading, has_marker};
use crate::text::json::Object;

pub fn read(line: &[u8], reading: &mut Reading) {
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
