//! What can happen to a plan. The budget is a state machine over these, and `codec` spells them as rows.

use super::detail::{CorrectorEdits, HoldDetail, Launch, Opening, RunResult, Salvage, Settlement, Undo, Verification};
use super::row::Conclusion;
use crate::model::{CommitId, HoldId, PlanId};
use crate::wit::HoldKind;

pub enum PlanEvent {
    /// `None` if PIDEX opened it.
    Opened(Option<Box<Opening>>),
    Succeeded(PlanId),
    /// Its change ends at this commit.
    Delivered(CommitId),
    Verified(Verification),
    Noted(String),
    Edited(CorrectorEdits),
    Undone(Undo),
    /// The last undo is taken back.
    Redone,
}

/// A step of one dispatch.
pub enum DispatchEvent {
    /// An attempt is spent from here on.
    Reserved,
    /// Its process is about to start. There is no launch if the author or PIDEX makes the attempt.
    Entered(Option<Launch>),
    /// Its process has started.
    Accepted,
    /// Its process has ended.
    Returned,
    /// The reviewer has a result, and the adjudicator is still to come.
    Reported(RunResult),
    /// The result is known, and its findings are still to be archived.
    Prepared {
        intended: OutcomeWord,
        archive_ids: Vec<String>,
        /// PIDEX records none.
        settlement: Option<Settlement>,
    },
    Concluded(OutcomeWord),
    Failed(RunResult),
    Held(Hold),
    /// PIDEX stopped, and recorded neither a reason nor a way out.
    StoppedByPidex,
    ResumeAuthorized {
        hold_id: HoldId,
        answer: Option<String>,
    },
    ResumeConsumed {
        hold_id: HoldId,
    },
    LaneEntered(Launch),
    LaneEnded(RunResult),
    SalvagePrepared,
    SalvageFailed(String),
    Salvaged(Salvage),
}

#[derive(Clone)]
pub struct Hold {
    pub id: HoldId,
    pub kind: HoldKind,
    pub detail: HoldDetail,
}

/// A conclusion as it was spelled. PIDEX has several spellings, and an outcome must repeat its receipt's.
#[derive(Clone, PartialEq)]
pub struct OutcomeWord(pub String);

impl OutcomeWord {
    pub fn conclusion(&self) -> Option<Conclusion> {
        self.0.parse().ok()
    }
}

impl From<Conclusion> for OutcomeWord {
    fn from(conclusion: Conclusion) -> Self {
        Self(conclusion.to_string())
    }
}
