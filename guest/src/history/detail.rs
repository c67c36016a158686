//! What our rows record beyond PIDEX's: all that a later session, on any machine, needs to go on.
//! These types are the stored format. A change to them needs a new format version.

use serde::Serialize;

use crate::failure::Failure;
use crate::review::{Finding, Report};
use crate::wit::{Gate, Role, Step, Usage};
use shallow_json::{FromJson, Json, from_json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Detail {
    Opening(Opening),
    Verification(Verification),
    Launch(Launch),
    Result(RunResult),
    Settlement(Settlement),
    Hold(HoldDetail),
    Salvage(Salvage),
    /// A successor's id, a person's answer, a reason or an operator's note.
    Text(String),
}

impl FromJson for Detail {
    fn from_json(json: Json) -> Option<Self> {
        let &[(kind, content)] = json.object()?.members() else { return None };
        match &*kind.text()? {
            "opening" => content.read().map(Self::Opening),
            "verification" => content.read().map(Self::Verification),
            "launch" => content.read().map(Self::Launch),
            "result" => content.read().map(Self::Result),
            "settlement" => content.read().map(Self::Settlement),
            "hold" => content.read().map(Self::Hold),
            "salvage" => content.read().map(Self::Salvage),
            "text" => content.read().map(Self::Text),
            _ => None,
        }
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Opening {
    pub base: Vec<String>,
    pub base_commit: Option<String>,
    pub spec: Option<String>,
    pub gates: Vec<Gate>,
    /// Set if this is that branch's own plan.
    pub branch: Option<String>,
    pub predecessor: Option<String>,
    /// What the predecessors left open, and what each gate last approved.
    pub carried: Vec<Finding>,
    pub approved: Vec<(Gate, Subject)>,
    pub byproducts: Vec<String>,
}

from_json!(Opening { base, base_commit, spec, gates, branch, predecessor, carried, approved, byproducts });

/// What an attempt was shown, and so what its verdict is about.
#[derive(Clone, Serialize)]
pub struct Subject {
    pub tree: String,
    pub commit: String,
    pub base_commit: String,
    pub change_digest: String,
    pub spec_digest: Option<String>,
}

from_json!(Subject { tree, commit, base_commit, change_digest, spec_digest });

#[derive(Clone, Serialize)]
pub struct Verification {
    pub gate: Gate,
    pub step: Step,
    /// Covers the tree and the commands.
    pub digest: String,
    pub failures: Vec<Finding>,
    /// Files that the commands created. They are reviewed like any other, but never salvaged.
    pub byproducts: Vec<String>,
    pub elapsed_ms: u64,
}

from_json!(Verification { gate, step, digest, failures, byproducts, elapsed_ms });

#[derive(Clone, PartialEq, Serialize)]
pub struct Route {
    pub provider: String,
    pub model: Option<String>,
}

from_json!(Route { provider, model });

#[derive(Clone, Serialize)]
pub struct Launch {
    pub token: String,
    pub role: Role,
    pub route: Route,
    pub subject: Option<Subject>,
    pub verification: Option<String>,
    pub guarded: Vec<(String, String)>,
    pub artifact: Option<String>,
    /// Every lane runs in its CLI's read-only mode, so any edit is the user's.
    pub read_only: bool,
    pub isolated: bool,
    pub occasion: Option<String>,
}

from_json!(Launch { token, role, route, subject, verification, guarded, artifact, read_only, isolated, occasion });

#[derive(Clone, Copy, Default, Serialize)]
pub struct Cost {
    turns: u32,
    input_tokens: u64,
    output_tokens: u64,
    cost_usd: f64,
    pub elapsed_ms: u64,
}

from_json!(Cost { turns, input_tokens, output_tokens, cost_usd, elapsed_ms });

impl Cost {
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
#[derive(Serialize)]
pub struct RunResult {
    pub token: Option<String>,
    pub cost: Cost,
    pub report: Option<Report>,
    pub failure: Option<Failure>,
}

from_json!(RunResult { token, cost, report, failure });

/// What a finished dispatch decided.
#[derive(Clone, Default, Serialize)]
pub struct Settlement {
    /// Those that are new or changed.
    pub findings: Vec<Finding>,
    pub followup: bool,
    pub byproduct: Option<String>,
    pub cost: Cost,
}

from_json!(Settlement { findings, followup, byproduct, cost });

/// What the caller was doing, so that a resume can carry on with it.
#[derive(Clone, Default, Serialize)]
pub struct Intent {
    /// Empty for a single dispatch.
    pub gates: Vec<Gate>,
    pub author_corrects: bool,
    pub done: bool,
    pub task: Option<String>,
    pub artifact: Option<String>,
}

from_json!(Intent { gates, author_corrects, done, task, artifact });

#[derive(Clone, Default, Serialize)]
pub struct HoldDetail {
    pub reason: String,
    pub reset_at: Option<u64>,
    pub paths: Vec<String>,
    pub frees_route: bool,
    pub intent: Intent,
}

from_json!(HoldDetail { reason, reset_at, paths, frees_route, intent });

#[derive(Serialize)]
pub struct Salvage {
    pub commit: String,
    pub entry: String,
    /// The tree as the salvage left it, with whatever the reviewer wrote.
    pub left: Option<Subject>,
    pub findings: Vec<Finding>,
}

from_json!(Salvage { commit, entry, left, findings });
