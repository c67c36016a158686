//! Prints a scripted run as each provider would.

use std::io::{self, Write};

use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use crate::wit::Word;

/// The formats that the scripted agent can imitate.
#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    Claude,
    Codex,
    Pi,
    Gemini,
    Opencode,
    Copilot,
    Qwen,
    Text,
    Sarif,
    ExitCode,
}

impl Word for Format {}

/// What each turn reports that it used.
const INPUT_TOKENS: u64 = 1200;
const OUTPUT_TOKENS: u64 = 80;
const COST_USD: f64 = 0.005;

pub enum Ending {
    Answer {
        text: String,
        findings: Vec<Value>,
        rejects: bool,
    },
    Text(String),
    Error {
        status: u16,
        message: String,
    },
    /// No final event, and this exit code.
    Nothing(u8),
}

pub struct Printer {
    format: Format,
    turns: u64,
}

fn print(line: impl std::fmt::Display) {
    // Like a real CLI, it carries on when nobody listens.
    let _ = writeln!(io::stdout(), "{line}");
}

impl Printer {
    pub fn start(format: Format) -> Self {
        match format {
            Format::Claude | Format::Qwen => print(json!({"type": "system", "subtype": "init"})),
            Format::Codex => print(json!({"type": "turn.started"})),
            Format::Pi => print(json!({"type": "agent_start"})),
            Format::Gemini => print(json!({"type": "init"})),
            Format::Opencode => print(json!({"type": "step_start"})),
            Format::Copilot => print(json!({"type": "assistant.turn_start"})),
            Format::Text | Format::Sarif | Format::ExitCode => {}
        }
        Self { format, turns: 0 }
    }

    pub fn use_tool(&mut self, name: &str, path: &str) {
        self.turns += 1;
        let input = json!({"path": path});
        match self.format {
            Format::Claude | Format::Qwen => {
                self.claude_message(json!({"type": "tool_use", "name": name, "input": input}))
            }
            Format::Codex => ["item.started", "item.completed"].into_iter().for_each(|kind| {
                print(
                    json!({"type": kind, "item": {"type": "command_execution", "command": format!("{name} {path}")}}),
                );
            }),
            Format::Pi => pi_message(json!([{"type": "toolCall", "name": name, "arguments": input}]), "toolUse", None),
            Format::Gemini => print(json!({"type": "tool_use", "tool_name": name, "parameters": input})),
            Format::Opencode => {
                print(json!({"type": "tool_use", "part": {"tool": name}}));
                opencode_step("tool-calls");
            }
            Format::Copilot => copilot_message("", json!([{"name": name, "arguments": input}])),
            Format::Text | Format::ExitCode => print(format!("{name} {path}")),
            Format::Sarif => {}
        }
    }

    /// Returns the exit code.
    pub fn finish(mut self, ending: Ending) -> u8 {
        self.turns += 1;
        match (ending, self.format) {
            (Ending::Nothing(code), _) => code,
            (Ending::Error { status, message }, _) => self.error(status, &message),
            (Ending::Answer { findings, rejects, .. }, Format::Sarif) => {
                print(
                    json!({"version": "2.1.0", "runs": [{"results": findings.iter().map(|finding| sarif_result(finding, rejects)).collect::<Value>()}]}),
                );
                rejects.into()
            }
            (Ending::Answer { findings, rejects, .. }, Format::ExitCode) => {
                findings.iter().for_each(|finding| print(finding["title"].as_str().unwrap_or_default()));
                rejects.into()
            }
            (Ending::Answer { text, .. } | Ending::Text(text), _) => {
                self.text(&text);
                0
            }
        }
    }

    fn text(&self, text: &str) {
        let usage = json!({"input_tokens": INPUT_TOKENS * self.turns, "output_tokens": OUTPUT_TOKENS * self.turns});
        match self.format {
            Format::Claude | Format::Qwen => {
                self.claude_message(json!({"type": "text", "text": text}));
                let cost = (self.format == Format::Claude).then_some(COST_USD * self.turns as f64);
                print(
                    json!({"type": "result", "subtype": "success", "is_error": false, "result": text, "num_turns": self.turns, "usage": usage, "total_cost_usd": cost}),
                );
            }
            Format::Codex => {
                print(json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}));
                print(json!({"type": "turn.completed", "usage": usage}));
            }
            Format::Pi => {
                pi_message(json!([{"type": "text", "text": text}]), "stop", None);
                print(json!({"type": "agent_settled"}));
            }
            Format::Gemini => {
                print(json!({"type": "message", "role": "assistant", "content": text, "delta": true}));
                print(json!({"type": "result", "status": "success", "stats": usage}));
            }
            Format::Opencode => {
                print(json!({"type": "text", "part": {"text": text}}));
                opencode_step("stop");
            }
            Format::Copilot => {
                copilot_message(text, json!([]));
                print(json!({"type": "result", "exitCode": 0}));
                let usage = json!({"inputTokens": usage["input_tokens"], "outputTokens": usage["output_tokens"]});
                print(json!({"type": "usage", "data": {"modelMetrics": {"scripted": {"usage": usage}}}}));
            }
            Format::Text | Format::Sarif | Format::ExitCode => print(text),
        }
    }

    fn error(&self, status: u16, message: &str) -> u8 {
        let worded = format!("API Error: {status} {message}");
        match self.format {
            Format::Claude => print(
                json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": status, "result": worded}),
            ),
            Format::Codex => print(
                json!({"type": "turn.failed", "error": {"message": format!("unexpected status {status}: {message}")}}),
            ),
            Format::Pi => {
                pi_message(json!([]), "error", Some(format!("{status} {message}")));
                print(json!({"type": "agent_settled"}));
                return 0;
            }
            Format::Gemini => {
                print(
                    json!({"type": "result", "status": "error", "error": {"type": "Error", "message": format!("[API Error: {message}]")}}),
                );
                return status as u8;
            }
            Format::Opencode => print(
                json!({"type": "error", "error": {"name": "APIError", "data": {"message": message, "statusCode": status}}}),
            ),
            Format::Copilot => {
                print(json!({"type": "session.error", "data": {"message": message, "statusCode": status}}));
                print(json!({"type": "result", "exitCode": 1}));
            }
            Format::Qwen => {
                print(json!({"type": "result", "is_error": true, "error": {"message": format!("[{worded}]")}}));
                return 0;
            }
            Format::Text | Format::Sarif | Format::ExitCode => eprintln!("{worded}"),
        }
        1
    }

    fn claude_message(&self, block: Value) {
        let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS});
        let stop_reason = (block["type"] == "tool_use").then_some("tool_use");
        print(
            json!({"type": "assistant", "message": {"id": format!("message-{}", self.turns), "content": [block], "stop_reason": stop_reason, "usage": usage}}),
        );
    }
}

fn pi_message(content: Value, stop_reason: &str, error: Option<String>) {
    let usage = json!({"input": INPUT_TOKENS, "output": OUTPUT_TOKENS, "cost": {"total": COST_USD}});
    print(
        json!({"type": "message_end", "message": {"role": "assistant", "content": content, "usage": usage, "stopReason": stop_reason, "errorMessage": error}}),
    );
}

fn opencode_step(reason: &str) {
    print(
        json!({"type": "step_finish", "part": {"reason": reason, "tokens": {"input": INPUT_TOKENS, "output": OUTPUT_TOKENS}, "cost": COST_USD}}),
    );
}

fn copilot_message(text: &str, calls: Value) {
    print(json!({"type": "assistant.message", "data": {"content": text, "toolRequests": calls}}));
}

fn sarif_result(finding: &Value, blocks: bool) -> Value {
    let place = json!({"physicalLocation": {"artifactLocation": {"uri": finding["file"]}, "region": {"startLine": finding["line"]}}});
    json!({"level": if blocks { "error" } else { "note" }, "message": {"text": finding["title"]}, "locations": [place]})
}
