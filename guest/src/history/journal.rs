//! The history, told as events for people and outside supervisors.

use super::detail::{Cost, Detail, RunResult, Settlement};
use super::dispatch::Stage;
use super::gate::{Entry, GateEnding, GateLog};
use super::row::{Conclusion, Kind, Row};
use crate::clock::timestamp;
use crate::reply::Finding;
use crate::text::{counted, one_line};
use crate::wit::{Event, EventKind, FindingState, Hold, HoldKind, Moment, Usage};

const SUMMARY_CHARS_MAX: usize = 1200;

#[derive(Default)]
pub struct Journal {
    pub events: Vec<Event>,
}

/// What an outcome row takes out of the gate's state, and its event still needs.
pub struct Before(Option<Settlement>);

impl Before {
    pub fn of(log: &GateLog, kind: Kind) -> Self {
        match log.stage() {
            Some(Stage::Prepared(receipt)) if kind == Kind::Outcome => Self(Some(receipt.settlement.clone())),
            _ => Self(None),
        }
    }
}

impl Journal {
    pub fn usage(&self) -> Usage {
        self.events.iter().filter_map(|event| event.usage).fold(Usage::NONE, Usage::plus)
    }

    /// An errand has no rows, and a person must still be told of its hold.
    pub fn note_errand_hold(&mut self, hold: &Hold, usage: Usage, now: Moment) {
        let base = Event { code: Some(hold.kind.to_string()), usage: Some(usage), ..blank_at(&timestamp(now.unix_ms)) };
        self.push(told(&base, EventKind::Hold, &hold.reason));
    }

    pub(super) fn note_plan_row(&mut self, row: &Row, detail: Option<&Detail>) {
        let base = blank(row);
        let event = match (row.kind(), detail) {
            (Some(Kind::Opened), Some(Detail::Opening(opening))) => Event {
                findings: views(&opening.carried),
                ..match &opening.predecessor {
                    Some(predecessor) => told(&base, EventKind::PlanOpened, format!("opened to follow {predecessor}")),
                    None if self.events.is_empty() => told(&base, EventKind::PlanOpened, "opened"),
                    None => told(&base, EventKind::PlanOpened, "taken over from PIDEX"),
                }
            },
            (Some(Kind::Opened), _) => told(&base, EventKind::PlanOpened, "opened by PIDEX"),
            (Some(Kind::Succeeded), Some(Detail::Text(id))) => {
                told(&base, EventKind::PlanSucceeded, format!("closed; {id} follows it"))
            }
            (Some(Kind::Note), Some(Detail::Text(note))) => told(&base, EventKind::Operator, note),
            (_, Some(Detail::Verification(run))) => {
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
            _ => return,
        };
        self.push(event);
    }

    pub(super) fn note_review_row(&mut self, row: &Row, entry: &Entry, log: &GateLog, before: Before) {
        let Some(dispatch) = log.open.as_ref().or(log.finished.last().map(|finished| &finished.dispatch)) else {
            return;
        };
        let lane_token = match entry.detail {
            Some(Detail::Launch(launch)) => Some(&launch.token),
            Some(Detail::Result(result)) => result.token.as_ref(),
            _ => None,
        };
        let lane = dispatch.lanes.iter().map(|lane| &lane.launch).find(|launch| Some(&launch.token) == lane_token);
        let launch = lane.or(dispatch.launch.as_ref());
        let base = Event {
            gate: Some(dispatch.identity.gate),
            step: Some(dispatch.identity.step),
            attempt: launch.map(|launch| launch.token.clone()),
            provider: launch.map(|launch| launch.route.provider.clone()),
            ..blank(row)
        };
        let started = || {
            launch
                .map_or("started".to_owned(), |launch| format!("{} started as {}", launch.route.provider, launch.role))
        };
        let event = match (entry.kind, entry.detail, &dispatch.stage) {
            (Kind::Entered, ..) if launch.is_none() && row.is_ours() => return,
            (Kind::Entered, ..) => {
                if dispatch.attempt.ordinal > 0 {
                    self.push(told(&base, EventKind::ReviewRetry, "retrying; the failure cost no round"));
                }
                told(&base, EventKind::AttemptStarted, started())
            }
            (Kind::LaneEntered, ..) => told(&base, EventKind::LaneStarted, started()),
            (Kind::LaneOutcome | Kind::Reported, Some(Detail::Result(result)), _) => {
                run_result(&base, result, EventKind::LaneFailed)
            }
            (Kind::Failed, Some(Detail::Result(result)), _) => run_result(&base, result, EventKind::AttemptFailed),
            (Kind::Failed, ..) => {
                Event { code: entry.metadata.outcome.clone(), ..told(&base, EventKind::AttemptFailed, "failed") }
            }
            (Kind::Held | Kind::Outcome, _, Stage::Held(hold)) => {
                let kind = if hold.kind == HoldKind::Deferred { EventKind::Deferred } else { EventKind::Hold };
                Event { code: Some(hold.kind.to_string()), ..told(&base, kind, &hold.detail.reason) }
            }
            (Kind::ResumeAuthorized, ..) => told(&base, EventKind::Resumed, "a person resumed the hold"),
            (Kind::SalvageFailed, Some(Detail::Text(reason)), _) => {
                told(&base, EventKind::ReviewTimeoutSalvageFailed, format!("not salvaged: {reason}"))
            }
            (Kind::Salvaged, Some(Detail::Salvage(salvage)), _) => {
                let summary =
                    format!("committed as {:.12}; the review is still owed, as {}", salvage.commit, salvage.entry);
                Event { findings: views(&salvage.findings), ..told(&base, EventKind::ReviewTimeoutSalvage, summary) }
            }
            (Kind::Outcome, ..) => conclusion(&base, entry.metadata.conclusion(), &before.0.unwrap_or_default()),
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
        self.events.push(Event { sequence: self.events.len() as u32 + 1, ..event });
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

fn run_result(base: &Event, result: &RunResult, on_failure: EventKind) -> Event {
    let provider = base.provider.as_deref().unwrap_or("it");
    let event = match (&result.failure, &result.report) {
        (Some(failure), _) => Event {
            code: Some(failure.cause.outcome().to_owned()),
            ..told(base, on_failure, format!("{provider} gave no result ({}): {}", failure.cause, failure.reason))
        },
        (None, report) => {
            let found = report.as_ref().map_or(0, |report| report.findings.len());
            told(base, EventKind::LaneResult, format!("{provider} reported {}", counted(found, "finding")))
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
        (count(|finding| finding.state == FindingState::Active), "to fix"),
        (count(|finding| finding.state == FindingState::Fixed), "fixed"),
        (count(|finding| finding.state == FindingState::Withdrawn), "withdrawn"),
        (count(|finding| finding.state == FindingState::Advice), "advised"),
        (count(|finding| finding.state == FindingState::Archived), "archived"),
    ]);
    let event = match conclusion {
        Some(Conclusion::Approved) => told(base, EventKind::ReviewResult, format!("approved{states}")),
        Some(Conclusion::Corrected) => {
            let by = if base.provider.is_some() { "" } else { " by the author" };
            told(
                base,
                EventKind::CorrectionResult,
                format!("corrected{by}{}", tally(&[(count(|finding| finding.disputed), "disputed")])),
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
