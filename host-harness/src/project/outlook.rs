//! What bears on a dispatch from outside its plan: the limits of the user's providers, and a queue's ceilings.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Project;
use crate::error::Result;
use crate::saved;
use crate::sys::clock::utc_now;
use crate::sys::durable;
use crate::wit::{Outlook, ProviderLimit};

/// Shared by the sessions of one queue.
pub struct Ceilings {
    funds_usd: Mutex<Option<f64>>,
    until_unix_ms: Option<u64>,
}

impl Ceilings {
    pub fn new(cost_usd: Option<f64>, until_unix_ms: Option<u64>) -> Self {
        Self { funds_usd: Mutex::new(cost_usd), until_unix_ms }
    }

    /// Then no session would start a dispatch, and none needs a worktree.
    pub fn are_reached(&self) -> bool {
        self.funds_usd().is_some_and(|funds| funds <= 0.0)
            || self.until_unix_ms.is_some_and(|until| until <= utc_now().unix_ms)
    }

    pub fn spend(&self, cost_usd: f64) {
        let mut funds = self.funds_usd.lock().unwrap_or_else(PoisonError::into_inner);
        *funds = funds.map(|funds| funds - cost_usd);
    }

    /// What is left.
    fn funds_usd(&self) -> Option<f64> {
        *self.funds_usd.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One for all projects, since a quota is the user's.
fn limits_folder(project: &Project) -> PathBuf {
    project.state.join("limits")
}

/// A limit that cannot be read costs one launch, so it is passed over.
pub fn current(project: &Project) -> Outlook {
    let folder = limits_folder(project);
    let read = |key: String| {
        let limit: saved::ProviderLimit = serde_json::from_slice(&durable::read(&folder.join(&key)).ok()??).ok()?;
        Some(limit.with_key(key))
    };
    Outlook {
        limits: durable::names_in(&folder).unwrap_or_default().into_iter().filter_map(read).collect(),
        funds_usd: project.ceilings.as_ref().and_then(|ceilings| ceilings.funds_usd()),
        until: project.ceilings.as_ref().and_then(|ceilings| ceilings.until_unix_ms),
    }
}

pub fn note_limit(project: &Project, limit: ProviderLimit) -> Result<()> {
    let path = limits_folder(project).join(&limit.key);
    durable::swap(&path, &serde_json::to_vec(&saved::ProviderLimit::from(limit)).unwrap_or_default())
}
