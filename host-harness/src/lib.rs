//! Runs coding agents' review and correction loop under a fixed, durable budget.
//!
//! This crate has the effects: paths, locks, durable writes, git, processes and the clock. It
//! makes no decision about a review. Those come from a sandboxed WebAssembly component, whose
//! interface is re-exported as [`wit`].
//!
//! ```no_run
//! use review_budget::{Harness, Options, wit};
//!
//! let harness = Harness::new(Options::from_env())?;
//! let outcome = harness.pursue(None, wit::Goal::Run(wit::Run::default()), &mut |_progress| {})?;
//! println!("{} is {:?}", outcome.plan, outcome.status);
//! # Ok::<(), review_budget::Error>(())
//! ```
//!
//! [`Harness::pursue`] launches agents itself. A host that launches its own uses
//! [`Harness::reserve`].

mod api;
mod component;
mod driver;
mod error;
mod git;
pub mod kit;
mod process;
mod project;
mod saved;
mod store;
mod sys;
pub mod view;
pub mod wit;

pub use api::{
    Accepted, AfterStop, AttemptLog, Backlog, Checked, Harness, HeldTask, Hook, Installation, Item, ItemKind, Journal,
    Listed, Next, Queue, QueueObserver, QueueOrder, QueueProgress, Repair, Reservation, Worked, tally,
};
pub use component::{COMPONENT, ExecTask, Plan, Policy, RulingLog, Transcript};
pub use driver::{Observer, Progress};
pub use error::{Error, Result, StoreError};
pub use process::{SUPERVISE, supervise};
pub use project::config::{Config, FILE_NAME as CONFIG_FILE_NAME, Mode};
pub use project::config_values::Period;
pub use project::options::{Options, Selected, Work};
pub use store::Stored;
pub use store::postgres::{Address, Upgrade};
pub use sys::{OWN_COMMIT_VARIABLE, SECRET_VARIABLES};
pub use wit::Word;
