//! One dispatch, as a state machine over its rows: its attempts, its lanes and its holds.

use super::detail::{Detail, HoldDetail, Launch, Route, Settlement, Subject};
use super::gate::{Entry, Misfit};
use super::row::{AttemptNumber, Identity, Kind};
use crate::failure::{ATTEMPTS_PER_GENERATION, Cause, Failure};
use crate::reply::{Finding, Report};
use crate::wit::{HoldKind, Moment, Role};
use crate::words::Word;

#[derive(Clone)]
pub struct Hold {
    pub id: String,
    pub kind: HoldKind,
    pub detail: HoldDetail,
}

#[derive(Clone)]
pub struct Receipt {
    /// As it was spelled, which the outcome must repeat.
    pub intended: String,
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

/// A secondary reviewer or the adjudicator, in the present generation.
#[derive(Clone)]
pub struct Lane {
    pub launch: Launch,
    pub attempts: u8,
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
    pub fn lane(&self, role: Role, provider: &str) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.is(role, provider))
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.launch.as_ref()?.subject.as_ref()
    }

    /// The attempt that a reservation would begin now.
    pub fn next_attempt(&self) -> AttemptNumber {
        let is_retry = matches!(self.stage, Stage::Failed { .. });
        AttemptNumber { ordinal: self.attempt.ordinal + u8::from(is_retry), ..self.attempt }
    }

    /// What the secondary lanes have reported.
    pub fn advice(&self) -> Vec<Finding> {
        let secondary = self.lanes.iter().filter(|lane| lane.launch.role == Role::Secondary);
        secondary
            .filter_map(|lane| lane.result.as_ref()?.as_ref().ok())
            .flat_map(|report| report.findings.clone())
            .collect()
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

    pub(super) fn advance(&mut self, entry: &Entry) -> Result<(), Misfit> {
        use Stage::*;
        let Entry { kind, metadata, detail, .. } = *entry;
        let names = |hold: &Hold| metadata.hold_id.as_ref() == Some(&hold.id);
        self.stage = match (std::mem::replace(&mut self.stage, Due), kind, detail) {
            (Due | Failed { .. }, Kind::Reserved, _) => {
                self.launch = None;
                Reserved
            }
            (Reserved, Kind::Entered, _) => {
                if let Some(Detail::Launch(launch)) = detail {
                    (self.route, self.launch) = (Some(launch.route.clone()), Some(launch.clone()));
                }
                Entered
            }
            (Entered, Kind::Accepted, _) => Accepted,
            (Accepted, Kind::Returned, _) => Returned,
            (Accepted | Returned, Kind::Reported, Some(Detail::Result(result))) => {
                self.reported.clone_from(&result.report);
                Reported(result.report.clone().ok_or("it has no report")?)
            }
            // Only we complete an attempt that has returned: it was adopted after a crash.
            (Returned, Kind::Prepared, Some(_)) | (Accepted | Reported(_), Kind::Prepared, _) => Prepared(Receipt {
                intended: metadata.intended_outcome.clone().unwrap_or_default(),
                archive_ids: metadata.tbr_ids.clone().unwrap_or_default(),
                settlement: if let Some(Detail::Settlement(settlement)) = detail {
                    settlement.clone()
                } else {
                    Settlement::default()
                },
                returned: false,
            }),
            (Prepared(receipt), Kind::Returned, _) if !receipt.returned => {
                Prepared(Receipt { returned: true, ..receipt })
            }
            (Entered | Returned, Kind::Failed, _) => {
                let failure = failure_in(entry)?;
                self.leftovers.extend_from_slice(&failure.created);
                self.timeouts += u32::from(failure.cause.is_timeout());
                Failed { failure, salvage_tried: false }
            }
            (Held(_) | Prepared(_), Kind::Held, _) => return Err("it is out of order"),
            // A hold may come before any attempt, as when a verify command destroys work.
            (_, Kind::Held, Some(Detail::Hold(detail))) => Held(Hold {
                id: metadata.hold_id.clone().ok_or("its hold has no id")?,
                kind: metadata.status.as_deref().and_then(HoldKind::from_word).ok_or("its hold is of no known kind")?,
                detail: detail.clone(),
            }),
            (Failed { .. }, Kind::Held, None) => {
                Held(Hold::foreign(self.exhausted(), "Its attempts under PIDEX failed.", entry))
            }
            (Accepted, Kind::Held, None) => Held(Hold::foreign(self.exhausted(), "It was aborted under PIDEX.", entry)),
            (Held(hold), Kind::ResumeAuthorized, _) if names(&hold) => {
                if let Some(Detail::Text(answer)) = detail {
                    self.answer = Some(answer.clone());
                }
                Authorized(hold)
            }
            (Authorized(hold), Kind::ResumeConsumed, _) if names(&hold) => self.next_generation(&hold),
            (Failed { failure, salvage_tried: false }, Kind::SalvagePrepared, _) => Salvaging(failure),
            (Failed { failure, salvage_tried: false } | Salvaging(failure), Kind::SalvageFailed, _) => {
                Failed { failure, salvage_tried: true }
            }
            (stage @ (Accepted | Returned | Reported(_)), Kind::LaneEntered | Kind::LaneOutcome, Some(detail)) => {
                self.advance_lane(detail)?;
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
        self.route.take_if(|_| hold.detail.frees_route);
        // After a breach of the fence, nothing that was said about the files can be trusted.
        let is_void = hold.kind == HoldKind::WriteFence;
        self.lanes.retain(|lane| !is_void && matches!(lane.result, Some(Ok(_))));
        self.reported.take_if(|_| is_void);
        self.reported.clone().map_or(Stage::Due, Stage::Reported)
    }

    fn advance_lane(&mut self, detail: &Detail) -> Result<(), Misfit> {
        match detail {
            Detail::Launch(launch) => {
                let known = self.lanes.iter().position(|lane| lane.is(launch.role, &launch.route.provider));
                let attempts = match known.map(|index| self.lanes.remove(index)) {
                    None => 1,
                    Some(Lane { result: Some(Err(_)), attempts, .. }) if attempts < ATTEMPTS_PER_GENERATION => {
                        attempts + 1
                    }
                    Some(_) => return Err("its lane has no attempt left"),
                };
                self.lanes.push(Lane { launch: launch.clone(), attempts, result: None });
            }
            Detail::Result(result) => {
                let is_running =
                    |lane: &&mut Lane| lane.result.is_none() && result.token.as_ref() == Some(&lane.launch.token);
                let lane = self.lanes.iter_mut().find(is_running).ok_or("its lane is not running")?;
                let ended = result.report.clone().map(Ok).or(result.failure.clone().map(Err));
                lane.result = Some(ended.ok_or("its lane has no result")?);
            }
            _ => return Err("it does not describe a lane"),
        }
        Ok(())
    }
}

impl Lane {
    fn is(&self, role: Role, provider: &str) -> bool {
        // There is one adjudicator, whichever provider fills the seat.
        self.launch.role == role && (role == Role::Adjudicator || self.launch.route.provider == provider)
    }
}

impl Hold {
    /// For a stop of PIDEX's that has no id and no way out.
    pub(super) fn foreign(kind: HoldKind, reason: &str, entry: &Entry) -> Self {
        let id = entry.metadata.hold_id.clone().unwrap_or_else(|| format!("hold-{}", &entry.hash[..32]));
        Self { id, kind, detail: HoldDetail { reason: reason.to_owned(), ..HoldDetail::default() } }
    }
}

fn failure_in(entry: &Entry) -> Result<Failure, Misfit> {
    if let Some(Detail::Result(result)) = entry.detail {
        return result.failure.clone().ok_or("it names no failure");
    }
    let known = [Cause::Launch, Cause::Crash, Cause::Timeout, Cause::TurnLimit, Cause::Malformed];
    let cause = known.into_iter().find(|cause| entry.metadata.outcome.as_deref() == Some(cause.outcome()));
    let cause = cause.ok_or("its outcome is not known")?;
    Ok(Failure::new(cause, "it failed under PIDEX", Moment { unix_ms: 0, utc_offset_seconds: 0 }))
}
