//! Tools for operators. Each can say what it would do, keeps a copy of what it changes, and
//! records that in the history.

use std::path::PathBuf;
use std::time::Duration;

use super::Harness;
use crate::driver::Session;
use crate::driver::locate::{self, Located, Purpose};
use crate::error::{Error, Result};
use crate::git;
use crate::store::pidex_lock::{self, State};
use crate::sys::durable::{self, Access};
use crate::sys::lock::Lock;
use crate::wit::{self, ErrorCode, Goal, PlanName};

const UNLOCK_PATIENCE: Duration = Duration::from_secs(10);

/// One plan's health.
pub struct Checked {
    pub plan: String,
    /// Empty if it is sound.
    pub problems: Vec<Error>,
    pub is_superseded: bool,
}

impl Checked {
    pub fn needs_attention(&self) -> bool {
        !self.problems.is_empty() && !self.is_superseded
    }
}

/// What a tool did or would do, in sentences.
#[derive(Default)]
pub struct Repair {
    pub steps: Vec<String>,
}

impl Harness {
    /// Checks the chain, the pointer and the snapshots of one plan or of all. Changes nothing.
    pub fn verify(&self, plan: Option<&str>) -> Result<Vec<Checked>> {
        if plan.is_some() {
            return Ok(vec![self.check(locate::plan(
                &self.project,
                locate::plan_name(&self.project, plan)?,
                Purpose::Check,
            )?)?]);
        }
        let stored = self.plans()?;
        let exactly =
            |id: &String| locate::plan(&self.project, locate::exact_name(&self.project, id)?, Purpose::ReadOnly);
        let mut plans = stored.iter().map(exactly).collect::<Result<Vec<_>>>()?;
        if let Ok(repository) = self.project.repository_with_commit() {
            // Git may remember a plan that the store has lost.
            for first in git::witnesses::plans(repository)? {
                let latest = locate::plan(&self.project, PlanName { first, place: None }, Purpose::Check)?;
                plans.extend((!stored.contains(&latest.id)).then_some(latest));
            }
        }
        plans.into_iter().map(|plan| self.check(plan)).collect()
    }

    fn check(&self, Located { id, first, place, .. }: Located) -> Result<Checked> {
        // Damage to a plan that has a successor can no longer matter, and has no repair.
        let is_superseded = locate::has_successor(&self.project, &first, place)?;
        let mut problems: Vec<Error> = match self.summarise(PlanName { first, place: Some(place) }, Purpose::Check) {
            Ok(outcome) => outcome.gates.into_iter().filter_map(|gate| gate.error).map(Error::from).collect(),
            Err(error) => vec![error],
        };
        if id.starts_with("plan-") {
            let is_stuck = |lock: &PathBuf| matches!(pidex_lock::state(lock), Ok(State::Dead | State::Ownerless));
            problems.extend(self.project.files.pidex_locks(&id).into_iter().filter(is_stuck).map(Error::LockUncertain));
        }
        Ok(Checked { plan: id, problems, is_superseded })
    }

    /// Drops a torn last row, and gives up attempts whose ending cannot be proved.
    pub fn recover(&self, plan: Option<&str>, apply: bool) -> Result<Repair> {
        self.project.require_person()?;
        let mut session = Session::open(&self.project, plan, Purpose::Write)?;
        let mut steps = Vec::new();
        if session.damage.as_ref().is_some_and(|damage| damage.code == ErrorCode::HistoryTorn) {
            let length = session.procedure.intact_length()??;
            let step = format!("Drop the incomplete last row of {}", session.located.id);
            let (true, Some(writer)) = (apply, &mut session.writer) else {
                return Ok(Repair { steps: vec![format!("{step}, and keep a copy of the history as it is.")] });
            };
            let step = format!("{step}. The history as it was is kept at {}.", writer.cut(length)?);
            drop(session);
            session = Session::open(&self.project, plan, Purpose::Write)?;
            session.run(Goal::Note(step.clone()), &mut |_| {})?;
            steps.push(step);
        }
        match session.run(Goal::Recover(repair(apply)), &mut |_| {}) {
            Ok(outcome) => steps.extend(outcome.notes),
            // What is beyond repair must not hide the repair that was made.
            Err(Error::Refused(_)) if !steps.is_empty() => {}
            Err(error) => return Err(error),
        }
        Ok(Repair { steps })
    }

    /// Moves aside the lock folders of PIDEX's whose owners are dead or unknown.
    pub fn unlock(&self, plan: Option<&str>, apply: bool) -> Result<Repair> {
        self.project.require_person()?;
        // Only this tool removes such a lock, so while it runs alone no successor can take its place.
        let _alone =
            Lock::within(&self.project.state_for("locks").join(".unlock"), UNLOCK_PATIENCE, "this project's locks")?;
        let mut steps = Vec::new();
        for lock in self.project.files.pidex_locks(&locate::plan_name(&self.project, plan)?.first) {
            let state = pidex_lock::settled_state(&lock)?;
            if state == State::Live {
                return Err(Error::Busy(format!("{} (its owner is alive)", lock.display())));
            } else if matches!(state, State::Dead | State::Ownerless) {
                let copy = self
                    .project
                    .files
                    .backup_path(lock.file_name().unwrap_or_default().to_string_lossy().trim_start_matches('.'));
                steps.push(format!(
                    "Move the lock {}, which has no live owner, to {}.",
                    lock.display(),
                    copy.display()
                ));
                if apply {
                    durable::rename(&lock, &copy, Access::Private)?;
                }
            }
        }
        if apply
            && !steps.is_empty()
            && let Err(error) = self.pursue(plan, Goal::Note(steps.join(" ")), &mut |_| {})
        {
            steps.push(format!("This is not recorded in the history: {error}."));
        }
        Ok(Repair { steps })
    }

    /// Copies every plan to the database and checks the copy. From then on the files refuse.
    pub fn move_to_database(&self, apply: bool) -> Result<Repair> {
        super::moving::move_to_database(&self.project, apply)
    }

    /// Puts back the files that a write fence hold lists.
    pub fn restore(&self, plan: Option<&str>, apply: bool) -> Result<Repair> {
        Ok(Repair { steps: self.pursue(plan, Goal::Restore(repair(apply)), &mut |_| {})?.notes })
    }
}

fn repair(apply: bool) -> wit::Repair {
    if apply { wit::Repair::Apply } else { wit::Repair::Preview }
}
