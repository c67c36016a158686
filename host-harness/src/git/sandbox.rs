//! Disposable copies of a snapshot. Each is a repository of its own that borrows our objects, so
//! nothing that an agent does in it reaches the user's branches, stash or hooks.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::snapshot::{Edits, new_file};
use super::{Git, Repository, foreign_git, records};
use super::{kept, refs};
use crate::component::Policy;
use crate::error::{Error, IoContext, Result};
use crate::sys::durable;
use crate::wit::{Edit, EditKind, Scope, Snapshot};

pub fn create(repository: &Repository, folder: &Path, tree: &str) -> Result<()> {
    durable::scratch_folder(folder)?;
    let head = refs::commit_of(repository, "HEAD").ok_or(Error::NoCommits)?;
    let format = if head.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
    Git::in_folder(folder, &["init", "--quiet", "--template=", format]).run()?;
    let own = folder.join(".git");
    durable::swap(&own.join("objects/info/alternates"), repository.common_dir.join("objects").as_os_str().as_bytes())?;
    if let Some(shallow) = durable::read(&repository.common_dir.join("shallow"))? {
        durable::swap(&own.join("shallow"), &shallow)?;
    }
    Git::in_folder(folder, &["update-ref", "--no-deref", "HEAD", &head]).run()?;
    // Our copy of the index lies outside, where the agent cannot change it.
    let index = folder.with_extension("index");
    kept::with(repository, &[tree], || {
        foreign_git(repository, folder, &index, &["read-tree", "-u", "--reset", tree]).run()
    })?;
    fs::copy(&index, own.join("index")).map(drop).or_cannot("copy", &index)
}

pub fn snapshot(
    repository: &Repository,
    policy: &Policy,
    scope: &Scope,
    folder: &Path,
    tree: &str,
) -> Result<Snapshot> {
    let arguments = ["ls-files", "-z", "-t", "--modified", "--deleted", "--others", "--exclude-standard"];
    let listed = foreign_git(repository, folder, &folder.with_extension("index"), &arguments).bytes()?;
    let edit = |record: &[u8]| match (record[0], &record[2..]) {
        (b'?', path) => new_file(path),
        (b'R', path) => Edit { path: path.to_vec(), kind: EditKind::Removed },
        (_, path) => Edit { path: path.to_vec(), kind: EditKind::Modified },
    };
    let mut edits: Vec<_> = records(&listed).map(edit).collect();
    // A removed file is listed again as modified.
    edits.dedup_by(|later, earlier| later.path == earlier.path);
    let edits = Edits::partition(edits, policy, scope)?;
    let after = edits.onto(repository, folder, tree)?;
    Ok(Snapshot { tree: after, commit: String::new(), withheld: edits.withheld, merging: false })
}
