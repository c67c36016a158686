//! Reviews a change when the agent that a person is talking to wants to stop.

use crate::reply::location;
use crate::text::{counted, printable};
use crate::wit::{
    Correction, Finding, FindingState, LastStop, Outcome, Response, Run, Status, StopReview, Stopping, Succession,
};

pub fn before_stop(stop: Stopping, last: LastStop) -> Option<StopReview> {
    let is_answer = stop.was_sent_back && last.sent_back;
    if stop.fingerprint.is_some() && stop.fingerprint == last.fingerprint && !is_answer {
        return None;
    }
    // An agent that switches branches does not leave its prompt's plan behind.
    let is_same_prompt = stop.was_sent_back || (stop.prompt_id.is_some() && stop.prompt_id == last.prompt_id);
    let run = Run {
        gates: Vec::new(),
        correction: if is_answer { Correction::Answered(stop.last_message) } else { Correction::Author },
        succession: if stop.was_sent_back { Succession::Never } else { Succession::OnNewOccasion },
        occasion: stop.prompt_id,
        done: false,
    };
    Some(StopReview { plan: last.plan.filter(|_| is_same_prompt), run })
}

pub fn after_stop(stop: Stopping, outcome: &Outcome) -> (Response, LastStop) {
    let response = match outcome.status {
        Status::ChangesRequested if outcome.reviewed => Response::SendBack(correction(outcome)),
        Status::NothingToReview => Response::Nothing,
        Status::Approved | Status::ClosedWithTbr | Status::Salvaged if outcome.launched == 0 => Response::Nothing,
        _ => Response::Tell,
    };
    let last = LastStop {
        fingerprint: stop.fingerprint.filter(|_| outcome.status != Status::Aborted),
        prompt_id: stop.prompt_id,
        plan: outcome.pipeline_id.as_ref().map(|_| outcome.plan.clone()),
        sent_back: matches!(response, Response::SendBack(_)),
    };
    (response, last)
}

fn correction(outcome: &Outcome) -> String {
    let open =
        outcome.findings.iter().filter(|finding| matches!(finding.state, FindingState::Active | FindingState::Advice));
    let due = outcome.gates.iter().find(|gate| gate.next.is_some());
    let reviews_left = due.map_or(0, |gate| gate.reviews_max.saturating_sub(gate.reviews));
    format!(
        include_str!("../prompts/round/author.md"),
        findings = open.map(describe).collect::<String>(),
        reviews_left = counted(reviews_left.into(), "review"),
    )
}

fn describe(finding: &Finding) -> String {
    let Finding { id, severity, title, detail, file, line, .. } = finding;
    let place = location(file.as_ref(), *line).map(|place| format!(" at {place}")).unwrap_or_default();
    let advice = if finding.state == FindingState::Advice { " (advice; yours to take or leave)" } else { "" };
    let quoted: String = detail.lines().flat_map(|line| ["  > ", line, "\n"]).collect();
    printable(&format!("{id} [{severity}]{place}: {title}{advice}\n{quoted}"))
}
