//! The tree under review, as it is now.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::base::{self, Base};
use super::compare::{self, Listing};
use super::host::failed;
use super::session::Session;
use crate::change::{Change, Difference, Filter, Omitted};
use crate::error::{Result, refuse};
use crate::history::detail::Subject;
use crate::text::{sha256, some_of};
use crate::wit::{Action, Reply, Scope, Snapshot, SnapshotRequest, Source};

/// Where PIDEX's agents write their reports.
const REPORTS: &str = "agents.output";

/// A snapshot, and the base that it is measured from.
#[derive(Clone)]
pub struct Present {
    pub tree: String,
    pub commit: String,
    pub base: Base,
    /// The uncommitted edits that the tree lacks.
    pub withheld: Rc<[Omitted]>,
    is_merging: bool,
}

impl Present {
    /// Until a merge is committed, the other side's work looks like the branch's own.
    pub fn require_no_merge(&self) -> Result<()> {
        if self.is_merging {
            refuse!(
                MergeUnfinished,
                "a merge is under way or files have conflicts, so there is no change to review yet"
            );
        }
        Ok(())
    }
}

impl Session {
    pub fn scope(&self) -> Scope {
        let given = self.settings.workspace.as_ref().map(|workspace| workspace.scope.clone());
        let none = || Scope { exclude: Vec::new(), reserved: Vec::new(), archive: Vec::new(), byproducts: Vec::new() };
        let mut scope = given.unwrap_or_else(none);
        let under_way = self
            .history
            .gates()
            .filter(|(_, log)| log.ending.is_none() && !self.sees_leftovers)
            .flat_map(|(_, log)| &log.open);
        scope.byproducts.extend(under_way.flat_map(|dispatch| dispatch.leftovers.clone()).chain([REPORTS.to_owned()]));
        scope.byproducts.extend(self.history.byproducts.iter().chain(&self.intent.artifact).cloned());
        scope
    }

    /// `include` names files to take although they are ignored.
    pub async fn snapshot(&mut self, sandbox: Option<&str>, include: Vec<Vec<u8>>) -> Result<Snapshot> {
        let request = SnapshotRequest { scope: self.scope(), include, sandbox: sandbox.map(str::to_owned) };
        match self.ask(Action::Snapshot(request)).await {
            Reply::Captured(snapshot) => Ok(snapshot),
            other => Err(failed(other)),
        }
    }

    /// `None` where the host keeps no versions.
    pub async fn present(&mut self) -> Result<Option<Present>> {
        if self.present.is_none() && self.settings.is_versioned() {
            let Snapshot { tree, commit, withheld, merging } = self.snapshot_with_hidden_files().await?;
            let withheld = Filter::new(&self.scope()).explain(withheld)?.into();
            let base = base::of_plan(self, &commit).await?;
            self.present = Some(Present { tree, commit, base, withheld, is_merging: merging });
        }
        Ok(self.present.clone())
    }

    /// A file that an agent was shown stays in the change, whatever ignores it afterwards.
    async fn snapshot_with_hidden_files(&mut self) -> Result<Snapshot> {
        let snapshot = self.snapshot(None, Vec::new()).await?;
        let Some(shown) = self.history.last_launch.as_ref().and_then(|launch| launch.subject.clone()) else {
            return Ok(snapshot);
        };
        let since = compare::listing(self, &shown.tree, &snapshot.tree).await?.unwrap_or_default();
        let gone: BTreeSet<_> = since.by_path().filter(Difference::is_removed).map(|it| it.path().clone()).collect();
        if gone.is_empty() {
            return Ok(snapshot);
        }
        let change = compare::listing(self, &shown.base_commit, &shown.tree).await?.unwrap_or_default();
        let missing = change.by_path().filter(|file| file.is_added() && gone.contains(file.path()));
        let include: Vec<_> = missing.map(|file| file.path().bytes().to_vec()).collect();
        if include.is_empty() {
            return Ok(snapshot);
        }
        let whole = self.snapshot(None, include).await?;
        let hidden: Vec<_> = compare::known_listing(self, &snapshot.tree, &whole.tree).await?.names().collect();
        if !hidden.is_empty() {
            self.note(format!(
                "Ignored since the review began, and part of the change until deleted: {}.",
                some_of(&hidden)
            ));
        }
        Ok(whole)
    }

    pub async fn present_listing(&mut self) -> Result<Option<Rc<Listing>>> {
        let Some(now) = self.present().await? else { return Ok(None) };
        compare::known_listing(self, &now.base.commit, &now.tree).await.map(Some)
    }

    pub async fn present_change(&mut self) -> Result<Option<Rc<Change>>> {
        let (Some(now), Some(_)) = (self.present().await?, self.present_listing().await?) else { return Ok(None) };
        compare::change(self, &now.base.commit, &now.tree).await
    }

    /// Every file that differs from the base and whose contents no reviewer is shown, each once.
    pub async fn left_out(&mut self) -> Result<Vec<Omitted>> {
        let (Some(now), Some(listing), Some(change)) =
            (self.present().await?, self.present_listing().await?, self.present_change().await?)
        else {
            return Ok(Vec::new());
        };
        let mut named = BTreeSet::new();
        let all = now.withheld.iter().chain(&listing.omitted).cloned().chain(change.omitted());
        Ok(all.filter(|file| named.insert(file.path.clone())).collect())
    }

    pub fn spec_path(&self) -> Option<String> {
        self.settings.workspace.as_ref()?;
        let recorded = self.history.opening.as_ref().and_then(|opening| opening.spec.as_ref());
        recorded.or(self.settings.spec.as_ref()).or(self.settings.default_spec.as_ref()).cloned()
    }

    /// The plan document's path and its text on disk.
    pub async fn spec(&mut self) -> Result<Option<(String, String)>> {
        let Some(path) = self.spec_path() else { return Ok(None) };
        Ok(self.read_text(&path, Source::Disk).await?.map(|text| (path, text)))
    }

    pub async fn subject(&mut self) -> Result<Option<Subject>> {
        let (Some(Present { tree, commit, base, .. }), Some(change)) =
            (self.present().await?, self.present_change().await?)
        else {
            return Ok(None);
        };
        let (change_digest, spec_digest) = (change.digest(), self.spec().await?.map(|(_, text)| sha256(text)));
        Ok(Some(Subject { tree, commit, base_commit: base.commit, change_digest, follows_renames: true, spec_digest }))
    }

    pub async fn subject_with_leftovers(&mut self) -> Result<Option<Subject>> {
        (self.present, self.sees_leftovers) = (None, true);
        let subject = self.subject().await;
        self.sees_leftovers = false;
        subject
    }
}
