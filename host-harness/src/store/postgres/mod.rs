//! Histories in PostgreSQL, so that machines with no shared disk share one budget.
//!
//! Only the client is behind the `postgres` feature. A build without it still knows an address
//! when it sees one, and refuses it.

mod address;
#[cfg_attr(not(feature = "postgres"), path = "absent.rs")]
mod client;
mod moving;

pub use self::address::Address;
pub use self::client::open;
use super::{Store, Stored};
use crate::config::Config;
use crate::error::Result;
use crate::policy::Policy;
use crate::project::Project;

pub const STORE_VARIABLE: &str = "REVIEW_BUDGET_STORE";
/// These may hold the database's password, so no child gets them.
pub const SECRET_VARIABLES: [&str; 2] = [STORE_VARIABLE, "PGPASSWORD"];

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store's address cannot be used: {0}")]
    Address(String),

    #[error("this build of review-budget has no PostgreSQL store")]
    NotBuilt,

    #[error("the project has no name to share: it has neither a remote `origin` nor just one other")]
    Unnamed,

    #[error("cannot use the store at {server}: {reason}")]
    Unavailable { server: String, reason: String },

    /// Version 0 is no schema at all.
    #[error("the store at {server} has schema version {found}, and this build needs version {needed}")]
    Schema { server: String, found: u32, needed: u32 },

    /// The files are no longer the authority.
    #[error("this project's history has moved to {0}")]
    Moved(String),

    #[error("the database has another history of {}", .0.join(", "))]
    Conflict(Vec<String>),
}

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

/// The name under which all clones of a project find its histories.
pub fn shared_name(policy: &Policy, project: &Project, config: &Config) -> Result<String> {
    if let Some(name) = config.project_name.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
        return Ok(name.to_owned());
    }
    let repository = project.repository.as_ref().ok_or(StoreError::Unnamed)?;
    let url_of = |remote: &str| repository.git(&["remote", "get-url", "--", remote]).line();
    let url =
        url_of("origin").or_else(|_| match repository.git(&["remote"]).line()?.lines().collect::<Vec<_>>()[..] {
            [only] => url_of(only),
            _ => Err(StoreError::Unnamed.into()),
        })?;
    // A remote on this machine has many spellings too: relative, with `..`, or through a link.
    let local = project.root.join(url.strip_prefix("file://").unwrap_or(&url)).canonicalize();
    policy.remote_name(&local.map_or(url, |path| path.display().to_string()))
}
