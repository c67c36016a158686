//! Tells a person about a hold, a deferral, a salvage or the end of a queue. Nothing here can change the outcome.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use serde_json::Value;

use super::command::{self, Command};
use super::{Observer, Progress};
use crate::error::IoContext;
use crate::project::Project;

const COMMAND_TIMEOUT_MS: u64 = 10_000;
const DESKTOP_TIMEOUT_MS: u64 = 3000;

/// `event` is in the journal's form, and `subject` says what it is about.
pub fn person(project: &Project, subject: &str, mut event: Value, observe: &mut Observer) {
    let [time, kind, summary] =
        ["time", "event", "summary"].map(|key| event[key].as_str().unwrap_or_default().to_owned());
    let mut warn = |what: &str, why: &str| observe(Progress::Warning(&format!("{what} failed: {why}")));

    let path = project.state.join("ATTENTION");
    let line = format!("{time} {:?} {subject} {kind}: {summary}\n", project.root());
    let appended = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(&path)
        .and_then(|mut file| file.write_all(line.as_bytes()));
    if let Err(error) = appended.or_cannot("write", &path) {
        warn("the notification", &error.to_string());
    }
    // A queue speaks up once, at its end.
    if project.works_for_queue() {
        return;
    }

    if project.config.notify_desktop != Some(false) {
        let words = desktop_command(&format!("review-budget: {subject}"), &summary);
        // A machine with no desktop is the usual case, and not worth a word.
        let _ = command::run(project, Command { words, timeout_ms: DESKTOP_TIMEOUT_MS, ..Command::default() });
    }

    if !project.config.notify.is_empty() {
        event["project"] = project.root().to_string_lossy().into();
        let (words, input) = (project.config.notify.clone(), format!("{event}\n"));
        match command::run(project, Command { words, input, timeout_ms: COMMAND_TIMEOUT_MS, ..Command::default() }) {
            Ok(Ok(())) => {}
            Ok(Err(reason)) => warn("the notify command", &reason),
            Err(error) => warn("the notify command", &error.to_string()),
        }
    }
}

/// The text is an argument of its own, and never part of a script.
fn desktop_command(title: &str, body: &str) -> Vec<String> {
    if cfg!(target_os = "macos") {
        let script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
        ["osascript", "-e", script, title, body].map(str::to_owned).into()
    } else {
        // Notification daemons read the body as markup.
        ["notify-send", "--", title, &maud::html!((body)).into_string()].map(str::to_owned).into()
    }
}
