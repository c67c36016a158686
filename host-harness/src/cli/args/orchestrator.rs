//! The arguments of the commands that other programs use.

use std::path::PathBuf;

use clap::Args;
use review_budget::Period;
use review_budget::wit::{Gate, Step};

use super::{Opening, step, word};

#[derive(Args)]
pub struct ContextArg {
    /// The pipeline that the plan must belong to [env: RUNNING_PI_PIPELINE_ID, PIDEX_PIPELINE_ID]
    #[arg(long, value_name = "ID")]
    pub pipeline_id: Option<String>,
}

#[derive(Args)]
pub struct Open {
    /// A number, or a name
    #[arg(long, value_name = "ID")]
    pub plan: String,
    #[command(flatten)]
    pub context: ContextArg,
    #[command(flatten)]
    pub opening: Opening,
    /// Close a stale, ended, held or damaged plan, and open its successor
    #[arg(long)]
    pub new_plan: bool,
    /// Follow this finished plan on the same branch: its change ends at the last commit, and the new one starts there
    #[arg(long, value_name = "ID", conflicts_with_all = ["base", "new_plan"])]
    pub after: Option<String>,
}

#[derive(Args)]
pub struct Dispatch {
    /// A number, or a name
    #[arg(long, value_name = "ID")]
    pub plan: String,
    #[arg(long, value_parser = word::<Gate>(), ignore_case = true)]
    pub gate: Gate,
    #[arg(long, value_parser = step(), ignore_case = true)]
    pub step: Step,
    /// [default: the plan's pipeline id]
    #[arg(long, value_name = "ID")]
    pub run_family: Option<String>,
    /// [default: derived from the family, gate and step]
    #[arg(long, value_name = "ID")]
    pub attempt_id: Option<String>,
    #[command(flatten)]
    pub context: ContextArg,
    /// Text to add to the prompt
    #[arg(long, value_name = "TEXT")]
    pub task: Option<String>,
    /// The same, from a file; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    pub task_file: Option<PathBuf>,
    /// A file in the project that the agent must write its report to
    #[arg(long, value_name = "PATH")]
    pub artifact: Option<String>,
    /// Say that the work is done, so that it may be salvaged without a spec
    #[arg(long)]
    pub done: bool,
    /// Launch no corrector: the change as it is now is the correction
    #[arg(long, conflicts_with_all = ["task", "task_file", "artifact"])]
    pub corrected: bool,
    /// What you say to the findings; it counts as the correction even with no edit
    #[arg(long, value_name = "TEXT", requires = "corrected")]
    pub answer: Option<String>,
}

#[derive(Args)]
pub struct Exec {
    #[arg(long, value_name = "NAME")]
    pub provider: String,
    /// Run this after a failure, in place of a retry
    #[arg(long, value_name = "NAME")]
    pub fallback: Option<String>,
    /// The limit for one attempt [default: 30m]
    #[arg(long, value_name = "TIME")]
    pub timeout: Option<Period>,
    /// The longest silence, or `off` [default: 10m for streaming formats]
    #[arg(long, value_name = "TIME")]
    pub stall: Option<Period>,
    #[arg(long, value_name = "N")]
    pub max_turns: Option<u32>,
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<f64>,
}

#[derive(Args)]
pub struct Classify {
    #[arg(long)]
    pub format: String,
    #[arg(long, value_name = "N", required_unless_present = "signal", allow_negative_numbers = true)]
    pub exit_code: Option<i32>,
    /// The signal that ended it, as a number or a name
    #[arg(long, value_name = "N", value_parser = signal)]
    pub signal: Option<i32>,
    /// What it wrote to standard error
    #[arg(long, value_name = "FILE")]
    pub stderr: Option<PathBuf>,
}

fn signal(text: &str) -> Result<i32, String> {
    let name = format!("SIG{}", text.to_uppercase().trim_start_matches("SIG"));
    let named = || (1..32).find(|number| signal_hook::low_level::signal_name(*number) == Some(&name));
    text.parse().ok().or_else(named).ok_or_else(|| "expected a signal's number, or a name such as SIGTERM".to_owned())
}
