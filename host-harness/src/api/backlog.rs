//! What is left open, in the archive and the ledger, and a person's word on it.

use std::collections::BTreeMap;

use super::Harness;
use crate::driver::locate::{self, Purpose};
use crate::driver::{PLAN_PATIENCE, Session};
use crate::error::{Error, Result};
use crate::git::{self, Repository};
use crate::project::{Project, rulings};
use crate::sys::clock::utc_now;
use crate::sys::durable;
use crate::sys::lock::Lock;
use crate::wit::{ArchiveItem, Dismiss, Dismissal, Entry, ErrorCode, Finding, Goal, Outcome, OwedChange};

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ItemKind {
    Archive,
    Ledger,
}

/// One thing to deal with, however many plans came upon it.
#[derive(Clone)]
pub struct Item {
    pub kind: ItemKind,
    pub entry: Entry,
    /// The archive's other items that say the same.
    pub repeats: Vec<Entry>,
}

impl Item {
    /// With this one of its entries in front, if it has such a one.
    pub fn led_by(mut self, is_meant: impl Fn(&Entry) -> bool) -> Self {
        if !is_meant(&self.entry)
            && let Some(repeat) = self.repeats.iter_mut().find(|repeat| is_meant(repeat))
        {
            std::mem::swap(&mut self.entry, repeat);
        }
        self
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        [&self.entry].into_iter().chain(&self.repeats)
    }
}

/// What is left open across the project's plans.
pub struct Backlog<'a> {
    harness: &'a Harness,
    project: &'a Project,
}

impl<'a> Backlog<'a> {
    pub(super) fn new(harness: &'a Harness) -> Self {
        Self { harness, project: &harness.project }
    }

    pub fn archived(&self) -> Result<Vec<Entry>> {
        self.project.archive().entries(&self.recorded_items()?)
    }

    /// What the histories show to be archived. A plan that cannot be read hides no other's.
    fn recorded_items(&self) -> Result<Vec<ArchiveItem>> {
        let of_plan = |id: &String| {
            let session = Session::open_named(self.project, locate::exact_name(self.project, id)?, Purpose::ReadOnly)?;
            Ok::<_, Error>(session.procedure.archived()??)
        };
        Ok(self.project.store().mentioning("TBR-")?.iter().filter_map(|id| of_plan(id).ok()).flatten().collect())
    }

    /// This tree's ledger, and the reviews that are owed on other branches.
    pub fn deferred(&self) -> Result<Vec<Entry>> {
        let ledger = durable::read(&self.project.ledger_path())?.unwrap_or_default();
        rulings::current(self.project)?.owed(&self.project.policy.read_ledger(&ledger)??)
    }

    /// What the ledger entry with this id owes a review.
    pub fn owed_change(&self, id: &str) -> Result<OwedChange> {
        let mut entries = self.deferred()?;
        entries.sort_by_key(|entry| !entry.open);
        let id = if id.trim().bytes().all(|byte| byte.is_ascii_digit()) {
            format!("DW-{}", id.trim())
        } else {
            id.to_owned()
        };
        let entry = pick(&entries, &id, "ledger entry", |entry| vec![entry.id.clone()])?;
        let name = locate::exact_name(self.project, entry.plan.as_deref().unwrap_or(&entry.id))?;
        let change = Session::open_named(self.project, name, Purpose::ReadOnly)?.procedure.owed_change(entry)??;
        if !git::tree::exists(self.project.repository_with_commit()?, change.tree.as_ref().unwrap_or(&change.end)) {
            let message = format!(
                "the change of {0}, at {1:.12}, is not in this clone; fetch it, or close the entry with `findings --resolve {0}`",
                change.entry, change.end
            );
            return Err(Error::refusal(ErrorCode::NotFound, message));
        }
        Ok(change)
    }

    /// The archive and the ledger, open or not.
    pub fn all(&self) -> Result<Vec<Item>> {
        let (archived, mut by_original) = (self.archived()?, BTreeMap::<_, Item>::new());
        for (original, entry) in self.project.policy.originals(&archived)?.into_iter().zip(archived) {
            match by_original.get_mut(&original) {
                Some(item) => item.repeats.push(entry),
                None => {
                    drop(by_original.insert(original, Item { kind: ItemKind::Archive, entry, repeats: Vec::new() }))
                }
            }
        }
        let owed =
            self.deferred()?.into_iter().map(|entry| Item { kind: ItemKind::Ledger, entry, repeats: Vec::new() });
        Ok(by_original.into_values().chain(owed).collect())
    }

    /// What a finding's id can mean here. Without a plan that can be read, it means nothing.
    pub fn findings(&self, plan: Option<&str>) -> Vec<Finding> {
        self.harness.status(plan).map(|outcome| outcome.findings).unwrap_or_default()
    }

    /// The items that these names stand for: an id, any unambiguous start of one, or the id of a finding that this plan archived.
    pub fn named(&self, plan: Option<&str>, names: &[String]) -> Result<Vec<Item>> {
        // Listing the backlog reads every plan, so it is left alone unless a name needs it.
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let (mut backlog, findings) = (self.all()?, self.findings(plan));
        // Two clones may each have given out one ledger id.
        backlog.sort_by_key(|item| !item.entry.open);
        let mut items: Vec<Item> = Vec::new();
        for name in names {
            let archived_as = |finding: &&Finding| finding.is_named(name) && finding.archive_id.is_some();
            let id = match findings.iter().filter(archived_as).collect::<Vec<_>>()[..] {
                [only] => only.archive_id.as_ref().unwrap_or(name),
                [] if findings.iter().any(|finding| finding.is_named(name)) => {
                    let message = format!(
                        "{name} is a finding of this plan that is not in the backlog; while it blocks, `run` has it corrected"
                    );
                    return Err(Error::refusal(ErrorCode::NotFound, message));
                }
                _ => name,
            };
            let item =
                pick(&backlog, id, "item or entry", |item| item.entries().map(|entry| entry.id.clone()).collect())?;
            let is_new = items.iter().flat_map(Item::entries).all(|known| known.id != item.entry.id);
            items.extend(is_new.then(|| item.clone().led_by(|entry| entry.id.eq_ignore_ascii_case(id))));
        }
        Ok(items)
    }

    /// Marks these as dealt with.
    pub fn resolve(&self, items: &[Item]) -> Result<()> {
        let entries: Vec<_> = items.iter().flat_map(Item::entries).cloned().collect();
        let lines = rulings::current(self.project)?.resolve(&entries, self.harness.caller(), utc_now())??;
        rulings::add(self.project, &lines)?;
        for Item { entry, .. } in items.iter().filter(|item| item.kind == ItemKind::Ledger) {
            // A session in this worktree may be about to write the ledger.
            let lock = |repository: &Repository| Lock::within(&repository.lock_path(), PLAN_PATIENCE, "this worktree");
            let _lock = self.project.location.repository.as_deref().map(lock).transpose()?;
            let path = self.project.ledger_path();
            if let Some(text) =
                self.project.policy.resolve_entry(&durable::read(&path)?.unwrap_or_default(), entry, utc_now())??
            {
                self.project.write_in_project(&[(path, text.as_bytes())])?;
            }
        }
        Ok(())
    }

    /// Overrules findings of this plan, and archive items of any. Returns where this plan stands then, if it exists.
    pub fn dismiss(&self, plan: Option<&str>, names: &[String], reason: &str) -> Result<Option<Outcome>> {
        self.project.require_person()?;
        let status = self.harness.status(plan).ok().filter(|outcome| outcome.pipeline_id.is_some());
        let is_own =
            |name: &String| status.iter().flat_map(|outcome| &outcome.findings).any(|finding| finding.is_named(name));
        let (own, others): (Vec<_>, Vec<_>) = names.iter().cloned().partition(is_own);
        let dismiss = |plan, findings| {
            self.harness.pursue(plan, Goal::Dismiss(Dismiss { findings, reason: reason.to_owned() }), &mut |_| {})
        };

        let items = self.named(plan, &others)?;
        let mut by_plan = BTreeMap::<_, Vec<_>>::new();
        for entry in items.iter().flat_map(Item::entries) {
            by_plan.entry(self.plan_of(entry)?).or_default().push(entry.id.clone());
        }
        let outcome = if own.is_empty() { None } else { Some(dismiss(plan, own)?) };
        if by_plan.is_empty() {
            return Ok(outcome);
        }
        for (plan, ids) in &by_plan {
            dismiss(Some(plan), ids.clone())?;
        }
        status.map(|_| self.harness.status(plan)).transpose()
    }

    /// A name for the very plan that archived it.
    fn plan_of(&self, entry: &Entry) -> Result<String> {
        let plan =
            entry.plan.as_ref().filter(|plan| entry.id.starts_with("TBR-") && self.harness.summary(plan).is_ok());
        let message =
            || format!("{} is no finding of a plan in this store, so it can be resolved and not dismissed", entry.id);
        let name =
            locate::exact_name(self.project, plan.ok_or_else(|| Error::refusal(ErrorCode::NotFound, message()))?)?;
        Ok(format!("{}+{}", name.first, name.place.unwrap_or(1)))
    }

    /// Those that stand, oldest first.
    pub fn dismissals(&self) -> Result<Vec<Dismissal>> {
        rulings::current(self.project)?.dismissals()
    }

    /// Each name is a dismissal's id or its start, an archive item's, or that of a finding of this plan.
    pub fn take_back(&self, plan: Option<&str>, names: &[String]) -> Result<Vec<Dismissal>> {
        self.project.require_person()?;
        let (standing, findings) = (self.dismissals()?, self.findings(plan));
        let named = |name: &String| {
            let of_finding =
                findings.iter().filter(|finding| finding.is_named(name)).find_map(|finding| finding.dismissal.as_ref());
            let ids = |it: &Dismissal| [it.id.clone()].into_iter().chain(it.finding.archive_id.clone()).collect();
            pick(&standing, of_finding.map_or(name, |dismissal| &dismissal.id), "dismissal", ids).cloned()
        };
        let chosen = names.iter().map(named).collect::<Result<Vec<_>>>()?;
        let ids: Vec<_> = chosen.iter().map(|dismissal| dismissal.id.clone()).collect();
        rulings::add(
            self.project,
            &rulings::current(self.project)?.take_back(&ids, self.harness.caller(), utc_now())??,
        )?;
        Ok(chosen)
    }
}

/// The one that has this id, else the one with an id that starts so, with or without its letters and dash.
fn pick<'a, T>(all: &'a [T], name: &str, kind: &'static str, ids_of: impl Fn(&T) -> Vec<String>) -> Result<&'a T> {
    let wanted = name.trim().to_lowercase();
    let with_id = |is_meant: &dyn Fn(&str) -> bool| -> Vec<_> {
        all.iter().filter(|one| ids_of(one).iter().any(|id| is_meant(&id.to_lowercase()))).collect()
    };
    // The ledger's ids are numbers, where a start is another entry.
    let starts_so = |id: &str| {
        let digits = id.split_once('-').map_or(id, |(_, digits)| digits);
        !wanted.is_empty() && !id.starts_with("dw-") && (id.starts_with(&wanted) || digits.starts_with(&wanted))
    };
    match (&with_id(&|id| id == wanted)[..], &with_id(&starts_so)[..]) {
        ([one, ..], _) | ([], [one]) => Ok(one),
        ([], []) => Err(Error::NotFound { kind, name: name.to_owned() }),
        ([], several) => {
            Err(Error::refusal(ErrorCode::NotFound, format!("`{name}` is the start of {} ids", several.len())))
        }
    }
}
