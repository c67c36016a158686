//! The hooks' protocol, which Claude Code and Codex share.

use std::io;
use std::path::PathBuf;

use review_budget::wit::{Caller, Outcome, PlanKind, Status, Stopping};
use review_budget::{AfterStop, Harness, Options, Word};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::global::Global;
use crate::problem::Problem;
use crate::{interruptible, terminal, wording};

#[derive(Default, Deserialize, PartialEq)]
enum Event {
    UserPromptSubmit,
    #[default]
    Stop,
    SessionEnd,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    hook_event_name: Event,
    cwd: Option<PathBuf>,
    session_id: Option<String>,
    /// Claude Code's name for a prompt, and Codex's.
    prompt_id: Option<String>,
    turn_id: Option<String>,
    prompt: Option<String>,
    stop_hook_active: bool,
    last_assistant_message: Option<String>,
    background_tasks: Option<Vec<Task>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    id: String,
    status: String,
}

impl Task {
    fn has_ended(&self) -> bool {
        matches!(self.status.as_str(), "completed" | "failed" | "killed" | "stopped")
    }
}

/// Always exits 0: to these CLIs, 2 would mean "send the agent back", or "drop the prompt".
pub fn answer(global: &Global) -> u8 {
    let options = global.options();
    if options.caller == Caller::Child {
        return 0;
    }
    let input = serde_json::from_reader::<_, Input>(io::stdin().lock())
        .map_err(|error| Problem::usage(format!("the hook's input cannot be read ({error})"), ""));
    // What is printed at a prompt goes to the model. A fault there comes up again at the stop.
    let is_stop = !input.as_ref().is_ok_and(|input| input.hook_event_name != Event::Stop);
    match input.and_then(|input| handle(global, options, input)) {
        Ok(answer) => answer.iter().for_each(terminal::json),
        Err(problem) if is_stop => terminal::json(&notice(format!(
            "review-budget did not review this change: {}. `review-budget run` in your terminal says more.",
            problem.message
        ))),
        Err(_) => {}
    }
    0
}

fn handle(global: &Global, options: Options, mut input: Input) -> Result<Option<Value>, Problem> {
    let folder = global.folder.clone().or(input.cwd.take()).unwrap_or(options.folder.clone());
    // The agent's turn is what runs this, so it has an agent's rights whatever its shell says.
    let harness = interruptible(Options { folder, caller: Caller::HostAgent, ..options })?;
    let conversation = input.session_id.take().unwrap_or_default();
    match input.hook_event_name {
        Event::Stop => return on_stop(&harness, conversation, input),
        Event::UserPromptSubmit => {
            let words = input.prompt.unwrap_or_default();
            if let Some(prompt) = harness.hook().signal(conversation, input.prompt_id.or(input.turn_id), &words)? {
                harness.hook().on_prompt(&prompt)?;
            }
        }
        Event::SessionEnd => harness.hook().on_close(&conversation)?,
        Event::Other => {}
    }
    Ok(None)
}

fn on_stop(harness: &Harness, conversation: String, input: Input) -> Result<Option<Value>, Problem> {
    let agent = if input.turn_id.is_some() { "codex" } else { "claude" }.to_owned();
    let message = input.last_assistant_message.unwrap_or_default();
    let Some(signal) = harness.hook().signal(conversation, input.prompt_id.or(input.turn_id), &message)? else {
        return Ok(None);
    };
    let tasks = input.background_tasks.into_iter().flatten().filter(|task| !task.has_ended()).map(|task| task.id);
    let stop = Stopping { signal, agent, was_sent_back: input.stop_hook_active, tasks: tasks.collect() };
    Ok(match harness.hook().on_stop(stop, &mut |_| {})? {
        AfterStop::Nothing => None,
        AfterStop::Unreviewed(why) => Some(notice(format!("review-budget: {why}"))),
        AfterStop::Tell(outcome) => Some(notice(news(&outcome))),
        AfterStop::SendBack(prompt) => {
            Some(json!({"decision": "block", "reason": terminal::escape_lines(&prompt, "")}))
        }
    })
}

fn news(outcome: &Outcome) -> String {
    let Outcome { status, hold, plan, .. } = outcome;
    let reason = hold.as_ref().map(|hold| format!(" {}", hold.reason)).unwrap_or_default();
    let unseen = wording::unseen(outcome).map(|unseen| format!(" {unseen}")).unwrap_or_default();
    let plan = if outcome.about.kind == PlanKind::Branch { String::new() } else { format!(" --plan {plan}") };
    let more = match status {
        Status::Approved => String::new(),
        _ => format!(" `review-budget status{plan}` in your terminal says more."),
    };
    format!("review-budget: {}: {}.{reason}{unseen}{more}", status.shout(), wording::headline(outcome))
}

/// For the person, and not the model.
fn notice(message: String) -> Value {
    json!({"systemMessage": terminal::escape(message)})
}
