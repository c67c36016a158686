//! What people are told in place of the interface's names. The JSON has the names themselves.

use review_budget::wit::{FindingState, Hold, HoldKind, Outcome, Status, Step};

use crate::terminal::{self, counted};

pub fn step(step: Step) -> &'static str {
    match step {
        Step::Initial => "first review",
        Step::Correction1 => "first correction",
        Step::Review1 => "second review",
        Step::Correction2 => "second correction",
        Step::Review2 => "third review",
    }
}

pub fn state(state: FindingState) -> &'static str {
    match state {
        FindingState::Active => "blocking",
        FindingState::Advice => "advice",
        FindingState::Archived => "left open",
        FindingState::Fixed => "fixed",
        FindingState::Withdrawn => "withdrawn",
        FindingState::Dismissed => "dismissed",
        FindingState::Resolved => "resolved",
    }
}

/// What a hold waits for, in a few words.
pub fn hold(hold: &Hold) -> String {
    let what = match hold.kind {
        _ if let Some(provider) = &hold.spent_provider => return format!("{provider} is out of quota"),
        HoldKind::PrimaryReviewUnavailable => "the reviewer failed",
        HoldKind::EssentialHold => "a step failed",
        HoldKind::UserDecisionRequired => "a question for you",
        HoldKind::WriteFence => "files changed that must not",
        HoldKind::Deferred => "the review timed out",
    };
    what.to_owned()
}

/// The first thing that is said of an outcome.
pub fn headline(outcome: &Outcome) -> String {
    format!("{}{}", meaning(outcome), left_open(outcome))
}

/// What a pass leaves open, as the end of a sentence; else empty.
pub fn left_open(outcome: &Outcome) -> String {
    let findings = outcome.findings.iter().filter(|finding| finding.state == FindingState::Archived).count();
    let followups = outcome.gates.iter().filter(|gate| gate.followup).count();
    let open = [(findings, "finding"), (followups, "follow-up review")].into_iter().filter(|(count, _)| *count > 0);
    let open: Vec<_> = open.map(|(count, noun)| counted(count, noun)).collect();
    if outcome.is_cleared() && !open.is_empty() {
        format!(", with {} left open", open.join(" and "))
    } else {
        String::new()
    }
}

pub fn meaning(outcome: &Outcome) -> &'static str {
    match outcome.status {
        Status::Approved => "every gate has passed",
        Status::Open if outcome.pipeline_id.is_none() => "nothing has been reviewed yet",
        Status::Open => "the review is not finished",
        Status::ClosedWithTbr if outcome.overruled => "a person has dismissed all that blocked this change",
        Status::ClosedWithTbr => "the budget is spent, with findings left open; this is not approval",
        Status::Salvaged => "the verified work was committed without a review; this is not approval",
        Status::Held => "stopped until a person decides; no round was used",
        Status::Deferred => "the review timed out and is put off; the work is kept",
        Status::NothingToReview => "nothing was spent",
        Status::Stale if outcome.gates.iter().all(|gate| !gate.outdated) => {
            "the review has passed, but the check has not; the note below says why"
        }
        Status::Stale => "the change is no longer the one that the plan ended on",
        Status::Superseded => "a successor has taken its place",
        Status::ChangesRequested => "the review asks for changes",
        Status::Aborted => "stopped at your request",
        Status::TbrWriteBlocked => "the review is recorded, and its findings are not archived yet",
        Status::Error => "a gate failed closed",
    }
}

/// Names the files that the result says nothing about.
pub fn unseen(outcome: &Outcome) -> Option<String> {
    (!outcome.left_out.is_empty())
        .then(|| format!("Left out of the review: {}.", terminal::left_out(&outcome.left_out)))
}

/// Names what keeps a queue's worktree from being removed.
pub fn unsaved(outcome: &Outcome) -> Option<String> {
    let (first, others) = outcome.unsaved.split_first()?;
    let others = if others.is_empty() { String::new() } else { format!(" and {}", counted(others.len(), "more file")) };
    Some(format!("The queue's worktree stays, since no commit of the branch has its work in {first}{others}."))
}

/// Says that a ceiling on cost cannot bind these providers.
pub fn unmetered(providers: &[String]) -> Option<String> {
    let (verb, them) = if providers.len() == 1 { ("reports", "it") } else { ("report", "them") };
    (!providers.is_empty()).then(|| {
        format!("{} {verb} no cost, so neither --max-cost nor `max_cost` can bind {them}", providers.join(" and "))
    })
}
