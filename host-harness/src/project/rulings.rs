//! The project's log of rulings: the store has its lines, and the component knows what they mean.

use std::cell::Cell;

use super::Project;
use crate::component::{Policy, RulingLog};
use crate::error::{Error, Result};

pub struct Rulings {
    log: RulingLog,
    /// How much of the store's log it has read. `None` before the first time.
    bytes_read: Cell<Option<u64>>,
}

impl Rulings {
    pub(super) fn new(policy: &Policy) -> Result<Self> {
        Ok(Self { log: policy.ruling_log()?, bytes_read: Cell::new(None) })
    }
}

/// The log as it is now. Only what is new is read, so asking for each of many plans costs little.
pub fn current(project: &Project) -> Result<&RulingLog> {
    let Rulings { log, bytes_read } = &*project.rulings;
    if bytes_read.get().is_none() {
        log.note_resolved(&project.archive().resolved_items()?)?;
    }
    let from = bytes_read.get().unwrap_or(0);
    let lines = project.store().rulings(from)?;
    if !lines.is_empty() {
        let in_files = || project.files.rulings_path().display().to_string();
        let place = || project.database.as_ref().map_or_else(in_files, |database| database.location());
        log.read(&lines)?.map_err(|error| Error::refusal(error.code, format!("{}: {}", place(), error.message)))?;
    }
    bytes_read.set(Some(from + lines.len() as u64));
    Ok(log)
}

/// The archive's files follow, for those who read them there.
pub fn add(project: &Project, lines: &str) -> Result<()> {
    if !lines.is_empty() {
        project.store().add_rulings(lines.as_bytes())?;
    }
    project.archive().sort(current(project)?)
}
