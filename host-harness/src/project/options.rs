//! What a caller chooses, apart from the configuration.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::sys::STORE_VARIABLE;
use crate::wit::{Caller, Context, Entry, Followed, OwedChange};

/// Other work than the branch's whole change. It has a plan of its own.
#[derive(Clone)]
pub struct Selected {
    pub work: Work,
    /// Files and folders, relative to [`Options::folder`]. Empty is all.
    pub paths: Vec<PathBuf>,
}

#[derive(Clone)]
pub enum Work {
    Branch,
    Staged,
    /// As git writes one, such as `main..HEAD`.
    Range(String),
    /// Archive items to correct.
    Backlog(Vec<Entry>),
    /// As `Backlog::owed_change` gives it.
    Owed(OwedChange),
}

#[derive(Clone)]
pub struct Options {
    /// Any folder of the project.
    pub folder: PathBuf,
    /// The default is the nearest `.review-budget.toml` in the tree under review, else the main worktree's.
    pub config: Option<PathBuf>,
    /// The default is the platform's folder for a user's state.
    pub state_folder: Option<PathBuf>,
    /// A `postgres://` URL, which may hold a password. The default is `files`, in the state folder.
    pub store: Option<String>,
    /// The project's id in PIDEX's registry. It implies `project-pipeline` mode.
    pub project_id: Option<String>,
    /// These three count only when a plan opens.
    pub base: Option<String>,
    pub spec: Option<PathBuf>,
    pub follows: Option<Followed>,
    /// Its plan takes the place of the branch's as the default.
    pub selected: Option<Selected>,
    /// The index that says what is staged. Git names another than the usual one to its hooks.
    pub index: Option<PathBuf>,
    pub caller: Caller,
    pub context: Context,
    /// The `review-budget` binary of this version, which supervises each attempt.
    pub supervisor: PathBuf,
    /// Set it, from a signal handler or another thread, to stop the session.
    pub interrupt: Arc<AtomicBool>,
}

impl Options {
    /// For the current folder, with what the environment says about the caller and the state.
    pub fn from_env() -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let caller = match variable("REVIEW_BUDGET_ROLE").as_deref() {
            _ if variable("REVIEW_BUDGET_ATTEMPT").is_some() => Caller::Child,
            Some("host-agent") => Caller::HostAgent,
            Some(_) => Caller::Child,
            None => Caller::Person,
        };
        Self {
            folder: PathBuf::from("."),
            config: None,
            state_folder: variable("REVIEW_BUDGET_STATE_DIR").map(PathBuf::from),
            store: env::var_os(STORE_VARIABLE).map(|text| text.to_string_lossy().into()),
            project_id: None,
            base: None,
            spec: None,
            follows: None,
            selected: None,
            index: env::var_os("GIT_INDEX_FILE").and_then(|path| std::path::absolute(path).ok()),
            caller,
            context: Context {
                argument: None,
                running_pi: variable("RUNNING_PI_PIPELINE_ID"),
                pidex: variable("PIDEX_PIPELINE_ID"),
            },
            supervisor: PathBuf::from("review-budget"),
            interrupt: Arc::default(),
        }
    }
}
