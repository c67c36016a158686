//! One dispatch, as a state machine over its rows: its attempts, its lanes and its holds.

use super::detail::{Launch, Route, RunResult, Settlement, Subject};
use super::event::{DispatchEvent, Hold, OutcomeWord};
use super::gate::Entry;
use super::row::{AttemptNumber, Identity, InvalidRow};
use crate::failure::{ATTEMPTS_PER_GENERATION, Failure};
use crate::reply::{Finding, Report, union};
use crate::wit::{HoldKind, Role};

#[derive(Clone)]
pub struct Receipt {
    pub intended: OutcomeWord,
    pub archive_ids: Vec<String>,
    pub settlement: Settlement,
    pub returned: bool,
}

#[derive(Clone)]
pub enum Stage {
    /// The first attempt of a generation is due.
    Due,
    Reserved,
    Entered,
    Accepted,
    Returned,
    /// The reviewer has reported, and the adjudicator has not.
    Reported(Report),
    Prepared(Receipt),
    Failed {
        failure: Failure,
        salvage_tried: bool,
    },
    Salvaging(Failure),
    Held(Hold),
    Authorized(Hold),
}

impl Stage {
    /// An attempt has begun, and no row says how it ended.
    pub fn is_in_flight(&self) -> bool {
        matches!(self, Self::Entered | Self::Accepted | Self::Returned)
    }
}

/// What makes two lanes the same one, whose attempts are counted together.
#[derive(Clone, Copy, PartialEq)]
pub enum Seat<'a> {
    /// By its digest.
    Part(&'a str),
    /// By its provider.
    Secondary(&'a str),
    /// There is one, whichever provider fills it.
    Adjudicator,
}

impl<'a> Seat<'a> {
    pub fn of(launch: &'a Launch) -> Self {
        match &launch.part {
            Some(part) => Self::Part(&part.digest),
            None if launch.role == Role::Adjudicator => Self::Adjudicator,
            None => Self::Secondary(&launch.route.provider),
        }
    }
}

/// A part of the review, a secondary reviewer or the adjudicator, in the present generation.
#[derive(Clone)]
pub struct Lane {
    pub launch: Launch,
    pub attempts: u8,
    /// The dispatch's attempt in which it last started.
    pub started_in: AttemptNumber,
    /// `None` while it runs.
    pub result: Option<Result<Report, Failure>>,
}

#[derive(Clone)]
pub struct Dispatch {
    pub identity: Identity,
    pub attempt: AttemptNumber,
    pub stage: Stage,
    /// The latest attempt, unless PIDEX or an author made it.
    pub launch: Option<Launch>,
    pub route: Option<Route>,
    pub timeouts: u32,
    /// Files that appeared during its failed attempts. Its later attempts do not see them.
    pub leftovers: Vec<String>,
    pub answer: Option<String>,
    pub lanes: Vec<Lane>,
    /// The reviewer's report, while it waits for the adjudicator.
    pub reported: Option<Report>,
}

impl Dispatch {
    pub fn lane(&self, seat: Seat) -> Option<&Lane> {
        self.lanes.iter().find(|lane| Seat::of(&lane.launch) == seat)
    }

    /// The parts that the present attempt has started.
    pub fn started_parts(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| lane.launch.part.is_some() && lane.started_in == self.attempt)
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.launch.as_ref()?.subject.as_ref()
    }

    /// The attempt that a reservation would begin now.
    pub fn next_attempt(&self) -> AttemptNumber {
        let is_retry = matches!(self.stage, Stage::Failed { .. });
        AttemptNumber { ordinal: self.attempt.ordinal + u8::from(is_retry), ..self.attempt }
    }

    /// The attempt that this event would belong to.
    pub fn attempt_of(&self, event: &DispatchEvent) -> AttemptNumber {
        if matches!(event, DispatchEvent::Reserved) { self.next_attempt() } else { self.attempt }
    }

    /// What the secondary lanes have reported.
    pub fn advice(&self) -> Vec<Finding> {
        self.reports_of(Role::Secondary).flat_map(|report| report.findings.clone()).collect()
    }

    /// What the reviewer, or those of its parts that finished, reported in a round that has not ended.
    pub fn reported_findings(&self) -> Vec<Finding> {
        let of_parts = || union(self.reports_of(Role::Reviewer).cloned().collect(), &[]);
        self.reported.clone().unwrap_or_else(of_parts).findings
    }

    fn reports_of(&self, role: Role) -> impl Iterator<Item = &Report> {
        let lanes = self.lanes.iter().filter(move |lane| lane.launch.role == role);
        lanes.filter_map(|lane| lane.result.as_ref()?.as_ref().ok())
    }

    pub(super) fn new(identity: Identity) -> Self {
        Self {
            identity,
            attempt: AttemptNumber::default(),
            stage: Stage::Due,
            launch: None,
            route: None,
            timeouts: 0,
            leftovers: Vec::new(),
            answer: None,
            lanes: Vec::new(),
            reported: None,
        }
    }

    pub(super) fn advance(&mut self, entry: &Entry) -> Result<(), InvalidRow> {
        use {DispatchEvent as Event, Stage::*};
        self.stage = match (std::mem::replace(&mut self.stage, Due), &entry.event) {
            (Due | Failed { .. }, Event::Reserved) => {
                self.launch = None;
                Reserved
            }
            (Reserved, Event::Entered(launch)) => {
                if let Some(launch) = launch {
                    self.route = Some(launch.route.clone());
                    self.launch = Some(launch.clone());
                }
                Entered
            }
            (Entered, Event::Accepted) => Accepted,
            (Accepted, Event::Returned) => Returned,
            (Accepted | Returned, Event::Reported(result)) => {
                self.reported.clone_from(&result.report);
                Reported(result.report.clone().ok_or("it has no report")?)
            }
            // Only we complete an attempt that has returned: it was adopted after a crash.
            (Returned, Event::Prepared { intended, archive_ids, settlement: settlement @ Some(_) })
            | (Accepted | Reported(_), Event::Prepared { intended, archive_ids, settlement }) => Prepared(Receipt {
                intended: intended.clone(),
                archive_ids: archive_ids.clone(),
                settlement: settlement.clone().unwrap_or_default(),
                returned: false,
            }),
            (Prepared(receipt), Event::Returned) if !receipt.returned => {
                Prepared(Receipt { returned: true, ..receipt })
            }
            (Entered | Returned, Event::Failed(result)) => {
                let failure = result.failure.clone().ok_or("it names no failure")?;
                self.leftovers.extend_from_slice(&failure.created);
                self.timeouts += u32::from(failure.cause.is_timeout());
                Failed { failure, salvage_tried: false }
            }
            (Held(_) | Prepared(_), Event::Held(_)) => return Err("it is out of order"),
            // A hold may come before any attempt, as when a verify command destroys work.
            (_, Event::Held(hold)) => Held(hold.clone()),
            (Failed { .. }, Event::StoppedByPidex) => {
                Held(entry.pidex_hold(self.exhausted(), "Its attempts under PIDEX failed."))
            }
            (Accepted, Event::StoppedByPidex) => {
                Held(entry.pidex_hold(self.exhausted(), "It was aborted under PIDEX."))
            }
            (Held(hold), Event::ResumeAuthorized { hold_id, answer }) if *hold_id == hold.id => {
                self.answer = answer.clone().or(self.answer.take());
                Authorized(hold)
            }
            (Authorized(hold), Event::ResumeConsumed { hold_id }) if *hold_id == hold.id => self.next_generation(&hold),
            (Failed { failure, salvage_tried: false }, Event::SalvagePrepared) => Salvaging(failure),
            (Failed { failure, salvage_tried: false } | Salvaging(failure), Event::SalvageFailed(_)) => {
                Failed { failure, salvage_tried: true }
            }
            (stage @ (Accepted | Returned | Reported(_)), Event::LaneEntered(launch)) => {
                self.enter_lane(launch)?;
                stage
            }
            (stage @ (Accepted | Returned | Reported(_)), Event::LaneEnded(result)) => {
                self.end_lane(result)?;
                stage
            }
            _ => return Err("it is out of order"),
        };
        Ok(())
    }

    fn exhausted(&self) -> HoldKind {
        if self.identity.step.is_review() { HoldKind::PrimaryReviewUnavailable } else { HoldKind::EssentialHold }
    }

    fn next_generation(&mut self, hold: &Hold) -> Stage {
        self.attempt = AttemptNumber { generation: self.attempt.generation + 1, ordinal: 0 };
        if hold.detail.frees_route {
            self.route = None;
        }
        // After a breach of the fence, nothing that was said about the files can be trusted.
        if hold.kind == HoldKind::WriteFence {
            self.lanes.clear();
            self.reported = None;
        }
        self.lanes.retain(|lane| matches!(lane.result, Some(Ok(_))));
        self.reported.clone().map_or(Stage::Due, Stage::Reported)
    }

    fn enter_lane(&mut self, launch: &Launch) -> Result<(), InvalidRow> {
        let known = self.lanes.iter().position(|lane| Seat::of(&lane.launch) == Seat::of(launch));
        let attempts = match known.map(|index| self.lanes.remove(index)) {
            None => 1,
            Some(Lane { result: Some(Err(_)), attempts, .. }) if attempts < ATTEMPTS_PER_GENERATION => attempts + 1,
            Some(_) => return Err("its lane has no attempt left"),
        };
        self.lanes.push(Lane { launch: launch.clone(), attempts, started_in: self.attempt, result: None });
        Ok(())
    }

    fn end_lane(&mut self, result: &RunResult) -> Result<(), InvalidRow> {
        let is_running = |lane: &&mut Lane| lane.result.is_none() && result.token.as_ref() == Some(&lane.launch.token);
        let lane = self.lanes.iter_mut().find(is_running).ok_or("its lane is not running")?;
        let ended = result.report.clone().map(Ok).or(result.failure.clone().map(Err));
        lane.result = Some(ended.ok_or("its lane has no result")?);
        Ok(())
    }
}

impl Lane {
    pub fn failure(&self) -> Option<&Failure> {
        self.result.as_ref()?.as_ref().err()
    }
}
