//! The history, told as events for people and outside supervisors.

use super::detail::{Cost, Launch, RunResult, Settlement};
use super::dispatch::Stage;
use super::event::{DispatchEvent, PlanEvent};
use super::gate::{Entry, GateEnding, GateLog};
use super::row::{Conclusion, Row};
use crate::clock::timestamp;
use crate::reply::Finding;
use crate::text::{counted, one_line};
use crate::wit::{Event, EventKind, FindingState, Hold, HoldKind, Moment, Usage};

const SUMMARY_CHARS_MAX: usize = 1200;

#[derive(Default)]
pub struct Journal {
    pub events: Vec<Event>,
    /// A successor goes on counting, so that one number says how far a reader has come.
    last_sequence: u32,
}

impl Journal {
    pub fn usage(&self) -> Usage {
        self.events.iter().filter_map(|event| event.usage).fold(Usage::NONE, Usage::plus)
    }

    pub fn working_ms(&self) -> u64 {
        self.events.iter().filter_map(|event| event.elapsed_ms).fold(0, u64::saturating_add)
    }

    pub fn last_sequence(&self) -> u32 {
        self.last_sequence
    }

    /// An `exec` has no rows, and a person must still be told of its hold.
    pub fn note_exec_hold(&mut self, hold: &Hold, usage: Usage, now: Moment) {
        let base = Event { code: Some(hold.kind.to_string()), usage: Some(usage), ..blank_at(&timestamp(now.unix_ms)) };
        self.push(told(&base, EventKind::Hold, &hold.reason));
    }

    pub(super) fn note_plan_row(&mut self, row: &Row, event: &PlanEvent) {
        if let PlanEvent::Opened(Some(opening)) = event {
            self.last_sequence = self.last_sequence.max(opening.events_before);
        }
        let base = blank(row);
        let event = match event {
            PlanEvent::Opened(Some(opening)) => Event {
                findings: views(&opening.carried),
                ..match &opening.predecessor {
                    Some(predecessor) => told(&base, EventKind::PlanOpened, format!("opened to follow {predecessor}")),
                    None if self.events.is_empty() => told(&base, EventKind::PlanOpened, "opened"),
                    None => told(&base, EventKind::PlanOpened, "taken over from PIDEX"),
                }
            },
            PlanEvent::Opened(None) => told(&base, EventKind::PlanOpened, "opened by PIDEX"),
            PlanEvent::Succeeded(id) => told(&base, EventKind::PlanSucceeded, format!("closed; {id} follows it")),
            PlanEvent::Delivered(commit) => {
                told(&base, EventKind::PlanDelivered, format!("its change ends at {commit:.12}"))
            }
            PlanEvent::Noted(note) => told(&base, EventKind::Operator, note),
            PlanEvent::Edited(_) => return,
            PlanEvent::Undone(undo) => Event {
                findings: views(&undo.reopened),
                ..told(&base, EventKind::Undone, "a person took the corrector's edits back")
            },
            PlanEvent::Redone => told(&base, EventKind::Undone, "a person brought the corrector's edits back"),
            PlanEvent::Verified(run) => {
                let base =
                    Event { gate: Some(run.gate), step: Some(run.step), elapsed_ms: Some(run.elapsed_ms), ..base };
                match run.failures.len() {
                    0 => told(&base, EventKind::VerifyPassed, "the verify commands passed"),
                    failed => told(
                        &base,
                        EventKind::ReviewVerifyFailed,
                        format!("{} failed", counted(failed, "verify command")),
                    ),
                }
            }
        };
        self.push(event);
    }

    /// `log` has taken the entry already. `settled` is what it had prepared, if the entry concludes that.
    pub(super) fn note_review_row(&mut self, row: &Row, entry: &Entry, log: &GateLog, settled: &Settlement) {
        let Some(dispatch) = log.open.as_ref().or(log.finished.last().map(|finished| &finished.dispatch)) else {
            return;
        };
        let lane_token = match &entry.event {
            DispatchEvent::LaneEntered(launch) => Some(&launch.token),
            DispatchEvent::LaneEnded(result) => result.token.as_ref(),
            _ => None,
        };
        let lane = dispatch.lanes.iter().map(|lane| &lane.launch).find(|launch| Some(&launch.token) == lane_token);
        let launch = lane.or(dispatch.launch.as_ref());
        // An attempt in parts has no output of its own, so a part stands for it: one that failed, if any did.
        let telling_part =
            dispatch.started_parts().max_by_key(|part| part.failure().is_some()).map(|part| &part.launch);
        let base = Event {
            gate: Some(dispatch.identity.gate),
            step: Some(dispatch.identity.step),
            attempt: lane.or(telling_part).or(launch).map(|launch| launch.token.to_string()),
            provider: launch.map(|launch| launch.route.provider.clone()),
            ..blank(row)
        };
        let who = launch.map_or("it".to_owned(), who);
        let started = || launch.map_or("started".to_owned(), |launch| format!("{who} started as {}", launch.role));
        let event = match (&entry.event, &dispatch.stage) {
            (DispatchEvent::Entered(None), _) if row.is_ours() => return,
            (DispatchEvent::Entered(_), _) => {
                if dispatch.attempt.ordinal > 0 {
                    self.push(told(&base, EventKind::ReviewRetry, "retrying; the failure cost no round"));
                }
                told(&base, EventKind::AttemptStarted, started())
            }
            (DispatchEvent::LaneEntered(_), _) => told(&base, EventKind::LaneStarted, started()),
            (DispatchEvent::LaneEnded(result) | DispatchEvent::Reported(result), _) => {
                run_result(&base, &who, result, EventKind::LaneFailed)
            }
            (DispatchEvent::Failed(result), _) if row.is_ours() => {
                run_result(&base, &who, result, EventKind::AttemptFailed)
            }
            (DispatchEvent::Failed(result), _) => {
                let code = result.failure.as_ref().map(|failure| failure.cause.outcome().to_owned());
                Event { code, ..told(&base, EventKind::AttemptFailed, "failed") }
            }
            (
                DispatchEvent::Held(_) | DispatchEvent::StoppedByPidex | DispatchEvent::Concluded(_),
                Stage::Held(hold),
            ) => {
                let kind = if hold.kind == HoldKind::Deferred { EventKind::Deferred } else { EventKind::Hold };
                Event { code: Some(hold.kind.to_string()), ..told(&base, kind, &hold.detail.reason) }
            }
            (DispatchEvent::ResumeAuthorized { .. }, _) => told(&base, EventKind::Resumed, "a person resumed the hold"),
            (DispatchEvent::SalvageFailed(reason), _) => {
                told(&base, EventKind::ReviewTimeoutSalvageFailed, format!("not salvaged: {reason}"))
            }
            (DispatchEvent::Salvaged(salvage), _) => {
                let summary =
                    format!("committed as {:.12}; the review is still owed, as {}", salvage.commit, salvage.entry);
                Event { findings: views(&salvage.findings), ..told(&base, EventKind::ReviewTimeoutSalvage, summary) }
            }
            (DispatchEvent::Concluded(outcome), _) => conclusion(&base, outcome.conclusion(), settled),
            _ => return,
        };
        self.push(event);
        if let Some(ending) = log.ending {
            let (word, summary) = match ending {
                GateEnding::Approved => ("APPROVED", "the gate is approved"),
                GateEnding::Closed => ("CLOSED_WITH_TBR", "the budget is spent; what is left is archived"),
                GateEnding::Salvaged => ("SALVAGED", "the gate ended without a review"),
            };
            let gate_only = Event { gate: base.gate, code: Some(word.to_owned()), ..blank(row) };
            self.push(told(&gate_only, EventKind::GateEnded, summary));
        }
    }

    fn push(&mut self, event: Event) {
        self.last_sequence = self.last_sequence.saturating_add(1);
        self.events.push(Event { sequence: self.last_sequence, ..event });
    }
}

fn blank(row: &Row) -> Event {
    blank_at(&row.0.text("timestamp"))
}

fn blank_at(time: &str) -> Event {
    Event {
        sequence: 0,
        time: one_line(time, 40),
        kind: EventKind::Operator,
        gate: None,
        step: None,
        attempt: None,
        provider: None,
        code: None,
        summary: String::new(),
        usage: None,
        elapsed_ms: None,
        attention: false,
        findings: Vec::new(),
    }
}

fn told(base: &Event, kind: EventKind, summary: impl AsRef<str>) -> Event {
    let attention = matches!(kind, EventKind::Hold | EventKind::Deferred | EventKind::ReviewTimeoutSalvage);
    Event { kind, attention, summary: one_line(summary.as_ref(), SUMMARY_CHARS_MAX), ..base.clone() }
}

fn costed(event: Event, cost: Cost) -> Event {
    let usage = Some(cost.usage()).filter(|usage| *usage != Usage::NONE);
    Event { usage, elapsed_ms: Some(cost.elapsed_ms).filter(|ms| *ms > 0), ..event }
}

fn views(findings: &[Finding]) -> Vec<crate::wit::Finding> {
    findings.iter().map(Finding::view).collect()
}

fn who(launch: &Launch) -> String {
    let provider = &launch.route.provider;
    match (&launch.part, launch.parts) {
        (Some(part), _) => format!("{provider}, on part {} of {},", part.number, part.count),
        (None, Some(count)) => format!("{provider}, in {count} parts,"),
        (None, None) => provider.clone(),
    }
}

fn run_result(base: &Event, who: &str, result: &RunResult, on_failure: EventKind) -> Event {
    let event = match (&result.failure, &result.report) {
        (Some(failure), _) => Event {
            code: Some(failure.cause.outcome().to_owned()),
            ..told(base, on_failure, format!("{who} gave no result ({}): {}", failure.cause, failure.reason))
        },
        (None, report) => {
            let found = report.as_ref().map_or(0, |report| report.findings.len());
            told(base, EventKind::LaneResult, format!("{who} reported {}", counted(found, "finding")))
        }
    };
    costed(event, result.cost)
}

fn conclusion(base: &Event, conclusion: Option<Conclusion>, settlement: &Settlement) -> Event {
    let count = |keeps: fn(&Finding) -> bool| settlement.findings.iter().filter(|finding| keeps(finding)).count();
    let tally = |counts: &[(usize, &str)]| -> String {
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")).collect()
    };
    let states = tally(&[
        (count(|finding| finding.standing() == FindingState::Active), "to fix"),
        (count(|finding| finding.standing() == FindingState::Fixed), "fixed"),
        (count(|finding| finding.standing() == FindingState::Withdrawn), "withdrawn"),
        (count(|finding| finding.standing() == FindingState::Advice), "advised"),
        (count(|finding| finding.standing() == FindingState::Archived), "left open"),
        (count(Finding::is_dismissed), "dismissed earlier"),
    ]);
    let event = match conclusion {
        Some(Conclusion::Approved) => told(base, EventKind::ReviewResult, format!("approved{states}")),
        Some(Conclusion::Corrected) => {
            let what = match base.provider {
                None => "corrected by the author",
                Some(_) if settlement.changed_nothing => "answered, and changed no file",
                Some(_) => "corrected",
            };
            told(
                base,
                EventKind::CorrectionResult,
                format!("{what}{}", tally(&[(count(|finding| finding.disputed), "disputed")])),
            )
        }
        _ => told(base, EventKind::ReviewResult, format!("rejected{states}")),
    };
    let result = conclusion
        .map(|conclusion| if conclusion == Conclusion::Closed { Conclusion::ChangesRequested } else { conclusion });
    costed(
        Event { code: result.map(|result| result.to_string()), findings: views(&settlement.findings), ..event },
        settlement.cost,
    )
}
