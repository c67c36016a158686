//! The procedures: what to do next, given a history and a goal.
//!
//! They are `async` only so that they can be read from top to bottom. Each `await` hands one
//! action to the host and goes on with its reply; there is no executor and no concurrency. No
//! decision rests on memory alone: every step starts from the stage that the rows show, so going
//! on after a crash and going on normally are the same code.

mod approval;
mod archiving;
mod attempt;
mod base;
mod compare;
mod config_trust;
mod context;
mod conventions;
mod coroutine;
mod corrections;
mod delivery;
mod diffs;
mod dismissals;
mod exec;
mod fence;
mod forecast;
mod gate;
mod goals;
mod holds;
mod host;
mod job;
mod lanes;
mod losses;
mod news;
mod obeyed_files;
mod opening;
mod operator;
mod owed;
mod parts;
mod plan;
mod planned;
mod providers;
mod replies;
mod ruling_log;
mod salvage;
mod sandbox;
mod selection;
mod session;
mod status;
mod succession;
mod tree;
mod undo;
mod verify;
mod worktree;

pub use self::plan::{ExecTask, Plan};
