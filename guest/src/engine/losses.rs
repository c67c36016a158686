//! Notices when a corrector or a verify command destroys the user's work.

use std::collections::{BTreeMap, BTreeSet};
use std::slice::from_ref;

use super::session::Session;
use super::worktree::Present;
use super::{compare, host, tree};
use crate::change::{ChangedFile, Difference, Omitted};
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::for_a_row;
use crate::text::{sha256, some_of};
use crate::wit::{EditKind, Moment, Omission, SnapshotSource, Source};

/// A small change may be rewritten whole by an honest fix.
const WIPED_LINES_MIN: u32 = 10;
/// With fewer of its words left than this, a change is gone.
const WIPED_PERCENT: usize = 10;
/// A formatter keeps nearly all the words of an edit.
const DISCARDED_PERCENT: usize = 50;
const STAMP_DIGITS: usize = 6;

/// What was destroyed, as the end of a sentence about whoever did it.
pub struct Loss {
    pub reason: String,
    pub paths: Vec<String>,
}

/// A loss if nothing of the change that `shown` had is left in `tree`. Any other file that has left it is named.
pub async fn wiped_change(session: &mut Session, base: &str, shown: &str, tree: &str) -> Result<Option<Loss>> {
    if shown == tree {
        return Ok(None);
    }
    let (Some(edits), Some(before), Some(after)) = (
        compare::listing(session, shown, tree).await?,
        compare::listing(session, base, shown).await?,
        compare::listing(session, base, tree).await?,
    ) else {
        return Ok(None);
    };
    let moved = edits.included.iter().filter(|edit| edit.is_rename()).map(Difference::origin);
    let remaining: BTreeSet<_> =
        after.included.iter().flat_map(Difference::versions).map(|it| &it.path).chain(moved).collect();
    let is_gone = |file: &&Difference| !file.versions().any(|version| remaining.contains(&version.path));
    let gone: Vec<_> = before.included.iter().filter(is_gone).map(|file| file.path().name()).collect();
    let is_rewritten = match (compare::change(session, base, shown).await?, compare::change(session, base, tree).await?)
    {
        (Some(was), Some(is)) => {
            was.size().0 >= WIPED_LINES_MIN && percent_kept(was.files(), is.files()) < WIPED_PERCENT
        }
        _ => false,
    };
    if is_rewritten || (!gone.is_empty() && gone.len() == before.included.len()) {
        let reason = format!("it left nothing of the change: {}", some_of(&before.names().collect::<Vec<_>>()));
        return Ok(Some(Loss { reason, paths: edits.names().collect() }));
    }
    if !gone.is_empty() {
        session.news.note(format!("No longer part of the change: {}.", some_of(&gone)));
    }
    Ok(None)
}

/// How many of the words that some files added are still among those that others add.
fn percent_kept(before: &[ChangedFile], after: &[ChangedFile]) -> usize {
    fn words(files: &[ChangedFile]) -> BTreeSet<String> {
        let written: BTreeSet<_> = files.iter().flat_map(|file| file.content.added_words()).collect();
        written.into_iter().map(str::to_lowercase).collect()
    }
    let before = words(before);
    (before.intersection(&words(after)).count() * 100).checked_div(before.len()).unwrap_or(100)
}

/// Marks each secret that is on disk only with what it holds now, and so each byproduct that would go with the tree.
pub async fn stamped(session: &mut Session, mut left_out: Vec<Omitted>) -> Vec<Omitted> {
    let is_disposable = session.settings.is_disposable();
    let is_at_risk = |file: &&mut Omitted| match file.reason {
        Omission::Secret => file.is_only_copy(),
        reason => reason == Omission::Report && is_disposable,
    };
    for file in left_out.iter_mut().filter(is_at_risk) {
        file.stamp = stamp(session, &file.path).await;
    }
    left_out
}

/// A byproduct that a corrector has edited is its work, and so part of the change.
pub async fn adopt_edited_byproducts(session: &mut Session, left_out: &[Omitted]) {
    for file in left_out.iter().filter(|file| file.reason == Omission::Report && file.stamp.is_some()) {
        if stamp(session, &file.path).await.is_some_and(|now| Some(now) != file.stamp) {
            session.worktree.adopted.push(file.path.clone());
            session.worktree.may_have_changed();
        }
    }
}

pub async fn stamp(session: &mut Session, path: &str) -> Option<String> {
    let contents = host::read(session, path, Source::Disk).await.ok()??;
    Some(sha256(contents)[..STAMP_DIGITS].to_owned())
}

/// A loss if files are gone that no snapshot holds, or if their edits are.
pub async fn deleted_withheld(session: &mut Session, tree: &str, left_out: &[Omitted]) -> Result<Option<Loss>> {
    let mut missing: Vec<_> = left_out.iter().filter(|file| file.is_only_copy()).collect();
    let mut overwritten = Vec::new();
    for file in missing.iter().filter(|file| file.stamp.is_some()) {
        if stamp(session, &file.path).await.is_some_and(|now| Some(&now) != file.stamp.as_ref()) {
            overwritten.push(file.path.clone());
        }
    }
    if missing.is_empty() {
        return Ok(None);
    }
    let Some(now) = tree::on_disk(session).await? else { return Ok(None) };
    let committed = compare::listing(session, tree, &now.tree).await?.unwrap_or_default();
    let committed = committed.all.iter().filter_map(Difference::new_version).map(|version| version.path.name());
    let still_edited = now.withheld.iter().filter(|file| file.edit != Some(EditKind::Removed));
    let found: BTreeSet<_> = still_edited.map(|file| file.path.clone()).chain(committed).collect();
    missing.retain(|file| !found.contains(&file.path));

    // Having a new secret ignored is the right way to deal with it.
    let new_files = missing.iter().filter(|file| file.edit == Some(EditKind::Added));
    let new_files: Vec<_> = new_files.map(|file| file.path.clone().into_bytes()).collect();
    if !new_files.is_empty() {
        let ignored: BTreeSet<_> = tree::snapshot(session, SnapshotSource::Disk, new_files)
            .await?
            .withheld
            .into_iter()
            .map(|edit| edit.path)
            .collect();
        missing.retain(|file| file.edit != Some(EditKind::Added) || !ignored.contains(file.path.as_bytes()));
    }
    let paths: BTreeSet<_> = missing.into_iter().map(|file| file.path.clone()).chain(overwritten).collect();
    let paths = Vec::from_iter(paths);
    let reason =
        format!("it deleted or overwrote files that were left out, and so are in no snapshot: {}", some_of(&paths));
    Ok((!paths.is_empty()).then_some(Loss { reason, paths }))
}

/// A loss if a file has lost its uncommitted edits, unless they were the commands' own `output`.
pub async fn discarded_edits(
    session: &mut Session,
    before: &Present,
    output: &BTreeSet<String>,
) -> Result<Option<Loss>> {
    let Some(now) = tree::on_disk(session).await?.filter(|now| now.tree != before.tree) else { return Ok(None) };
    let changed: BTreeSet<_> = compare::known_listing(session, &before.tree, &now.tree).await?.names().collect();
    let is_at_risk = |file: &Difference| {
        let name = file.path().name();
        changed.contains(&name) && !output.contains(&name)
    };
    let mut edits = Vec::new();
    for tree in [&before.tree, &now.tree] {
        let uncommitted = compare::known_listing(session, &before.commit, tree).await?;
        edits.push(compare::with_contents(session, uncommitted.by_path().filter(is_at_risk).collect()).await?);
    }
    let left: BTreeMap<_, _> = edits[1].files().iter().map(|file| (file.difference.path(), file)).collect();
    let is_discarded = |file: &&ChangedFile| {
        let left = left.get(file.difference.path());
        left.is_none_or(|left| percent_kept(from_ref(file), from_ref(left)) <= DISCARDED_PERCENT)
    };
    let paths: Vec<_> =
        edits[0].files().iter().filter(is_discarded).map(|file| file.difference.path().name()).collect();
    let reason = format!("it discarded uncommitted edits of {}", some_of(&paths));
    Ok((!paths.is_empty()).then_some(Loss { reason, paths }))
}

impl Loss {
    pub fn and(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).reduce(|first, second| Self {
            reason: format!("{}; {}", first.reason, second.reason),
            paths: [first.paths, second.paths].concat(),
        })
    }

    pub fn into_failure(self, now: Moment) -> Failure {
        Failure { fenced: for_a_row(self.paths), ..Failure::new(Cause::WriteFence, self.reason, now) }
    }
}
