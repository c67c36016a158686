//! The tree under review, as it is now.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::base::{self, Base};
use super::compare::{self, Listing};
use super::host::{self, failed};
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

pub fn scope(session: &Session) -> Scope {
    let given = session.settings.workspace.as_ref().map(|workspace| workspace.scope.clone());
    let none = || Scope { exclude: Vec::new(), reserved: Vec::new(), archive: Vec::new(), byproducts: Vec::new() };
    let mut scope = given.unwrap_or_else(none);
    let under_way = session
        .history
        .gates()
        .filter(|(_, log)| log.ending.is_none() && !session.sees_leftovers)
        .flat_map(|(_, log)| &log.open);
    scope.byproducts.extend(under_way.flat_map(|dispatch| dispatch.leftovers.clone()).chain([REPORTS.to_owned()]));
    scope.byproducts.extend(session.history.byproducts.iter().chain(&session.intent.artifact).cloned());
    scope
}

/// `include` names files to take although they are ignored.
pub async fn snapshot(session: &mut Session, sandbox: Option<&str>, include: Vec<Vec<u8>>) -> Result<Snapshot> {
    let request = SnapshotRequest { scope: scope(session), include, sandbox: sandbox.map(str::to_owned) };
    match session.ask(Action::Snapshot(request)).await {
        Reply::Captured(snapshot) => Ok(snapshot),
        other => Err(failed(other)),
    }
}

/// `None` where the host keeps no versions.
pub async fn present(session: &mut Session) -> Result<Option<Present>> {
    if session.present.is_none() && session.settings.is_versioned() {
        let Snapshot { tree, commit, withheld, merging } = snapshot_with_hidden_files(session).await?;
        let withheld = Filter::new(&scope(session)).explain(withheld)?.into();
        let base = base::of_plan(session, &commit).await?;
        session.present = Some(Present { tree, commit, base, withheld, is_merging: merging });
    }
    Ok(session.present.clone())
}

/// A file that an agent was shown stays in the change, whatever ignores it afterwards.
async fn snapshot_with_hidden_files(session: &mut Session) -> Result<Snapshot> {
    let plain = snapshot(session, None, Vec::new()).await?;
    let Some(shown) = session.history.last_launch.as_ref().and_then(|launch| launch.subject.clone()) else {
        return Ok(plain);
    };
    let since = compare::listing(session, &shown.tree, &plain.tree).await?.unwrap_or_default();
    let gone: BTreeSet<_> = since.by_path().filter(Difference::is_removed).map(|it| it.path().clone()).collect();
    if gone.is_empty() {
        return Ok(plain);
    }
    let change = compare::listing(session, &shown.base_commit, &shown.tree).await?.unwrap_or_default();
    let missing = change.by_path().filter(|file| file.is_added() && gone.contains(file.path()));
    let include: Vec<_> = missing.map(|file| file.path().bytes().to_vec()).collect();
    if include.is_empty() {
        return Ok(plain);
    }
    let whole = snapshot(session, None, include).await?;
    let hidden: Vec<_> = compare::known_listing(session, &plain.tree, &whole.tree).await?.names().collect();
    if !hidden.is_empty() {
        session.note(format!(
            "Ignored since the review began, and part of the change until deleted: {}.",
            some_of(&hidden)
        ));
    }
    Ok(whole)
}

pub async fn present_listing(session: &mut Session) -> Result<Option<Rc<Listing>>> {
    let Some(now) = present(session).await? else { return Ok(None) };
    compare::known_listing(session, &now.base.commit, &now.tree).await.map(Some)
}

pub async fn present_change(session: &mut Session) -> Result<Option<Rc<Change>>> {
    let (Some(now), Some(_)) = (present(session).await?, present_listing(session).await?) else { return Ok(None) };
    compare::change(session, &now.base.commit, &now.tree).await
}

/// Every file that differs from the base and whose contents no reviewer is shown, each once.
pub async fn left_out(session: &mut Session) -> Result<Vec<Omitted>> {
    let (Some(now), Some(listing), Some(change)) =
        (present(session).await?, present_listing(session).await?, present_change(session).await?)
    else {
        return Ok(Vec::new());
    };
    let mut named = BTreeSet::new();
    let all = now.withheld.iter().chain(&listing.omitted).cloned().chain(change.omitted());
    Ok(all.filter(|file| named.insert(file.path.clone())).collect())
}

pub fn spec_path(session: &Session) -> Option<String> {
    session.settings.workspace.as_ref()?;
    let recorded = session.history.opening.as_ref().and_then(|opening| opening.spec.as_ref());
    recorded.or(session.settings.spec.as_ref()).or(session.settings.default_spec.as_ref()).cloned()
}

/// The plan document's path and its text on disk.
pub async fn spec(session: &mut Session) -> Result<Option<(String, String)>> {
    let Some(path) = spec_path(session) else { return Ok(None) };
    Ok(host::read_text(session, &path, Source::Disk).await?.map(|text| (path, text)))
}

pub async fn subject(session: &mut Session) -> Result<Option<Subject>> {
    let (Some(Present { tree, commit, base, .. }), Some(change)) =
        (present(session).await?, present_change(session).await?)
    else {
        return Ok(None);
    };
    let (change_digest, spec_digest) = (change.digest(), spec(session).await?.map(|(_, text)| sha256(text)));
    Ok(Some(Subject { tree, commit, base_commit: base.commit, change_digest, follows_renames: true, spec_digest }))
}

pub async fn subject_with_leftovers(session: &mut Session) -> Result<Option<Subject>> {
    (session.present, session.sees_leftovers) = (None, true);
    let subject = subject(session).await;
    session.sees_leftovers = false;
    subject
}
