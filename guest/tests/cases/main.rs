//! Examples of each decision, with the policy as plain Rust. All but `limits` are quick, so
//! that `scripts/mutants` can run them against every mutant.

mod archive;
mod attempts;
mod authors;
mod background;
mod bases;
mod blocking;
mod changes;
mod commands;
mod dispatches;
mod dry_runs;
mod exec;
mod fence;
mod findings;
mod history;
mod lanes;
mod ledger;
mod left_out;
mod limits;
mod losses;
mod names;
mod parts;
mod prompts;
mod reading;
mod recordings;
mod salvage;
mod sarif;
mod secrets;
#[path = "../support/seeded.rs"]
mod seeded;
mod stops;
mod story;
mod streams;
mod successors;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;
mod verify;
mod watching;
mod wording;

mod prelude {
    pub use insta::assert_snapshot;
    pub use review_budget_guest::wit::SettingValue::{Number, Text};
    pub use review_budget_guest::wit::*;
    pub use serde_json::{Value, json};

    pub use crate::story::*;
    pub use crate::support::agent::Fate::{self, *};
    pub use crate::support::agent::{answer, completed};
    pub use crate::support::requests::*;
    pub use crate::support::settings::{GateSettings, OnTimeout, Provider, Settings, setting};
    pub use crate::support::world::{CODE, PLAN, World};
}
