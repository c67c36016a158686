//! Turns the working tree into a git tree.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::running::Running;
use super::{Repository, ScratchIndex, as_path, contents, objects, records};
use crate::component::Policy;
use crate::error::{Error, Result};
use crate::wit::{Checkout, Edit, EditKind, Scope, Snapshot, SnapshotRequest};

/// A larger file is known by its size and times, as git knows it.
const HASHED_BYTES_MAX: u64 = 1 << 20;

/// What the last snapshot worked out, so that one `git status` shows whether it still holds.
#[derive(Default)]
pub struct Memo {
    /// The fingerprint of the edits, and the tree that they gave.
    tree: Option<(String, String)>,
    commit: Option<String>,
    /// A commit and its tree.
    committed: Option<(String, String)>,
    overlooked: Option<Overlooked>,
}

/// The edits that go into a snapshot, and those that do not.
pub struct Edits {
    included: Vec<Edit>,
    pub withheld: Vec<Edit>,
}

impl Edits {
    pub fn partition(mut edits: Vec<Edit>, policy: &Policy, scope: &Scope) -> Result<Self> {
        edits.sort_by(|a, b| a.path.cmp(&b.path));
        edits.dedup();
        let mut sorted = Self { included: Vec::new(), withheld: Vec::new() };
        for (is_withheld, edit) in policy.withhold(scope, &edits)?.into_iter().zip(edits) {
            if is_withheld { &mut sorted.withheld } else { &mut sorted.included }.push(edit);
        }
        Ok(sorted)
    }

    pub fn onto(&self, repository: &Repository, worktree: &Path, tree: &str) -> Result<String> {
        if self.included.is_empty() {
            return tree_of(repository, tree);
        }
        let paths = |is_removed| {
            let edits = self.included.iter().filter(|edit| (edit.kind == EditKind::Removed) == is_removed);
            edits.map(|edit| &edit.path).collect::<Vec<_>>()
        };
        let index = ScratchIndex::of(repository, worktree, tree)?;
        index.remove(&paths(true))?;
        index.take_from_disk(&paths(false))?;
        index.tree()
    }

    /// Equal only if the tree would be. `None` if a submodule moved, which no file here shows.
    fn fingerprint(&self, worktree: &Path, commit: &str) -> Option<String> {
        let mut digest = Sha256::new_with_prefix(commit);
        for edit in &self.included {
            let path = worktree.join(as_path(&edit.path));
            let contents = match fs::symlink_metadata(&path).ok() {
                _ if edit.kind == EditKind::Removed => Vec::new(),
                None => Vec::new(),
                Some(file) if file.is_symlink() => {
                    [b"link", fs::read_link(&path).ok()?.as_os_str().as_bytes()].concat()
                }
                Some(file) if !file.is_file() => return None,
                Some(file) if file.len() > HASHED_BYTES_MAX => {
                    format!("{} {} {} {}", file.ino(), file.len(), file.ctime(), file.ctime_nsec()).into()
                }
                Some(file) => [&file.mode().to_le_bytes(), &fs::read(&path).ok()?[..]].concat(),
            };
            digest.update(Sha256::new_with_prefix(&edit.path).chain_update([0]).chain_update(contents).finalize());
        }
        Some(format!("{:x}", digest.finalize()))
    }
}

/// An untracked path. Git lists a repository inside this one as a folder.
pub fn new_file(path: &[u8]) -> Edit {
    Edit { path: path.to_vec(), kind: if path.ends_with(b"/") { EditKind::Nested } else { EditKind::Added } }
}

#[derive(Default)]
struct Status {
    commit: String,
    has_conflicts: bool,
    edits: Vec<Edit>,
}

/// Starts what a snapshot needs and no edit of the tree can make stale, so the tree need not be locked yet.
pub fn prepare(repository: &Repository) -> Result<()> {
    let overlooked = Overlooked::start(repository)?;
    repository.memo.borrow_mut().overlooked = Some(overlooked);
    repository.object_reader.prepare(repository)
}

pub fn take(repository: &Repository, policy: &Policy, request: &SnapshotRequest) -> Result<Snapshot> {
    let status = start_status(repository)?;
    let overlooked = Overlooked::start(repository)?;
    repository.object_reader.prepare(repository)?;
    repository.tree_comparer.prepare(repository)?;
    // A diff follows the first snapshot. Most later ones find that nothing has changed.
    if repository.memo.borrow().commit.is_none() {
        contents::prepare(repository);
    }
    let Status { commit, has_conflicts, mut edits } = read_status(repository, status)?;
    // This also refuses a git that is too old, before anything rests on what it said.
    tree_of(repository, &commit)?;
    let is_file =
        |path: &&Vec<u8>| fs::symlink_metadata(repository.worktree.join(as_path(path))).is_ok_and(|it| !it.is_dir());
    edits.extend(request.include.iter().filter(is_file).map(|path| new_file(path)));
    edits.extend(overlooked.edits(repository)?);
    let edits = Edits::partition(edits, policy, &request.scope)?;
    let fingerprint = edits.fingerprint(&repository.worktree, &commit);
    let known = repository.memo.borrow().tree.clone().filter(|(known, _)| Some(known) == fingerprint.as_ref());
    let is_known = known.is_some();
    let tree = known.map_or_else(|| edits.onto(repository, &repository.worktree, &commit), |(_, tree)| Ok(tree))?;
    // A file that changed while the tree was built leaves nothing to remember.
    if !is_known {
        let steady =
            fingerprint.filter(|before| Some(before) == edits.fingerprint(&repository.worktree, &commit).as_ref());
        repository.memo.borrow_mut().tree = steady.map(|fingerprint| (fingerprint, tree.clone()));
    }
    repository.memo.borrow_mut().commit = Some(commit.clone());
    let merging = has_conflicts || repository.git_dir.join("MERGE_HEAD").exists();
    Ok(Snapshot { tree, commit, withheld: edits.withheld, merging })
}

/// The commit that the latest snapshot was taken on.
pub(super) fn latest_commit(repository: &Repository) -> Result<String> {
    let known = repository.memo.borrow().commit.clone();
    known.or_else(|| super::refs::commit_of(repository, "HEAD")).ok_or(Error::NoCommits)
}

pub(super) fn tree_of(repository: &Repository, commit: &str) -> Result<String> {
    if let Some((_, tree)) = repository.memo.borrow().committed.clone().filter(|(known, _)| known == commit) {
        return Ok(tree);
    }
    let tree = objects::tree(repository, commit)?.id;
    // Only an id means the same the next time.
    repository.memo.borrow_mut().committed = (commit != "HEAD").then(|| (commit.to_owned(), tree.clone()));
    Ok(tree)
}

/// The search for edits of files that are marked `--assume-unchanged` or `--skip-worktree`.
struct Overlooked {
    index_written: Option<SystemTime>,
    entries: Entries,
}

enum Entries {
    Known(Vec<Vec<u8>>),
    Listing(Running),
}

impl Overlooked {
    fn start(repository: &Repository) -> Result<Self> {
        let index_written = fs::metadata(repository.git_dir.join("index")).and_then(|index| index.modified()).ok();
        let entries = match repository.memo.borrow_mut().overlooked.take() {
            Some(earlier) if earlier.index_written == index_written => earlier.entries,
            _ => Entries::Listing(repository.git(&["ls-files", "-z", "-v", "--stage"]).start()?),
        };
        Ok(Self { index_written, entries })
    }

    fn edits(self, repository: &Repository) -> Result<Vec<Edit>> {
        let entries = match self.entries {
            Entries::Known(entries) => entries,
            Entries::Listing(listing) => marked_entries(repository, &listing.bytes()?),
        };
        let mut edits = Vec::new();
        if !entries.is_empty() {
            // In an index of their own, they have no marks.
            let index = ScratchIndex::empty(repository, &repository.worktree)?;
            index.set(&entries)?;
            let modified = index.git(&["ls-files", "-z", "--modified"]).bytes()?;
            edits.extend(records(&modified).map(|path| Edit { path: path.to_vec(), kind: EditKind::Overlooked }));
        }
        repository.memo.borrow_mut().overlooked = Some(Self { entries: Entries::Known(entries), ..self });
        Ok(edits)
    }
}

fn marked_entries(repository: &Repository, listed: &[u8]) -> Vec<Vec<u8>> {
    let is_on_disk = |entry: &[u8]| {
        let path = entry.splitn(2, |byte| *byte == b'\t').last().unwrap_or(entry);
        fs::symlink_metadata(repository.worktree.join(as_path(path))).is_ok()
    };
    let marked = records(listed).filter_map(|record| match record {
        // A sparse checkout marks the files that it leaves out.
        [b'S' | b's', b' ', entry @ ..] => is_on_disk(entry).then_some(entry),
        [b'h', b' ', entry @ ..] => Some(entry),
        _ => None,
    });
    marked.map(<[u8]>::to_vec).collect()
}

/// Its fingerprint changes whenever a snapshot would, and costs no tree.
pub fn checkout(repository: &Repository, policy: &Policy, scope: &Scope) -> Result<Checkout> {
    let (status, overlooked) = (start_status(repository)?, Overlooked::start(repository)?);
    let Status { commit, mut edits, .. } = read_status(repository, status)?;
    edits.extend(overlooked.edits(repository)?);
    let fingerprint = Edits::partition(edits, policy, scope)?.fingerprint(&repository.worktree, &commit);
    Ok(Checkout {
        root: repository.worktree.to_string_lossy().into(),
        branch: repository.branch.clone(),
        moves: super::refs::moves(repository),
        fingerprint,
    })
}

fn start_status(repository: &Repository) -> Result<Running> {
    let arguments = [
        "status",
        "--porcelain=v2",
        "-z",
        "--branch",
        "--no-ahead-behind",
        "--no-renames",
        "-uall",
        "--ignore-submodules=none",
    ];
    repository.git(&arguments).start()
}

fn read_status(repository: &Repository, running: Running) -> Result<Status> {
    let mut status = Status::default();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    for record in records(&running.bytes()?) {
        let count = match record[0] {
            b'#' => 3,
            b'1' => 9,
            b'u' => 11,
            _ => 2,
        };
        let fields: Vec<_> = record.splitn(count, |byte| *byte == b' ').collect();
        let edit = |path: &[u8], kind| Edit { path: path.to_vec(), kind };
        match fields[..] {
            [b"#", b"branch.oid", commit] => status.commit = text(commit),
            [b"#", b"branch.head", branch] if repository.branch.as_ref().is_some_and(|ours| *ours != text(branch)) => {
                return Err(Error::BranchLeft(repository.branch.clone().unwrap_or_default()));
            }
            [b"?", path] => status.edits.push(new_file(path)),
            [b"1", states, submodule, mode_in_commit, .., path] => {
                // No snapshot can hold edits inside a submodule, but it can hold the commit that it is at.
                let is_dirty = matches!(submodule, [b'S', _, b'M', _] | [b'S', _, _, b'U']);
                status.edits.extend(is_dirty.then(|| edit(&[path, b"/"].concat(), EditKind::Nested)));
                status.edits.push(match (states, submodule) {
                    (b".M", [b'S', b'.', ..]) => continue,
                    _ if states.contains(&b'D') => edit(path, EditKind::Removed),
                    _ if mode_in_commit == b"000000" => edit(path, EditKind::Added),
                    _ => edit(path, EditKind::Modified),
                });
            }
            [b"u", .., path] => {
                status.has_conflicts = true;
                status.edits.push(edit(path, EditKind::Modified));
            }
            _ => {}
        }
    }
    Ok(status)
}
