//! What the readers of all agent CLIs' events share.

mod problem;
mod reading;
mod tail;

pub use self::problem::Problem;
pub use self::reading::{Reading, has_marker};
pub use self::tail::{BLOCK_MARK, Tail};
use crate::wit::EndingClass;

/// How one CLI's events are read.
pub struct Stream {
    pub read: fn(&[u8], &mut Reading),
    /// Sharpens a problem that the stream reported, given the exit code.
    pub refine: fn(Problem, Option<i32>) -> Problem,
    /// What an exit code means before the first event.
    pub startup_class: fn(Option<i32>) -> Option<EndingClass>,
    /// How much later than the time of day that it states a limit may lift.
    pub clock_slack_ms: u64,
}

impl Stream {
    pub const fn of(read: fn(&[u8], &mut Reading)) -> Self {
        Self { read, refine: |problem, _| problem, startup_class: |_| None, clock_slack_ms: 0 }
    }
}
