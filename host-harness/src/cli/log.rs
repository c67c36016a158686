//! The commands that list the plans and their events.

use std::thread;
use std::time::Duration;

use console::style;
use review_budget::wit::{Event, Status};
use review_budget::{Error, Harness, Word, view};
use serde_json::{Value, json};

use crate::args::Log;
use crate::global::Global;
use crate::problem::Problem;
use crate::terminal::{self, escape, escape_lines, out};
use crate::{Done, summary, wording};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

pub fn plans(global: &Global) -> Done {
    let harness = global.harness()?;
    let plans: Vec<_> = harness.plans()?.into_iter().map(|plan| (harness.summary(&plan), plan)).collect();
    if global.json {
        let one = |(outcome, plan): &(Result<_, Error>, String)| match outcome {
            Ok(outcome) => summary::json(outcome),
            Err(error) => {
                json!({"status": "ERROR", "plan": plan, "code": Problem::of(error).code, "message": error.to_string()})
            }
        };
        terminal::json(&json!({"status": "OK", "plans": plans.iter().map(one).collect::<Value>()}));
        return Ok(0);
    }
    let width = plans.iter().map(|(_, plan)| plan.len()).max().unwrap_or(0);
    let line = |(outcome, plan): &(Result<review_budget::wit::Outcome, Error>, String)| match outcome {
        Ok(outcome) => {
            let gates: Vec<_> = outcome
                .gates
                .iter()
                .map(|gate| format!("{} {}/{}", gate.gate.word(), gate.reviews, gate.reviews_max))
                .collect();
            format!("{:width$}  {:<16} {}", escape(plan), terminal::status(outcome.status), gates.join(", "))
        }
        Err(error) => format!("{:width$}  {:<16} {}", escape(plan), terminal::status(Status::Error), escape(error)),
    };
    out(if plans.is_empty() {
        "This project has no plan yet.".to_owned()
    } else {
        plans.iter().map(line).collect::<Vec<_>>().join("\n")
    });
    Ok(0)
}

pub fn log(global: &Global, log: &Log) -> Done {
    let (harness, plan) = (global.harness()?, log.plan.plan.as_deref());
    if let Some(token) = &log.attempt {
        return attempt(global, &harness, plan, token);
    }
    if log.rows {
        let (plan, stored) = harness.stored(plan)?;
        terminal::json(&view::stored(harness.project_root(), &plan, &stored));
        return Ok(0);
    }
    let mut journal = harness.journal(plan)?;
    let mut after = log.after;
    loop {
        let line = |event| {
            if global.json { terminal::json_text(&view::event(&journal.plan, event)) } else { describe_event(event) }
        };
        let text: String = journal.events.iter().skip(after as usize).map(|event| line(event) + "\n").collect();
        if !terminal::write_out(text.as_bytes()) {
            return Ok(0);
        } else if let Some(damage) = journal.damage {
            return Err(damage.into());
        } else if !log.follow {
            // A plan with no event was never opened, and `status` says so best.
            return if journal.events.is_empty() { Ok(harness.status(plan).map(|_| 0)?) } else { Ok(0) };
        }
        thread::sleep(FOLLOW_INTERVAL);
        after = after.max(journal.events.len() as u32);
        let latest = harness.journal(plan)?;
        // A plan's last events are printed before those of its successor.
        let rest = (latest.plan != journal.plan).then(|| harness.journal_of(&journal.plan)).transpose()?;
        journal = match rest {
            Some(rest) if rest.events.len() as u32 > after => rest,
            Some(_) => {
                after = 0;
                latest
            }
            None => latest,
        };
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
