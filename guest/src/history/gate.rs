//! One gate's budget, as a state machine over its rows.
//!
//! Every row that we write passes through here before it is stored, so no bug elsewhere can
//! record a sixth dispatch or a third attempt.

use super::detail::{Detail, Subject};
use super::dispatch::{Dispatch, Hold, Stage};
use super::row::{Conclusion, Identity, Kind, Metadata};
use crate::failure::ATTEMPTS_PER_GENERATION;
use crate::reply::{Book, Finding};
use crate::wit::{Admission, Error, HoldKind, Step};
use crate::words::Word;

/// Why a row does not fit.
pub type Misfit = &'static str;

#[derive(Clone, Copy, PartialEq)]
pub enum GateEnding {
    Approved,
    Closed,
    Salvaged,
}

pub struct Finished {
    pub dispatch: Dispatch,
    pub conclusion: Conclusion,
}

/// A review row, parsed.
pub struct Entry<'a> {
    pub kind: Kind,
    pub metadata: &'a Metadata,
    pub raw_metadata: &'a str,
    pub detail: Option<&'a Detail>,
    pub number: u32,
    /// The chain's hash up to this row.
    pub hash: &'a str,
}

#[derive(Default)]
pub struct GateLog {
    pub finished: Vec<Finished>,
    pub open: Option<Dispatch>,
    pub ending: Option<GateEnding>,
    pub damage: Option<Error>,
    pub book: Book,
    /// What the last review or the salvage saw, and the number of its row.
    pub subject: Option<Subject>,
    pub reviewed_at: u32,
    /// The number of the last row after which this gate had changed files.
    pub edited_at: u32,
    pub was_deferred: bool,
    /// The rows of the latest dispatch in the older form, which PIDEX sometimes wrote twice.
    recent: Option<(Identity, Vec<(Kind, String)>)>,
}

impl GateLog {
    pub fn is_touched(&self) -> bool {
        self.open.is_some() || !self.finished.is_empty() || self.damage.is_some()
    }

    /// The step that is due or under way.
    pub fn step(&self) -> Option<Step> {
        Step::ALL.get(self.finished.len()).copied().filter(|_| self.ending.is_none() && self.damage.is_none())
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
        let unfinished = self.open.as_ref().filter(|_| self.ending.is_none());
        let reported = unfinished.and_then(|dispatch| dispatch.reported.clone()).unwrap_or_default();
        self.book.left_open(reported.findings, unfinished.map(Dispatch::advice).unwrap_or_default())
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

    /// Returns false for a repeated row, which is dropped.
    pub fn apply(&mut self, entry: &Entry) -> Result<bool, Misfit> {
        let identity = entry.metadata.identity().ok_or("its identity is not well formed")?;
        let attempt = entry.metadata.number()?;
        let is_resume = matches!(entry.kind, Kind::ResumeAuthorized | Kind::ResumeConsumed);
        if attempt.is_none() && !is_resume && self.repeats(&identity, entry)? {
            return Ok(false);
        }
        if self.ending.is_some() {
            return Err("it follows the gate's ending");
        }
        // The oldest PIDEX recorded only how a gate ended.
        let is_lone_outcome = entry.kind == Kind::Outcome && !self.is_touched() && attempt.is_none();
        let mut dispatch = match self.open.take() {
            Some(open) if open.identity == identity => open,
            None if is_lone_outcome || self.step() == Some(identity.step) => Dispatch::new(identity),
            open => {
                self.open = open;
                return Err("its step is not due, or belongs to another dispatch");
            }
        };
        let expected = if entry.kind == Kind::Reserved { dispatch.next_attempt() } else { dispatch.attempt };
        if !is_resume && (attempt.unwrap_or_default() != expected || expected.ordinal >= ATTEMPTS_PER_GENERATION) {
            return Err("its attempt is not due");
        }
        dispatch.attempt = expected;
        match entry.kind {
            Kind::Outcome => self.conclude(dispatch, entry, is_lone_outcome)?,
            Kind::Salvaged => self.salvage(&dispatch, entry)?,
            _ => {
                dispatch.advance(entry)?;
                self.was_deferred |= matches!(&dispatch.stage, Stage::Held(hold) if hold.kind == HoldKind::Deferred);
                self.open = Some(dispatch);
            }
        }
        Ok(true)
    }

    fn repeats(&mut self, identity: &Identity, entry: &Entry) -> Result<bool, Misfit> {
        self.recent.take_if(|(recent, _)| recent != identity);
        let (_, rows) = self.recent.get_or_insert_with(|| (identity.clone(), Vec::new()));
        match rows.iter().find(|(kind, _)| *kind == entry.kind) {
            Some((_, metadata)) if metadata == entry.raw_metadata => return Ok(true),
            Some(_) => return Err("it repeats an earlier row with other contents"),
            None => rows.push((entry.kind, entry.raw_metadata.to_owned())),
        }
        Ok(false)
    }

    fn conclude(&mut self, mut dispatch: Dispatch, entry: &Entry, is_lone: bool) -> Result<(), Misfit> {
        let conclusion = entry.metadata.conclusion().ok_or("its outcome is not known")?;
        let spelled = entry.metadata.outcome.as_deref().unwrap_or(conclusion.word());
        let settlement = match std::mem::replace(&mut dispatch.stage, Stage::Due) {
            Stage::Prepared(receipt) if receipt.returned && receipt.intended == spelled => Some(receipt.settlement),
            Stage::Returned => None,
            Stage::Due if is_lone => None,
            _ => return Err("its outcome was not prepared"),
        };
        let step = dispatch.identity.step;
        self.ending = match conclusion {
            Conclusion::Decision if settlement.is_some() => {
                dispatch.stage = Stage::Held(Hold::foreign(
                    HoldKind::UserDecisionRequired,
                    "The reviewer asked for a wider scope.",
                    entry,
                ));
                self.open = Some(dispatch);
                return Ok(());
            }
            Conclusion::Approved if step.is_review() => Some(GateEnding::Approved),
            Conclusion::Closed if step == Step::Review2 => Some(GateEnding::Closed),
            Conclusion::ChangesRequested if !is_lone && matches!(step, Step::Initial | Step::Review1) => None,
            Conclusion::Corrected if !is_lone && !step.is_review() => None,
            _ => return Err("its outcome does not fit its step"),
        };
        if step.is_review() {
            (self.subject, self.reviewed_at) = (dispatch.subject().cloned(), entry.number);
        } else {
            self.edited_at = entry.number;
        }
        self.book.enter(settlement.unwrap_or_default().findings);
        self.finished.push(Finished { dispatch, conclusion });
        Ok(())
    }

    fn salvage(&mut self, dispatch: &Dispatch, entry: &Entry) -> Result<(), Misfit> {
        let (Stage::Salvaging(_), Some(Detail::Salvage(salvage))) = (&dispatch.stage, entry.detail) else {
            return Err("its salvage was not prepared");
        };
        self.ending = Some(GateEnding::Salvaged);
        (self.subject, self.reviewed_at, self.edited_at) = (salvage.left.clone(), entry.number, entry.number);
        self.book.enter(salvage.findings.clone());
        self.open = Some(dispatch.clone());
        Ok(())
    }
}
