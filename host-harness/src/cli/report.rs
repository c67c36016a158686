//! `report`: reads the plans, and writes them as one HTML page.

mod code;
mod corrections;
mod findings;
mod page;
mod timeline;

use std::path::PathBuf;

use review_budget::wit::{Outcome, Status};
use review_budget::{Error, Journal, Listed};
use serde_json::json;

use self::code::{Code, Limits};
use self::page::page;
use crate::Done;
use crate::global::Global;
use crate::overview::Table;
use crate::terminal::{self, counted, escape};

/// Each diff starts git, and so may a file, so in a project's report only the latest plans have them.
const PLANS_WITH_CODE: usize = 5;

struct Plan<'a> {
    journal: Journal,
    outcome: &'a Result<Outcome, Error>,
    status: Status,
    code: Code,
}

pub fn write(global: &Global, plan: Option<&str>, since: Option<u64>, output: Option<PathBuf>) -> Done {
    let harness = global.harness()?;
    let (mut listed, limits) = match plan {
        Some(plan) => (vec![Listed::from(harness.status(Some(plan))?)], Limits::ONE_PLAN),
        None => (harness.overview(since)?, Limits::PROJECT),
    };
    listed.reverse();
    let mut plans = Vec::new();
    for (index, one @ Listed { plan, outcome, .. }) in listed.iter().enumerate() {
        let is_checked_out =
            |outcome: &Outcome| outcome.about.successor.is_none() && Some(outcome.title.as_str()) == harness.branch();
        let wanted = outcome.as_ref().ok().filter(|outcome| index < PLANS_WITH_CODE || is_checked_out(outcome));
        let code = wanted.map(|outcome| Code::read(&harness, outcome, limits)).unwrap_or_default();
        plans.push(Plan { journal: harness.journal_of(plan)?, outcome, status: one.status(), code });
    }
    // The page may be passed on, so it has no hold's id.
    let table = Table::new(global, &harness, &listed, false);
    let project = harness.project_root().file_name().unwrap_or_default().to_string_lossy();
    let html = page(&project, &table, &plans).into_string();

    if output.as_ref().is_some_and(|path| path.as_os_str() == "-") {
        terminal::out(html);
        return Ok(0);
    }
    // By default it stays out of the tree, where it would become part of the change.
    let path =
        output.map_or_else(|| harness.report_path(), |path| std::path::absolute(global.path(&path)).unwrap_or(path));
    harness.write_file(&path, &html)?;
    if global.json {
        terminal::json(&json!({"status": "OK", "output": path.to_string_lossy(), "plans": plans.len()}));
    } else {
        terminal::out(format!("Wrote a report of {} to {}", counted(plans.len(), "plan"), escape(path.display())));
    }
    Ok(0)
}
