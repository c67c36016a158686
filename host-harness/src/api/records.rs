//! Reads what is on record: plans, their journals, their attempts' output, and the code that they were about.

use super::{Harness, HeldTask, Listed, exec, judging, overview};
use crate::driver::Session;
use crate::driver::locate::{self, Purpose};
use crate::error::{Error, Result};
use crate::git;
use crate::process::AttemptFolder;
use crate::project::settings;
use crate::store::Stored;
use crate::sys::durable;
use crate::wit::{CorrectorEdits, Edit, EditKind, ErrorCode, Event, Finding, Outcome, PlanName, Span};

/// What an attempt was given and what it printed, with secrets masked.
pub struct AttemptLog {
    pub token: String,
    pub prompt: String,
    pub stdout: String,
    pub stderr: String,
}

impl Harness {
    /// The ids of the project's plans, successors included.
    pub fn plans(&self) -> Result<Vec<String>> {
        self.project.store().plans()
    }

    /// The id of the first plan under this name, which may be a branch's.
    pub fn first_plan(&self, name: &str) -> Result<String> {
        Ok(locate::plan_name(&self.project, Some(name))?.first)
    }

    /// Where this very plan stands by its history alone, whatever is checked out.
    pub fn summary(&self, id: &str) -> Result<Outcome> {
        self.summarise(locate::exact_name(&self.project, id)?, Purpose::ReadOnly)
    }

    /// Every plan with an event since this time, oldest first, each judged against its own branch.
    pub fn overview(&self, since_unix_ms: Option<u64>) -> Result<Vec<Listed>> {
        overview::list(&self.project, since_unix_ms)
    }

    /// The `exec` tasks that wait for a person, oldest first.
    pub fn held_tasks(&self) -> Result<Vec<HeldTask>> {
        exec::held(&self.project)
    }

    pub(crate) fn summarise(&self, name: PlanName, purpose: Purpose) -> Result<Outcome> {
        judging::by_history(&mut Session::open_named(&self.project, name, purpose)?)
    }

    /// The plan's id and its events. For a damaged plan, the events before the damage come with
    /// the error.
    pub fn journal(&self, plan: Option<&str>) -> Result<Journal> {
        journal_in(&Session::open(&self.project, plan, Purpose::ReadOnly)?)
    }

    /// As [`Harness::journal`], for this very plan even if it has a successor.
    pub fn journal_of(&self, id: &str) -> Result<Journal> {
        journal_in(&Session::open_named(&self.project, locate::exact_name(&self.project, id)?, Purpose::ReadOnly)?)
    }

    /// The journal of the plan, after those of its predecessors that have events past this sequence number.
    pub fn journals_after(&self, plan: Option<&str>, sequence: u32) -> Result<Vec<Journal>> {
        let mut journals = vec![self.journal(plan)?];
        let PlanName { first, place } = locate::exact_name(&self.project, &journals[0].plan)?;
        for place in (1..place.unwrap_or(1)).rev() {
            if journals[0].events.first().is_none_or(|event| event.sequence <= sequence.saturating_add(1)) {
                break;
            }
            // Its damage no longer matters.
            journals.insert(
                0,
                Journal { damage: None, ..self.journal_of(&self.project.policy.successor_id(&first, place)?)? },
            );
        }
        Ok(journals)
    }

    /// A plan's rows and their provenance, for a host that loads the component itself. They hold
    /// the ids of holds, so an agent's shell is refused.
    pub fn stored(&self, plan: Option<&str>) -> Result<(String, Stored)> {
        self.project.require_person()?;
        let id = locate::plan(&self.project, locate::plan_name(&self.project, plan)?, Purpose::ReadOnly)?.id;
        locate::read_unlocked(&self.project, &id).map(|stored| (id, stored))
    }

    pub fn plan_with_hold(&self, hold_id: &str) -> Result<String> {
        self.project.require_person()?;
        let plans = self.project.store().mentioning(hold_id)?;
        for plan in &plans {
            if String::from_utf8_lossy(&self.project.store().read(plan)?.rows).contains(hold_id) {
                return Ok(plan.clone());
            }
        }
        // A stop of PIDEX's may have an id that stands in no row.
        let is_held = |plan: &String| {
            self.summary(plan).is_ok_and(|outcome| outcome.hold.and_then(|hold| hold.id).as_deref() == Some(hold_id))
        };
        plans
            .into_iter()
            .find(is_held)
            .ok_or_else(|| Error::refusal(ErrorCode::ResumeInvalid, "this project has no hold with that id"))
    }

    /// Any unambiguous start of a token will do.
    pub fn attempt_log(&self, token: &str) -> Result<AttemptLog> {
        let attempts = self.project.state_for("attempts");
        let mut matching = durable::names_in(&attempts)?
            .into_iter()
            .filter(|name| name.starts_with(&token.to_lowercase()) && !name.starts_with('.'));
        let (Some(token), None) = (matching.next(), matching.next()) else {
            return Err(Error::NoAttemptOutput(token.to_owned()));
        };
        let folder = AttemptFolder(attempts.join(&token));
        let text = |name| {
            self.project.policy.mask(&String::from_utf8_lossy(&durable::read(&folder.file(name))?.unwrap_or_default()))
        };
        Ok(AttemptLog {
            prompt: text(AttemptFolder::PROMPT)?,
            stdout: text(AttemptFolder::STDOUT)?,
            stderr: text(AttemptFolder::STDERR)?,
            token,
        })
    }

    /// A correction as a patch, with credentials masked. `None` if its trees are no longer kept, or are on another machine.
    pub fn patch(&self, edits: &CorrectorEdits) -> Result<Option<String>> {
        let span = Span { before: edits.before.clone(), after: edits.after.clone() };
        let patch = git::diff::readable_patch(self.project.repository_with_commit()?, &span)?;
        let Some(patch) = patch else { return Ok(None) };
        // Masking reads code, where a key's line may start with `,` but not with `-`. No line of a patch starts with `,`.
        let as_code = String::from_utf8_lossy(&patch).replace("\n-", "\n,");
        Ok(Some(self.project.policy.mask_code(&as_code)?.replace("\n,", "\n-")))
    }

    /// The file that a finding is about, as its reviewer saw it and with credentials masked. `None` if it
    /// names none, or that is not kept, is not text or is named like a file of secrets.
    pub fn code_of(&self, finding: &Finding) -> Result<Option<String>> {
        let (Some(tree), Some(file), Ok(repository)) =
            (&finding.seen_in, &finding.file, self.project.repository_with_commit())
        else {
            return Ok(None);
        };
        if self.withholds_any(std::slice::from_ref(file))? {
            return Ok(None);
        }
        git::tree::read_text(repository, tree, file).map(|text| self.project.policy.mask_code(&text)).transpose()
    }

    /// Whether one of these is named like a file of secrets.
    pub fn withholds_any(&self, files: &[String]) -> Result<bool> {
        let edit = |file: &String| Edit { path: file.clone().into(), kind: EditKind::Modified };
        let edits: Vec<_> = files.iter().map(edit).collect();
        Ok(self.project.policy.withhold(&settings::scope(&self.project), &edits)?.contains(&true))
    }
}

fn journal_in(session: &Session) -> Result<Journal> {
    let damage = session.damage.clone().map(Error::from);
    Ok(Journal { events: session.procedure.journal(0)??, plan: session.located.id.clone(), damage })
}

pub struct Journal {
    pub plan: String,
    pub events: Vec<Event>,
    pub damage: Option<Error>,
}
