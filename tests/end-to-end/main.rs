//! Tests of the real binary and the built component. They need only Rust, git and a POSIX shell.
//! Those marked `#[ignore]` need more, and `.ci/run` has a step for each.

mod approvals;
mod budget;
mod classify;
mod component;
mod corrections;
mod crashes;
mod dismissals;
mod dispatch;
mod everyday;
mod failures;
mod fence;
mod field_reports;
mod git_work;
mod hook;
mod layers;
mod losses;
mod mcp;
mod modes;
mod parts;
mod pidex;
mod privacy;
mod processes;
mod prompts;
mod reference;
mod replies;
mod salvage;
mod selections;
mod setup;
mod stores;
mod support;
mod trust;
mod upgrade;
mod verdicts;
