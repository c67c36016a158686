//! The tree under review, as it is now.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::host::{self, failed};
use super::session::Session;
use super::worktree::{Listing, Present};
use super::{base, compare, conventions, selection};
use crate::change::{Change, Difference, Omitted, stays_inside};
use crate::error::Result;
use crate::history::detail::Subject;
use crate::model::CommitId;
use crate::text::{sha256, some_of};
use crate::wit::{Action, Gate, Reply, Scope, Snapshot, SnapshotRequest, SnapshotSource, Source};

/// Where PIDEX's agents write their reports.
const REPORTS: &str = "agents.output";

/// What appeared during a dispatch's failed attempts is no part of the change while it is under way.
pub fn scope(session: &Session) -> Scope {
    let mut scope = scope_with_leftovers(session);
    let under_way = session.history.gates().filter(|(_, log)| log.ending.is_none()).flat_map(|(_, log)| &log.open);
    scope.byproducts.extend(under_way.flat_map(|dispatch| dispatch.leftovers.clone()));
    scope
}

fn scope_with_leftovers(session: &Session) -> Scope {
    let given = session.settings.workspace.as_ref().map(|workspace| workspace.scope.clone());
    let none = || Scope { exclude: Vec::new(), reserved: Vec::new(), archive: Vec::new(), byproducts: Vec::new() };
    let mut scope = given.unwrap_or_else(none);
    scope.byproducts.push(REPORTS.to_owned());
    scope.byproducts.extend(session.history.byproducts.iter().chain(&session.call.intent.artifact).cloned());
    if session.settings.is_disposable() {
        let (history, worktree) = (&session.history, &session.worktree);
        let mut adopted = BTreeSet::new();
        adopted.extend(history.corrections.edits.iter().flat_map(|edits| &edits.files).chain(&worktree.adopted));
        scope
            .byproducts
            .extend(history.verifications.iter().flat_map(|run| &run.byproducts).chain(&worktree.generated).cloned());
        scope.byproducts.retain(|path| !adopted.contains(path));
    }
    scope
}

/// `include` names files to take although they are ignored.
pub async fn snapshot(session: &mut Session, source: SnapshotSource, include: Vec<Vec<u8>>) -> Result<Snapshot> {
    capture(session, SnapshotRequest { source, scope: scope(session), include }).await
}

async fn capture(session: &mut Session, request: SnapshotRequest) -> Result<Snapshot> {
    match session.ask(Action::Snapshot(request)).await {
        Reply::Captured(snapshot) => Ok(snapshot),
        other => Err(failed(other)),
    }
}

/// What the plan reviews. `None` where the host keeps no versions.
pub async fn present(session: &mut Session) -> Result<Option<Present>> {
    if session.worktree.present().is_none() {
        look(session, scope(session)).await?;
    }
    Ok(session.worktree.present().cloned())
}

/// The files on disk, even if the plan reviews what is staged or committed.
pub async fn on_disk(session: &mut Session) -> Result<Option<Present>> {
    let reviewed = present(session).await?;
    let (Some(reviewed), false) = (&reviewed, selection::is_on_disk(session)) else { return Ok(reviewed) };
    let snapshot = snapshot(session, SnapshotSource::Disk, Vec::new()).await?;
    Present::of(snapshot, &scope(session), reviewed.base.clone()).map(Some)
}

async fn look(session: &mut Session, scope: Scope) -> Result<()> {
    if session.settings.is_versioned() {
        let mut snapshot = match selection::source(session) {
            SnapshotSource::Disk => snapshot_with_hidden_files(session, &scope).await?,
            source => snapshot(session, source, Vec::new()).await?,
        };
        if let Some(tree) = selection::owed(session).and_then(|owed| owed.tree.as_ref()) {
            snapshot.tree.clone_from(tree);
        }
        let base = base::of_plan(session, &CommitId::from(snapshot.commit.clone())).await?;
        session.worktree.saw(Present::of(snapshot, &scope, base)?);
    }
    Ok(())
}

/// A file that an agent was shown stays in the change, whatever ignores it afterwards.
async fn snapshot_with_hidden_files(session: &mut Session, scope: &Scope) -> Result<Snapshot> {
    let request = |include| SnapshotRequest { source: SnapshotSource::Disk, scope: scope.clone(), include };
    let plain = capture(session, request(Vec::new())).await?;
    let Some(shown) = session.history.last_subject() else {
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
    let whole = capture(session, request(include)).await?;
    let hidden: Vec<_> = compare::known_listing(session, &plain.tree, &whole.tree).await?.names().collect();
    if !hidden.is_empty() {
        session.news.note(format!(
            "Ignored since the review began, and part of the change until deleted: {}.",
            some_of(&hidden)
        ));
    }
    Ok(whole)
}

pub async fn present_listing(session: &mut Session) -> Result<Option<Rc<Listing>>> {
    let Some(now) = present(session).await? else { return Ok(None) };
    compare::known_listing(session, &now.base.commit, &now.tree).await?;
    compare::listing_under_review(session, &now.base.commit, &now.tree).await
}

pub async fn present_change(session: &mut Session) -> Result<Option<Rc<Change>>> {
    let (Some(now), Some(_)) = (present(session).await?, present_listing(session).await?) else { return Ok(None) };
    compare::under_review(session, &now.base.commit, &now.tree).await
}

/// Every file that differs from the base and whose contents one of these gates is not shown, each once.
pub async fn left_out(session: &mut Session, gates: &[Gate]) -> Result<Vec<Omitted>> {
    let (Some(now), Some(listing), Some(change)) =
        (present(session).await?, present_listing(session).await?, present_change(session).await?)
    else {
        return Ok(Vec::new());
    };
    let mut machine_written = Vec::new();
    if !gates.iter().all(|gate| gate.reads_machine_written_files()) {
        let known = &conventions::of(session, &now.base.commit, &now.tree).await?.machine_written;
        machine_written.extend(
            listing.included.iter().filter_map(|file| Some(Omitted::committed(file.path(), known.omission(file)?))),
        );
    }
    let mut named = BTreeSet::new();
    let all = now.withheld.iter().chain(&listing.omitted).cloned().chain(change.omitted()).chain(machine_written);
    let all = all.filter(|file| selection::has_path(session, &file.path.clone().into_bytes().into()));
    Ok(all.filter(|file| named.insert(file.path.clone())).collect())
}

pub fn spec_path(session: &Session) -> Option<String> {
    session.settings.workspace.as_ref()?;
    let recorded = session.history.opening.as_ref().and_then(|opening| opening.spec.as_ref());
    recorded.or(session.settings.spec.as_ref()).or(session.settings.default_spec.as_ref()).cloned()
}

/// The plan document's path and its text: on disk or, for a review that is owed, as it was then.
pub async fn spec(session: &mut Session) -> Result<Option<(String, String)>> {
    let Some(path) = spec_path(session) else { return Ok(None) };
    let source = match selection::owed(session).filter(|_| stays_inside(&path)) {
        Some(owed) => Source::Tree(owed.tree.clone().unwrap_or(owed.commit.clone())),
        None => Source::Disk,
    };
    Ok(host::read_text(session, &path, source).await?.map(|text| (path, text)))
}

/// The files that differ from the last commit, less those that are withheld.
pub async fn uncommitted<Names: FromIterator<String>>(session: &mut Session, now: &Present) -> Result<Names> {
    Ok(compare::known_listing(session, &now.commit, &now.tree).await?.names().collect())
}

/// The files that would be lost with the tree.
pub async fn unsaved(session: &mut Session) -> Result<Vec<String>> {
    let Some(now) = on_disk(session).await? else { return Ok(Vec::new()) };
    // A byproduct may be named like a secret.
    let byproducts = scope(session).byproducts;
    let withheld = now.withheld.iter().filter(|file| file.is_only_copy() && !byproducts.contains(&file.path));
    let withheld = withheld.map(|file| file.path.clone());
    Ok(uncommitted::<Vec<_>>(session, &now).await?.into_iter().chain(withheld).collect())
}

pub async fn subject(session: &mut Session) -> Result<Option<Subject>> {
    let (Some(Present { tree, commit, base, .. }), Some(change)) =
        (present(session).await?, present_change(session).await?)
    else {
        return Ok(None);
    };
    let (change_digest, spec_digest) = (change.digest(), spec(session).await?.map(|(_, text)| sha256(text)));
    let (base_commit, configured_in) = (base.commit, session.settings.verify_folder().to_owned());
    Ok(Some(Subject { tree, commit, base_commit, change_digest, follows_renames: true, spec_digest, configured_in }))
}

pub async fn subject_with_leftovers(session: &mut Session) -> Result<Option<Subject>> {
    look(session, scope_with_leftovers(session)).await?;
    subject(session).await
}
