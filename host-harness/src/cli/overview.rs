//! Many plans as one table, for `status --all`, the end of a queue and the top of the report.

use std::collections::HashMap;

use console::{Alignment, measure_text_width, pad_str, style};
use review_budget::wit::{Entry, FindingState, Outcome, Status};
use review_budget::{Error, Harness, HeldTask, Listed, Word, tally, view};
use serde_json::{Value, json};

use crate::global::Global;
use crate::next_steps::NextSteps;
use crate::problem::Problem;
use crate::terminal::{self, counted, escape, out, quoted};
use crate::{Done, summary};

pub const HEADINGS: [&str; 6] = ["Branch", "Status", "Open", "Time", "Cost", "Next"];

pub fn print(global: &Global, since: Option<u64>) -> Done {
    let harness = global.harness()?;
    let (plans, mut tasks) = (harness.overview(since)?, harness.held_tasks()?);
    tasks.retain(|task| since.is_none_or(|since| task.held_at_unix_ms >= since));
    let table = Table::new(global, &harness, &plans, true);
    if global.json {
        let plans: Value = table.rows.iter().map(Row::json).collect();
        let tasks: Value = tasks.iter().map(|task| task_json(global, task)).collect();
        terminal::json(&json!({"status": "OK", "plans": plans, "tasks": tasks, "totals": table.totals_json()}));
        return Ok(0);
    }
    out(match (&plans[..], since) {
        ([], None) => "This project has no plan yet.".to_owned(),
        ([], Some(since)) => format!("No plan has had an event since {}.", terminal::local_time(since)),
        _ => table.text(),
    });
    if !tasks.is_empty() {
        out(format!("\n{}", style("Held tasks").bold()));
    }
    for task in &tasks {
        let next = to_resume(global, task).map(|command| format!("\n    {command}")).unwrap_or_default();
        out(format!(
            "  {} ({}, {}){next}",
            escape(&task.title),
            escape(&task.provider),
            terminal::local_time(task.held_at_unix_ms)
        ));
    }
    Ok(0)
}

fn to_resume(global: &Global, task: &HeldTask) -> Option<String> {
    Some(global.command_line(&format!("resume --hold {}", quoted(task.hold_id.as_ref()?))))
}

fn task_json(global: &Global, task: &HeldTask) -> Value {
    json!({
        "status": Status::Held.shout(),
        "title": task.title,
        "provider": task.provider,
        "held_at": view::time(task.held_at_unix_ms),
        "hold": {"id": task.hold_id},
        "next": to_resume(global, task),
    })
}

pub struct Table<'a> {
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub listed: &'a Listed,
    /// Its branch, and its id if that tells it from the branch's other plans.
    pub name: String,
    /// The ids of its open ledger entries.
    owed: Vec<String>,
    is_running: bool,
    pub next: Option<String>,
}

impl<'a> Table<'a> {
    pub fn new(
        global: &Global,
        harness: &Harness,
        plans: impl IntoIterator<Item = &'a Listed>,
        may_show_holds: bool,
    ) -> Self {
        // A ledger that cannot be read hides no plan. `findings` says what is wrong with it.
        let ledger = harness.backlog().deferred().unwrap_or_default();
        let mut owed = HashMap::<_, Vec<&Entry>>::new();
        for entry in ledger.iter().filter(|entry| entry.open) {
            owed.entry(entry.plan.as_deref()).or_default().push(entry);
        }
        let row = |listed: &'a Listed| {
            let owed = owed.get(&Some(listed.plan.as_str())).map_or(&[][..], Vec::as_slice);
            let is_running = listed.status() == Status::Open && harness.is_running(&listed.plan);
            let (name, next) = match &listed.outcome {
                Ok(outcome) => {
                    let steps = NextSteps { global, harness, plan: Some(&listed.plan), outcome, owed, is_running };
                    (name(outcome), steps.command(may_show_holds))
                }
                Err(_) => (
                    listed.plan.clone(),
                    (!listed.is_superseded)
                        .then(|| global.command_line(&format!("status --plan {}", quoted(&listed.plan)))),
                ),
            };
            Row { listed, name, owed: owed.iter().map(|entry| entry.id.clone()).collect(), is_running, next }
        };
        Self { rows: plans.into_iter().map(row).collect() }
    }

    pub fn text(&self) -> String {
        let styled = |row: &Row| {
            let mut cells = row.cells().map(escape);
            cells[1] = terminal::in_colour_of(row.listed.status(), &cells[1]).to_string();
            cells
        };
        let headings = HEADINGS.map(|heading| style(heading).bold().to_string());
        let lines: Vec<_> = [headings].into_iter().chain(self.rows.iter().map(styled)).collect();
        let widths: [_; HEADINGS.len()] = std::array::from_fn(|column| {
            lines.iter().map(|cells| measure_text_width(&cells[column])).max().unwrap_or(0)
        });
        let line = |cells: &[String; HEADINGS.len()]| {
            let padded = cells.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
            padded.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
        };
        format!("{}\n{}", lines.iter().map(line).collect::<String>(), self.totals())
    }

    pub fn totals(&self) -> String {
        let statuses = tally(self.rows.iter().map(|row| row.listed));
        let cost = terminal::dollars(self.cost_usd()).map(|cost| format!(" and {cost}")).unwrap_or_default();
        let owed = Some(self.owed())
            .filter(|count| *count > 0)
            .map(|count| format!(" {} owed.", counted(count, "review")))
            .unwrap_or_default();
        format!(
            "{}: {statuses}.{owed} In all, {}{cost}.",
            counted(self.rows.len(), "plan"),
            terminal::duration(self.working_ms())
        )
    }

    pub fn totals_json(&self) -> Value {
        json!({"plans": self.rows.len(), "owed": self.owed(), "working_ms": self.working_ms(), "cost_usd": self.cost_usd()})
    }

    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.rows.iter().filter_map(|row| row.listed.outcome.as_ref().ok())
    }

    fn owed(&self) -> usize {
        self.rows.iter().map(|row| row.owed.len()).sum()
    }

    fn working_ms(&self) -> u64 {
        self.outcomes().map(|outcome| outcome.about.working_ms).fold(0, u64::saturating_add)
    }

    fn cost_usd(&self) -> f64 {
        self.outcomes().fold(0.0, |sum, outcome| sum + outcome.usage.cost_usd)
    }
}

fn name(Outcome { plan, title, about, .. }: &Outcome) -> String {
    match (&about.branch, plan.rsplit_once('+')) {
        (Some(branch), _) if title == plan => format!("{branch} ({plan})"),
        (_, Some((_, place))) if title != plan => format!("{title} (plan {place})"),
        _ => title.clone(),
    }
}

impl Row<'_> {
    /// Under [`HEADINGS`], not yet escaped.
    pub fn cells(&self) -> [String; HEADINGS.len()] {
        let outcome = self.listed.outcome.as_ref().ok();
        [
            self.name.clone(),
            self.listed.status_word(),
            self.open(),
            outcome.map(|it| it.about.working_ms).filter(|ms| *ms > 0).map(terminal::duration).unwrap_or_default(),
            outcome.and_then(|it| terminal::dollars(it.usage.cost_usd)).unwrap_or_default(),
            self.next.clone().unwrap_or_default(),
        ]
    }

    fn open(&self) -> String {
        let owed = self.owed.iter().map(|id| format!("{id} owed"));
        let outcome = match &self.listed.outcome {
            // Its successor carries its findings.
            _ if self.listed.is_superseded => return owed.collect::<Vec<_>>().join(", "),
            Ok(outcome) => outcome,
            Err(error) => return brief(error),
        };
        let count = |(state, what)| {
            let count = outcome.findings.iter().filter(|finding| finding.state == state).count();
            (count > 0).then(|| format!("{count} {what}"))
        };
        let is_uncommitted = outcome.edits.iter().any(|edits| !edits.uncommitted.is_empty());
        let facts = [
            self.is_running.then(|| "running".to_owned()),
            outcome.hold.as_ref().map(crate::wording::hold),
            outcome.overruled.then(|| "overruled".to_owned()),
            count((FindingState::Active, "blocking")),
            count((FindingState::Archived, "left open")),
            is_uncommitted.then(|| "uncommitted correction".to_owned()),
        ];
        facts.into_iter().flatten().chain(owed).collect::<Vec<_>>().join(", ")
    }

    pub fn json(&self) -> Value {
        let mut json = self.listed.outcome.as_ref().map_or_else(|error| Problem::of(error).details(), summary::json);
        json["status"] = self.listed.status_word().into();
        json["plan"] = self.listed.plan.as_str().into();
        json["running"] = self.is_running.into();
        json["owed"] = self.owed.clone().into();
        json["next"] = self.next.clone().into();
        json
    }
}

fn brief(error: &Error) -> String {
    console::truncate_str(&error.to_string(), 48, "…").into_owned()
}
