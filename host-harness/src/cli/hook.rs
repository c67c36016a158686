//! The Stop hook's protocol, which Claude Code and Codex share.

use std::io;
use std::path::PathBuf;

use review_budget::wit::{Caller, Outcome, Response, Status, Stopping};
use review_budget::{Options, Word};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::Global;
use crate::problem::Problem;
use crate::{interruptible, summary, terminal};

#[derive(Deserialize)]
struct Input {
    cwd: Option<PathBuf>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    #[serde(default)]
    stop_hook_active: bool,
    last_assistant_message: Option<String>,
}

/// Always exits 0: to these CLIs, 2 would mean "send the agent back".
pub fn on_stop(global: &Global) -> u8 {
    let options = global.options();
    if options.caller == Caller::Child {
        return 0;
    }
    let answer = review(global, options).unwrap_or_else(|problem| {
        Some(json!({"systemMessage": terminal::inert(format!("review-budget did not review this change: {}. `review-budget run` in your terminal says more.", problem.message))}))
    });
    answer.as_ref().map(terminal::json);
    0
}

fn review(global: &Global, options: Options) -> Result<Option<Value>, Problem> {
    let input: Input = serde_json::from_reader(io::stdin().lock())
        .map_err(|error| Problem::usage(format!("the hook's input cannot be read ({error})"), ""))?;
    let folder = global.folder.clone().or(input.cwd).unwrap_or(options.folder.clone());
    // The agent's turn is what runs this, so it has an agent's rights whatever its shell says.
    let harness = interruptible(Options { folder, caller: Caller::HostAgent, ..options })?;
    let stop = Stopping {
        prompt_id: input.prompt_id.or(input.turn_id),
        was_sent_back: input.stop_hook_active,
        last_message: input.last_assistant_message.unwrap_or_default(),
        fingerprint: None,
    };
    Ok(match harness.on_stop(stop, &mut |_| {})? {
        None | Some((Response::Nothing, _)) => None,
        Some((Response::SendBack(prompt), _)) => {
            Some(json!({"decision": "block", "reason": terminal::inert_lines(&prompt, "")}))
        }
        Some((Response::Tell, outcome)) => {
            let unseen = summary::unseen(&outcome).map(|unseen| format!(" {unseen}")).unwrap_or_default();
            let Outcome { status, hold, .. } = outcome;
            let reason = hold.map(|hold| format!(" {}", hold.reason)).unwrap_or_default();
            let more =
                if status == Status::Approved { "" } else { " `review-budget status` in your terminal says more." };
            let message =
                format!("review-budget: {}: {}.{reason}{unseen}{more}", status.shout(), summary::meaning(status));
            Some(json!({"systemMessage": terminal::inert(message)}))
        }
    })
}
