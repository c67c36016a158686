//! Finds the plan that a name, the branch or a hold stands for.

use crate::error::{Error, Result};
use crate::git;
use crate::git::refs::Listing;
use crate::project::Project;
use crate::store::Stored;
use crate::wit::{Head, PlanName};

/// One plan of a succession, with what git remembers of it.
#[derive(Default)]
pub struct Located {
    pub id: String,
    pub first: String,
    pub place: u32,
    pub witnesses: Vec<Head>,
    /// Git lists the branches with the witnesses. A session forgets them when it waits or launches.
    pub branches: Option<Listing>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Reads only, and asks git nothing while the store has the plan.
    ReadOnly,
    /// Reads only, and checks the history against git's snapshots.
    Check,
    /// Takes the latest plan of the succession in place of an earlier one.
    Write,
}

/// With no place in it, a name stands for the latest plan of its succession. A branch's name stands
/// for that branch's plan, unless a plan has the same name.
pub fn plan_name(project: &Project, plan: Option<&str>) -> Result<PlanName> {
    let Some(plan) = plan else {
        let branch = project.repository_with_commit().map(|_| project.branch())?;
        let first = match &project.selection {
            Some(selection) => project.policy.selection_plan(branch, selection)?,
            None => project.policy.branch_plan(branch.ok_or(Error::NoBranch)?)?,
        };
        return Ok(PlanName { first, place: None });
    };
    let name = project.policy.plan_id(plan)?;
    if !name.as_ref().map_or(Ok(false), |name| project.store().has(&name.first))? {
        let first = project.policy.branch_plan(plan)?;
        if project.store().has(&first)? {
            return Ok(PlanName { first, place: None });
        }
    }
    Ok(name?)
}

/// The name of this very plan, even if it has a successor.
pub fn exact_name(project: &Project, id: &str) -> Result<PlanName> {
    let name = project.policy.plan_id(id)??;
    Ok(PlanName { place: name.place.or(Some(1)), ..name })
}

pub fn plan(project: &Project, PlanName { first, place: named }: PlanName, purpose: Purpose) -> Result<Located> {
    let skips_git = purpose == Purpose::ReadOnly && project.store().has(&first)?;
    let (pins, branches) = match project.repository_with_commit() {
        Ok(repository) if !skips_git => {
            git::witnesses::of_plan(repository, &first).map(|(pins, listing)| (pins, Some(listing)))?
        }
        _ => (Vec::new(), None),
    };
    let latest = || {
        let mut place = pins.iter().map(|pin| pin.place).max().unwrap_or(1);
        while has_successor(project, &first, place)? {
            place += 1;
        }
        Ok::<_, Error>(place)
    };
    let place = match named {
        Some(place) if purpose != Purpose::Write => place,
        _ => latest()?.max(named.unwrap_or(1)),
    };
    let witnesses = pins.into_iter().filter(|pin| pin.place == place).map(|pin| pin.head).collect();
    Ok(Located { id: project.policy.successor_id(&first, place)?, first, place, witnesses, branches })
}

/// With no lock, a writer may be caught in the middle of a row.
pub fn read_unlocked(project: &Project, id: &str) -> Result<Stored> {
    let stored = project.store().read(id)?;
    let is_torn = stored.rows.last().is_some_and(|last| *last != b'\n');
    if is_torn || stored.provenance.fault.is_some() { project.store().read(id) } else { Ok(stored) }
}

pub fn has_successor(project: &Project, first: &str, place: u32) -> Result<bool> {
    project.store().has(&project.policy.successor_id(first, place.saturating_add(1))?)
}
