//! OpenCode. Its stream has no end marker: a step that finishes with `stop` is one.

use serde_json::json;

use super::{Access, Agent, CommandLine};
use crate::stream::{Problem, Reading, Stream};
use crate::text::json::Object;
use crate::wit::EndingClass;

pub static AGENT: Agent = Agent {
    name: "opencode",
    oldest: "1.18.8",
    tested: "1.19.5",
    command_line,
    set_effort: Some(|line, effort| line.option("--variant", effort)),
    last_arguments: &[],
    base_settings: None,
    // The plugins that these hold or name run even when the project's configuration is off.
    unsafe_files: &["/.opencode", "/opencode.json", "/opencode.jsonc"],
    // Reading any file attaches these from its folder, wherever they lead.
    unsafe_links: &["agents.md", "claude.md", "context.md"],
    // The base's plugins and the user's still run.
    is_read_only: false,
    reports_cost: true,
    stream: Stream::of(read),
    stop_reason_bytes: None,
};

fn command_line(line: &mut CommandLine) {
    line.push("opencode run --format json --title review-budget --print-logs --log-level ERROR --agent review-budget");
    line.set("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
    let mut plugins = Vec::new();
    if line.has_base_rules() {
        plugins.push(line.script("plugin.mjs", include_str!("opencode.mjs")));
        // It first installs a library that ours does not use, and would retry a failure for over a minute.
        line.set("npm_config_fetch_retries", 0);
    }
    // An agent of our own, since the user's rules for a built-in one would beat ours. A formatter or a
    // language server runs the project's programs, and a denied call would otherwise end the run.
    let configuration = format!(
        r#"{{"formatter":false,"lsp":false,"plugin":{},"experimental":{{"continue_loop_on_deny":true}},"agent":{{"review-budget":{{"mode":"primary","permission":{}}}}}}}"#,
        json!(plugins),
        permissions(line)
    );
    line.set("OPENCODE_CONFIG_CONTENT", configuration);
}

/// Written out, since the last rule that matches decides. `*_*` is every MCP tool, and a `task`'s
/// tokens are not reported. Our plugin allows `bash` for the verify commands.
fn permissions(line: &CommandLine) -> String {
    let (edit, bash) = match line.access {
        Access::Read => ("deny", "deny"),
        Access::Edit => ("allow", "deny"),
        Access::Shell => ("allow", "allow"),
    };
    let outside = match &line.shown_folder {
        Some(folder) => format!(r#"{{"*":"deny",{}:"allow"}}"#, json!(format!("{folder}/*"))),
        None => r#""deny""#.to_owned(),
    };
    format!(
        r#"{{"*_*":"deny","edit":"{edit}","bash":"{bash}","task":"deny","skill":"deny","webfetch":"deny","websearch":"deny","external_directory":{outside}}}"#
    )
}

fn read(line: &[u8], reading: &mut Reading) {
    let event = if line.starts_with(br#"{"type":"tool_use""#) {
        Object::parse(r#"{"type":"tool_use"}"#)
    } else {
        Object::from_bytes(line)
    };
    let Some(event) = event else { return };
    reading.started = true;
    let part = event.at("part");
    match &*event.text("type") {
        "step_start" => {
            reading.ended = false;
            reading.reply.clear();
        }
        // The event holds the tool's whole output, so it was not parsed.
        "tool_use" => reading.use_tool("using a tool", &Object::default()),
        "text" => reading.say(&part.text("text")),
        "step_finish" => finish_step(&part, reading),
        "error" => (reading.ended, reading.problem) = (true, Some(problem(&event.at("error")))),
        _ => {}
    }
}

fn finish_step(part: &Object, reading: &mut Reading) {
    let (tokens, reason) = (part.at("tokens"), part.text("reason"));
    let cache = tokens.at("cache");
    let input = [tokens.count("input"), cache.count("read"), cache.count("write")];
    let output = tokens.count("output").saturating_add(tokens.count("reasoning"));
    reading.spend(1, &input, output, part.get("cost").read().unwrap_or(0.0));
    reading.ended = reason == "stop";
    reading.problem = match &*reason {
        "stop" | "tool-calls" => None,
        "length" => Some(Problem::cut_at_output_limit()),
        _ => Some(Problem::new(EndingClass::IncompleteStream, format!("a step ended with the reason `{reason}`"))),
    };
}

fn problem(error: &Object) -> Problem {
    let data = error.at("data");
    let class = match &*error.text("name") {
        "ProviderAuthError" => EndingClass::Auth,
        "ContextOverflowError" => EndingClass::InputTooLarge,
        "MessageAbortedError" => EndingClass::Killed,
        "MessageOutputLengthError" => return Problem::cut_at_output_limit(),
        _ => {
            let seconds = data.at("responseHeaders").get("retry-after").as_written().parse::<u64>().ok();
            let wait_ms = seconds.map(|seconds| seconds.saturating_mul(1000));
            return Problem { wait_ms, ..Problem::reported(&data.text("message"), data.get("statusCode").read()) };
        }
    };
    Problem::new(class, data.text("message"))
}
