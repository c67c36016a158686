//! What a model should do next, in terms of the tools.
//!
//! It is never sent to the command line: its shell may not be marked as an agent's, and would then be
//! shown the ids of holds and how to get another budget.

use review_budget::wit::{Outcome, Status};

use crate::problem::{DISPATCH_DENIED, FOR_AGENTS, NO_BRANCH, NOT_A_REPOSITORY, PLAN_BUSY, Problem};
use crate::wording;

const WAIT: &str = "a review is running here; review_status says when it has ended";

pub fn after_outcome(outcome: &Outcome, is_running: bool) -> Option<String> {
    let hint = match outcome.status {
        _ if is_running => WAIT,
        Status::Approved if wording::left_open(outcome).is_empty() => return None,
        Status::Approved => &format!("tell the person that it is approved{}", wording::left_open(outcome)),
        _ if outcome.overruled => &format!("{}; leave those findings", wording::meaning(outcome)),
        Status::Open if outcome.pipeline_id.is_none() => "review_run starts the review",
        Status::Open | Status::ChangesRequested if outcome.correction_due().is_some() => {
            "fix the findings, then call review_run; name any that is wrong in its `disputes`, with evidence"
        }
        // A step that is asked for again gets its old answer, whatever has happened since.
        Status::ChangesRequested => "that review is past; review_status says where the plan stands now",
        Status::Open | Status::Aborted => "review_run goes on from here",
        Status::NothingToReview => "make a change, then call review_run",
        Status::Stale if outcome.gates.iter().all(|gate| !gate.outdated) => "tell the person the `notes`",
        _ => &format!("{}; {FOR_AGENTS}", wording::meaning(outcome)),
    };
    Some(hint.to_owned())
}

/// The problem with a hint that a model can follow.
pub fn reworded(problem: Problem) -> Problem {
    let names_a_command = ["`review-budget ", "--"].iter().any(|sign| problem.hint.contains(sign));
    let hint = match problem.code {
        PLAN_BUSY => WAIT,
        DISPATCH_DENIED => "`next` in review_status names the step that is due",
        NO_BRANCH => "check out a branch, then call again",
        NOT_A_REPOSITORY => "tell the person to start you in a repository, or to give this server one with -C DIR",
        _ if names_a_command => FOR_AGENTS,
        _ => return problem,
    };
    Problem { hint: hint.to_owned(), ..problem }
}
