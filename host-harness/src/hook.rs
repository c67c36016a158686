//! Reviews a change when the agent that a person is talking to wants to stop.

use sha2::{Digest, Sha256};

use crate::durable;
use crate::error::Result;
use crate::harness::Harness;
use crate::session::Progress;
use crate::wit::{Goal, Outcome, Response, StopReview, Stopping};

impl Harness {
    /// Fills in the stop's fingerprint, and masks its message. `None` if nothing changed since the
    /// last stop, or there is nothing that could be reviewed.
    pub fn on_stop(&self, stop: Stopping, observe: &mut dyn FnMut(Progress)) -> Result<Option<(Response, Outcome)>> {
        let Ok(repository) = self.repository_with_commit() else { return Ok(None) };
        let path = self
            .state_for("stops")
            .join(format!("{:.16x}", Sha256::digest(self.tree().as_os_str().as_encoded_bytes())));
        let last = durable::read(&path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let stop = Stopping {
            fingerprint: repository.fingerprint(&self.policy, &self.scope())?,
            last_message: self.policy.mask(&stop.last_message)?,
            ..stop
        };
        let Some(StopReview { plan, run }) = self.policy.before_stop(&stop, &last)? else { return Ok(None) };
        let outcome = self.pursue(plan.as_deref(), Goal::Run(run), observe)?;
        let (response, last) = self.policy.after_stop(&stop, &outcome)?;
        durable::swap(&path, &serde_json::to_vec(&last).unwrap_or_default())?;
        Ok(Some((response, outcome)))
    }
}
