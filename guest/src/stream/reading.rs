//! What a stream of events has said so far, in terms that all formats share.

use super::problem::Problem;
use super::tail::Tail;
use crate::text::clip;
use crate::text::json::Object;
use crate::wit::Usage;

/// Every CLI puts the keys that tell a tool result from other events this near the start.
const SNIFF_BYTES: usize = 192;

pub struct Reading {
    pub reply: Tail,
    pub usage: Usage,
    pub activity: String,
    /// The latest error that nothing has followed. Progress clears it.
    pub problem: Option<Problem>,
    pub model_switch: Option<Problem>,
    pub reset_at: Option<u64>,
    pub started: bool,
    pub ended: bool,
    pub over_budget: bool,
    /// It is repeating a request, and gives the reason only on standard error. Progress clears it.
    pub is_retrying: bool,
    /// The model's message that is being read, where one message comes as several events.
    pub message_id: String,
    /// The answer was cut at the output limit and goes on in the next message.
    pub continued: bool,
    /// Lines that are not JSON.
    pub stray: Tail,
    pub skipped_lines: u32,
}

impl Reading {
    pub fn new(reply_bytes_max: usize) -> Self {
        Self {
            reply: Tail::new(reply_bytes_max),
            usage: Usage::NONE,
            activity: String::new(),
            problem: None,
            model_switch: None,
            reset_at: None,
            started: false,
            ended: false,
            over_budget: false,
            is_retrying: false,
            message_id: String::new(),
            continued: false,
            stray: Tail::new(4096),
            skipped_lines: 0,
        }
    }

    pub fn line(&mut self, line: Option<&[u8]>, read: fn(&[u8], &mut Self)) {
        let Some(line) = line else {
            self.skipped_lines = self.skipped_lines.saturating_add(1);
            return;
        };
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.starts_with(b"{") {
            self.stray.clear();
            read(line, self);
        } else {
            self.stray.push(line);
            self.stray.push(b"\n");
        }
    }

    /// The model did something, so any earlier error was recovered from.
    pub fn progress(&mut self) {
        (self.started, self.ended, self.is_retrying, self.problem) = (true, false, false, None);
    }

    pub fn say(&mut self, text: &str) {
        self.progress();
        self.reply.push(text.as_bytes());
        self.activity = "writing".to_owned();
    }

    /// Text before a tool call is never the final text.
    pub fn use_tool(&mut self, name: &str, input: &Object) {
        self.progress();
        self.reply.clear();
        let target = ["command", "pattern", "file_path", "path"].iter().find_map(|key| input.get(key).text());
        self.activity = format!("{name} {}", clip(&target.unwrap_or_default(), 1000));
    }

    pub fn spend(&mut self, turns: u32, input_tokens: &[u64], output_tokens: u64, cost_usd: f64) {
        let input_tokens = input_tokens.iter().copied().fold(0, u64::saturating_add);
        self.usage = self.usage.plus(Usage { turns, input_tokens, output_tokens, cost_usd });
    }
}

/// Tool results are most of a stream and say nothing about its ending, so readers skip them
/// unparsed. A quote inside a JSON string is escaped, so content cannot fake a marker,
/// which starts with one.
pub fn has_marker(line: &[u8], marker: &str) -> bool {
    memchr::memchr_iter(b'"', &line[..line.len().min(SNIFF_BYTES)]).any(|at| line[at..].starts_with(marker.as_bytes()))
}
