//! Judges a plan against its own branch, wherever the caller stands.

use super::rehearsal;
use crate::driver::Session;
use crate::error::Result;
use crate::git::worktrees::{self, Branch};
use crate::project::{Project, settings};
use crate::wit::{Goal, Outcome, Settings, Status};

/// How branches are found and sessions are run. A list of many plans shares what it learns of git.
pub trait Reader {
    fn branch(&mut self, project: &Project, name: &str) -> Result<Option<Branch>> {
        worktrees::branch(project.repository_with_commit()?, name)
    }

    fn project_on(&mut self, project: &Project, branch: &Branch) -> Result<Project> {
        project.on_branch(branch)
    }

    fn run(&mut self, session: &mut Session, goal: Goal) -> Result<Outcome> {
        session.run(goal, &mut |_| {})
    }
}

/// For one plan.
pub struct Afresh;

impl Reader for Afresh {}

/// For a goal that adds no row.
pub fn judge(mut session: Session, goal: Goal, reader: &mut impl Reader) -> Result<Outcome> {
    let here = session.project;
    let is_elsewhere = |branch: &String| here.repository_with_commit().is_ok() && here.branch() != Some(branch);
    let Some(name) = session.procedure.about()??.branch.filter(is_elsewhere) else {
        return reader.run(&mut session, goal);
    };
    let is_branchs_own = here.policy.branch_plan(&name)? == session.located.first;
    // A check guards a push or a merge of the files here, unless there is nothing here to guard. CI checks
    // those files out with no branch.
    let is_about_here = match goal {
        Goal::Overview => false,
        Goal::Check => here.branch().is_none() || !is_branchs_own || rehearsal::has_change(here)?,
        _ => here.branch().is_none(),
    };
    let is_status = matches!(goal, Goal::Status | Goal::Overview);
    let branch = if is_about_here { None } else { reader.branch(here, &name)? };
    let Some(branch) = branch else {
        if is_about_here || !is_status {
            return reader.run(&mut session, goal);
        }
        let note = format!("The branch `{name}` is not in this clone, so this is what the history alone says.");
        return by_history(&mut session).map(|outcome| noted(outcome, note));
    };

    let there = reader.project_on(here, &branch)?;
    let mut session = session.moved_to(&there);
    let outcome = reader.run(&mut session, goal.clone())?;
    // Its work may have been taken along, uncommitted.
    if outcome.status == Status::Stale
        && is_status
        && !is_branchs_own
        && let Ok(outcome @ Outcome { status: Status::Approved | Status::Salvaged | Status::ClosedWithTbr, .. }) =
            reader.run(&mut session.moved_to(here), goal)
    {
        return Ok(outcome);
    }
    Ok(noted(outcome, format!("This is about the branch `{name}`, and not the files here.")))
}

/// Whatever is checked out.
pub fn by_history(session: &mut Session) -> Result<Outcome> {
    let settings = Settings { workspace: None, selection: None, ..settings::for_session(session.project, false)? };
    session.run_with(Goal::Status, settings, &mut |_| {})
}

fn noted(mut outcome: Outcome, note: String) -> Outcome {
    outcome.notes.push(note);
    outcome
}
