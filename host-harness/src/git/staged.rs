//! Snapshots of other work than the files on disk: what is staged, or one commit.

use std::fs;
use std::path::Path;

use super::snapshot::{self, Edits};
use super::{Repository, ScratchIndex, diff, nul_separated, objects};
use crate::component::Policy;
use crate::error::{Error, IoContext, Result};
use crate::wit::{Difference, Edit, EditKind, ErrorCode, Scope, Snapshot, Span};

/// `index` is the one that git gave to a hook, if any.
pub fn snapshot(repository: &Repository, policy: &Policy, scope: &Scope, index: Option<&Path>) -> Result<Snapshot> {
    let committed = snapshot_of_commit(repository, "HEAD")?;
    // A hook of another repository's may have started us.
    let index = index.filter(|index| index.canonicalize().is_ok_and(|index| index.starts_with(&repository.git_dir)));
    let index = index.map_or_else(|| repository.git_dir.join("index"), Path::to_owned);
    let copy = ScratchIndex::empty(repository, &repository.worktree)?;
    fs::copy(&index, copy.path()).if_exists("copy", &index)?;
    if repository.git_dir.join("MERGE_HEAD").exists() || !copy.git(&["ls-files", "--unmerged"]).bytes()?.is_empty() {
        return Ok(Snapshot { merging: true, ..committed });
    }
    let span = Span { before: committed.tree.clone(), after: copy.tree()? };
    let edits = diff::compare(repository, &span)?.unwrap_or_default().into_iter().flat_map(edits_in).collect();
    let withheld = Edits::partition(edits, policy, scope)?.withheld;
    if withheld.is_empty() {
        return Ok(Snapshot { tree: span.after, ..committed });
    }
    let paths: Vec<_> = withheld.iter().map(|edit| &edit.path).collect();
    copy.git(&["reset", "--quiet", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul", &committed.tree])
        .input(nul_separated(&paths))
        .run()?;
    Ok(Snapshot { tree: copy.tree()?, withheld, ..committed })
}

fn edits_in(Difference { old, new }: Difference) -> Vec<Edit> {
    match (old, new) {
        (Some(old), Some(new)) if old.path == new.path => vec![Edit { path: new.path, kind: EditKind::Modified }],
        (old, new) => {
            let sides = [(old, EditKind::Removed), (new, EditKind::Added)].into_iter();
            sides.filter_map(|(side, kind)| Some(Edit { path: side?.path, kind })).collect()
        }
    }
}

pub fn snapshot_of_commit(repository: &Repository, name: &str) -> Result<Snapshot> {
    let missing = || Error::refusal(ErrorCode::BaseMissing, format!("the commit {name} is not in this clone"));
    let commit = objects::read(repository, &format!("{name}^{{commit}}"), 0).map_err(|_| missing())?.id;
    Ok(Snapshot { tree: snapshot::tree_of(repository, &commit)?, commit, withheld: Vec::new(), merging: false })
}
