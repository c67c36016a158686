//! What setting a project up needs: what is there, and writing the user's own files.

use std::path::Path;

use crate::driver::Session;
use crate::driver::locate::Located;
use crate::error::{Error, Result};
use crate::git;
use crate::project::{Project, settings};
use crate::store::Stored;
use crate::sys::durable::{self, Access};
use crate::wit::{Action, ErrorCode, Goal, Outcome, Run, Setting, Settings};

/// For the commands that write a configuration or an agent CLI's settings.
pub struct Setup<'h> {
    project: &'h Project,
}

impl<'h> Setup<'h> {
    pub(super) fn new(project: &'h Project) -> Self {
        Self { project }
    }

    pub fn require_person(&self) -> Result<()> {
        self.project.require_person()
    }

    /// The agent CLIs on `PATH`, in the order in which a run would choose. None is started.
    pub fn installed_agents(&self) -> Result<Vec<String>> {
        settings::installed_agents(self.project)
    }

    /// The branch that a new plan would be measured from, if nothing named one.
    pub fn usual_base(&self) -> Result<Option<String>> {
        self.measured_from(Vec::new())
    }

    /// The same, unless the configuration names one.
    pub(super) fn base(&self) -> Result<Option<String>> {
        self.measured_from(self.base_setting())
    }

    /// Whether a run here would accept the configuration.
    pub(super) fn is_configuration_trusted(&self) -> bool {
        let ended = self.rehearse(self.base_setting(), false, |_| {});
        ended.is_ok() || matches!(ended, Err(Error::Refused(refusal)) if refusal.code == ErrorCode::NoAgent)
    }

    fn base_setting(&self) -> Vec<Setting> {
        settings::configured(self.project, &self.project.config).into_iter().filter(|it| it.key == ["base"]).collect()
    }

    /// Only the component knows these rules. So this rehearses a run with no history and no agent, which ends
    /// once it has measured the change.
    fn rehearse(&self, configured: Vec<Setting>, is_agreed: bool, mut watch: impl FnMut(&Action)) -> Result<Outcome> {
        let mut settings = Settings { configured, base: None, ..settings::for_session(self.project, false)? };
        settings.workspace.iter_mut().for_each(|workspace| workspace.configuration.agreed |= is_agreed);
        let id = self.project.policy.branch_plan(self.project.branch().unwrap_or("HEAD"))?;
        let located = Located { first: id.clone(), id, place: 1, ..Located::default() };
        let mut session = Session::over(self.project, located, Stored::default())?;
        session.begin(Goal::DryRun(Run::default()), settings)?;
        session.drive(&mut |_| {}, |action| {
            watch(action);
            Ok(())
        })
    }

    fn measured_from(&self, configured: Vec<Setting>) -> Result<Option<String>> {
        let Ok(repository) = self.project.repository_with_commit() else { return Ok(None) };
        let mut base = None;
        let ended = self.rehearse(configured, true, |action| {
            if let (Action::MergeBase(revisions), None) = (action, &base) {
                base = revisions.iter().find_map(|revision| git::refs::branch_of(revision)).map(str::to_owned);
            }
        });
        match ended {
            Err(Error::Refused(refusal)) if refusal.code != ErrorCode::NoAgent => Ok(base),
            // On a base branch that no remote has, there is no merge base to ask for.
            Ok(_) | Err(Error::Refused(_)) => Ok(base.or_else(|| repository.branch.clone())),
            Err(error) => Err(error),
        }
    }

    /// Replaces a file, unless a branch has aimed it at another of the user's.
    pub fn write(&self, path: &Path, text: &str) -> Result<()> {
        self.project.refuse_foreign_link(path)?;
        durable::replace(path, text.as_bytes(), Access::Usual)
    }

    /// Whether git tracks this file of a worktree.
    pub fn is_tracked(&self, worktree: &Path, name: &str) -> bool {
        git::personal::is_tracked(worktree, name)
    }

    /// Has git ignore a file in this clone alone. Returns false if a `.gitignore` overrules that.
    pub fn keep_out_of_commits(&self, worktree: &Path, name: &str) -> Result<bool> {
        let Some(repository) = &self.project.location.repository else { return Ok(true) };
        git::personal::ignore(repository, name)?;
        Ok(!git::personal::would_be_added(worktree, name))
    }

    /// Takes back what [`Self::keep_out_of_commits`] wrote.
    pub fn stop_ignoring(&self, name: &str) -> Result<()> {
        self.project.location.repository.iter().try_for_each(|repository| git::personal::unignore(repository, name))
    }
}
