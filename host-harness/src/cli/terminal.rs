//! Printing. Text that came from an agent, a file or a path passes through here, and stays text.

use std::fmt::Display;
use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use console::{Style, StyledObject};
use review_budget::Word;
use review_budget::wit::{LeftOut, Severity, Status, Usage};
use serde_json::Value;

/// `--json` has them all.
const LEFT_OUT_SHOWN: usize = 20;

/// The first write to standard output that failed.
static OUTPUT_FAULT: Mutex<Option<io::Error>> = Mutex::new(None);

pub fn out(text: impl Display) {
    write_out(format!("{text}\n").as_bytes());
}

/// Returns whether anybody still reads.
pub fn write_out(bytes: &[u8]) -> bool {
    let mut stdout = io::stdout().lock();
    check_output(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// Remembers a failed write for the exit code. A closed pipe, as after `| head`, is no failure of ours.
pub fn check_output(written: io::Result<()>) -> bool {
    let Err(error) = written else { return true };
    if error.kind() != io::ErrorKind::BrokenPipe {
        OUTPUT_FAULT.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
    }
    false
}

pub fn output_fault() -> Option<io::Error> {
    OUTPUT_FAULT.lock().unwrap_or_else(PoisonError::into_inner).take()
}

pub fn err(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn json(value: &Value) {
    out(json_text(value));
}

/// Inside JSON these can stand only in strings, where an escape means the same.
pub fn json_text(value: &Value) -> String {
    let text = value.to_string().replace("##[", "#\\u0023[");
    if !text.contains(is_unsafe) {
        return text;
    }
    text.chars().map(|c| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that can neither drive a terminal nor be a command to a CI runner.
pub fn escape(text: impl Display) -> String {
    let mut line = String::new();
    for c in text.to_string().chars() {
        match c {
            '\t' => line.push(c),
            '\n' => line.push(' '),
            _ if is_unsafe(c) => line.extend(c.escape_default()),
            _ => line.push(c),
        }
    }
    let line = line.replace("##[", "## [");
    if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line }
}

pub fn escape_lines(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{indent}{}", escape(line))).collect::<Vec<_>>().join("\n")
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn ask(question: &str) -> String {
    let _ = write!(io::stderr(), "{question} ");
    io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default().trim().to_owned()
}

pub fn confirm(question: &str) -> bool {
    matches!(ask(&format!("{question} [y/N]")).to_lowercase().as_str(), "y" | "yes")
}

pub fn status(status: Status) -> StyledObject<String> {
    in_colour_of(status, &status.shout())
}

pub fn in_colour_of(status: Status, word: &str) -> StyledObject<String> {
    let style = match status {
        Status::Approved => Style::new().green(),
        Status::Open | Status::NothingToReview => Style::new().cyan(),
        Status::Superseded => Style::new().dim(),
        Status::Error | Status::TbrWriteBlocked => Style::new().red(),
        _ => Style::new().yellow(),
    };
    style.bold().apply_to(word.to_owned())
}

pub fn severity(severity: Severity) -> StyledObject<String> {
    let style = match severity {
        Severity::Critical | Severity::Security | Severity::High => Style::new().red(),
        Severity::Medium => Style::new().yellow(),
        Severity::Low | Severity::Info => Style::new().dim(),
    };
    style.apply_to(severity.word())
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn duration(ms: u64) -> String {
    if ms < 60_000 {
        return format!("{:.1}s", ms as f64 / 1000.0);
    }
    humantime::format_duration(Duration::from_secs(ms / 1000)).to_string()
}

/// `None` if the provider reported nothing.
pub fn usage(usage: Usage) -> Option<String> {
    let count = indicatif::HumanCount;
    let tokens = (usage.input_tokens > 0 || usage.output_tokens > 0)
        .then(|| format!("{} tokens in, {} out", count(usage.input_tokens), count(usage.output_tokens)));
    let parts: Vec<_> = tokens.into_iter().chain(dollars(usage.cost_usd)).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// `None` for nothing.
pub fn dollars(amount: f64) -> Option<String> {
    (amount > 0.0).then(|| format!("${:.*}", if amount < 0.0995 { 3 } else { 2 }, amount))
}

pub fn local_time(unix_ms: u64) -> String {
    let time = i64::try_from(unix_ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    time.unwrap_or(jiff::Timestamp::MAX)
        .to_zoned(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%d %H:%M:%S %Z")
        .to_string()
}

/// The first few, each with its reason.
pub fn left_out(files: &[LeftOut]) -> String {
    let named = files.iter().take(LEFT_OUT_SHOWN).map(|file| format!("{} ({})", file.path, file.reason.word()));
    let more = files.len().saturating_sub(LEFT_OUT_SHOWN);
    named.collect::<Vec<_>>().join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

pub fn place(file: Option<&String>, line: Option<u32>) -> Option<String> {
    file.map(|file| line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
}

/// One word for a POSIX shell.
pub fn quoted(word: impl AsRef<std::ffi::OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
