//! The tables, and their version. Only `store init` changes them.

use tokio_postgres::error::SqlState;

use super::connection::{Failure, Link};
use super::target::Target;
use crate::store::postgres::{Address, Upgrade};

/// Each leads from one version to the next, and never changes once it is released.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];
pub const VERSION: u32 = MIGRATIONS.len() as u32;

/// Runners that all begin with `store init` take turns.
const TAKE_TURN: &str = "select pg_advisory_lock(hashtext('review_budget.schema'))";

pub fn initialise(address: &Address) -> crate::error::Result<Upgrade> {
    Link::open(&Target::of(address)?).and_then(|link| migrate(&link)).map_err(|failure| failure.at(address))
}

fn migrate(link: &Link) -> Result<Upgrade, Failure> {
    link.script(TAKE_TURN)?;
    let from = version(link)?;
    let due = MIGRATIONS.get(from as usize..).ok_or(Failure::Schema(from))?;
    for (migration, version) in due.iter().zip(from + 1..) {
        // One script is one transaction.
        link.script(&format!("{migration} insert into review_budget.schema_versions values ({version})"))?;
    }
    Ok(Upgrade { from, to: VERSION })
}

pub fn require(link: &Link) -> Result<(), Failure> {
    match version(link)? {
        VERSION => Ok(()),
        other => Err(Failure::Schema(other)),
    }
}

fn version(link: &Link) -> Result<u32, Failure> {
    match link.query("select coalesce(max(version), 0)::oid from review_budget.schema_versions", &[]) {
        Err(failure) if failure.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(0),
        rows => Ok(rows?.first().map_or(0, |row| row.get(0))),
    }
}
