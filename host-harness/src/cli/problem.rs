//! Every error's code, exit status and hint.

use std::io;

use console::style;
use review_budget::wit::{Caller, ErrorCode};
use review_budget::{Error, Options, StoreError};
use serde_json::{Value, json};

use crate::terminal::{self, escape};

const FAILED: u8 = 1;
const USAGE: u8 = 2;
const BUSY: u8 = 10;
const ABORTED: u8 = 130;

/// The hints for these tell how to resume, to open a successor or to choose a reviewer, so an agent gets another.
const LEADS_TO_BUDGET: [ErrorCode; 7] = [
    ErrorCode::AlreadyRecorded,
    ErrorCode::ConfigurationUntrusted,
    ErrorCode::HistoryFull,
    ErrorCode::HistoryInvalid,
    ErrorCode::HistorySplit,
    ErrorCode::ResumeInvalid,
    ErrorCode::ResumeUnconfirmed,
];
pub const UNTRUSTED: &str = "REVIEW_CONFIGURATION_UNTRUSTED";
pub const MERGE_UNFINISHED: &str = "REVIEW_MERGE_UNFINISHED";
pub const DISPATCH_DENIED: &str = "REVIEW_DISPATCH_DENIED";
pub const NO_BRANCH: &str = "REVIEW_PLAN_REQUIRED";
pub const NOT_A_REPOSITORY: &str = "REVIEW_NOT_A_REPOSITORY";
pub const PLAN_BUSY: &str = "REVIEW_BUSY";
const INSTALL_GIT: &str = "install git 2.37 or later";
const WHAT_THERE_IS: &str = "`review-budget status`, `findings` and `dismiss --list` show what there is; for a selection's plan, add its --staged, --range or --path";
pub const FOR_AGENTS: &str = "stop here and tell the person; they can see what to do in their own terminal";

pub struct Problem {
    pub exit: u8,
    pub code: &'static str,
    pub message: String,
    pub hint: String,
}

impl Problem {
    pub fn usage(message: impl Into<String>, hint: &str) -> Self {
        Self { exit: USAGE, code: "REVIEW_USAGE_INVALID", message: message.into(), hint: hint.to_owned() }
    }

    pub fn io(action: &'static str, path: impl Into<std::path::PathBuf>, source: io::Error) -> Self {
        Error::Io { action, path: path.into(), source }.into()
    }

    pub fn from_arguments(error: &clap::Error) -> Self {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        Self::usage(message.split_whitespace().collect::<Vec<_>>().join(" "), "see `review-budget --help`")
    }

    pub fn of(error: &Error) -> Self {
        let (exit, code, hint) = match error {
            Error::Refused(error) => refusal(error.code),
            Error::Trap(_) => (
                FAILED,
                "REVIEW_COMPONENT_FAILED",
                "nothing more was spent; run the command again, and report this if it repeats",
            ),
            Error::Io { path, source, .. } if path.as_os_str() == "git" && source.kind() == io::ErrorKind::NotFound => {
                (USAGE, "REVIEW_GIT_FAILED", INSTALL_GIT)
            }
            Error::Io { .. } => (
                FAILED,
                "REVIEW_LIFECYCLE_UNAVAILABLE",
                "free some space or mend the path or its permissions, then run the same command again",
            ),
            Error::Git { .. } => {
                (FAILED, "REVIEW_GIT_FAILED", "check that `git status` works here, then run the same command again")
            }
            Error::Config { suggestion, .. } => (
                USAGE,
                "REVIEW_CONFIGURATION_INVALID",
                suggestion.as_deref().unwrap_or("mend that line; `review-budget generate schema` describes every key"),
            ),
            Error::NoFolder(_) => (USAGE, "REVIEW_CANONICAL_PROJECT_UNAVAILABLE", "check the path after -C"),
            Error::NoStateFolder => {
                (USAGE, "REVIEW_CONFIGURATION_INVALID", "pass --state-dir, or set REVIEW_BUDGET_STATE_DIR")
            }
            Error::NotRepository(_) => (
                USAGE,
                NOT_A_REPOSITORY,
                "go to your repository or pass -C DIR; commands other than `run` work outside git with --plan",
            ),
            Error::NoCommits => (
                USAGE,
                "REVIEW_NO_COMMITS",
                "make a first commit, even an empty one: `git commit --allow-empty -m Start`",
            ),
            Error::NoBranch => (USAGE, NO_BRANCH, "check out a branch, or name a plan with --plan"),
            Error::NoSuchBranch(_) => (
                USAGE,
                "REVIEW_NOT_FOUND",
                "`git branch` lists them; quote a pattern, and fetch a branch that only the remote has",
            ),
            Error::Setup { .. } => (
                FAILED,
                "REVIEW_SETUP_FAILED",
                "mend `setup` in .review-budget.toml, then run the same command again; nothing was spent",
            ),
            Error::OldGit(_) => (USAGE, "REVIEW_GIT_FAILED", INSTALL_GIT),
            Error::ForeignLink(_) => (
                USAGE,
                "REVIEW_CONFIGURATION_INVALID",
                "remove the link or, if it is yours, name its target in the configuration",
            ),
            Error::BranchLeft(_) => {
                (FAILED, "REVIEW_BRANCH_CHANGED", "switch back to it and run the same command again; nothing was lost")
            }
            Error::NotRegistered(_) => refusal(ErrorCode::ProjectChanged),
            Error::NotFound { .. } => refusal(ErrorCode::NotFound),
            Error::NoAttemptOutput(_) => (
                USAGE,
                "REVIEW_NOT_FOUND",
                "`review-budget log --json` lists the tokens; output stays on the machine that ran the attempt, until it expires",
            ),
            Error::Busy(_) => (
                BUSY,
                PLAN_BUSY,
                "wait for it and run the same command again; `review-budget log --follow` shows its progress",
            ),
            Error::LockUncertain(lock) => {
                let name = lock.file_name().unwrap_or_default().to_string_lossy();
                let code = match name.split('-').next() {
                    Some(".selection") => "REVIEW_SELECTION_LOCK_UNCERTAIN",
                    Some(".tbr") => "REVIEW_TBR_LOCK_UNCERTAIN",
                    _ => "REVIEW_LOCK_UNCERTAIN",
                };
                (
                    FAILED,
                    code,
                    "make sure that no PIDEX process works on this plan, then run `review-budget unlock` with the same --plan",
                )
            }
            Error::Store(error) => store(error),
            Error::Interrupted => (ABORTED, "REVIEW_DISPATCH_ABORTED", "run the same command again to go on"),
            _ => (FAILED, "REVIEW_LIFECYCLE_UNAVAILABLE", "run `review-budget doctor`"),
        };
        let leads_to_budget = matches!(error, Error::Refused(error) if LEADS_TO_BUDGET.contains(&error.code));
        let hint = if leads_to_budget && Options::from_env().caller != Caller::Person { FOR_AGENTS } else { hint };
        Self { exit, code, message: error.to_string(), hint: hint.to_owned() }
    }

    pub fn details(&self) -> Value {
        json!({"code": self.code, "message": self.message, "hint": self.hint})
    }

    pub fn json(&self) -> Value {
        json!({"status": self.status(), "code": self.code, "message": self.message, "hint": self.hint})
    }

    fn status(&self) -> &'static str {
        match self.exit {
            BUSY => "BUSY",
            ABORTED => "ABORTED",
            _ => "ERROR",
        }
    }

    /// Returns the exit code.
    pub fn print(&self, as_json: bool) -> u8 {
        if as_json {
            terminal::json(&self.json());
        } else {
            terminal::err(format!(
                "{} {}",
                style(format!("{}:", self.status().to_lowercase())).for_stderr().red().bold(),
                escape(&self.message)
            ));
            terminal::err(format!("{} {}", style("hint:").for_stderr().cyan().bold(), escape(&self.hint)));
        }
        self.exit
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::of(&error)
    }
}

fn store(error: &StoreError) -> (u8, &'static str, &'static str) {
    let misconfigured = |hint| (USAGE, "REVIEW_CONFIGURATION_INVALID", hint);
    match error {
        StoreError::Address(_) => {
            misconfigured("write REVIEW_BUDGET_STORE or --store as postgres://USER:PASSWORD@HOST:PORT/DATABASE")
        }
        StoreError::NotBuilt => misconfigured("install it again, adding `--features postgres` to `cargo install`"),
        StoreError::Unnamed => misconfigured("add the remote, or set `project_name` in .review-budget.toml"),
        StoreError::Unavailable { .. } => (
            FAILED,
            "REVIEW_STORE_UNAVAILABLE",
            "check the server, its address, and the user's password and grants, then run the same command again on this machine; a finished attempt is kept",
        ),
        StoreError::Schema { found, needed, .. } => (
            FAILED,
            "REVIEW_STORE_SCHEMA_MISMATCH",
            if found < needed { "run `review-budget store init` with the same store" } else { "upgrade review-budget" },
        ),
        StoreError::Moved(_) => {
            (FAILED, "REVIEW_STORE_MOVED", "set REVIEW_BUDGET_STORE to that database, or pass --store")
        }
        StoreError::Conflict(_) => (
            FAILED,
            "REVIEW_STORE_CONFLICT",
            "two histories are never merged; use a fresh clone with the database, or move this one under another `project_name`",
        ),
    }
}

fn refusal(code: ErrorCode) -> (u8, &'static str, &'static str) {
    const RECOVER: &str = "wait if its runner may still report; once you are sure that it has stopped, run `review-budget recover` with the same --plan";
    match code {
        ErrorCode::IdentityInvalid => (USAGE, "REVIEW_IDENTITY_INVALID", "correct it and run the command again"),
        ErrorCode::ConfigurationInvalid => (
            USAGE,
            "REVIEW_CONFIGURATION_INVALID",
            "mend .review-budget.toml or the arguments; `review-budget doctor` shows what is in force",
        ),
        ErrorCode::ConfigurationUntrusted => (
            USAGE,
            UNTRUSTED,
            "type `review-budget run` at a terminal on that branch to read it and agree, once; or pass --config with a file of your own from outside the branch, such as the base's copy",
        ),
        ErrorCode::BaseMissing => (
            USAGE,
            "REVIEW_BASE_INVALID",
            "fetch it (`git fetch --unshallow` in a shallow clone), or name another with --base",
        ),
        ErrorCode::BaseUnknown => (
            USAGE,
            "REVIEW_BASE_INVALID",
            "fetch the branch that yours starts from, and name it with `run --base REF` or as `base` in .review-budget.toml; `--base HEAD` reviews only uncommitted work",
        ),
        ErrorCode::AlreadyRecorded => (
            USAGE,
            "REVIEW_USAGE_INVALID",
            "leave that option out to go on; once the plan has ended or is held, `run --new-plan` takes it for a successor",
        ),
        ErrorCode::ProviderUnsafe => (
            USAGE,
            "REVIEW_PROVIDER_UNSAFE",
            "name another provider for this gate in .review-budget.toml, such as `reviewer = \"NAME\"`; nothing was spent",
        ),
        ErrorCode::MergeUnfinished => (
            USAGE,
            MERGE_UNFINISHED,
            "resolve the conflicts and commit, or abort the merge, then run the same command again; nothing was spent",
        ),
        ErrorCode::HistoryTooNew => {
            (FAILED, "REVIEW_HISTORY_TOO_NEW", "upgrade review-budget; the plan then goes on as it was")
        }
        ErrorCode::HistoryFull => (
            FAILED,
            "REVIEW_INPUT_TOO_LARGE",
            "`review-budget run --new-plan` opens a successor with the open findings",
        ),
        ErrorCode::NoAgent => (
            USAGE,
            "REVIEW_NO_AGENT",
            "install claude, codex, pi, gemini, opencode, copilot or qwen, or name a command in .review-budget.toml; `review-budget demo` needs none",
        ),
        ErrorCode::AuthorityNotFound => (
            FAILED,
            "REVIEW_AUTHORITY_NOT_FOUND",
            "start it with `review-budget run`, or for single dispatches with `review-budget open`, with the same --plan",
        ),
        ErrorCode::ContextMismatch => (
            FAILED,
            "REVIEW_HISTORY_INVALID",
            "correct or remove --pipeline-id, RUNNING_PI_PIPELINE_ID or PIDEX_PIPELINE_ID",
        ),
        ErrorCode::HistoryInvalid => (
            FAILED,
            "REVIEW_HISTORY_INVALID",
            "check --state-dir, REVIEW_BUDGET_STORE (`review-budget store move` brings files into a database) and whether the project has moved, or restore a backup; else `review-budget run --new-plan` opens a successor",
        ),
        ErrorCode::HistoryTorn => (
            FAILED,
            "REVIEW_HISTORY_INVALID",
            "run `review-budget recover` with the same --plan; it keeps a copy and drops that row",
        ),
        ErrorCode::HistorySplit => (
            FAILED,
            "REVIEW_HISTORY_INVALID",
            "two streams have no one order, so they are never merged; other gates work, and `review-budget run --new-plan` opens a successor",
        ),
        ErrorCode::DispatchDenied => {
            (FAILED, DISPATCH_DENIED, "`review-budget status` with the same --plan shows what comes next")
        }
        ErrorCode::EnteredUncertain => (FAILED, "SPAWN_ENTERED_UNCERTAIN", RECOVER),
        ErrorCode::AcceptedUncertain => (FAILED, "REVIEW_PHYSICAL_ACCEPTED_UNCERTAIN", RECOVER),
        ErrorCode::ReturnedUncertain => (FAILED, "SPAWN_RETURNED_UNCERTAIN", RECOVER),
        ErrorCode::ResumeInvalid => (
            FAILED,
            "REVIEW_RESUME_INVALID",
            "`review-budget status --all` shows each hold that stands, with the command that resumes it",
        ),
        ErrorCode::ResumeUnconfirmed => {
            (FAILED, "REVIEW_RESUME_INVALID", "resume at a terminal, or add --confirm once a person has said yes")
        }
        ErrorCode::NotFound => (USAGE, "REVIEW_NOT_FOUND", WHAT_THERE_IS),
        ErrorCode::EditsConflict => (
            FAILED,
            "REVIEW_UNDO_CONFLICT",
            "no file was changed; `review-budget diff` shows those edits, and `undo --step` takes back one step's alone",
        ),
        ErrorCode::CallerRefused => (FAILED, "REVIEW_CALLER_REFUSED", FOR_AGENTS),
        ErrorCode::SuccessorRefused => (
            FAILED,
            "REVIEW_SUCCESSOR_REFUSED",
            "`review-budget run` goes on with an unfinished plan; after a closed one, first edit the change to fix what `review-budget findings` lists",
        ),
        ErrorCode::ProjectChanged => (
            FAILED,
            "REVIEW_PROJECT_AUTHORITY_CHANGED",
            "mend the project's registry record or --project-id, then run the same command again",
        ),
        ErrorCode::DocumentInvalid => {
            (FAILED, "REVIEW_DOCUMENT_INVALID", "mend that file, then run the same command again")
        }
        ErrorCode::TooLarge => (
            FAILED,
            "REVIEW_INPUT_TOO_LARGE",
            "make it smaller; in .review-budget.toml, `exclude` leaves files out and `part_size` makes the parts larger",
        ),
        ErrorCode::HostFailed => (FAILED, "REVIEW_LIFECYCLE_UNAVAILABLE", "mend that, then run the same command again"),
        ErrorCode::OutOfOrder => {
            (FAILED, "REVIEW_COMPONENT_FAILED", "this is a fault of review-budget; please report it")
        }
    }
}
