//! `queue`: many branches, with one live line for each and a table at the end.

mod board;

use std::sync::atomic::Ordering;

use console::style;
use review_budget::wit::{Run, Status, Succession};
use review_budget::{Listed, QueueOrder, Word, Worked};
use serde_json::{Value, json};

use self::board::Board;
use crate::args::{Agents, Queue};
use crate::global::Global;
use crate::overview::{Row, Table};
use crate::problem::{Problem, UNTRUSTED};
use crate::terminal::{self, escape, out};
use crate::{Done, interruptible, plans, summary, wording};

pub fn run(global: &Global, queue: Queue) -> Done {
    let harness = interruptible(global.options())?;
    let run = plans::request_for(Agents { providers: queue.providers, commit_fixes: true });
    let order = QueueOrder {
        branches: harness.queue().branches(&queue.branches)?,
        jobs: queue.jobs,
        run: Run {
            done: queue.done,
            succession: if queue.new_plan { Succession::Now } else { Succession::Never },
            ..run
        },
        max_cost_usd: queue.max_cost,
        until_unix_ms: queue.until,
    };
    let board = Board::new(&order.branches);
    let all = harness.queue().work(&order, &|index, progress| board.show(index, progress))?;
    drop(board);

    let mut table = Table::new(global, &harness, all.iter().map(|worked| &worked.listed), true);
    for (row, worked) in table.rows.iter_mut().zip(&all) {
        adapt(global, row, worked, harness.branch());
    }
    // A branch with no change has no plan, and counts only if no other has one.
    let rank = |listed: &&Listed| {
        (
            listed.status() != Status::NothingToReview,
            listed.status() as u8,
            listed.status_word() == "ERROR",
            exit_code(listed),
        )
    };
    let (status, exit) = match all.iter().map(|worked| &worked.listed).max_by_key(rank) {
        _ if harness.interrupt().load(Ordering::Relaxed) => {
            (Status::Aborted.shout(), summary::exit_code(Status::Aborted))
        }
        Some(worst) => (worst.status_word(), exit_code(worst)),
        None => ("OK".to_owned(), 0),
    };
    if global.json {
        let plans: Value = table.rows.iter().zip(&all).map(|(row, worked)| json_of(row, worked)).collect();
        terminal::json(&json!({"status": status, "plans": plans, "totals": table.totals_json()}));
    } else {
        out(table.text());
        all.iter().for_each(explain);
    }
    Ok(exit)
}

/// The queue knows the branch of a plan that is not open or cannot be read, and why it passed one over.
fn adapt(global: &Global, row: &mut Row, worked: &Worked, branch_here: Option<&str>) {
    let is_unopened = worked.listed.outcome.as_ref().is_ok_and(|outcome| outcome.pipeline_id.is_none());
    if worked.listed.outcome.is_err() || (is_unopened && worked.listed.status() == Status::Open) {
        row.name.clone_from(&worked.branch);
        let branch = terminal::quoted(&worked.branch);
        row.next = Some(match &worked.listed.outcome {
            Err(error) if Problem::of(error).code == UNTRUSTED => {
                format!("git switch {branch} && {}", global.command_line("run"))
            }
            _ if branch_here == Some(&worked.branch) => global.command_line("run"),
            _ => global.command_line(&format!("queue {branch}")),
        });
    }
}

fn exit_code(listed: &Listed) -> u8 {
    match &listed.outcome {
        Err(error) => Problem::of(error).exit,
        Ok(outcome) if outcome.status == Status::Open => summary::UNFINISHED,
        // What was approved is not what the branch has.
        Ok(outcome) if outcome.is_cleared() && !outcome.passes && !outcome.unsaved.is_empty() => {
            summary::exit_code(Status::Stale)
        }
        Ok(outcome) => summary::exit_code_of(outcome),
    }
}

fn json_of(row: &Row, worked: &Worked) -> Value {
    let mut json = row.json();
    json["branch"] = worked.branch.as_str().into();
    json["skipped"] = worked.skipped.clone().into();
    json["worktree"] = worked.worktree.as_ref().map(|folder| folder.to_string_lossy()).into();
    json
}

/// What the table has no room for.
fn explain(worked: &Worked) {
    let mut lines = Vec::from_iter(worked.skipped.as_ref().map(|reason| format!("Skipped, since {reason}.")));
    match &worked.listed.outcome {
        Err(error) => lines.extend([error.to_string(), format!("hint: {}", Problem::of(error).hint)]),
        Ok(outcome) => {
            lines.extend(outcome.hold.as_ref().map(|hold| hold.reason.clone()));
            lines.extend(outcome.notes.iter().cloned().chain(wording::unsaved(outcome)));
        }
    }
    lines.extend(worked.worktree.as_ref().map(|folder| format!("Its worktree is {}.", folder.display())));
    if !lines.is_empty() {
        let lines: String = lines.iter().map(|line| format!("\n  {}", escape(line))).collect();
        out(format!("\n{}{lines}", style(escape(&worked.branch)).bold()));
    }
}
