//! Finds the plan that a name, the branch or a hold stands for.

use crate::error::{Error, Result};
use crate::harness::Harness;
use crate::wit::{ErrorCode, Head, PlanName};

/// One plan of a succession, with what git remembers of it.
pub(crate) struct Located {
    pub id: String,
    pub first: String,
    pub place: u32,
    pub witnesses: Vec<Head>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Reads only, and asks git nothing while the store has the plan.
    Glance,
    /// Reads only, and checks the history against git's snapshots.
    Check,
    /// Takes the latest plan of the succession in place of an earlier one.
    Write,
}

impl Harness {
    /// With no place in it, a name stands for the latest plan of its succession.
    pub(crate) fn plan_name(&self, plan: Option<&str>) -> Result<PlanName> {
        let Some(plan) = plan else {
            let branch = self.repository_with_commit()?.branch.as_ref().ok_or(Error::NoBranch)?;
            return Ok(PlanName { first: self.policy.branch_plan(branch)?, place: None });
        };
        Ok(self.policy.plan_id(plan)??)
    }

    /// The name of this very plan, even if it has a successor.
    pub(crate) fn exact_name(&self, id: &str) -> Result<PlanName> {
        let name = self.plan_name(Some(id))?;
        Ok(PlanName { place: name.place.or(Some(1)), ..name })
    }

    pub(crate) fn locate(&self, PlanName { first, place: named }: PlanName, purpose: Purpose) -> Result<Located> {
        let is_glance = purpose == Purpose::Glance && self.store().has(&first)?;
        let pins = match self.repository_with_commit() {
            Ok(repository) if !is_glance => repository.pins(&first)?,
            _ => Vec::new(),
        };
        let latest = || {
            let mut place = pins.iter().map(|pin| pin.place).max().unwrap_or(1);
            while self.has_successor(&first, place)? {
                place += 1;
            }
            Ok::<_, Error>(place)
        };
        let place = match named {
            Some(place) if purpose != Purpose::Write => place,
            _ => latest()?.max(named.unwrap_or(1)),
        };
        let witnesses = pins.into_iter().filter(|pin| pin.place == place).map(|pin| pin.head).collect();
        Ok(Located { id: self.policy.successor_id(&first, place)?, first, place, witnesses })
    }

    pub(crate) fn has_successor(&self, first: &str, place: u32) -> Result<bool> {
        self.store().has(&self.policy.successor_id(first, place.saturating_add(1))?)
    }

    pub fn plan_with_hold(&self, hold_id: &str) -> Result<String> {
        self.require_person()?;
        let plans = self.store().mentioning(hold_id)?;
        for plan in &plans {
            if String::from_utf8_lossy(&self.store().read(plan)?.rows).contains(hold_id) {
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
}
