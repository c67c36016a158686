//! The types of the component's interface. The `wit` folder documents them.

#![allow(clippy::derivable_impls, reason = "the types are generated")]

mod word;

#[allow(unsafe_code)]
pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "policy",
        additional_derives: [PartialEq],
    });
}

use self::bindings::exports::review_budget::policy;
pub use self::word::Word;
pub use policy::actions::{
    Action, Append, Audit, EndedJob, FileRequest, FileSearch, FoundFile, GuardedFile, Job, KeptSandbox, Launch,
    LaunchFailure, NewCommit, Outlook, Part, ProviderLimit, Reply, Restoration, Snapshot, SnapshotRequest,
    SnapshotSource, Source, Span, TextFile, Transplant, Turn,
};
pub use policy::agents::Agent;
pub use policy::changes::{
    Branches, ContentDiff, ContentPair, DiffRequest, Difference, Edit, EditKind, FileMode, Revision, Scope, Version,
};
pub use policy::documents::{ArchiveItem, Entry};
pub use policy::exec::ExecOrder;
pub use policy::lifecycle::{Provenance, SplitGate};
pub use policy::naming::PlanName;
pub use policy::output::{Channel, Exit, Progress};
pub use policy::pidex::{Candidate, Contents, OpenedPlan, ReviewedGate};
pub use policy::reports::{
    About, CorrectorEdits, DegradedLane, Event, EventKind, Forecast, GateForecast, GateReport, Hold, HoldKind, LeftOut,
    Omission, Outcome, PlanKind, Status,
};
pub use policy::requests::{
    Backlog, Caller, CommitRange, Configuration, Context, Correction, Dismiss, Dispatch, Followed, Goal, OwedChange,
    OwnCommit, Repair, Request, Resume, Run, SelectedWork, Selection, Setting, SettingValue, Settings, Succession,
    Undo, Workspace,
};
pub use policy::rulings::Dismissal;
pub use policy::stops::{Checkout, Decided, Decision, Memory, Move, Responded, Response, Signal, StopReview, Stopping};
pub use policy::types::{
    Dismissed, Ending, EndingClass, Error, ErrorCode, Finding, FindingState, Gate, Head, Limits, Moment, Role,
    Severity, Step, Stop, Unmasked, Usage,
};

impl Default for Run {
    fn default() -> Self {
        Self {
            gates: Vec::new(),
            correction: Correction::Agent,
            succession: Succession::Never,
            occasion: None,
            task: None,
            words: None,
            last_message: None,
            own_commits: Vec::new(),
            done: false,
            reviewer: None,
            corrector: None,
            commit_fixes: false,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout_ms: None, stall_ms: None, turns: None, tokens: None, cost_usd: None }
    }
}

impl Default for Provenance {
    fn default() -> Self {
        Self { pipeline_id: None, head: None, witnesses: Vec::new(), split: Vec::new(), fault: None }
    }
}

impl Dispatch {
    /// With the default identity, and no task or artifact.
    pub fn new(gate: Gate, step: Step) -> Self {
        Self {
            gate,
            step,
            run_family: None,
            attempt_id: None,
            task: None,
            words: None,
            last_message: None,
            artifact: None,
            done: false,
            correction: Correction::Agent,
        }
    }
}

impl Finding {
    /// It blocks, is advice, or was left for later.
    pub fn is_open(&self) -> bool {
        self.awaits_answer() || self.state == FindingState::Archived
    }

    /// The next correction gets it.
    pub fn awaits_answer(&self) -> bool {
        matches!(self.state, FindingState::Active | FindingState::Advice)
    }

    /// By its id, with or without its gate, or by its archive item's.
    pub fn is_named(&self, name: &str) -> bool {
        let with_gate = format!("{}/{}", self.gate.word(), self.id);
        [&self.id, &with_gate].into_iter().chain(&self.archive_id).any(|known| known.eq_ignore_ascii_case(name.trim()))
    }
}

impl Step {
    pub fn is_correction(self) -> bool {
        matches!(self, Self::Correction1 | Self::Correction2)
    }
}

impl Outcome {
    /// The gate whose next step is a correction.
    pub fn correction_due(&self) -> Option<Gate> {
        let is_due = |gate: &&GateReport| gate.next.is_some_and(Step::is_correction);
        self.gates.iter().find(is_due).map(|gate| gate.gate)
    }

    /// Every gate that was asked for approved or is overruled. The check may still fail: see `passes`.
    pub fn is_cleared(&self) -> bool {
        self.status == Status::Approved || self.overruled
    }
}

impl Undo {
    pub fn covers(&self, edits: &CorrectorEdits) -> bool {
        self.gate.is_none_or(|gate| gate == edits.gate) && self.step.is_none_or(|step| step == edits.step)
    }
}
