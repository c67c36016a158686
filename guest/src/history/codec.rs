//! Events to and from rows. All that is odd about the rows that PIDEX wrote ends here.

use serde::{Deserialize, Serialize};

use super::detail::{
    CorrectorEdits, Cost, HoldDetail, Launch, Opening, RunResult, Salvage, Settlement, Undo, Verification,
};
use super::event::{DispatchEvent, Hold, OutcomeWord, PlanEvent};
use super::row::{Identity, InvalidRow, Kind, Metadata};
use crate::failure::{Cause, Failure};
use crate::wit::Moment;

/// What a row of ours holds beyond PIDEX's fields. This is the stored format.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Detail {
    Opening(Opening),
    Verification(Verification),
    Launch(Launch),
    Result(RunResult),
    Settlement(Settlement),
    Hold(HoldDetail),
    Salvage(Salvage),
    Edits(CorrectorEdits),
    Undo(Undo),
    /// A successor's id, a commit, a person's answer, a reason or an operator's note.
    Text(String),
}

pub fn encode_plan_event(event: PlanEvent) -> (Kind, Option<Detail>) {
    match event {
        PlanEvent::Opened(opening) => (Kind::Opened, opening.map(|opening| Detail::Opening(*opening))),
        PlanEvent::Succeeded(successor) => (Kind::Succeeded, Some(Detail::Text(successor.into()))),
        PlanEvent::Delivered(commit) => (Kind::Delivered, Some(Detail::Text(commit.into()))),
        PlanEvent::Verified(verification) => (Kind::Verified, Some(Detail::Verification(verification))),
        PlanEvent::Noted(note) => (Kind::Note, Some(Detail::Text(note))),
        PlanEvent::Edited(edits) => (Kind::Edited, Some(Detail::Edits(edits))),
        PlanEvent::Undone(undo) => (Kind::Undone, Some(Detail::Undo(undo))),
        PlanEvent::Redone => (Kind::Redone, None),
    }
}

/// `None` for any other row, of which PIDEX writes many.
pub fn decode_plan_event(kind: Kind, detail: Option<Detail>) -> Option<PlanEvent> {
    Some(match (kind, detail) {
        (Kind::Opened, Some(Detail::Opening(opening))) => PlanEvent::Opened(Some(opening.into())),
        (Kind::Opened, None) => PlanEvent::Opened(None),
        (Kind::Succeeded, Some(Detail::Text(successor))) => PlanEvent::Succeeded(successor.into()),
        (Kind::Delivered, Some(Detail::Text(commit))) => PlanEvent::Delivered(commit.into()),
        (Kind::Verified, Some(Detail::Verification(verification))) => PlanEvent::Verified(verification),
        (Kind::Note, Some(Detail::Text(note))) => PlanEvent::Noted(note),
        (Kind::Edited, Some(Detail::Edits(edits))) => PlanEvent::Edited(edits),
        (Kind::Undone, Some(Detail::Undo(undo))) => PlanEvent::Undone(undo),
        (Kind::Redone, None) => PlanEvent::Redone,
        _ => return None,
    })
}

/// Also fills in the fields that PIDEX keeps in the metadata.
pub fn encode(event: DispatchEvent, metadata: &mut Metadata) -> (Kind, Option<Detail>) {
    match event {
        DispatchEvent::Reserved => (Kind::Reserved, None),
        DispatchEvent::Entered(launch) => (Kind::Entered, launch.map(Detail::Launch)),
        DispatchEvent::Accepted => (Kind::Accepted, None),
        DispatchEvent::Returned => (Kind::Returned, None),
        DispatchEvent::Reported(result) => (Kind::Reported, Some(Detail::Result(result))),
        DispatchEvent::Prepared { intended, archive_ids, settlement } => {
            metadata.intended_outcome = Some(intended.0);
            metadata.tbr_ids = Some(archive_ids);
            (Kind::Prepared, settlement.map(Detail::Settlement))
        }
        DispatchEvent::Concluded(outcome) => {
            metadata.outcome = Some(outcome.0);
            (Kind::Outcome, None)
        }
        DispatchEvent::Failed(result) => {
            metadata.outcome = result.failure.as_ref().map(|failure| failure.cause.outcome().to_owned());
            (Kind::Failed, Some(Detail::Result(result)))
        }
        DispatchEvent::Held(Hold { id, kind, detail }) => {
            metadata.status = Some(kind.to_string());
            metadata.hold_id = Some(id);
            (Kind::Held, Some(Detail::Hold(detail)))
        }
        DispatchEvent::StoppedByPidex => (Kind::Held, None),
        DispatchEvent::ResumeAuthorized { hold_id, answer } => {
            metadata.hold_id = Some(hold_id);
            (Kind::ResumeAuthorized, answer.map(Detail::Text))
        }
        DispatchEvent::ResumeConsumed { hold_id } => {
            metadata.hold_id = Some(hold_id);
            (Kind::ResumeConsumed, None)
        }
        DispatchEvent::LaneEntered(launch) => (Kind::LaneEntered, Some(Detail::Launch(launch))),
        DispatchEvent::LaneEnded(result) => (Kind::LaneOutcome, Some(Detail::Result(result))),
        DispatchEvent::SalvagePrepared => (Kind::SalvagePrepared, None),
        DispatchEvent::SalvageFailed(reason) => (Kind::SalvageFailed, Some(Detail::Text(reason))),
        DispatchEvent::Salvaged(salvage) => (Kind::Salvaged, Some(Detail::Salvage(salvage))),
    }
}

pub fn decode(kind: Kind, metadata: &Metadata, detail: Option<Detail>) -> Result<DispatchEvent, InvalidRow> {
    let hold_id = || metadata.hold_id.clone().ok_or("its hold has no id");
    let prepared = |settlement| DispatchEvent::Prepared {
        intended: OutcomeWord(metadata.intended_outcome.clone().unwrap_or_default()),
        archive_ids: metadata.tbr_ids.clone().unwrap_or_default(),
        settlement,
    };
    Ok(match (kind, detail) {
        (Kind::Reserved, None) => DispatchEvent::Reserved,
        (Kind::Entered, None) => DispatchEvent::Entered(None),
        (Kind::Entered, Some(Detail::Launch(launch))) => DispatchEvent::Entered(Some(launch)),
        (Kind::Accepted, None) => DispatchEvent::Accepted,
        (Kind::Returned, None) => DispatchEvent::Returned,
        (Kind::Reported, Some(Detail::Result(result))) => DispatchEvent::Reported(result),
        (Kind::Prepared, None) => prepared(None),
        (Kind::Prepared, Some(Detail::Settlement(settlement))) => prepared(Some(settlement)),
        (Kind::Outcome, None) => DispatchEvent::Concluded(metadata.outcome_word().ok_or("its outcome is not known")?),
        (Kind::Failed, None) => DispatchEvent::Failed(failed_under_pidex(metadata)?),
        (Kind::Failed, Some(Detail::Result(result))) => DispatchEvent::Failed(result),
        (Kind::Held, None) => DispatchEvent::StoppedByPidex,
        (Kind::Held, Some(Detail::Hold(detail))) => DispatchEvent::Held(Hold {
            id: hold_id()?,
            kind: metadata
                .status
                .as_deref()
                .and_then(|word| word.parse().ok())
                .ok_or("its hold is of no known kind")?,
            detail,
        }),
        (Kind::ResumeAuthorized, None) => DispatchEvent::ResumeAuthorized { hold_id: hold_id()?, answer: None },
        (Kind::ResumeAuthorized, Some(Detail::Text(answer))) => {
            DispatchEvent::ResumeAuthorized { hold_id: hold_id()?, answer: Some(answer) }
        }
        (Kind::ResumeConsumed, None) => DispatchEvent::ResumeConsumed { hold_id: hold_id()? },
        (Kind::LaneEntered, Some(Detail::Launch(launch))) => DispatchEvent::LaneEntered(launch),
        (Kind::LaneOutcome, Some(Detail::Result(result))) => DispatchEvent::LaneEnded(result),
        (Kind::SalvagePrepared, None) => DispatchEvent::SalvagePrepared,
        (Kind::SalvageFailed, Some(Detail::Text(reason))) => DispatchEvent::SalvageFailed(reason),
        (Kind::Salvaged, Some(Detail::Salvage(salvage))) => DispatchEvent::Salvaged(salvage),
        _ => return Err("its detail does not fit its kind"),
    })
}

fn failed_under_pidex(metadata: &Metadata) -> Result<RunResult, InvalidRow> {
    let known = [Cause::Launch, Cause::Transient, Cause::Timeout, Cause::TurnLimit, Cause::Malformed];
    let cause = known.into_iter().find(|cause| metadata.outcome.as_deref() == Some(cause.outcome()));
    let long_ago = Moment { unix_ms: 0, utc_offset_seconds: 0 };
    let failure = Failure::new(cause.ok_or("its outcome is not known")?, "it failed under PIDEX", long_ago);
    Ok(RunResult { token: None, cost: Cost::default(), report: None, failure: Some(failure) })
}

/// The rows of a gate's latest dispatch in the older form, which PIDEX sometimes wrote twice.
#[derive(Default)]
pub struct Repeats(Option<(Identity, Vec<(Kind, String)>)>);

impl Repeats {
    /// Remembers a row, and says whether it has been seen before.
    pub fn has_seen(&mut self, identity: &Identity, kind: Kind, metadata: &str) -> Result<bool, InvalidRow> {
        self.0.take_if(|(recent, _)| recent != identity);
        let (_, rows) = self.0.get_or_insert_with(|| (identity.clone(), Vec::new()));
        match rows.iter().find(|(seen, _)| *seen == kind) {
            Some((_, seen)) if seen == metadata => return Ok(true),
            Some(_) => return Err("it repeats an earlier row with other contents"),
            None => rows.push((kind, metadata.to_owned())),
        }
        Ok(false)
    }
}
