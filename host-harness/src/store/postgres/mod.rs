//! Histories in PostgreSQL, so that machines with no shared disk share one budget.
//!
//! Only the client is behind the `postgres` feature. A build without it still knows an address
//! when it sees one, and refuses it.

mod address;
#[cfg_attr(not(feature = "postgres"), path = "absent.rs")]
mod client;

pub use self::address::Address;
pub use self::client::open;
use super::{Store, Stored};
use crate::error::{Result, StoreError};

/// A store that a project's files can move to.
pub trait Database: Store {
    /// The server and the project's name there, for people.
    fn location(&self) -> String;

    /// Stores a whole history, unless its plan has one already.
    fn import(&self, plan: &str, history: &Stored) -> Result<()>;
}

/// The schema's version before and after [`Address::initialise`].
pub struct Upgrade {
    pub from: u32,
    pub to: u32,
}

impl Address {
    /// Creates the schema, or brings it up to this build's version. Safe to repeat.
    pub fn initialise(&self) -> Result<Upgrade> {
        client::initialise(self)
    }
}
