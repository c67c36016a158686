//! One gate's budget, as a state machine over its rows.
//!
//! Every row that we write passes through here before it is stored, so no bug elsewhere can
//! record a sixth dispatch or a third attempt.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::detail::{HoldDetail, Salvage, Subject};
use super::dispatch::{Dispatch, Stage};
use super::event::{DispatchEvent, Hold, OutcomeWord};
use super::row::{AttemptNumber, Conclusion, Identity, InvalidRow};
use crate::failure::ATTEMPTS_PER_GENERATION;
use crate::model::{CommitId, HoldId};
use crate::reply::{Finding, FindingTracker};
use crate::wit::{Error, HoldKind, Step};

#[derive(Clone, Copy, PartialEq)]
pub enum GateEnding {
    Approved,
    Closed,
    Salvaged,
}

/// Where a dispatch stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Admission {
    /// It is due.
    Allowed,
    /// It was reserved and never entered, so it may start.
    Reserved,
    EnteredUncertain,
    Accepted,
    ReturnedUncertain,
    /// Its result is recorded, and its last rows are not.
    Prepared,
    /// An attempt failed, and a retry, a salvage or a hold is due.
    Failed,
    Held,
    /// The gate has ended, in one of these three ways.
    Approved,
    Closed,
    Salvaged,
    Denied,
}

pub struct Finished {
    pub dispatch: Dispatch,
    pub conclusion: Conclusion,
    /// The ids of the findings that blocked after it.
    pub blockers: BTreeSet<String>,
    /// Those of all that it raised, answered or settled.
    pub touched: BTreeSet<String>,
}

/// An event, with its place in the history.
pub struct Entry {
    pub event: DispatchEvent,
    pub identity: Identity,
    /// `None` in PIDEX's older rows, which know only one attempt.
    pub attempt: Option<AttemptNumber>,
    pub row_number: u32,
    /// The id for a hold that PIDEX began here.
    pub stand_in_hold_id: HoldId,
}

impl Entry {
    /// For a stop of PIDEX's that has no way out.
    pub(super) fn pidex_hold(&self, kind: HoldKind, reason: &str) -> Hold {
        let detail = HoldDetail { reason: reason.to_owned(), ..HoldDetail::default() };
        Hold { id: self.stand_in_hold_id.clone(), kind, detail }
    }
}

#[derive(Default)]
pub struct GateLog {
    pub finished: Vec<Finished>,
    pub open: Option<Dispatch>,
    pub ending: Option<GateEnding>,
    pub damage: Option<Error>,
    pub tracker: FindingTracker,
    /// What the last review or the salvage saw, and the number of its row.
    pub subject: Option<Subject>,
    pub reviewed_at: u32,
    /// The number of the last row after which this gate had changed files.
    pub edited_at: u32,
    pub was_deferred: bool,
    /// It approved, and recommended another look.
    pub followup: bool,
    pub salvage_commit: Option<CommitId>,
    /// Its change cannot be corrected, so the first review is the last.
    pub has_one_review: bool,
}

impl GateLog {
    /// The finished ones in their order, then the one that is open.
    pub fn dispatches(&self) -> impl DoubleEndedIterator<Item = &Dispatch> {
        self.finished.iter().map(|finished| &finished.dispatch).chain(&self.open)
    }

    pub fn is_touched(&self) -> bool {
        self.open.is_some() || !self.finished.is_empty() || self.damage.is_some()
    }

    /// The step that is due or under way.
    pub fn step(&self) -> Option<Step> {
        if self.ending.is_some() || self.damage.is_some() {
            return None;
        }
        self.steps().get(self.finished.len()).copied()
    }

    /// The budget.
    pub fn steps(&self) -> &'static [Step] {
        if self.has_one_review { &[Step::Initial] } else { Step::VARIANTS }
    }

    /// Whether a rejection at this step ends the gate.
    pub fn is_last_review(&self, step: Step) -> bool {
        self.steps().last() == Some(&step)
    }

    pub fn stage(&self) -> Option<&Stage> {
        self.open.as_ref().map(|dispatch| &dispatch.stage)
    }

    pub fn hold(&self) -> Option<&Hold> {
        match self.stage()? {
            Stage::Held(hold) if self.damage.is_none() => Some(hold),
            _ => None,
        }
    }

    /// The findings that a successor takes up.
    pub fn left_open(&self) -> Vec<Finding> {
        let unfinished = if self.ending.is_none() { self.open.as_ref() } else { None };
        let reported = unfinished.map(Dispatch::reported_findings).unwrap_or_default();
        self.tracker.left_open(reported, unfinished.map(Dispatch::advice).unwrap_or_default())
    }

    pub fn admit(&self, identity: &Identity) -> Admission {
        match (self.ending, &self.open) {
            _ if self.damage.is_some() => Admission::Denied,
            (Some(GateEnding::Approved), _) => Admission::Approved,
            (Some(GateEnding::Closed), _) => Admission::Closed,
            (Some(GateEnding::Salvaged), _) => Admission::Salvaged,
            (None, None) if self.step() == Some(identity.step) => Admission::Allowed,
            (None, None) => Admission::Denied,
            (None, Some(open)) => match open.stage {
                Stage::Entered => Admission::EnteredUncertain,
                Stage::Returned => Admission::ReturnedUncertain,
                Stage::Held(_) => Admission::Held,
                _ if open.identity != *identity => Admission::Denied,
                Stage::Due | Stage::Authorized(_) => Admission::Allowed,
                Stage::Reserved => Admission::Reserved,
                Stage::Accepted | Stage::Reported(_) => Admission::Accepted,
                Stage::Prepared(_) => Admission::Prepared,
                Stage::Failed { .. } | Stage::Salvaging(_) => Admission::Failed,
            },
        }
    }

    pub fn apply(&mut self, entry: &Entry) -> Result<(), InvalidRow> {
        let (event, identity, attempt) = (&entry.event, entry.identity.clone(), entry.attempt);
        let is_resume = matches!(event, DispatchEvent::ResumeAuthorized { .. } | DispatchEvent::ResumeConsumed { .. });
        if self.ending.is_some() {
            return Err("it follows the gate's ending");
        }
        // The oldest PIDEX recorded only how a gate ended.
        let is_lone_outcome = matches!(event, DispatchEvent::Concluded(_)) && !self.is_touched() && attempt.is_none();
        let mut dispatch = match self.open.take() {
            Some(open) if open.identity == identity => open,
            None if is_lone_outcome || self.step() == Some(identity.step) => Dispatch::new(identity),
            open => {
                self.open = open;
                return Err("its step is not due, or belongs to another dispatch");
            }
        };
        let expected = dispatch.attempt_of(event);
        if !is_resume && (attempt.unwrap_or_default() != expected || expected.ordinal >= ATTEMPTS_PER_GENERATION) {
            return Err("its attempt is not due");
        }
        dispatch.attempt = expected;
        match event {
            DispatchEvent::Concluded(outcome) => self.conclude(dispatch, outcome, entry, is_lone_outcome)?,
            DispatchEvent::Salvaged(salvage) => self.salvage(&dispatch, salvage, entry)?,
            _ => {
                dispatch.advance(entry)?;
                self.was_deferred |= matches!(&dispatch.stage, Stage::Held(hold) if hold.kind == HoldKind::Deferred);
                self.open = Some(dispatch);
            }
        }
        Ok(())
    }

    fn conclude(
        &mut self,
        mut dispatch: Dispatch,
        outcome: &OutcomeWord,
        entry: &Entry,
        is_lone: bool,
    ) -> Result<(), InvalidRow> {
        let conclusion = outcome.conclusion().ok_or("its outcome is not known")?;
        let settlement = match std::mem::replace(&mut dispatch.stage, Stage::Due) {
            Stage::Prepared(receipt) if receipt.returned && receipt.intended == *outcome => Some(receipt.settlement),
            Stage::Returned => None,
            Stage::Due if is_lone => None,
            _ => return Err("its outcome was not prepared"),
        };
        let step = dispatch.identity.step;
        self.ending = match conclusion {
            Conclusion::Decision if settlement.is_some() => {
                dispatch.stage = Stage::Held(
                    entry.pidex_hold(HoldKind::UserDecisionRequired, "The reviewer asked for a wider scope."),
                );
                self.open = Some(dispatch);
                return Ok(());
            }
            Conclusion::Approved if step.is_review() => Some(GateEnding::Approved),
            Conclusion::Closed if self.is_last_review(step) => Some(GateEnding::Closed),
            Conclusion::ChangesRequested if !is_lone && matches!(step, Step::Initial | Step::Review1) => None,
            Conclusion::Corrected if !is_lone && !step.is_review() => None,
            _ => return Err("its outcome does not fit its step"),
        };
        if step.is_review() {
            (self.subject, self.reviewed_at) = (dispatch.subject().cloned(), entry.row_number);
        } else {
            self.edited_at = entry.row_number;
        }
        let settlement = settlement.unwrap_or_default();
        self.followup = settlement.followup;
        let blockers = settlement.findings.iter().filter(|it| it.was_blocking()).map(|it| it.id.clone()).collect();
        let touched = settlement.findings.iter().map(|it| it.id.clone()).collect();
        self.tracker.enter(settlement.findings);
        self.finished.push(Finished { dispatch, conclusion, blockers, touched });
        Ok(())
    }

    fn salvage(&mut self, dispatch: &Dispatch, salvage: &Salvage, entry: &Entry) -> Result<(), InvalidRow> {
        if !matches!(dispatch.stage, Stage::Salvaging(_)) {
            return Err("its salvage was not prepared");
        }
        (self.ending, self.salvage_commit) = (Some(GateEnding::Salvaged), Some(salvage.commit.clone()));
        (self.subject, self.reviewed_at, self.edited_at) = (salvage.left.clone(), entry.row_number, entry.row_number);
        self.tracker.enter(salvage.findings.clone());
        self.open = Some(dispatch.clone());
        Ok(())
    }
}
