//! Git, through its command line. The user's index, stash and branch are only read, except by
//! `commit` and `worktrees`.

pub mod ancestry;
mod command;
pub mod commit;
pub mod contents;
pub mod diff;
pub mod kept;
mod languages;
pub mod merge;
mod objects;
pub mod personal;
pub mod refs;
mod resident;
mod running;
pub mod sandbox;
mod scratch;
pub mod snapshot;
pub mod staged;
#[cfg(test)]
mod tests;
pub mod tree;
pub mod witnesses;
pub mod worktrees;

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use self::command::refuse_old_version;
pub use self::command::{Git, REDIRECTING_VARIABLES};
use self::resident::Resident;
use self::running::Running;
use self::scratch::{ScratchIndex, foreign_git, scratch_folder};
use crate::error::{IoContext, Result};
use crate::sys::lock::Lock;
use crate::wit::Span;

const SHARED_PATIENCE: Duration = Duration::from_secs(60);

pub struct Repository {
    pub worktree: PathBuf,
    pub git_dir: PathBuf,
    common_dir: PathBuf,
    /// `None` if HEAD is detached, or there is no commit.
    pub branch: Option<String>,
    pub has_commit: bool,
    /// Settings for each command, as `git -c` takes them.
    settings: Vec<String>,
    memo: RefCell<snapshot::Memo>,
    object_reader: Resident,
    tree_comparer: Resident,
    differ: Cell<Option<contents::Differ>>,
    message_reader: Cell<Option<(Span, Running)>>,
}

impl Repository {
    pub fn containing(folder: &Path) -> Result<Option<Self>> {
        if !folder.ancestors().any(|folder| folder.join(".git").exists()) {
            return Ok(None);
        }
        let arguments = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "--symbolic-full-name",
            "HEAD",
        ];
        let output = Git::in_folder(folder, &arguments).start()?.output()?;
        // Before 2.31, git takes the first option for a file's name and prints it.
        if output.stdout.starts_with(b"--") {
            refuse_old_version(folder)?;
        }
        let lines: Vec<_> = output.stdout.split(|byte| *byte == b'\n').collect();
        let [worktree, git_dir, common_dir, head, ..] = lines[..] else {
            return if output.stderr.contains("not a git repository") { Ok(None) } else { Err(output.into_error()) };
        };
        let path = |bytes: &[u8]| {
            let path = Path::new(OsStr::from_bytes(bytes));
            path.canonicalize().or_cannot("resolve", path)
        };
        Ok(Some(Self {
            worktree: path(worktree)?,
            git_dir: path(git_dir)?,
            common_dir: path(common_dir)?,
            branch: head.strip_prefix(b"refs/heads/").map(|name| String::from_utf8_lossy(name).into_owned()),
            has_commit: output.succeeded,
            settings: Vec::new(),
            memo: RefCell::default(),
            object_reader: Resident::new(objects::reader),
            tree_comparer: Resident::new(diff::comparer),
            differ: Cell::default(),
            message_reader: Cell::default(),
        }))
    }

    pub fn main_worktree(&self) -> Result<PathBuf> {
        if self.git_dir == self.common_dir {
            return Ok(self.worktree.clone());
        } else if self.common_dir.ends_with(".git")
            && let Some(parent) = self.common_dir.parent()
        {
            return Ok(parent.to_owned());
        }
        // A submodule names its worktree, and a bare repository has none.
        let named = Git::in_folder(&self.common_dir, &["config", "core.worktree"]).line().unwrap_or_default();
        self.common_dir.join(named).canonicalize().or_cannot("resolve", &self.common_dir)
    }

    /// The commands that compare keep deleted packs open, and would tell a later session of trees that are gone.
    pub fn end_comparing(&self) {
        contents::release(self);
        self.tree_comparer.release();
    }

    /// Held by whoever may change this worktree.
    pub fn lock_path(&self) -> PathBuf {
        self.git_dir.join("review-budget.lock")
    }

    /// Held for a moment by whoever changes what all worktrees share.
    fn lock_shared_files(&self) -> Result<Lock> {
        Lock::within(&self.common_dir.join("review-budget-shared.lock"), SHARED_PATIENCE, "this repository")
    }

    pub fn tracks(&self, path: &Path) -> bool {
        path.strip_prefix(&self.worktree).is_ok_and(|inside| {
            let listed = self.git(&["ls-files", "-z", "--", &inside.to_string_lossy()]).bytes().unwrap_or_default();
            records(&listed).any(|listed| as_path(listed) == inside)
        })
    }

    pub fn git(&self, arguments: &[&str]) -> Git {
        Git::with_settings(&self.worktree, &self.settings.iter().map(String::as_str).collect::<Vec<_>>(), arguments)
    }

    /// A relative `core.hooksPath` would lead to the hooks of the branch that is checked out here.
    pub fn use_hooks_of(&mut self, worktree: &Path) -> Result<()> {
        let hooks = Git::in_folder(worktree, &["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).line()?;
        self.settings.push(format!("core.hooksPath={hooks}"));
        Ok(())
    }
}

fn nul_separated<P: AsRef<[u8]>>(items: &[P]) -> Vec<u8> {
    items.iter().flat_map(|item| item.as_ref().iter().copied().chain([0])).collect()
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
