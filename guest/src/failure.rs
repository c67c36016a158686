//! Why an attempt gave no result, and whether another may follow.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::text::one_line;
use crate::wit::{Ending, EndingClass, HoldKind, Moment, Role, Stop};

/// A generation is one attempt and one retry.
pub const ATTEMPTS_PER_GENERATION: u8 = 2;

pub const WAIT_MS_DEFAULT: u64 = 5 * 60 * 1000;
/// For a rate limit that states no wait. The CLI has backed off by itself already.
const BACKOFF_MS: u64 = 5000;
const REASON_CHARS_MAX: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Display, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    Launch,
    Transient,
    Died,
    Aborted,
    Timeout,
    Stall,
    OverBudget,
    TurnLimit,
    Malformed,
    RateLimit,
    Quota,
    Auth,
    Configuration,
    InputTooLarge,
    WriteFence,
    Conflict,
    Decision,
    Unknown,
}

impl Cause {
    /// Whether `on_timeout` applies.
    pub fn is_timeout(self) -> bool {
        matches!(self, Self::Timeout | Self::Stall | Self::OverBudget)
    }

    pub fn is_limit(self) -> bool {
        matches!(self, Self::Quota | Self::RateLimit)
    }

    /// Whether mending it may mean choosing another provider or model.
    pub fn frees_route(self) -> bool {
        matches!(self, Self::Configuration | Self::InputTooLarge)
    }

    /// The outcome in a `physical_outcome` row.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::Launch => "FAILED_TO_START_TRANSIENT",
            Self::Timeout | Self::Stall | Self::OverBudget => "TIMED_OUT",
            Self::TurnLimit => "TURN_LIMIT_HIT",
            Self::Malformed => "MALFORMED_COMPLETION",
            Self::Decision => "USER_DECISION_REQUIRED",
            _ => "FAILED_TO_RUN",
        }
    }

    fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Self::Auth => "Log in to it or set its key",
            Self::Configuration => "Mend its command, model or settings",
            Self::InputTooLarge => "Exclude large files or choose a model with more context",
            Self::Quota => "Add credit or wait for the limit to lift",
            Self::RateLimit => "Wait for the limit to lift",
            _ => return None,
        })
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Failure {
    pub cause: Cause,
    pub reason: String,
    pub at: u64,
    pub reset_at: Option<u64>,
    /// Files that the attempt changed and should not have.
    pub fenced: Vec<String>,
    /// Files that appeared while it reviewed.
    pub created: Vec<String>,
}

impl Failure {
    /// What the next attempt should be told.
    pub fn slip(&self) -> Option<String> {
        (self.cause == Cause::Malformed).then(|| self.reason.clone())
    }

    pub fn new(cause: Cause, reason: impl AsRef<str>, now: Moment) -> Self {
        let reason = one_line(reason.as_ref(), REASON_CHARS_MAX);
        Self { cause, reason, at: now.unix_ms, reset_at: None, fenced: Vec::new(), created: Vec::new() }
    }

    pub fn of(ending: &Ending, now: Moment) -> Option<Self> {
        let cause = match (ending.class, ending.stop) {
            (EndingClass::Completed, _) => return None,
            (_, Some(Stop::Aborted)) => Cause::Aborted,
            (EndingClass::Killed | EndingClass::TurnLimit, Some(Stop::OverBudget)) => Cause::OverBudget,
            (EndingClass::Killed, Some(Stop::Timeout)) => Cause::Timeout,
            (EndingClass::Killed, Some(Stop::Stall)) => Cause::Stall,
            (EndingClass::Killed, Some(Stop::Abandoned)) => Cause::Died,
            (EndingClass::Killed | EndingClass::Transient, _) => Cause::Transient,
            (EndingClass::IncompleteStream, _) if ending.exit_code != Some(0) => Cause::Transient,
            (EndingClass::NoFinalText | EndingClass::IncompleteStream, _) => Cause::Malformed,
            (EndingClass::TurnLimit, _) => Cause::TurnLimit,
            (EndingClass::RateLimit, _) => Cause::RateLimit,
            (EndingClass::Quota, _) => Cause::Quota,
            (EndingClass::Auth, _) => Cause::Auth,
            (EndingClass::Configuration, _) => Cause::Configuration,
            (EndingClass::InputTooLarge, _) => Cause::InputTooLarge,
        };
        Some(Self { reset_at: ending.reset_at, ..Self::new(cause, &ending.reason, now) })
    }

    pub fn at_launch(reason: &str, passes: bool, now: Moment) -> Self {
        Self::new(
            if passes { Cause::Launch } else { Cause::Configuration },
            format!("it could not start: {reason}"),
            now,
        )
    }

    /// The earliest time for a retry, or `None` if there must be none.
    pub fn retry_at(&self, now: Moment, wait_ms_max: u64) -> Option<u64> {
        let at = match self.cause {
            _ if !self.fenced.is_empty() => return None,
            Cause::RateLimit => self.reset_at.unwrap_or(self.at.saturating_add(BACKOFF_MS.min(wait_ms_max))),
            Cause::Quota => self.reset_at?,
            Cause::Launch | Cause::Transient | Cause::Died | Cause::Aborted | Cause::Malformed => 0,
            Cause::Timeout | Cause::Stall | Cause::OverBudget | Cause::TurnLimit => 0,
            Cause::Auth | Cause::Configuration | Cause::InputTooLarge => return None,
            Cause::WriteFence | Cause::Conflict | Cause::Decision | Cause::Unknown => return None,
        };
        (at.saturating_sub(now.unix_ms) <= wait_ms_max).then_some(at)
    }

    pub fn hold_kind(&self, role: Role) -> HoldKind {
        match self.cause {
            _ if !self.fenced.is_empty() => HoldKind::WriteFence,
            Cause::WriteFence => HoldKind::WriteFence,
            Cause::Decision => HoldKind::UserDecisionRequired,
            _ if role == Role::Reviewer => HoldKind::PrimaryReviewUnavailable,
            _ => HoldKind::EssentialHold,
        }
    }

    /// What happened and what to mend, for a person.
    pub fn explain(&self, role: Role, provider: &str) -> String {
        let stop = if self.reason.ends_with(['.', '?', '!']) { "" } else { "." };
        let reason = format!("{}{stop}", self.reason);
        let what = match self.cause {
            Cause::Decision => format!("The {role} {provider} needs a decision: {reason}"),
            Cause::WriteFence | Cause::Conflict => format!("The {role} {provider} finished, but {reason}"),
            cause => format!("The {role} {provider} failed ({cause}): {reason}"),
        };
        self.cause.remedy().map_or_else(|| what.clone(), |remedy| format!("{what} {remedy}."))
    }
}
