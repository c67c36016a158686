//! Prints where a plan stands.

use std::collections::BTreeSet;

use console::style;
use review_budget::wit::{CorrectorEdits, DegradedLane, Finding, FindingState, GateReport, Hold, Outcome, Status};
use review_budget::{Harness, Word, view};

use crate::global::Global;
use crate::next_steps::{NextSteps, name_of};
use crate::problem::Problem;
use crate::terminal::{self, counted, escape, escape_lines, out};
use crate::wording;

/// A linter can raise thousands. `findings` and `--json` have them all.
const FINDINGS_SHOWN: usize = 30;
const FILES_SHOWN: usize = 30;
const DETAIL_LINES_SHOWN: usize = 4;

/// For an open plan, where 0 would say that it has passed.
pub const UNFINISHED: u8 = 9;

pub fn exit_code(status: Status) -> u8 {
    match status {
        Status::Approved | Status::Open => 0,
        Status::Error | Status::TbrWriteBlocked => 1,
        Status::ClosedWithTbr => 3,
        Status::Salvaged => 4,
        Status::Held => 5,
        Status::Deferred => 6,
        Status::NothingToReview => 7,
        Status::Stale | Status::Superseded => 8,
        Status::ChangesRequested => 9,
        Status::Aborted => 130,
    }
}

pub fn json(outcome: &Outcome) -> serde_json::Value {
    view::outcome(outcome, |error| Problem::of(error).details())
}

/// Prints outcomes, with commands that lead back to this project and plan.
pub struct Summary<'a> {
    pub global: &'a Global,
    pub harness: &'a Harness,
    /// As the user named it.
    pub plan: Option<&'a str>,
}

impl Summary<'_> {
    /// Returns the exit code.
    pub fn print(&self, outcome: &Outcome) -> u8 {
        let is_running = self.harness.is_running(&outcome.plan);
        let plan = self.plan.or(self.harness.has_selection().then_some(&outcome.plan));
        let has_filed = outcome.gates.iter().any(|gate| gate.followup || gate.status == Status::Salvaged);
        let ledger = if has_filed { self.harness.backlog().deferred().unwrap_or_default() } else { Vec::new() };
        let owed: Vec<_> =
            ledger.iter().filter(|entry| entry.open && entry.plan.as_ref() == Some(&outcome.plan)).collect();
        let steps =
            NextSteps { global: self.global, harness: self.harness, plan, outcome, owed: &owed, is_running }.list();
        if self.global.json {
            let mut json = json(outcome);
            json["running"] = is_running.into();
            json["hint"] = json.get("hint").cloned().unwrap_or_else(|| steps.join(" ").into());
            terminal::json(&json);
        } else {
            describe(outcome);
            if !steps.is_empty() {
                let steps: Vec<_> = steps.iter().map(escape).collect();
                out(format!("\n{} {}", style("Next:").bold(), steps.join("\n      ")));
            }
        }
        exit_code_of(outcome)
    }
}

pub fn exit_code_of(outcome: &Outcome) -> u8 {
    if outcome.overruled { 0 } else { exit_code(outcome.status) }
}

pub fn describe(outcome: &Outcome) {
    let gap = if outcome.launched > 0 { "\n" } else { "" };
    let title = if outcome.title.is_empty() { String::new() } else { format!(" {}", escape(&outcome.title)) };
    out(format!("{gap}{}{title}: {}", terminal::status(outcome.status), wording::headline(outcome)));
    if outcome.pipeline_id.is_some() {
        outcome.gates.iter().for_each(gate);
    }
    findings(&outcome.findings);
    if let Some(hold) = &outcome.hold {
        out(format!("\n{}", describe_hold(hold)));
    }
    let spent = terminal::usage(outcome.usage).map(|usage| format!("Used so far: {usage}."));
    let notes: Vec<_> = wording::unseen(outcome)
        .iter()
        .chain(&outcome.notes)
        .chain(&wording::unsaved(outcome))
        .chain(&spent)
        .map(escape)
        .collect();
    if !notes.is_empty() {
        out(format!("\n{}", notes.join("\n")));
    }
    edited_files(&outcome.edits);
}

fn edited_files(edits: &[CorrectorEdits]) {
    let standing = || edits.iter().filter(|edits| !edits.undone);
    let files: BTreeSet<_> = standing().flat_map(|edits| &edits.files).collect();
    let uncommitted: BTreeSet<_> = standing().flat_map(|edits| &edits.uncommitted).collect();
    if files.is_empty() {
        return;
    }
    out(format!("\n{}", style("The corrector changed").bold()));
    for file in files.iter().take(FILES_SHOWN) {
        let mark = if uncommitted.contains(file) { " (uncommitted)" } else { "" };
        out(format!("  {}{}", escape(file), style(mark).yellow()));
    }
    if files.len() > FILES_SHOWN {
        out(format!("  and {}", counted(files.len() - FILES_SHOWN, "more file")));
    }
}

pub fn describe_hold(hold: &Hold) -> String {
    let mut lines = vec![format!("{} {}", style(hold.kind.shout()).yellow().bold(), escape(&hold.reason))];
    lines.extend(hold.reset_at.map(|at| format!("The limit lifts at {}.", terminal::local_time(at))));
    lines.extend(hold.paths.iter().map(|path| format!("  changed: {}", escape(path))));
    lines.join("\n")
}

fn gate(gate: &GateReport) {
    let GateReport { reviews, reviews_max, corrections, corrections_max, .. } = gate;
    let next = gate.next.map(|step| format!(", next: {}", wording::step(step))).unwrap_or_default();
    let outdated = if gate.outdated { ", on an earlier change" } else { "" };
    let overruled = if gate.overruled { ", overruled" } else { "" };
    let spent = format!(
        "{reviews}/{reviews_max} reviews, {corrections}/{corrections_max} corrections{next}{outdated}{overruled}"
    );
    out(format!("  {:<12} {:<16} {spent}", gate.gate.word(), terminal::status(gate.status)));
    for DegradedLane { provider, reason } in &gate.degraded {
        out(format!("    {} {provider} gave no second opinion: {}", style("DEGRADED_FAILED").yellow(), escape(reason)));
    }
    if let Some(problem) = gate.error.as_ref().map(|error| Problem::of(&error.clone().into())) {
        out(format!("    {}\n    {} {}", escape(problem.message), style("hint:").cyan(), problem.hint));
    }
}

/// Sorts what blocks before what is left open and advice, and the gravest of each first.
pub fn urgency(finding: &Finding) -> (usize, u8) {
    let open = [FindingState::Active, FindingState::Archived, FindingState::Advice];
    (open.iter().position(|state| *state == finding.state).unwrap_or(open.len()), finding.severity as u8)
}

fn findings(all: &[Finding]) {
    if all.is_empty() {
        return;
    }
    let id_width = all.iter().map(|finding| name_of(finding, all).len()).max().unwrap_or_default().max(4);
    let mut ordered: Vec<_> = all.iter().collect();
    ordered.sort_by_key(|finding| urgency(finding));
    out(format!("\n{}", style("Findings").bold()));
    for finding in ordered.iter().take(FINDINGS_SHOWN) {
        let place = terminal::place(finding.file.as_ref(), finding.line)
            .map(|place| format!("{} ", style(escape(place)).cyan()))
            .unwrap_or_default();
        out(format!(
            "  {:<id_width$} {:<9} {:<8} {place}{}",
            name_of(finding, all),
            wording::state(finding.state),
            terminal::severity(finding.severity),
            escape(&finding.title)
        ));
        if let Some(dismissal) = &finding.dismissal {
            out(style(format!("       because: {}", escape(&dismissal.reason))).dim());
        } else if finding.is_open() && finding.detail != finding.title {
            let detail: Vec<_> = finding
                .detail
                .lines()
                .take(DETAIL_LINES_SHOWN)
                .map(|line| console::truncate_str(line, 400, "…"))
                .collect();
            if !detail.is_empty() {
                out(style(escape_lines(&detail.join("\n"), "       ")).dim());
            }
        }
    }
    if all.len() > FINDINGS_SHOWN {
        out(format!("  and {}", counted(all.len() - FINDINGS_SHOWN, "more finding")));
    }
}
