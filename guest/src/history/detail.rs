//! What our rows record beyond PIDEX's: all that a later session, on any machine, needs to go on.
//! These types are the stored format. A change to them needs a new format version, and a field
//! that an earlier version lacks needs a default.

use serde::{Deserialize, Serialize};

use crate::change::Omitted;
use crate::failure::Failure;
use crate::model::{CommitId, PlanId, Token, TreeId};
use crate::reply::{Finding, Report};
use crate::wit::{Ending, Gate, Role, Step, Usage};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Opening {
    pub base: Vec<String>,
    pub base_commit: Option<CommitId>,
    /// The base had the author's commits already, and `base_commit` is from before them.
    #[serde(default)]
    pub is_base_lowered: bool,
    pub spec: Option<String>,
    pub gates: Vec<Gate>,
    /// Set if this is that branch's own plan, or that of a selection made there.
    pub branch: Option<String>,
    pub predecessor: Option<PlanId>,
    /// What the predecessors left open, and what each gate last approved.
    pub carried: Vec<Finding>,
    pub approved: Vec<(Gate, Subject)>,
    /// What each gate of the predecessor last reviewed.
    #[serde(default)]
    pub reviewed: Vec<(Gate, Subject)>,
    pub byproducts: Vec<String>,
    /// Trees that the predecessors rejected, and whose correction was not committed.
    #[serde(default)]
    pub rejected: Vec<TreeId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
    /// The story that it starts after, if that one's check failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows_unapproved: Option<String>,
    /// The sequence number of the predecessor's last event.
    #[serde(default)]
    pub events_before: u32,
}

/// What a plan is about, if not the whole change of a branch. Where it starts is the plan's base.
#[derive(Clone, Deserialize, Serialize)]
pub struct Selection {
    pub work: Work,
    /// Empty is all.
    pub paths: Vec<String>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    Branch,
    Staged,
    /// Up to the commit of this name.
    Commits(String),
    /// A range that goes on to the files on disk, so that it can be corrected.
    CommitsAndEdits,
    /// The correction of archived findings.
    Backlog,
    Owed(Owed),
}

/// A change that was left with no review, and the ledger's entry for it.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Owed {
    pub entry: String,
    pub plan: String,
    pub gate: Gate,
    pub commit: String,
    /// Set if the change went beyond that commit.
    pub tree: Option<String>,
}

/// What one attempt of a corrector changed.
#[derive(Clone, Deserialize, Serialize)]
pub struct CorrectorEdits {
    pub gate: Gate,
    pub step: Step,
    pub token: Token,
    pub before: TreeId,
    pub after: TreeId,
    pub files: Vec<String>,
    /// Why a person's own work may be among them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

#[derive(Clone, Copy, Deserialize, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    #[strum(to_string = "the run was cut short, and the files were looked at only later")]
    Unwatched,
    #[strum(to_string = "the corrector changed what git ignores, so its new files may have been there before")]
    IgnoreRulesChanged,
}

/// A person took corrections back.
#[derive(Clone, Deserialize, Serialize)]
pub struct Undo {
    /// The attempts whose edits they were.
    pub tokens: Vec<Token>,
    /// The files on disk, before and after.
    pub before: TreeId,
    pub after: TreeId,
    pub reopened: Vec<Finding>,
}

/// What an attempt was shown, and so what its verdict is about.
#[derive(Clone, Deserialize, Serialize)]
pub struct Subject {
    pub tree: TreeId,
    pub commit: CommitId,
    pub base_commit: CommitId,
    pub change_digest: String,
    /// False if the digest took each rename for a removal and an addition.
    #[serde(default)]
    pub follows_renames: bool,
    pub spec_digest: Option<String>,
    /// The folder whose configuration it was held to. Empty is the root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub configured_in: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Verification {
    pub gate: Gate,
    pub step: Step,
    /// Covers the tree and the commands.
    pub digest: String,
    pub failures: Vec<Finding>,
    /// Files that the commands created. They are reviewed like any other, but never salvaged.
    pub byproducts: Vec<String>,
    /// Files that they changed, and that had no uncommitted edits of anybody else's.
    #[serde(default)]
    pub regenerated: Vec<String>,
    pub elapsed_ms: u64,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Route {
    pub provider: String,
    pub model: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Launch {
    pub token: Token,
    pub role: Role,
    pub route: Route,
    pub subject: Option<Subject>,
    #[serde(default)]
    pub left_out: Vec<Omitted>,
    pub verification: Option<String>,
    pub guarded: Vec<(String, String)>,
    pub artifact: Option<String>,
    /// Every lane runs in its CLI's read-only mode, so any edit is the user's.
    pub read_only: bool,
    pub isolated: bool,
    pub occasion: Option<String>,
    /// For a corrector: the files that a reviewer's CLI obeys, each with its stamp if it exists.
    #[serde(default)]
    pub obeyed: Vec<(String, Option<String>)>,
    /// What was wrong with the form of the last attempt's reply.
    #[serde(default)]
    pub slip: Option<String>,
    /// What the change is meant to do, as a run last stated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    /// The branch that it ran on, if the plan is no branch's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// How many parts this attempt has, if it is split. Then it has no process of its own: each part is a lane.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parts: Option<u32>,
    /// Set in such a lane.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<PartLabel>,
}

impl Launch {
    /// The tree that its process gets a disposable copy of, if any.
    pub fn sandbox(&self) -> Option<&TreeId> {
        let has_one = self.isolated && self.parts.is_none();
        has_one.then_some(&self.subject.as_ref()?.tree)
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct PartLabel {
    /// Of what it shows. That, and not its number, makes it the same part in a later attempt.
    pub digest: String,
    pub number: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Cost {
    turns: u32,
    input_tokens: u64,
    output_tokens: u64,
    cost_usd: f64,
    pub elapsed_ms: u64,
}

impl Cost {
    /// Nothing, for a run that left no record of its end.
    pub fn of(ending: Option<&Ending>) -> Self {
        ending.map_or_else(Self::default, |ending| Self::new(ending.usage, ending.elapsed_ms))
    }

    pub fn new(usage: Usage, elapsed_ms: u64) -> Self {
        let Usage { turns, input_tokens, output_tokens, cost_usd } = Usage::NONE.plus(usage);
        Self { turns, input_tokens, output_tokens, cost_usd, elapsed_ms }
    }

    pub fn usage(self) -> Usage {
        let Self { turns, input_tokens, output_tokens, cost_usd, .. } = self;
        Usage { turns, input_tokens, output_tokens, cost_usd }
    }
}

/// How a run ended that did not finish its dispatch.
#[derive(Deserialize, Serialize)]
pub struct RunResult {
    pub token: Option<Token>,
    pub cost: Cost,
    pub report: Option<Report>,
    pub failure: Option<Failure>,
}

/// What a finished dispatch decided.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Settlement {
    /// Those that are new or changed.
    pub findings: Vec<Finding>,
    pub followup: bool,
    pub byproduct: Option<String>,
    pub cost: Cost,
    /// A corrector finished, and left every file as it was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changed_nothing: bool,
}

/// How far a session goes.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(from = "Vec<Gate>", into = "Vec<Gate>")]
pub enum Extent {
    /// One dispatch at most.
    #[default]
    Step,
    /// Each of these gates, to its end.
    Run(Vec<Gate>),
}

impl Extent {
    pub fn is_run(&self) -> bool {
        matches!(self, Self::Run(_))
    }
}

impl From<Vec<Gate>> for Extent {
    fn from(gates: Vec<Gate>) -> Self {
        if gates.is_empty() { Self::Step } else { Self::Run(gates) }
    }
}

impl From<Extent> for Vec<Gate> {
    fn from(extent: Extent) -> Self {
        match extent {
            Extent::Step => Self::new(),
            Extent::Run(gates) => gates,
        }
    }
}

/// What the caller was doing, so that a resume can carry on with it.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Intent {
    #[serde(rename = "gates")]
    pub extent: Extent,
    pub author_corrects: bool,
    pub done: bool,
    /// An orchestrator's, for one dispatch.
    #[serde(rename = "task")]
    pub instructions: Option<String>,
    /// What the person last asked the author for.
    #[serde(default)]
    pub words: Option<String>,
    #[serde(default)]
    pub last_message: Option<String>,
    #[serde(default)]
    pub purpose: Option<String>,
    #[serde(default)]
    pub reviewer: Option<String>,
    #[serde(default)]
    pub corrector: Option<String>,
    #[serde(default)]
    pub commits_fixes: bool,
    pub artifact: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct HoldDetail {
    pub reason: String,
    pub reset_at: Option<u64>,
    pub paths: Vec<String>,
    /// The tree that has those paths as they were, if not the one that the last attempt was shown.
    #[serde(default)]
    pub kept_tree: Option<TreeId>,
    pub frees_route: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spent_provider: Option<String>,
    /// It arose in a disposable tree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_portable: bool,
    pub intent: Intent,
}

#[derive(Deserialize, Serialize)]
pub struct Salvage {
    pub commit: CommitId,
    pub entry: String,
    /// The tree as the salvage left it, with whatever the reviewer wrote.
    pub left: Option<Subject>,
    pub findings: Vec<Finding>,
}
