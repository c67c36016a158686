use std::io;
use std::path::{Path, PathBuf};

use crate::wit;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The component refused.
    #[error("{}", .0.message)]
    Refused(wit::Error),

    #[error("the policy component stopped: {0:#}")]
    Trap(wasmtime::Error),

    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    #[error("`git {command}` failed: {reason}")]
    Git { command: String, reason: String },

    #[error("cannot load {}: {problem}", path.display())]
    Config { path: PathBuf, problem: String, suggestion: Option<String> },

    #[error("{} is not a folder", .0.display())]
    NoFolder(PathBuf),

    #[error("there is no home folder to keep the state in")]
    NoStateFolder,

    #[error("{} is not in a git repository", .0.display())]
    NotRepository(PathBuf),

    #[error("this repository has no commit yet, so there is no base to compare with")]
    NoCommits,

    #[error("no branch is checked out here, so there is no default plan")]
    NoBranch,

    #[error("no branch of this clone matches `{0}`")]
    NoSuchBranch(String),

    #[error("git {0} is too old to show a change faithfully")]
    OldGit(String),

    /// A branch could aim it at any file of the user's.
    #[error("{} is a symbolic link in the repository that leads to no file of it", .0.display())]
    ForeignLink(PathBuf),

    #[error("the branch `{0}` is no longer checked out, so its review stopped")]
    BranchLeft(String),

    #[error("the setup of `{branch}` failed: {reason}")]
    Setup { branch: String, reason: String },

    #[error("{0}")]
    NotRegistered(String),

    #[error("there is no {kind} `{name}`")]
    NotFound { kind: &'static str, name: String },

    #[error("this machine has no output of one attempt whose token starts with `{0}`")]
    NoAttemptOutput(String),

    /// A live process has what is needed. Nothing was changed.
    #[error("another process is working on {0}")]
    Busy(String),

    /// A lock folder of PIDEX's whose owner is dead or unknown.
    #[error("the lock {} has no live owner", .0.display())]
    LockUncertain(PathBuf),

    #[error(transparent)]
    Store(#[from] StoreError),

    #[error("the user asked to stop")]
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store's address cannot be used: {0}")]
    Address(String),

    #[error("this build of review-budget has no PostgreSQL store")]
    NotBuilt,

    #[error("the project has no name to share: it has neither a remote `origin` nor just one other")]
    Unnamed,

    #[error("cannot use the store at {server}: {reason}")]
    Unavailable { server: String, reason: String },

    /// Version 0 is no schema at all.
    #[error("the store at {server} has schema version {found}, and this build needs version {needed}")]
    Schema { server: String, found: u32, needed: u32 },

    /// The files are no longer the authority.
    #[error("this project's history has moved to {0}")]
    Moved(String),

    #[error("the database has another history of {}", .0.join(", "))]
    Conflict(Vec<String>),
}

impl Error {
    /// For the few refusals that come before the component can be asked.
    pub(crate) fn refusal(code: wit::ErrorCode, message: impl Into<String>) -> Self {
        Self::Refused(wit::Error { code, message: message.into() })
    }
}

impl From<wit::Error> for Error {
    fn from(error: wit::Error) -> Self {
        Self::Refused(error)
    }
}

pub(crate) trait IoContext<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> Result<T>;

    /// `None` if there is no such file.
    fn if_exists(self, action: &'static str, path: &Path) -> Result<Option<T>>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn or_cannot(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.to_owned(), source })
    }

    fn if_exists(self, action: &'static str, path: &Path) -> Result<Option<T>> {
        match self {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
            result => result.map(Some).or_cannot(action, path),
        }
    }
}
