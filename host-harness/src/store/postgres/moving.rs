//! Moves a project's histories from its files to the database.
//!
//! The files are closed first and copied afterwards, so a crash never leaves two copies that can
//! both spend the budget. Running the move again finishes it.

use std::time::Duration;

use super::{Database, StoreError};
use crate::durable::{self, Access};
use crate::error::Result;
use crate::harness::Harness;
use crate::locate::Located;
use crate::lock::Lock;
use crate::operator::Repair;
use crate::options::Options;
use crate::session::Session;
use crate::store::{Store, Stored};
use crate::wit::{ErrorCode, Goal};

const SESSION_PATIENCE: Duration = Duration::from_secs(2);

impl Harness {
    /// Copies every plan to the database and checks the copy. From then on the files refuse.
    pub fn move_to_database(&self, apply: bool) -> Result<Repair> {
        self.require_person()?;
        let database = self.database.as_deref().ok_or(StoreError::Address("no database is named".to_owned()))?;
        let (destination, moved_to) = (database.location(), self.files.moved_to()?);
        if let Some(elsewhere) = moved_to.clone().filter(|moved_to| *moved_to != destination) {
            return Err(StoreError::Moved(elsewhere).into());
        }
        self.await_sessions()?;
        let plans = self.plans_to_copy(database)?;
        let mut steps: Vec<_> = plans.iter().map(|plan| format!("Copy {plan} to {destination}.")).collect();
        if moved_to.is_none() {
            steps.push(format!("Close this project's files in {}. They stay as a backup.", self.state.display()));
        }
        if !apply {
            return Ok(Repair { steps });
        }
        if moved_to.is_none() {
            self.take_from_pidex(&plans, &destination)?;
            durable::replace(&self.files.moved_marker(), destination.as_bytes(), Access::Private)?;
        }
        // A session may have begun just before the marker was written. None can begin now.
        self.await_sessions()?;
        for plan in self.plans_to_copy(database)? {
            let history = self.files.kept(&plan)?;
            database.import(&plan, &history)?;
            if !continues(&database.read(&plan)?, &history) {
                return Err(StoreError::Conflict(vec![plan]).into());
            }
        }
        Ok(Repair { steps })
    }

    /// Those that the database lacks. An error if any plan of the project could not move.
    fn plans_to_copy(&self, database: &dyn Database) -> Result<Vec<String>> {
        let plans = self.files.plans()?;
        let (mut missing, mut conflicting) = (Vec::new(), Vec::new());
        for plan in &plans {
            let history = self.files.kept(plan)?;
            if !database.has(plan)? {
                self.refuse_torn(plan, history, &plans)?;
                missing.push(plan.clone());
            } else if !continues(&database.read(plan)?, &history) {
                conflicting.push(plan.clone());
            }
        }
        if conflicting.is_empty() { Ok(missing) } else { Err(StoreError::Conflict(conflicting).into()) }
    }

    /// Other damage moves with its plan and fails closed there too, but only files can be mended.
    fn refuse_torn(&self, plan: &str, history: Stored, plans: &[String]) -> Result<()> {
        let name = self.policy.plan_id(plan)??;
        let place = name.place.unwrap_or(1);
        let has_successor = plans.contains(&self.policy.successor_id(&name.first, place + 1)?);
        let located = Located { id: plan.to_owned(), first: name.first, place, witnesses: Vec::new() };
        match Session::over(self, located, history)?.damage.clone() {
            Some(damage) if damage.code == ErrorCode::HistoryTorn && !has_successor => Err(damage.into()),
            _ => Ok(()),
        }
    }

    /// PIDEX does not know the marker, but it refuses a plan that has a row of ours.
    fn take_from_pidex(&self, plans: &[String], destination: &str) -> Result<()> {
        let on_files = Harness::new(Options { store: None, ..self.options.clone() })?;
        for plan in plans {
            let contents = self.policy.survey(&*self.files.kept(plan)?.rows)?;
            if !contents.ours && !contents.ended && on_files.summary(plan).is_ok() {
                on_files.pursue(Some(plan), Goal::Note(format!("The history moves to {destination}.")), &mut |_| {})?;
            }
        }
        Ok(())
    }

    /// Returns once each session that was writing has ended.
    fn await_sessions(&self) -> Result<()> {
        let locks = self.state_for("locks");
        for name in durable::names_in(&locks)? {
            let Some(plan) = name.strip_suffix(".lock") else { continue };
            Lock::within(&locks.join(&name), SESSION_PATIENCE, plan)?;
        }
        Ok(())
    }
}

/// Whether `copy` is `original`, or has only grown since.
fn continues(copy: &Stored, original: &Stored) -> bool {
    copy.rows.starts_with(&original.rows)
        && (copy.rows.len() > original.rows.len() || copy.provenance == original.provenance)
}
