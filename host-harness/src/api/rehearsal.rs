//! Questions about the tree here, whose answers only the component knows. It gives them in the course of a run,
//! so each rehearses one with no history and no agent, which ends once it has measured the change.

use crate::driver::Session;
use crate::driver::locate::Located;
use crate::error::{Error, Result};
use crate::git;
use crate::project::{Project, settings};
use crate::store::Stored;
use crate::wit::{Action, ErrorCode, Goal, Run, Setting, Settings};

struct Rehearsal {
    /// The branch that it measured from.
    base: Option<String>,
    /// `NoAgent` if it found a change, and `None` if it found none.
    refusal: Option<ErrorCode>,
}

/// The branch that a new plan would be measured from, if nothing named one.
pub fn usual_base(project: &Project) -> Result<Option<String>> {
    if project.repository_with_commit().is_err() { Ok(None) } else { Ok(rehearse(project, Vec::new(), true)?.base) }
}

/// The same, unless the configuration names one.
pub fn base(project: &Project) -> Result<Option<String>> {
    Ok(rehearse(project, base_setting(project), true)?.base)
}

pub fn has_change(project: &Project) -> Result<bool> {
    Ok(rehearse(project, base_setting(project), true)?.refusal.is_some())
}

pub fn is_configuration_trusted(project: &Project) -> bool {
    rehearse(project, base_setting(project), false)
        .is_ok_and(|it| matches!(it.refusal, None | Some(ErrorCode::NoAgent)))
}

fn base_setting(project: &Project) -> Vec<Setting> {
    settings::configured(project, &project.config).into_iter().filter(|setting| setting.key == ["base"]).collect()
}

fn rehearse(project: &Project, configured: Vec<Setting>, is_agreed: bool) -> Result<Rehearsal> {
    let mut settings = Settings { configured, base: None, ..settings::for_session(project, false)? };
    settings.workspace.iter_mut().for_each(|workspace| workspace.configuration.agreed |= is_agreed);
    let id = project.policy.branch_plan(project.branch().unwrap_or("HEAD"))?;
    let located = Located { first: id.clone(), id, place: 1, ..Located::default() };
    let mut session = Session::over(project, located, Stored::default())?;
    session.begin(Goal::DryRun(Run::default()), settings)?;
    let mut base = None;
    let ended = session.drive(&mut |_| {}, |action| {
        if let (Action::MergeBase(revisions), None) = (action, &base) {
            base = revisions.iter().find_map(|revision| git::refs::branch_of(revision)).map(str::to_owned);
        }
        Ok(())
    });
    let refusal = match ended {
        Ok(_) => None,
        Err(Error::Refused(refusal)) => Some(refusal.code),
        Err(error) => return Err(error),
    };
    // On a base branch that no remote has, there is no merge base to ask for.
    let own = project.branch().filter(|_| matches!(refusal, None | Some(ErrorCode::NoAgent)));
    Ok(Rehearsal { base: base.or(own.map(str::to_owned)), refusal })
}
