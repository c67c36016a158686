//! What one clone says of its files, through `info/exclude` and `info/attributes`.

use std::path::{Path, PathBuf};

use super::{Git, Repository};
use crate::error::Result;
use crate::sys::durable::{self, Access};

pub fn is_tracked(worktree: &Path, name: &str) -> bool {
    lists(worktree, &["ls-files", "--", name])
}

pub fn would_be_added(worktree: &Path, name: &str) -> bool {
    lists(worktree, &["ls-files", "--others", "--exclude-standard", "--", name])
}

pub fn ignore(repository: &Repository, name: &str) -> Result<()> {
    add_entry(&exclude_file(repository), &entry(&format!("/{name}")))
}

/// Has a merge keep what both sides added to this file.
pub fn merge_by_union(repository: &Repository, name: &str) -> Result<()> {
    // A wildcard stands for whatever a pattern would have to quote.
    let pattern: String =
        name.chars().map(|c| if c.is_alphanumeric() || "/._-".contains(c) { c } else { '?' }).collect();
    let _only_writer = repository.lock_shared_files()?;
    add_entry(&repository.common_dir.join("info/attributes"), &entry(&format!("/{pattern} merge=union")))
}

fn add_entry(path: &Path, entry: &str) -> Result<()> {
    let mut bytes = durable::read(path)?.unwrap_or_default();
    if memchr::memmem::find(&bytes, entry.as_bytes()).is_some() {
        return Ok(());
    }
    if bytes.last().is_some_and(|last| *last != b'\n') {
        bytes.push(b'\n');
    }
    bytes.extend(entry.bytes());
    durable::replace(path, &bytes, Access::Usual)
}

pub fn unignore(repository: &Repository, name: &str) -> Result<()> {
    let (path, entry) = (exclude_file(repository), entry(&format!("/{name}")));
    let mut bytes = durable::read(&path)?.unwrap_or_default();
    let Some(start) = memchr::memmem::find(&bytes, entry.as_bytes()) else { return Ok(()) };
    bytes.drain(start..start + entry.len());
    durable::replace(&path, &bytes, Access::Usual)
}

/// The comment tells our pattern from the same one of the user's.
fn entry(line: &str) -> String {
    format!("# Added by review-budget\n{line}\n")
}

fn exclude_file(repository: &Repository) -> PathBuf {
    repository.common_dir.join("info/exclude")
}

fn lists(worktree: &Path, arguments: &[&str]) -> bool {
    Git::in_folder(worktree, arguments).bytes().is_ok_and(|listed| !listed.is_empty())
}
