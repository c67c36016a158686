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

mod archive;
mod clock;
mod command;
mod compiled;
mod config;
mod config_file;
mod durable;
mod engine;
mod errand;
mod error;
mod expiry;
mod git;
mod harness;
mod hook;
pub mod kit;
mod layout;
mod locate;
mod lock;
mod notify;
mod operator;
mod options;
mod policy;
mod process;
mod project;
mod records;
mod reservation;
mod session;
mod settings;
mod store;
pub mod view;
pub mod wit;
mod words;
mod workspace;

pub use config::{Config, Mode, Period};
pub use error::{Error, Result};
pub use harness::Harness;
pub use hook::AfterStop;
pub use operator::{Checked, Repair};
pub use options::Options;
pub use policy::{COMPONENT, Plan, Policy, Transcript};
pub use process::{SUPERVISE, supervise};
pub use records::{AttemptLog, Journal};
pub use reservation::{Accepted, Next, Reservation};
pub use session::Progress;
pub use store::Stored;
pub use store::postgres::{Address, SECRET_VARIABLES, StoreError, Upgrade};
pub use words::Word;
