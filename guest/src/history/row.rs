//! The rows of a stream. Their names and metadata are PIDEX's; `v`, `prev` and `detail` are ours.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::codec::Detail;
use super::event::OutcomeWord;
use crate::model::HoldId;
use crate::names::{is_identifier, normal_plan};
use crate::text::json::Object;
use crate::text::sha256;
use crate::wit::{Gate, Step};

pub const FORMAT_VERSION: u32 = 2;
pub const ROW_BYTES_MAX: usize = 32 << 20;

/// Why a row does not fit.
pub type InvalidRow = &'static str;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
pub enum Kind {
    #[serde(rename = "pipeline_started")]
    Opened,
    #[serde(rename = "plan_succeeded")]
    Succeeded,
    #[serde(rename = "plan_delivered")]
    Delivered,
    #[serde(rename = "verify_outcome")]
    Verified,
    #[serde(rename = "operator_note")]
    Note,
    #[serde(rename = "corrector_edits")]
    Edited,
    #[serde(rename = "correction_undone")]
    Undone,
    #[serde(rename = "correction_redone")]
    Redone,
    #[serde(rename = "start_reserved")]
    Reserved,
    #[serde(rename = "spawn_entered")]
    Entered,
    #[serde(rename = "spawn_accepted")]
    Accepted,
    #[serde(rename = "review_reported")]
    Reported,
    #[serde(rename = "completion_prepared")]
    Prepared,
    #[serde(rename = "spawn_returned")]
    Returned,
    #[serde(rename = "review_outcome")]
    Outcome,
    #[serde(rename = "physical_outcome")]
    Failed,
    #[serde(rename = "review_hold")]
    Held,
    #[serde(rename = "review_resume_authorized")]
    ResumeAuthorized,
    #[serde(rename = "review_resume_consumed")]
    ResumeConsumed,
    #[serde(rename = "lane_entered")]
    LaneEntered,
    #[serde(rename = "lane_outcome")]
    LaneOutcome,
    #[serde(rename = "salvage_prepared")]
    SalvagePrepared,
    #[serde(rename = "salvage_failed")]
    SalvageFailed,
    #[serde(rename = "salvage_completed")]
    Salvaged,
}

/// How a dispatch ended.
#[derive(Clone, Copy, PartialEq, Display, EnumString)]
pub enum Conclusion {
    #[strum(to_string = "APPROVED", serialize = "accepted")]
    Approved,
    #[strum(to_string = "CHANGES_REQUESTED")]
    ChangesRequested,
    #[strum(to_string = "READY_FOR_REVIEW", serialize = "SUBMITTED")]
    Corrected,
    #[strum(to_string = "closed")]
    Closed,
    #[strum(to_string = "USER_DECISION_REQUIRED")]
    Decision,
}

/// A row of ours, on its way to the stream. The history fills in its time and its link.
#[derive(Serialize)]
pub struct NewRow {
    pub timestamp: String,
    event_type: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_key: Option<String>,
    metadata: Option<Metadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<Detail>,
    v: u32,
    /// The chain's hash over all earlier rows.
    pub prev: String,
}

impl NewRow {
    pub fn new(event_type: Kind, metadata: Option<Metadata>, detail: Option<Detail>) -> Self {
        Self {
            timestamp: String::new(),
            event_type,
            project_path: None,
            pipeline_id: None,
            plan_key: None,
            metadata,
            detail,
            v: FORMAT_VERSION,
            prev: String::new(),
        }
    }

    /// Whether it only finishes what other rows began, or is the way out of a plan.
    pub fn may_use_reserve(&self) -> bool {
        matches!(self.event_type, Kind::Accepted | Kind::Returned | Kind::Outcome | Kind::Held | Kind::Succeeded)
    }

    pub fn gate(&self) -> Option<Gate> {
        self.metadata.as_ref().map(|metadata| metadata.review_gate)
    }
}

/// A stored row, ours or PIDEX's, whose free-form rows may hold anything.
pub struct Row<'a>(pub Object<'a>);

impl<'a> Row<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        Object::from_bytes(line).map(Self)
    }

    pub fn kind(&self) -> Option<Kind> {
        self.0.get("event_type").read()
    }

    pub fn is_ours(&self) -> bool {
        !self.0.get("v").is_null()
    }

    pub fn ends_pipeline(&self) -> bool {
        matches!(
            self.0.text("event_type").strip_prefix("pipeline_"),
            Some("completed" | "failed" | "aborted" | "cancelled")
        )
    }

    /// The plan that a row about the whole plan belongs to.
    pub fn plan(&self) -> Option<String> {
        normal_plan(&self.0.text("plan_key"))
    }

    /// The plan and gate that a review row belongs to.
    pub fn address(&self) -> Option<(String, Gate)> {
        if self.0.text("event_type").starts_with("pipeline_closeout_") {
            return None;
        }
        let metadata = self.0.get("metadata").object()?;
        Some((normal_plan(&metadata.text("planId"))?, metadata.get("reviewGate").read()?))
    }
}

/// Names one dispatch of a plan.
#[derive(Clone, PartialEq)]
pub struct Identity {
    pub family: String,
    pub gate: Gate,
    pub step: Step,
    pub attempt_id: String,
}

impl Identity {
    pub fn new(family: &str, gate: Gate, step: Step, attempt_id: Option<&str>) -> Option<Self> {
        let derived = || format!("attempt-{}", &sha256(format!("{family}|{gate}|{step}"))[..16]);
        let attempt_id = attempt_id.map_or_else(derived, str::to_owned);
        (is_identifier(family) && is_identifier(&attempt_id)).then(|| Self {
            family: family.to_owned(),
            gate,
            step,
            attempt_id,
        })
    }
}

/// Which attempt of a dispatch.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct AttemptNumber {
    pub generation: u32,
    pub ordinal: u8,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    run_family_id: String,
    plan_id: String,
    review_gate: Gate,
    review_mode: Step,
    attempt_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    physical_generation: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    physical_ordinal: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    physical_attempt_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intended_outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tbr_ids: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(skip_serializing)]
    verdict: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold_id: Option<HoldId>,
}

impl Metadata {
    pub fn new(plan: &str, identity: &Identity, number: AttemptNumber) -> Self {
        let mut metadata = Self {
            run_family_id: identity.family.clone(),
            plan_id: plan.to_owned(),
            review_gate: identity.gate,
            review_mode: identity.step,
            attempt_id: identity.attempt_id.clone(),
            physical_generation: Some(number.generation),
            physical_ordinal: Some(number.ordinal),
            physical_attempt_id: None,
            intended_outcome: None,
            tbr_ids: None,
            outcome: None,
            verdict: None,
            status: None,
            hold_id: None,
        };
        metadata.physical_attempt_id = Some(metadata.physical_id(number));
        metadata
    }

    pub fn identity(&self) -> Option<Identity> {
        Identity::new(&self.run_family_id, self.review_gate, self.review_mode, Some(&self.attempt_id))
    }

    /// `Ok(None)` for the older rows, which know only one attempt.
    pub fn number(&self) -> Result<Option<AttemptNumber>, InvalidRow> {
        match (self.physical_generation, self.physical_ordinal, &self.physical_attempt_id) {
            (None, None, None) => Ok(None),
            (Some(generation), Some(ordinal), Some(id))
                if *id == self.physical_id(AttemptNumber { generation, ordinal }) =>
            {
                Ok(Some(AttemptNumber { generation, ordinal }))
            }
            _ => Err("its attempt is not named correctly"),
        }
    }

    /// PIDEX may give a gate's own verdict in place of an outcome.
    pub fn outcome_word(&self) -> Option<OutcomeWord> {
        match (&self.outcome, &self.verdict) {
            (Some(outcome), None) => Some(OutcomeWord(outcome.clone())),
            (None, Some(verdict)) => {
                let approves = self.review_gate.approves(verdict)?;
                Some(if approves { Conclusion::Approved } else { Conclusion::ChangesRequested }.into())
            }
            _ => None,
        }
    }

    fn physical_id(&self, AttemptNumber { generation, ordinal }: AttemptNumber) -> String {
        let Self { run_family_id, plan_id, review_gate, review_mode, attempt_id, .. } = self;
        sha256(format!("{run_family_id}|{plan_id}|{review_gate}|{review_mode}|{attempt_id}|{generation}|{ordinal}"))
    }
}
