//! A git command that answers one question after another, until it is released or the repository is closed.

use std::cell::Cell;

use super::Repository;
use super::command::{Git, refuse_old_version};
use super::running::Running;
use crate::error::Result;

pub(super) struct Resident {
    command: fn(&Repository) -> Git,
    running: Cell<Option<Running>>,
}

impl Resident {
    pub fn new(command: fn(&Repository) -> Git) -> Self {
        Self { command, running: Cell::default() }
    }

    /// Starts it, so that it is ready by the time that it is needed.
    pub fn prepare(&self, repository: &Repository) -> Result<()> {
        self.running.set(Some(self.take(repository)?));
        Ok(())
    }

    pub fn release(&self) {
        self.running.take();
    }

    /// After a failure, the next question starts the command again.
    pub fn ask<T>(&self, repository: &Repository, ask: impl FnOnce(Running) -> Result<(Running, T)>) -> Result<T> {
        let (running, answer) =
            ask(self.take(repository)?).or_else(|error| refuse_old_version(&repository.worktree).and(Err(error)))?;
        self.running.set(Some(running));
        Ok(answer)
    }

    fn take(&self, repository: &Repository) -> Result<Running> {
        self.running.take().map_or_else(|| (self.command)(repository).asked().start(), Ok)
    }
}
