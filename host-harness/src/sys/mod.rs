//! The operating system: durable writes, locks, paths, the clock and the environment.

pub mod clock;
pub mod durable;
pub mod expiry;
pub mod lock;
pub mod os;
pub mod paths;

use crate::error::{IoContext, Result};

pub const STORE_VARIABLE: &str = "REVIEW_BUDGET_STORE";
/// These may hold the database's password, so no child gets them while a database is in use.
pub const SECRET_VARIABLES: [&str; 2] = [STORE_VARIABLE, "PGPASSWORD"];

/// Set for git's hooks while we commit, so that a hook which calls us does not ask for a review of that.
pub const OWN_COMMIT_VARIABLE: &str = "REVIEW_BUDGET_OWN_COMMIT";

pub fn random_bytes() -> Result<[u8; 16]> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| std::io::Error::other(error.to_string()))
        .or_cannot("read", "random bytes".as_ref())?;
    Ok(bytes)
}
