//! Git, through its command line. The user's index, stash and branch are only read, except by a
//! salvage commit.

mod base;
mod commit;
mod diff;
mod pins;
mod sandbox;
mod snapshot;

use std::cell::RefCell;
use std::ffi::OsStr;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use self::pins::Pin;
use crate::error::{Error, IoContext, Result};

/// A git hook that runs us sets these for another repository or index.
pub const REDIRECTING_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

pub struct Repository {
    pub worktree: PathBuf,
    pub git_dir: PathBuf,
    common_dir: PathBuf,
    /// `None` if HEAD is detached, or there is no commit.
    pub branch: Option<String>,
    pub has_commit: bool,
    memo: RefCell<snapshot::Memo>,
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
        let output = Git::in_folder(folder, &arguments).output(u64::MAX)?;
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
            memo: RefCell::default(),
        }))
    }

    pub fn main_worktree(&self) -> Result<PathBuf> {
        if self.git_dir == self.common_dir {
            return Ok(self.worktree.clone());
        } else if let Some(parent) = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")) {
            return Ok(parent.to_owned());
        }
        // A submodule names its worktree, and a bare repository has none.
        let named = Git::in_folder(&self.common_dir, &["config", "core.worktree"]).line().unwrap_or_default();
        self.common_dir.join(named).canonicalize().or_cannot("resolve", &self.common_dir)
    }

    /// Held by whoever may change this worktree.
    pub fn lock_path(&self) -> PathBuf {
        self.git_dir.join("review-budget.lock")
    }

    pub fn git(&self, arguments: &[&str]) -> Git {
        Git::in_folder(&self.worktree, arguments)
    }
}

pub struct Git {
    command: Command,
    name: String,
    input: Vec<u8>,
}

struct Output {
    name: String,
    stdout: Vec<u8>,
    stderr: String,
    succeeded: bool,
}

impl Output {
    fn into_error(self) -> Error {
        let said = self
            .stderr
            .lines()
            .find(|line| line.starts_with("fatal") || line.starts_with("error"))
            .or(self.stderr.lines().next());
        let reason = said.unwrap_or("it gave no reason").trim_start_matches("fatal: ").trim_start_matches("error: ");
        Error::Git { command: self.name, reason: reason.to_owned() }
    }
}

impl Git {
    pub fn in_folder(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        command
            .args(["-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false", "--literal-pathspecs"])
            .args(arguments);
        // Without optional locks, `git status` leaves the index as it is.
        command.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        for variable in REDIRECTING_VARIABLES.into_iter().chain(crate::SECRET_VARIABLES) {
            command.env_remove(variable);
        }
        // Ctrl-C is ours to handle, between steps. Only signing may need the terminal.
        if arguments[0] != "commit-tree" {
            command.process_group(0);
        }
        Self { command, name: arguments[0].to_owned(), input: Vec::new() }
    }

    fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        self.bytes_up_to(u64::MAX)
    }

    fn bytes_up_to(self, bytes_max: u64) -> Result<Vec<u8>> {
        let output = self.output(bytes_max)?;
        if output.succeeded || output.stdout.len() as u64 == bytes_max {
            Ok(output.stdout)
        } else {
            Err(output.into_error())
        }
    }

    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().to_owned())
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    fn output(self, bytes_max: u64) -> Result<Output> {
        let Self { mut command, name, input } = self;
        let mut run = || {
            // Files on the other two sides mean that no pipe can fill up, and so no thread.
            let mut stderr = crate::process::memory_file(&[])?;
            let stdin = if input.is_empty() { Stdio::null() } else { crate::process::memory_file(&input)?.into() };
            let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
            let mut stdout = Vec::new();
            child.stdout.take().map(|pipe| pipe.take(bytes_max).read_to_end(&mut stdout)).transpose()?;
            let succeeded = child.wait()?.success();
            stderr.rewind()?;
            let stderr = String::from_utf8_lossy(&crate::durable::read_all(stderr)?).into_owned();
            Ok((stdout, stderr, succeeded))
        };
        let (stdout, stderr, succeeded) = run().or_cannot("run", Path::new("git"))?;
        Ok(Output { name, stdout, stderr, succeeded })
    }
}

/// A throwaway index, for building a tree without touching the user's.
struct ScratchIndex<'a> {
    repository: &'a Repository,
    worktree: &'a Path,
    folder: tempfile::TempDir,
}

impl<'a> ScratchIndex<'a> {
    fn of(repository: &'a Repository, worktree: &'a Path, tree: &str) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("review-budget-")
            .tempdir()
            .or_cannot("create a folder in", &std::env::temp_dir())?;
        let index = Self { repository, worktree, folder };
        index.git(&["read-tree", tree]).run()?;
        Ok(index)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    fn git(&self, arguments: &[&str]) -> Git {
        foreign_git(self.repository, self.worktree, &self.path(), arguments)
    }

    /// Makes these paths what they are on disk.
    fn take_from_disk(&self, paths: &[impl AsRef<[u8]>]) -> Result<()> {
        self.update("--remove", paths)
    }

    fn remove(&self, paths: &[impl AsRef<[u8]>]) -> Result<()> {
        self.update("--force-remove", paths)
    }

    fn update(&self, mode: &str, paths: &[impl AsRef<[u8]>]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git(&["update-index", "--add", "--replace", mode, "-z", "--stdin"]).input(nul_separated(paths)).run()
    }

    /// Sets entries given as `mode id\tpath`. Mode 0 removes one.
    fn set(&self, entries: &[Vec<u8>]) -> Result<()> {
        self.git(&["update-index", "-z", "--index-info"]).input(nul_separated(entries)).run()
    }

    fn tree(&self) -> Result<String> {
        // Every object is from a tree of ours or was just written, so none can be missing.
        self.git(&["write-tree", "--missing-ok"]).line()
    }
}

/// Git with our repository, and another index and maybe another worktree. It never reads a
/// sandbox's own `.git`, whose settings an agent could make run a program.
fn foreign_git(repository: &Repository, worktree: &Path, index: &Path, arguments: &[&str]) -> Git {
    let settings = [
        "core.splitIndex=false",
        "core.fsmonitor=false",
        "core.sparseCheckout=false",
        "core.hooksPath=/dev/null",
        "core.safecrlf=false",
        "index.skipHash=true",
    ];
    let all: Vec<_> = settings.iter().flat_map(|setting| ["-c", setting]).chain(arguments.iter().copied()).collect();
    let git = Git { name: arguments[0].to_owned(), ..Git::in_folder(worktree, &all) };
    git.env("GIT_DIR", &repository.git_dir).env("GIT_WORK_TREE", worktree).env("GIT_INDEX_FILE", index)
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
