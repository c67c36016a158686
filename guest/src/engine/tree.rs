//! The tree under review, and whether it is still what a verdict was about.

use std::rc::Rc;

use super::host::failed;
use super::session::Session;
use crate::change::Change;
use crate::error::{Result, refuse};
use crate::history::detail::Subject;
use crate::text::sha256;
use crate::wit::{Action, Gate, Reply, Scope, Snapshot, SnapshotRequest, Source, Span};

/// Where PIDEX's agents write their reports.
const REPORTS: &str = "agents.output";
const PATCH_BYTES_MAX: usize = 32 << 20;
/// The whole change, and one smaller difference.
const CHANGES_REMEMBERED: usize = 2;

impl Session {
    fn scope(&self) -> Scope {
        let given = self.settings.workspace.as_ref().map(|workspace| workspace.scope.clone());
        let mut scope = given.unwrap_or(Scope { exclude: Vec::new(), reserved: Vec::new(), byproducts: Vec::new() });
        let under_way = self
            .history
            .gates()
            .filter(|(_, log)| log.ending.is_none() && !self.sees_leftovers)
            .flat_map(|(_, log)| &log.open);
        scope.byproducts.extend(under_way.flat_map(|dispatch| dispatch.leftovers.clone()).chain([REPORTS.to_owned()]));
        scope.byproducts.extend(self.history.byproducts.iter().chain(&self.intent.artifact).cloned());
        scope
    }

    pub async fn snapshot(&mut self, sandbox: Option<&str>) -> Result<Snapshot> {
        let (base, fallback) = match &self.history.opening {
            Some(opening) if !opening.base.is_empty() => (opening.base.clone(), opening.base_commit.clone()),
            _ => (self.settings.base.iter().cloned().collect(), None),
        };
        let under_way = self.planned_gates(true).iter().any(|gate| self.history.gate(*gate).ending.is_none());
        self.capture(SnapshotRequest {
            base,
            fallback,
            under_way,
            scope: self.scope(),
            sandbox: sandbox.map(str::to_owned),
        })
        .await
    }

    pub async fn snapshot_from(&mut self, base: String) -> Result<Snapshot> {
        self.capture(SnapshotRequest {
            base: vec![base],
            fallback: None,
            under_way: false,
            scope: self.scope(),
            sandbox: None,
        })
        .await
    }

    async fn capture(&mut self, request: SnapshotRequest) -> Result<Snapshot> {
        match self.ask(Action::Snapshot(request)).await {
            Reply::Captured(snapshot) => Ok(snapshot),
            other => Err(failed(other)),
        }
    }

    /// `None` where the host keeps no versions.
    pub async fn present(&mut self) -> Result<Option<Snapshot>> {
        if self.present.is_none() && self.settings.is_versioned() {
            self.present = Some(self.snapshot(None).await?);
        }
        Ok(self.present.clone())
    }

    /// `None` if the host lacks one of the trees, as another machine may.
    pub async fn compare(&mut self, before: &str, after: &str) -> Result<Option<Rc<Change>>> {
        let span = Span { before: before.to_owned(), after: after.to_owned() };
        if before == after {
            return Ok(Some(Rc::new(Change::none())));
        } else if !self.settings.is_versioned() {
            return Ok(None);
        } else if let Some((_, change)) = self.recent_changes.iter().find(|(known, _)| *known == span) {
            return Ok(Some(Rc::clone(change)));
        }
        let change = match self.ask(Action::Compare((span.clone(), self.scope()))).await {
            Reply::Compared(diff) if diff.patch.len() > PATCH_BYTES_MAX => {
                refuse!(TooLarge, "the change is larger than 32 MiB as a patch")
            }
            Reply::Compared(diff) => Rc::new(Change::from(diff)),
            Reply::Unknown => return Ok(None),
            other => return Err(failed(other)),
        };
        self.recent_changes.insert(0, (span, Rc::clone(&change)));
        self.recent_changes.truncate(CHANGES_REMEMBERED);
        Ok(Some(change))
    }

    pub async fn present_change(&mut self) -> Result<Option<Rc<Change>>> {
        match self.present().await? {
            Some(snapshot) => self.compare(&snapshot.base_commit, &snapshot.tree).await,
            None => Ok(None),
        }
    }

    pub fn spec_path(&self) -> Option<String> {
        self.settings.workspace.as_ref()?;
        self.history.opening.as_ref().and_then(|opening| opening.spec.clone()).or_else(|| self.settings.spec.clone())
    }

    /// The plan document's path and its text on disk.
    pub async fn spec(&mut self) -> Result<Option<(String, String)>> {
        let Some(path) = self.spec_path() else { return Ok(None) };
        Ok(self.read_text(&path, Source::Disk).await?.map(|text| (path, text)))
    }

    pub async fn subject(&mut self) -> Result<Option<Subject>> {
        let Some(Snapshot { tree, commit, base_commit, .. }) = self.present().await? else { return Ok(None) };
        let change_digest = self.present_change().await?.map(|change| change.digest()).unwrap_or_default();
        let spec_digest = self.spec().await?.map(|(_, text)| sha256(text));
        Ok(Some(Subject { tree, commit, base_commit, change_digest, spec_digest }))
    }

    pub async fn subject_with_leftovers(&mut self) -> Result<Option<Subject>> {
        (self.present, self.sees_leftovers) = (None, true);
        let subject = self.subject().await;
        self.sees_leftovers = false;
        subject
    }

    /// Whether what a gate reviewed is what is here now. Committing it, or a rebase that leaves it
    /// the same, makes no difference.
    pub async fn is_present(&mut self, gate: Gate, subject: &Subject) -> Result<bool> {
        if gate == Gate::Critic && subject.spec_digest.is_some() {
            return Ok(self.spec().await?.map(|(_, text)| sha256(text)) == subject.spec_digest);
        }
        let Some(now) = self.present().await? else { return Ok(false) };
        if now.tree == subject.tree && now.base_commit != subject.base_commit {
            return Ok(true);
        }
        let has_same_edits =
            self.present_change().await?.is_some_and(|change| change.digest() == subject.change_digest);
        // One tree can hold another change, if a file is no longer excluded.
        if now.tree == subject.tree || (has_same_edits && now.base_commit != subject.base_commit) {
            return Ok(has_same_edits);
        }
        // On one base the trees decide: the digest cannot tell two identical places in a file apart.
        match self.compare(&subject.tree, &now.tree).await {
            Ok(since) => Ok(since.map_or(has_same_edits, |since| since.is_empty())),
            // After a long rebase the trees may differ by more than a patch can hold.
            Err(_) if now.base_commit != subject.base_commit => Ok(false),
            Err(error) => Err(error),
        }
    }
}
