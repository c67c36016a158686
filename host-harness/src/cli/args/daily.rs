//! The arguments of the commands that a developer uses every day.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use review_budget::wit::{Gate, Severity, Step, Undo};
use review_budget::{Selected, Work};

use super::{step, time, word};

/// Each job has a thread, a worktree and its agents.
const JOBS_MAX: usize = 64;

#[derive(Args)]
pub struct PlanArg {
    /// A number, a name or a branch [default: this branch's plan]
    #[arg(long, value_name = "ID")]
    pub plan: Option<String>,
}

/// The plan that a command is about, by its name or by what it reviews.
#[derive(Args)]
pub struct Target {
    /// A number, a name or a branch [default: this branch's plan]
    #[arg(long, value_name = "ID", conflicts_with_all = ["staged", "range", "paths", "owed"])]
    pub plan: Option<String>,
    /// Only what is staged, which is reviewed and not corrected
    #[arg(long, conflicts_with = "range")]
    staged: bool,
    /// Only these commits; they are corrected only if B is HEAD
    #[arg(long, value_name = "A..B")]
    range: Option<String>,
    /// Only this file or folder; may be repeated
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only the change that this ledger entry owes a review, such as DW-1
    #[arg(long, value_name = "ID", conflicts_with_all = ["staged", "range", "paths"])]
    pub owed: Option<String>,
}

impl Target {
    pub fn plan(&self) -> Option<&str> {
        self.plan.as_deref()
    }

    /// But for `owed`, which must be looked up.
    pub fn selected(&self) -> Option<Selected> {
        let work = match &self.range {
            Some(range) => Work::Range(range.clone()),
            None if self.staged => Work::Staged,
            None if self.paths.is_empty() => return None,
            None => Work::Branch,
        };
        Some(Selected { work, paths: self.paths.clone() })
    }
}

#[derive(Args)]
pub struct Providers {
    /// This provider reviews, in place of the configured one
    #[arg(long, value_name = "NAME")]
    pub reviewer: Option<String>,
    /// This provider corrects, in place of the configured one
    #[arg(long, value_name = "NAME")]
    pub corrector: Option<String>,
}

#[derive(Args)]
pub struct Agents {
    #[command(flatten)]
    pub providers: Providers,
    /// Commit each correction, as you and with your hooks; nothing is pushed
    #[arg(long)]
    pub commit_fixes: bool,
}

#[derive(Args)]
pub struct Dismiss {
    /// As `status` or `findings` shows them; with several gates, as in security/F-1
    #[arg(value_name = "ID", required_unless_present = "list")]
    pub ids: Vec<String>,
    /// Why they are no defects; later reviewers are told it
    #[arg(long, value_name = "TEXT", required_unless_present_any = ["list", "undo"])]
    pub reason: Option<String>,
    /// Show the project's dismissals
    #[arg(long, conflicts_with_all = ["ids", "reason", "undo"])]
    pub list: bool,
    /// Take these dismissals back
    #[arg(long, conflicts_with = "reason")]
    pub undo: bool,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args)]
pub struct Corrections {
    /// Only this step's
    #[arg(long, value_parser = step(), ignore_case = true)]
    step: Option<Step>,
    /// Only this gate's
    #[arg(long, value_parser = word::<Gate>(), ignore_case = true)]
    gate: Option<Gate>,
    #[command(flatten)]
    pub target: Target,
}

impl Corrections {
    pub fn wanted(&self) -> Undo {
        Undo { gate: self.gate, step: self.step }
    }
}

#[derive(Args)]
pub struct Opening {
    /// Review everything since the merge base with this; recorded when the plan opens
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The plan document; recorded when the plan opens
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub target: Target,
    /// Close a stale, ended, held or damaged plan, and open its successor
    #[arg(long)]
    pub new_plan: bool,
    /// Drive only this gate in this run; may be repeated [default: the configured gates]
    #[arg(long = "gate", value_name = "GATE", value_parser = word::<Gate>(), ignore_case = true)]
    pub gates: Vec<Gate>,
    #[command(flatten)]
    pub opening: Option<Opening>,
    /// Say that the work is done, so that it may be salvaged without a spec
    #[arg(long)]
    pub done: bool,
    /// Launch no corrector: the author's next change is the correction
    #[arg(long, conflicts_with_all = ["corrector", "commit_fixes"])]
    pub review_only: bool,
    #[command(flatten)]
    pub agents: Agents,
    /// What the change is meant to do, for the reviewer and the corrector
    #[arg(long, value_name = "TEXT")]
    pub task: Option<String>,
    /// For an agent's host: a JSON file with the person's `words` and the agent's `last_message` and `answer` to the findings; `-` is standard input
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    pub conversation: Option<PathBuf>,
    /// Show what would be reviewed, by whom and in how many parts; write and launch nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Queue {
    /// Names, or patterns such as 'story-*'
    #[arg(required = true, value_name = "BRANCH")]
    pub branches: Vec<String>,
    /// How many branches at a time
    #[arg(long, short, value_name = "N", default_value = "1", value_parser = jobs)]
    pub jobs: NonZeroUsize,
    /// Start no step once this command has spent so much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// Start no step from then on, such as 07:00 or 8h
    #[arg(long, value_name = "TIME", value_parser = time::ahead)]
    pub until: Option<u64>,
    /// Open a successor for each plan that is stale
    #[arg(long)]
    pub new_plan: bool,
    /// Say that the work is done, so that it may be salvaged without a spec
    #[arg(long)]
    pub done: bool,
    #[command(flatten)]
    pub providers: Providers,
}

fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    text.parse()
        .ok()
        .filter(|jobs: &NonZeroUsize| jobs.get() <= JOBS_MAX)
        .ok_or(format!("expected a number from 1 to {JOBS_MAX}"))
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount.filter(|amount: &f64| amount.is_finite() && *amount >= 0.0).ok_or("expected US dollars, such as 20 or 2.50")
}

#[derive(Args)]
pub struct Resume {
    /// The hold's id, which works once
    #[arg(long, value_name = "ID")]
    pub hold: String,
    /// A person has said yes already; do not ask
    #[arg(long)]
    pub confirm: bool,
    /// The person's answer, for the agent that asked for a decision
    #[arg(long, value_name = "TEXT")]
    pub answer: Option<String>,
    /// Refuse unless the hold is this plan's
    #[arg(long, value_name = "ID")]
    pub plan: Option<String>,
}

#[derive(Args)]
pub struct Findings {
    /// Only this plan's
    #[arg(long, value_name = "ID")]
    pub plan: Option<String>,
    /// Also list those that are resolved or dismissed
    #[arg(long)]
    pub all: bool,
    /// Only those of this severity or a graver one
    #[arg(long, value_parser = word::<Severity>(), ignore_case = true)]
    pub severity: Option<Severity>,
    /// Only those in this file or folder; may be repeated
    #[arg(long = "path", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Show these in full
    #[arg(value_name = "ID", conflicts_with_all = ["resolve", "format", "severity", "paths"])]
    pub ids: Vec<String>,
    /// Mark these as dealt with
    #[arg(long, value_name = "ID", num_args = 1.., conflicts_with_all = ["format", "severity", "paths"])]
    pub resolve: Vec<String>,
    /// Print the plan's findings for a pull request
    #[arg(long)]
    pub format: Option<Export>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Export {
    Sarif,
    /// GitHub Actions annotations
    Github,
    Markdown,
}

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    pub plan: PlanArg,
    /// Keep printing events as they are recorded
    #[arg(long, short)]
    pub follow: bool,
    /// Only the events past this sequence number, also those of the plans that this one follows
    #[arg(long, value_name = "N")]
    pub after: Option<u32>,
    /// Show this attempt's prompt and output; `last`, or the start of its token
    #[arg(long, value_name = "TOKEN", conflicts_with = "follow")]
    pub attempt: Option<String>,
    /// Print the stored rows as one JSON object, for a host that loads the component
    #[arg(long, conflicts_with_all = ["follow", "after", "attempt"])]
    pub rows: bool,
}

#[derive(Subcommand)]
pub enum HookAction {
    /// Add the hook to an agent CLI's settings, and keep all else in them
    Install(HookPlace),
    /// Take the hook out of an agent CLI's settings, and keep all else in them
    Uninstall(HookPlace),
}

#[derive(Args)]
pub struct HookPlace {
    /// Whose settings
    #[arg(long, default_value = "claude")]
    pub agent: HookAgent,
    /// For all your projects, and not only this one
    #[arg(long)]
    pub user: bool,
    /// For you alone in this project, kept out of commits; Claude Code only
    #[arg(long, conflicts_with = "user")]
    pub local: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum HookAgent {
    Claude,
    Codex,
}
