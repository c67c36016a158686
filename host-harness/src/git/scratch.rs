//! Git with an index and a folder of our own.

use std::path::{Path, PathBuf};

use super::{Git, Repository, kept, nul_separated};
use crate::error::{IoContext, Result};

/// A throwaway index, for building a tree without touching the user's.
pub(super) struct ScratchIndex<'a> {
    repository: &'a Repository,
    worktree: &'a Path,
    pub folder: tempfile::TempDir,
}

impl<'a> ScratchIndex<'a> {
    pub(super) fn of(repository: &'a Repository, worktree: &'a Path, tree: &str) -> Result<Self> {
        let index = Self::empty(repository, worktree)?;
        kept::with(repository, &[tree], || index.git(&["read-tree", tree]).run())?;
        Ok(index)
    }

    pub(super) fn empty(repository: &'a Repository, worktree: &'a Path) -> Result<Self> {
        Ok(Self { repository, worktree, folder: scratch_folder()? })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        foreign_git(self.repository, self.worktree, &self.path(), arguments)
    }

    /// Makes these paths what they are on disk.
    pub(super) fn take_from_disk(&self, paths: &[impl AsRef<[u8]>]) -> Result<()> {
        self.update("--remove", paths)
    }

    pub(super) fn remove(&self, paths: &[impl AsRef<[u8]>]) -> Result<()> {
        self.update("--force-remove", paths)
    }

    fn update(&self, mode: &str, paths: &[impl AsRef<[u8]>]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git(&["update-index", "--add", "--replace", mode, "-z", "--stdin"]).input(nul_separated(paths)).run()
    }

    /// Sets entries given as `mode id\tpath`. Mode 0 removes one.
    pub(super) fn set(&self, entries: &[Vec<u8>]) -> Result<()> {
        self.git(&["update-index", "-z", "--index-info"]).input(nul_separated(entries)).run()
    }

    pub(super) fn tree(&self) -> Result<String> {
        // Every object is from a tree of ours or was just written, so none can be missing.
        self.git(&["write-tree", "--missing-ok"]).line()
    }
}

/// Git with our repository, and another index and maybe another worktree. It never reads a
/// sandbox's own `.git`, whose settings an agent could make run a program.
pub(super) fn foreign_git(repository: &Repository, worktree: &Path, index: &Path, arguments: &[&str]) -> Git {
    let settings = [
        "core.splitIndex=false",
        "core.fsmonitor=false",
        "core.sparseCheckout=false",
        "core.hooksPath=/dev/null",
        "core.safecrlf=false",
        "core.ignoreStat=false",
        "index.skipHash=true",
    ];
    let git = Git::with_settings(worktree, &settings, arguments);
    git.env("GIT_DIR", &repository.git_dir).env("GIT_WORK_TREE", worktree).env("GIT_INDEX_FILE", index)
}

pub(super) fn scratch_folder() -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("review-budget-").tempdir().or_cannot("create a folder in", &std::env::temp_dir())
}
