//! Notices when a corrector or a verify command destroys the user's work.

use std::collections::{BTreeMap, BTreeSet};

use super::compare;
use super::session::Session;
use super::tree::Present;
use crate::change::{ChangedFile, Difference, Omitted};
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::for_a_row;
use crate::text::some_of;
use crate::wit::{EditKind, Moment};

/// What was destroyed, as the end of a sentence about whoever did it.
pub struct Loss {
    pub reason: String,
    pub paths: Vec<String>,
}

/// A loss if no file of the change that `shown` had is left in `tree`. Any other file that has left it is named.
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
    if gone.is_empty() {
        Ok(None)
    } else if gone.len() < before.included.len() {
        session.note(format!("No longer part of the change: {}.", some_of(&gone)));
        Ok(None)
    } else {
        let reason = format!("it left nothing of the change: {}", some_of(&gone));
        Ok(Some(Loss { reason, paths: edits.names().collect() }))
    }
}

/// A loss if files are gone that no snapshot holds, or if their edits are.
pub async fn deleted_withheld(session: &mut Session, tree: &str, left_out: &[Omitted]) -> Result<Option<Loss>> {
    let mut missing: Vec<_> = left_out.iter().filter(|file| file.is_only_copy()).collect();
    if missing.is_empty() {
        return Ok(None);
    }
    let Some(now) = session.present().await? else { return Ok(None) };
    let committed = compare::listing(session, tree, &now.tree).await?.unwrap_or_default();
    let committed = committed.all.iter().filter_map(Difference::new_version).map(|version| version.path.name());
    let still_edited = now.withheld.iter().filter(|file| file.edit != Some(EditKind::Removed));
    let found: BTreeSet<_> = still_edited.map(|file| file.path.clone()).chain(committed).collect();
    missing.retain(|file| !found.contains(&file.path));

    // Having a new secret ignored is the right way to deal with it.
    let new_files = missing.iter().filter(|file| file.edit == Some(EditKind::Added));
    let new_files: Vec<_> = new_files.map(|file| file.path.clone().into_bytes()).collect();
    if !new_files.is_empty() {
        let ignored: BTreeSet<_> =
            session.snapshot(None, new_files).await?.withheld.into_iter().map(|edit| edit.path).collect();
        missing.retain(|file| file.edit != Some(EditKind::Added) || !ignored.contains(file.path.as_bytes()));
    }
    let paths: Vec<_> = missing.into_iter().map(|file| file.path.clone()).collect();
    let reason =
        format!("it deleted or reset files that were left out, and so are in no snapshot: {}", some_of(&paths));
    Ok((!paths.is_empty()).then_some(Loss { reason, paths }))
}

/// A loss if a file has lost its uncommitted edits, unless they were the commands' own `output`.
/// A formatter keeps the words of an edit.
pub async fn discarded_edits(
    session: &mut Session,
    before: &Present,
    output: &BTreeSet<String>,
) -> Result<Option<Loss>> {
    let Some(now) = session.present().await?.filter(|now| now.tree != before.tree) else { return Ok(None) };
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
        let words: BTreeSet<_> = file.content.added_words().map(str::to_lowercase).collect();
        left.get(file.difference.path()).is_none_or(|left| {
            !words.is_empty() && !left.content.added_words().any(|word| words.contains(&word.to_lowercase()))
        })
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
        Failure { fenced: for_a_row(self.paths), ..Failure::new(Cause::Fence, self.reason, now) }
    }
}
