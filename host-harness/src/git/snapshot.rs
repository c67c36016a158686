//! Turns the working tree into a git tree.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::{Repository, ScratchIndex, as_path, records};
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::wit::{Scope, Snapshot, SnapshotRequest, TouchedFile, Withholding};

/// A larger file is known by its size and times, as git knows it.
const HASHED_BYTES_MAX: u64 = 1 << 20;

/// What the last snapshot worked out, so that one `git status` shows whether it still holds.
#[derive(Default)]
pub struct Memo {
    tree: Option<(String, String)>,
    pub base: Option<(String, Vec<String>, String)>,
}

/// A path at which the disk may differ from a tree.
pub struct Edit {
    pub path: Vec<u8>,
    pub added: bool,
    pub removed: bool,
}

/// The edits that belong to a change, and the names of those that do not.
pub struct Edits {
    included: Vec<Edit>,
    pub withheld: Vec<String>,
}

impl Edits {
    pub fn partition(mut edits: Vec<Edit>, policy: &Policy, scope: &Scope) -> Result<Self> {
        edits.sort_by(|a, b| (&a.path, a.removed).cmp(&(&b.path, b.removed)));
        let file = |edit: &Edit| TouchedFile { path: String::from_utf8_lossy(&edit.path).into(), added: edit.added };
        let files: Vec<_> = edits.iter().map(file).collect();
        let mut sorted = Self { included: Vec::new(), withheld: Vec::new() };
        for ((edit, file), withholding) in edits.into_iter().zip(&files).zip(policy.withhold(scope, &files)?) {
            match withholding {
                // Git lists a repository inside this one as a folder.
                Withholding::Included if !edit.path.ends_with(b"/") => sorted.included.push(edit),
                Withholding::Silent => {}
                _ => sorted.withheld.push(file.path.clone()),
            }
        }
        Ok(sorted)
    }

    pub fn onto(&self, repository: &Repository, worktree: &Path, tree: &str) -> Result<String> {
        if self.included.is_empty() {
            return repository.git(&["rev-parse", &format!("{tree}^{{tree}}")]).line();
        }
        let paths = |removed| {
            self.included.iter().filter(|edit| edit.removed == removed).map(|edit| &edit.path).collect::<Vec<_>>()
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
            let contents = match fs::symlink_metadata(&path).ok().filter(|_| !edit.removed) {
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

struct Status {
    commit: String,
    upstream: Option<String>,
    edits: Vec<Edit>,
}

impl Repository {
    pub fn snapshot(&self, policy: &Policy, request: &SnapshotRequest) -> Result<Snapshot> {
        let Status { commit, upstream, edits } = self.status()?;
        let edits = Edits::partition(edits, policy, &request.scope)?;
        let fingerprint = edits.fingerprint(&self.worktree, &commit);
        let known = self.memo.borrow().tree.clone().filter(|(known, _)| Some(known) == fingerprint.as_ref());
        let is_known = known.is_some();
        let tree = known.map_or_else(|| edits.onto(self, &self.worktree, &commit), |(_, tree)| Ok(tree))?;
        // A file that changed while the tree was built leaves nothing to remember.
        if !is_known {
            let steady =
                fingerprint.filter(|before| Some(before) == edits.fingerprint(&self.worktree, &commit).as_ref());
            self.memo.borrow_mut().tree = steady.map(|fingerprint| (fingerprint, tree.clone()));
        }
        let (base, base_commit) = self.base(policy, request, &commit, upstream)?;
        Ok(Snapshot { tree, commit, base, base_commit, withheld: edits.withheld })
    }

    /// Changes whenever a snapshot would, for the price of one `git status`.
    pub fn fingerprint(&self, policy: &Policy, scope: &Scope) -> Result<Option<String>> {
        let status = self.status()?;
        Ok(Edits::partition(status.edits, policy, scope)?.fingerprint(&self.worktree, &status.commit))
    }

    fn status(&self) -> Result<Status> {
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
        let mut status = Status { commit: String::new(), upstream: None, edits: Vec::new() };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        for record in records(&self.git(&arguments).bytes()?) {
            let count = match record[0] {
                b'#' => 3,
                b'1' => 9,
                b'u' => 11,
                _ => 2,
            };
            let fields: Vec<_> = record.splitn(count, |byte| *byte == b' ').collect();
            let (path, added, removed) = match fields[..] {
                [b"#", b"branch.oid", commit] => {
                    status.commit = text(commit);
                    continue;
                }
                [b"#", b"branch.upstream", upstream] => {
                    status.upstream = Some(text(upstream));
                    continue;
                }
                [b"#", b"branch.head", branch] if self.branch.as_ref().is_some_and(|ours| *ours != text(branch)) => {
                    return Err(Error::BranchLeft(self.branch.clone().unwrap_or_default()));
                }
                // No snapshot can hold edits inside a submodule. As a folder, it is named and left out.
                [b"1", b".M", [b'S', b'.', ..], .., path] => {
                    status.edits.push(Edit { path: [path, b"/"].concat(), added: false, removed: false });
                    continue;
                }
                [b"?", path] => (path, true, false),
                [b"1", states, _, mode_in_commit, .., path] => {
                    (path, mode_in_commit == b"000000", states.contains(&b'D'))
                }
                [b"u", .., path] => (path, false, false),
                _ => continue,
            };
            status.edits.push(Edit { path: path.to_vec(), added, removed });
        }
        Ok(status)
    }
}
