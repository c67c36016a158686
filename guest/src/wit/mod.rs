//! The types of the interface, under one name.

pub(crate) mod bindings;

use self::bindings::exports::review_budget::policy;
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
pub use policy::stops::{Checkout, Decided, Decision, Move, Responded, Response, Signal, StopReview, Stopping};
pub use policy::types::{
    Dismissed, Ending, EndingClass, Error, ErrorCode, Finding, FindingState, Gate, Head, Limits, Moment, Role,
    Severity, Step, Stop, Unmasked, Usage,
};
