//! What each tool does.

use review_budget::wit::{self, Correction, Goal, Outcome, Status};
use review_budget::{Harness, Observer, Options};

use super::disputes;
use super::meta::Conversation;
use super::reply::Reply;
use super::tools::{Call, Dispatch, Run, mistake};
use crate::problem::Problem;

pub fn perform(call: Call, said: Conversation, options: Options, observe: &mut Observer) -> Reply {
    // Opened anew for each call, which so finds the present branch and configuration.
    let harness = Harness::new(options).map_err(Problem::from);
    harness.and_then(|harness| answer(&harness, call, said, observe)).unwrap_or_else(Reply::from)
}

fn answer(harness: &Harness, call: Call, said: Conversation, observe: &mut Observer) -> Result<Reply, Problem> {
    let outcome = match call {
        Call::Run(arguments) => run(harness, arguments, said, observe)?,
        Call::Dispatch(arguments) => dispatch(harness, arguments, said, observe)?,
        Call::Status(_) => harness.status(None)?,
        Call::Findings(_) => return Ok(Reply::of_findings(harness.status(None), harness.backlog().all())),
    };
    let is_running = harness.is_running(&outcome.plan);
    Ok(Reply::of_outcome(outcome, is_running))
}

fn run(
    harness: &Harness,
    Run { delegate, disputes }: Run,
    said: Conversation,
    observe: &mut Observer,
) -> Result<Outcome, Problem> {
    let correction = match (delegate, &disputes[..]) {
        (true, []) => Correction::Agent,
        (true, _) => return Err(mistake("`disputes` are your own answer, so leave `delegate` out")),
        (false, []) => Correction::Author,
        (false, disputes) => Correction::Answered(disputes::answer(disputes, &harness.status(None)?)?),
    };
    let run = wit::Run { correction, words: said.words, last_message: said.last_message, ..wit::Run::default() };
    Ok(harness.pursue(None, Goal::Run(run), observe)?)
}

fn dispatch(
    harness: &Harness,
    Dispatch { gate, step }: Dispatch,
    said: Conversation,
    observe: &mut Observer,
) -> Result<Outcome, Problem> {
    harness.pursue(None, Goal::Open, observe)?;
    // A finished step repeats its old answer, which would pass for a review of the new work.
    let standing = harness.status(None)?;
    if standing.status == Status::Stale {
        return Ok(standing);
    }
    let dispatch =
        wit::Dispatch { words: said.words, last_message: said.last_message, ..wit::Dispatch::new(gate, step) };
    Ok(harness.pursue(None, Goal::Dispatch(dispatch), observe)?)
}
