//! `log`: a plan's events, or one attempt's output.

use std::thread;
use std::time::Duration;

use console::style;
use review_budget::wit::Event;
use review_budget::{Error, Harness, Word, view};
use serde_json::json;

use crate::args::Log;
use crate::global::Global;
use crate::problem::Problem;
use crate::terminal::{self, escape, escape_lines, out};
use crate::{Done, wording};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

pub fn print(global: &Global, log: &Log) -> Done {
    let (harness, plan) = (global.harness()?, log.plan.plan.as_deref());
    if let Some(token) = &log.attempt {
        return attempt(global, &harness, plan, token);
    }
    if log.rows {
        let (plan, stored) = harness.stored(plan)?;
        terminal::json(&view::stored(harness.project_root(), &plan, &stored));
        return Ok(0);
    }
    let mut journals = log
        .after
        .map_or_else(|| harness.journal(plan).map(|it| vec![it]), |after| harness.journals_after(plan, after))?;
    let mut after = log.after.unwrap_or(0);
    loop {
        let is_unopened = journals.iter().all(|journal| journal.events.is_empty());
        for journal in journals {
            let line = |event| {
                if global.json {
                    terminal::json_text(&view::event(&journal.plan, event))
                } else {
                    describe_event(event)
                }
            };
            let text: String =
                journal.events.iter().filter(|event| event.sequence > after).map(|event| line(event) + "\n").collect();
            after = journal.events.last().map_or(after, |last| last.sequence.max(after));
            if !terminal::write_out(text.as_bytes()) {
                return Ok(0);
            } else if let Some(damage) = journal.damage {
                return Err(damage.into());
            }
        }
        if !log.follow {
            // `status` says so best.
            return if is_unopened { Ok(harness.status(plan).map(|_| 0)?) } else { Ok(0) };
        }
        thread::sleep(FOLLOW_INTERVAL);
        journals = harness.journals_after(plan, after)?;
    }
}

fn describe_event(event: &Event) -> String {
    let step = event.step.map(|step| wording::step(step).to_owned());
    let place = [event.gate.map(Word::word), step].into_iter().flatten().collect::<Vec<_>>().join(" ");
    let attempt = event.attempt.as_ref().map(|token| format!(" [{token:.8}]")).unwrap_or_default();
    let time = format!("{:.19}", escape(&event.time).replace('T', " "));
    format!(
        "{} {place:<29} {:<17} {}{}",
        style(time).dim(),
        style(event.kind.word()).bold(),
        escape(&event.summary),
        style(escape(attempt)).dim()
    )
}

fn attempt(global: &Global, harness: &Harness, plan: Option<&str>, token: &str) -> Done {
    let last = || {
        Ok::<_, Error>(
            harness
                .journal(plan)?
                .events
                .into_iter()
                .rev()
                .filter(|event| !event.attention)
                .find_map(|event| event.attempt),
        )
    };
    let token = if token == "last" {
        last()?
            .ok_or_else(|| Problem::usage("this plan has had no attempt yet", "start one with `review-budget run`"))?
    } else {
        token.to_owned()
    };
    let log = harness.attempt_log(&token)?;
    if global.json {
        terminal::json(
            &json!({"status": "OK", "attempt": log.token, "prompt": log.prompt, "stdout": log.stdout, "stderr": log.stderr}),
        );
        return Ok(0);
    }
    for (name, text) in [("prompt", &log.prompt), ("standard output", &log.stdout), ("standard error", &log.stderr)] {
        out(style(format!("── {name} of {} ──", log.token)).bold());
        out(if text.is_empty() { "(nothing)".to_owned() } else { escape_lines(text, "") });
    }
    Ok(0)
}
