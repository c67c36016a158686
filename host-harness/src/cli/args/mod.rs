//! The commands and their arguments.

mod daily;
mod operator;
mod orchestrator;
mod time;

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use review_budget::Word;
use review_budget::kit::Format;
use review_budget::wit::Step;

pub use self::daily::*;
pub use self::operator::*;
pub use self::orchestrator::*;
use crate::global::Global;
use crate::wording;

const EXIT_CODES: &str = "\
Exit codes:
  0 approved, or the command did its job    6 deferred
  1 failed closed                           7 nothing to review
  2 usage or configuration                  8 stale
  3 closed, with findings archived          9 changes requested
  4 salvaged                               10 busy
  5 held                                  130 aborted";

/// Runs coding agents' review and correction loop under a fixed, durable budget.
///
/// Each gate gets at most three reviews and two corrections. A provider's failure costs no round.
#[derive(Parser)]
#[command(name = "review-budget", version, after_help = EXIT_CODES, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Review and correct the branch until it is approved or the budget ends
    Run(Run),
    /// Run many branches, each in a worktree of its own, and commit their corrections
    Queue(Queue),
    /// Watch a run on a sample repository, with a scripted agent and no key
    Demo {
        /// Make the sample repository in this new folder, and keep it
        #[arg(long, value_name = "DIR")]
        keep: Option<PathBuf>,
    },
    /// Show where each gate stands and what comes next
    Status {
        #[command(flatten)]
        target: Target,
        /// Exit 0 only if every gate approved the present change, or you overruled it
        #[arg(long)]
        check: bool,
        /// List all plans of the project, each with what is open and what comes next
        #[arg(long, conflicts_with_all = ["check", "plan", "staged", "range", "paths", "owed"])]
        all: bool,
        /// Only those with an event since then, such as 12h, 22:00 or 2027-01-05
        #[arg(long, value_name = "TIME", requires = "all", value_parser = time::back)]
        since: Option<u64>,
    },
    /// Go on after a hold, once a person has said yes
    Resume(Resume),
    /// List what was left open, or export a plan's findings
    Findings(Findings),
    /// Overrule findings, here and on later branches
    Dismiss(Dismiss),
    /// Have findings that were left open corrected, and that correction reviewed
    Fix {
        /// As `findings` or `status` shows them; the start of a TBR id will do
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// The plan whose findings F-1 and the like are [default: the branch's]
        #[arg(long, value_name = "ID")]
        plan: Option<String>,
        #[command(flatten)]
        agents: Agents,
    },
    /// Show what the correctors changed
    Diff(Corrections),
    /// Take the correctors' edits back, and keep your own
    Undo {
        #[command(flatten)]
        corrections: Corrections,
        /// Take the last undo back
        #[arg(long, conflicts_with_all = ["gate", "step"])]
        redo: bool,
    },
    /// Show a plan's journal, or one attempt's prompt and output
    Log(Log),
    /// Write one self-contained HTML page about a plan or the project
    Report {
        /// Report on this plan only
        #[arg(long, value_name = "ID")]
        plan: Option<String>,
        /// Only the plans with an event since then, such as 12h, 22:00 or 2027-01-05
        #[arg(long, value_name = "TIME", conflicts_with = "plan", value_parser = time::back)]
        since: Option<u64>,
        /// Where to write it; `-` is standard output [default: in the state folder]
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Install or uninstall the hook that reviews whenever Claude Code or Codex stops
    ///
    /// With no command it acts as that hook, and reads the agent's event on standard input.
    Hook {
        #[command(subcommand)]
        action: Option<HookAction>,
    },
    /// Let any agent ask for reviews, as an MCP server on standard input and output
    ///
    /// Add it with `claude mcp add review-budget -- review-budget mcp`, or the same with `codex`. A review takes
    /// minutes, so the client must let a tool run for that long: in Codex, set `tool_timeout_sec`.
    Mcp,
    /// Open a plan, for an orchestrator
    Open(Open),
    /// Run exactly one step of one gate, for an orchestrator
    Dispatch(Dispatch),
    /// Run ordinary work, outside any budget; the task is on standard input
    Exec(Exec),
    /// Say how a recorded provider run ended; its output is on standard input
    Classify(Classify),
    /// Check the histories' chains and pointers
    Verify {
        /// Check this plan only
        #[arg(long, value_name = "ID")]
        plan: Option<String>,
    },
    /// Drop a torn last row, or give up an attempt whose ending cannot be proved
    Recover(Repair),
    /// Move aside lock folders whose owner has died
    ///
    /// Only PIDEX leaves such folders, in a state folder that it shares with review-budget.
    Unlock(Repair),
    /// Put back the files that a write fence hold lists
    Restore(Repair),
    /// Set up a PostgreSQL store, or move this project's history to it
    Store {
        #[command(subcommand)]
        action: StoreAction,
    },
    /// Write a short .review-budget.toml in this folder, from what is found here
    Init {
        /// Replace the file if there is one
        #[arg(long)]
        force: bool,
    },
    /// Check the agents, the configuration, the hook and the state
    Doctor,
    /// Play a scripted agent, for testing orchestrators
    Agent {
        /// The scenario file
        scenario: PathBuf,
        /// The provider whose output to imitate
        #[arg(long, value_parser = word::<Format>(), ignore_case = true, default_value = "text")]
        format: Format,
        /// Where each run is recorded [default: the scenario's path, ending in .log]
        #[arg(long, value_name = "FILE")]
        log: Option<PathBuf>,
    },
    /// Print shell completions, the manual page, the configuration's schema or the component
    Generate { what: Generated },
    #[command(name = review_budget::SUPERVISE, hide = true)]
    Supervise {
        #[arg(long)]
        attempts: PathBuf,
    },
}

fn word<T: Word + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::CHOICES.iter().map(|choice| choice.word())).try_map(|text| T::parse(&text))
}

/// By its name in the JSON, or as people are shown it.
fn step() -> impl TypedValueParser<Value = Step> {
    let value = |step: &Step| PossibleValue::new(step.word()).alias(wording::step(*step));
    PossibleValuesParser::new(Step::CHOICES.iter().map(value)).try_map(|text| {
        let is_shown_so = |step: &Step| wording::step(*step).eq_ignore_ascii_case(&text);
        Step::CHOICES.iter().copied().find(is_shown_so).map_or_else(|| Step::parse(&text), Ok)
    })
}
