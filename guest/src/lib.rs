//! Every decision of review-budget, and no effect: there are no files, processes, clocks or
//! random numbers here. `wit/` is the specification; this crate is built as its component.
//!
//! The types exported below are the component's resources as plain Rust, so that the state
//! exploration and the fuzzers can run natively. Hosts always load the component.

mod agents;
mod change;
mod clock;
mod documents;
mod engine;
mod error;
#[cfg(target_arch = "wasm32")]
mod exports;
mod failure;
mod history;
mod names;
mod output;
mod pidex;
mod prompt;
mod providers;
mod reply;
mod settings;
mod stop_hook;
mod stream;
mod text;
mod usage;
mod words;

pub use agents::{built_in, formats, is_too_old};
pub use change::withhold;
pub use documents::{archive, ledger, spec};
pub use engine::{Plan, require_person};
pub use names::{branch_plan, plan_id, project_key, remote_name, successor_id};
pub use output::Transcript;
pub use pidex::{Survey, choose_authority, registry_root};
pub use stop_hook::{after_stop, before_stop, on_close, on_prompt, owed_commits};
pub use text::secrets::Secrets;

#[allow(unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({ path: "../wit", world: "policy", additional_derives: [PartialEq] });
}

/// The types of the interface, under one name.
pub mod wit {
    use crate::bindings::exports::review_budget::policy;
    pub use policy::actions::{
        Action, Append, Audit, Job, Launch, Reply, Restoration, SalvageCommit, Snapshot, SnapshotRequest, Source, Span,
        TextFile, Turn,
    };
    pub use policy::agents::Agent;
    pub use policy::changes::{
        Branches, ContentDiff, ContentPair, DiffRequest, Difference, Edit, EditKind, FileMode, Revision, Scope, Version,
    };
    pub use policy::documents::{ArchiveItem, Entry};
    pub use policy::lifecycle::{Admission, Identity, Provenance};
    pub use policy::naming::{Candidate, Contents, PlanName};
    pub use policy::output::{Channel, Exit, Progress};
    pub use policy::reports::{
        Event, EventKind, Forecast, GateForecast, GateReport, Hold, HoldKind, LeftOut, Omission, Outcome, Status,
    };
    pub use policy::requests::{
        Caller, Configuration, Context, Correction, Dispatch, Errand, GateSettings, Goal, OnTimeout, OwnCommit,
        Provider, Request, Resume, Run, Settings, Succession, Workspace,
    };
    pub use policy::stops::{Checkout, Decision, Move, Response, Signal, StopReview, Stopping};
    pub use policy::types::{
        Ending, EndingClass, Error, ErrorCode, Finding, FindingState, Gate, Head, Limits, Moment, Role, Severity, Step,
        Stop, Unmasked, Usage,
    };
}
