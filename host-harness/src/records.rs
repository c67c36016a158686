//! Reads what is on record: plans, their journals, their attempts' output, and what is left open.

use crate::clock::utc_now;
use crate::durable;
use crate::error::{Error, Result};
use crate::git::Repository;
use crate::harness::Harness;
use crate::locate::Purpose;
use crate::lock::Lock;
use crate::process::AttemptFolder;
use crate::session::{PLAN_PATIENCE, Session};
use crate::store::Stored;
use crate::wit::{ArchiveItem, Entry, Event, Goal, Outcome, PlanName, Settings};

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
        self.store().plans()
    }

    /// Where this very plan stands by its history alone, whatever is checked out.
    pub fn summary(&self, id: &str) -> Result<Outcome> {
        self.summarise(self.exact_name(id)?, Purpose::Glance)
    }

    /// [`Harness::journal_of`] and [`Harness::summary`], from one reading of the history.
    pub fn journal_and_summary(&self, id: &str) -> Result<(Journal, Result<Outcome>)> {
        let mut session = Session::open_named(self, self.exact_name(id)?, Purpose::Glance)?;
        Ok((session.journal()?, session.summary()))
    }

    pub(crate) fn summarise(&self, name: PlanName, purpose: Purpose) -> Result<Outcome> {
        Session::open_named(self, name, purpose)?.summary()
    }

    /// The plan's id and its events. For a damaged plan, the events before the damage come with
    /// the error.
    pub fn journal(&self, plan: Option<&str>) -> Result<Journal> {
        Session::open(self, plan, Purpose::Glance)?.journal()
    }

    /// As [`Harness::journal`], for this very plan even if it has a successor.
    pub fn journal_of(&self, id: &str) -> Result<Journal> {
        Session::open_named(self, self.exact_name(id)?, Purpose::Glance)?.journal()
    }

    /// A plan's rows and their provenance, for a host that loads the component itself. They hold
    /// the ids of holds, so an agent's shell is refused.
    pub fn stored(&self, plan: Option<&str>) -> Result<(String, Stored)> {
        self.require_person()?;
        let id = self.locate(self.plan_name(plan)?, Purpose::Glance)?.id;
        self.read_unlocked(&id).map(|stored| (id, stored))
    }

    /// With no lock, a writer may be caught in the middle of a row.
    pub(crate) fn read_unlocked(&self, id: &str) -> Result<Stored> {
        let stored = self.store().read(id)?;
        let is_torn = stored.rows.last().is_some_and(|last| *last != b'\n');
        if is_torn || stored.provenance.fault.is_some() { self.store().read(id) } else { Ok(stored) }
    }

    /// Any unambiguous start of a token will do.
    pub fn attempt_log(&self, token: &str) -> Result<AttemptLog> {
        let attempts = self.state_for("attempts");
        let mut matching = durable::names_in(&attempts)?
            .into_iter()
            .filter(|name| name.starts_with(&token.to_lowercase()) && !name.starts_with('.'));
        let found = matching.next().filter(|_| matching.next().is_none());
        let token = found.ok_or_else(|| Error::NoAttemptOutput(token.to_owned()))?;
        let folder = AttemptFolder(attempts.join(&token));
        let text =
            |name| self.policy.mask(&String::from_utf8_lossy(&durable::read(&folder.file(name))?.unwrap_or_default()));
        Ok(AttemptLog {
            prompt: text(AttemptFolder::PROMPT)?,
            stdout: text(AttemptFolder::STDOUT)?,
            stderr: text(AttemptFolder::STDERR)?,
            token,
        })
    }

    pub fn archived(&self) -> Result<Vec<Entry>> {
        self.archive().entries(&self.recorded_items()?)
    }

    /// What the histories show to be archived. A plan that cannot be read hides no other's.
    fn recorded_items(&self) -> Result<Vec<ArchiveItem>> {
        let of_plan = |id: &String| {
            Ok::<_, Error>(Session::open_named(self, self.exact_name(id)?, Purpose::Glance)?.plan.archived()??)
        };
        Ok(self.store().mentioning("TBR-")?.iter().filter_map(|id| of_plan(id).ok()).flatten().collect())
    }

    pub fn deferred(&self) -> Result<Vec<Entry>> {
        Ok(self.policy.read_ledger(&durable::read(&self.ledger_path())?.unwrap_or_default())??)
    }

    /// Marks an archive item or a ledger entry as dealt with.
    pub fn resolve(&self, id: &str) -> Result<()> {
        self.require_person()?;
        if id.to_lowercase().starts_with("tbr-") {
            let mut item = self.recorded_items()?;
            item.retain(|item| item.id.eq_ignore_ascii_case(id));
            if !item.is_empty() {
                self.archive().add(&item)?;
            }
            return self.archive().resolve(id);
        }
        // A session in this worktree may be about to write the ledger.
        let lock = |repository: &Repository| Lock::within(&repository.lock_path(), PLAN_PATIENCE, "this worktree");
        let _lock = self.project.repository.as_ref().map(lock).transpose()?;
        let path = self.ledger_path();
        let text = self.policy.resolve_entry(&durable::read(&path)?.unwrap_or_default(), id, utc_now())??;
        self.write_in_project(&[(path, text.as_bytes())])
    }
}

impl Session<'_> {
    fn journal(&self) -> Result<Journal> {
        let damage = self.damage.clone().map(Error::from);
        Ok(Journal { events: self.plan.journal(0)??, plan: self.located.id.clone(), damage })
    }

    fn summary(&mut self) -> Result<Outcome> {
        let settings = Settings { workspace: None, ..self.harness.settings(false)? };
        self.run_with(Goal::Status, settings, &mut |_| {})
    }
}

pub struct Journal {
    pub plan: String,
    pub events: Vec<Event>,
    pub damage: Option<Error>,
}
