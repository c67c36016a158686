//! Plans about other work than a branch's whole change: what is staged, a range, some paths, the backlog,
//! or a review that is owed.

use super::session::Session;
use super::{compare, host, opening, tree};
use crate::change::{FilePath, stays_inside};
use crate::documents::archive;
use crate::error::{Result, refuse};
use crate::history::detail::{Owed, Selection, Work};
use crate::names::{plan_id, selection_plan};
use crate::reply::Finding;
use crate::text::some_of;
use crate::wit::{self, CommitRange, Entry, OwedChange, SelectedWork, SnapshotSource, Source};

const LAST_COMMIT: &str = "HEAD";

/// Takes the plan's own selection or, for a plan that is not open yet, the caller's.
pub async fn settle(session: &mut Session) -> Result<()> {
    let delivered = session
        .history
        .delivered
        .as_ref()
        .map(|commit| Selection { work: Work::Commits(commit.to_string()), paths: Vec::new() });
    let recorded = delivered.or_else(|| session.history.opening.as_ref()?.selection.clone());
    let Some(asked) = session.settings.selection.clone() else {
        session.call.selection = recorded;
        return Ok(());
    };
    // So that no selection can pass for a branch's plan, or for one that a pipeline checks.
    let is_own_plan = plan_id(&session.history.id)?.first == selection_plan(session.call.branch.as_deref(), &asked);
    if !is_own_plan || (session.history.opening.is_some() && recorded.is_none()) {
        refuse!(AlreadyRecorded, "{} is not the plan of that selection", session.history.id);
    } else if recorded.is_some() {
        session.call.selection = recorded;
        return Ok(());
    }
    let wit::Selection { work, paths } = asked;
    let (work, start) = match work {
        SelectedWork::Branch => (Work::Branch, None),
        SelectedWork::Staged(commit) => (Work::Staged, Some(commit)),
        SelectedWork::Backlog(backlog) => {
            require_their_files(session, &backlog.items).await?;
            (Work::Backlog, Some(backlog.last_commit))
        }
        SelectedWork::Owed(OwedChange { entry, plan, gate, spec, start, end, tree }) => {
            session.settings.default_spec = spec;
            (Work::Owed(Owed { entry, plan, gate, commit: end, tree }), Some(start))
        }
        SelectedWork::Range(CommitRange { start, end: Some(end) }) => (Work::Commits(end), Some(start)),
        SelectedWork::Range(CommitRange { start, end: None }) => (range_to_last_commit(session).await?, Some(start)),
    };
    session.settings.base = start.or(session.settings.base.take());
    session.call.selection = Some(Selection { work, paths });
    Ok(())
}

/// The backlog has the findings of all branches, and a reviewer would drop one whose code is absent.
async fn require_their_files(session: &mut Session, items: &[Entry]) -> Result<()> {
    for item in items {
        if let Some(file) = archive::reopened(item).file.filter(|file| stays_inside(file))
            && host::read(session, &file, Source::Disk).await.is_ok_and(|contents| contents.is_none())
        {
            let plan = item.plan.as_deref().unwrap_or("another plan");
            refuse!(NotFound, "{} is about {file}, which is not here; check out the branch of {plan}", item.id);
        }
    }
    Ok(())
}

/// A corrector edits the files on disk, so those must hold the range and nothing else.
async fn range_to_last_commit(session: &mut Session) -> Result<Work> {
    let on_disk = tree::snapshot(session, SnapshotSource::Disk, Vec::new()).await?;
    let committed = tree::snapshot(session, SnapshotSource::Commit(LAST_COMMIT.to_owned()), Vec::new()).await?;
    if on_disk.tree == committed.tree {
        return Ok(Work::CommitsAndEdits);
    }
    session
        .news
        .note("There is uncommitted work, which is no part of the range, so the range is reviewed and not corrected.");
    Ok(Work::Commits(LAST_COMMIT.to_owned()))
}

pub fn work(session: &Session) -> &Work {
    session.call.selection.as_ref().map_or(&Work::Branch, |selection| &selection.work)
}

pub fn source(session: &Session) -> SnapshotSource {
    match work(session) {
        Work::Staged => SnapshotSource::Index,
        Work::Commits(end) | Work::Owed(Owed { commit: end, .. }) => SnapshotSource::Commit(end.clone()),
        Work::Branch | Work::CommitsAndEdits | Work::Backlog => SnapshotSource::Disk,
    }
}

pub fn owed(session: &Session) -> Option<&Owed> {
    if let Work::Owed(owed) = work(session) { Some(owed) } else { None }
}

/// If it is not, reviewers get a copy of it, and no corrector can edit it.
pub fn is_on_disk(session: &Session) -> bool {
    source(session) == SnapshotSource::Disk
}

/// Commands run on the files on disk. Files that are merely lying about there do not count.
pub async fn is_what_commands_see(session: &mut Session) -> Result<bool> {
    if *work(session) != Work::Staged {
        return Ok(is_on_disk(session));
    }
    let (Some(staged), Some(on_disk)) = (tree::present(session).await?, tree::on_disk(session).await?) else {
        return Ok(false);
    };
    Ok(compare::known_listing(session, &staged.tree, &on_disk.tree).await?.by_path().all(|file| file.is_added()))
}

pub fn paths(session: &Session) -> &[String] {
    session.call.selection.as_ref().map_or(&[], |selection| &selection.paths)
}

pub fn has_path(session: &Session, path: &FilePath) -> bool {
    let paths = paths(session);
    paths.is_empty() || path.with_parents().any(|path| paths.iter().any(|wanted| wanted.as_bytes() == path))
}

/// The archived findings that a new plan is to correct.
pub fn backlog(session: &Session) -> Vec<Finding> {
    match session.settings.selection.as_ref().map(|selection| &selection.work) {
        Some(SelectedWork::Backlog(backlog)) => backlog.items.iter().map(archive::reopened).collect(),
        _ => Vec::new(),
    }
}

/// What the plan is about, for people.
pub fn title(session: &Session) -> String {
    let branch = session.history.opening.as_ref().map_or_else(|| opening::own_branch(session), |it| it.branch.clone());
    let (Some(Selection { work, paths }), None) = (&session.call.selection, &session.history.delivered) else {
        return branch.unwrap_or_else(|| session.history.id.to_string());
    };
    let what = match work {
        Work::Branch => "the change",
        Work::Staged => "the staged work",
        Work::Commits(_) | Work::CommitsAndEdits => "the range",
        Work::Backlog => "the fix",
        Work::Owed(owed) => return format!("the review owed as {}", owed.entry),
    };
    let paths = if paths.is_empty() { String::new() } else { format!(" in {}", some_of(paths)) };
    format!("{what}{paths}{}", branch.map(|branch| format!(" on {branch}")).unwrap_or_default())
}
