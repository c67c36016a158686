//! What setting a project up needs: what is there, and writing the user's own files.

use std::path::Path;

use super::rehearsal;
use crate::error::Result;
use crate::git;
use crate::project::{Project, settings};
use crate::sys::durable::{self, Access};

/// For the commands that write a configuration or an agent CLI's settings.
pub struct Installation<'h> {
    project: &'h Project,
}

impl<'h> Installation<'h> {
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
        rehearsal::usual_base(self.project)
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
