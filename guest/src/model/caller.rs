//! What only a person may do.

use crate::error::{Result, refuse};
use crate::wit::{Caller, Resume};

impl Caller {
    pub fn require_person(self) -> Result<()> {
        if self != Self::Person {
            refuse!(CallerRefused, "only a person can ask for that, and this is an agent's shell");
        }
        Ok(())
    }
}

impl Resume {
    pub fn require_confirmation(&self) -> Result<()> {
        if !self.confirmed {
            refuse!(ResumeUnconfirmed, "a hold is resumed only after a person has said yes");
        }
        Ok(())
    }
}
