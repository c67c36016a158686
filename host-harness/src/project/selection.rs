//! Turns what a caller selects, in git's names and from any folder, into commits and paths.

use std::path::Path;

use super::location::Location;
use super::options::{Options, Selected, Work};
use crate::error::{Error, Result};
use crate::git::{Repository, refs};
use crate::sys::paths::resolved;
use crate::wit::{Backlog, CommitRange, ErrorCode, SelectedWork, Selection};

pub fn resolve(options: &Options, location: &Location) -> Result<Option<Selection>> {
    let Some(Selected { work, .. }) = &options.selected else { return Ok(None) };
    let repository = location.repository.as_ref().ok_or_else(|| Error::NotRepository(location.tree.clone()))?;
    let last_commit = refs::commit_of(repository, "HEAD").ok_or(Error::NoCommits)?;
    let work = match work {
        Work::Branch => SelectedWork::Branch,
        Work::Staged => SelectedWork::Staged(last_commit),
        Work::Range(text) => SelectedWork::Range(range(repository, text, &last_commit)?),
        Work::Owed(change) => SelectedWork::Owed(change.clone()),
        Work::Backlog(items) => SelectedWork::Backlog(Backlog { last_commit, items: items.clone() }),
    };
    let mut paths = paths(options, location)?;
    // The root is everything.
    if paths.iter().any(String::is_empty) {
        paths.clear();
    }
    Ok(Some(Selection { work, paths }))
}

pub fn paths(options: &Options, location: &Location) -> Result<Vec<String>> {
    let paths = options.selected.iter().flat_map(|selected| &selected.paths);
    paths.map(|path| path_in_tree(options, location, path)).collect()
}

/// A path as the caller typed it, made relative to the tree under review.
pub fn path_in_tree(options: &Options, location: &Location, path: &Path) -> Result<String> {
    let outside =
        |_| Error::refusal(ErrorCode::IdentityInvalid, format!("{} is outside the repository", path.display()));
    Ok(resolved(&options.folder.join(path)).strip_prefix(&location.tree).map_err(outside)?.to_string_lossy().into())
}

/// As in git, a side that is left out is HEAD. A review starts at the merge base, so two dots and three mean the same.
fn range(repository: &Repository, text: &str, last_commit: &str) -> Result<CommitRange> {
    let Some((start, end)) = text.split_once("...").or_else(|| text.split_once("..")) else {
        let message = format!("`{text}` is not a range such as main..HEAD; for that one commit, write {text}~..{text}");
        return Err(Error::refusal(ErrorCode::IdentityInvalid, message));
    };
    let commit = |name: &str| {
        let found = refs::commit_of(repository, if name.is_empty() { "HEAD" } else { name });
        found.ok_or_else(|| Error::refusal(ErrorCode::IdentityInvalid, format!("there is no commit `{name}`")))
    };
    Ok(CommitRange { start: commit(start)?, end: Some(commit(end)?).filter(|end| end != last_commit) })
}
