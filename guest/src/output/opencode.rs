//! `opencode run --format json`. It has no end marker: a step that finishes with `stop` is one.

use super::problem::Problem;
use super::reading::Reading;
use crate::text::json::Object;
use crate::wit::EndingClass;

pub fn read(line: &[u8], reading: &mut Reading) {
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
