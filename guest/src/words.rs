//! How enums are spelled in rows, prompts and documents. The spellings are part of the stored
//! format, so they are written out here and not derived from Rust names.

use crate::wit::{EditKind, FindingState, Gate, HoldKind, Omission, Role, Severity, Step};

pub trait Word: Copy + Sized + 'static {
    const ALL: &[Self];

    fn word(self) -> &'static str;

    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|case| case.word() == word)
    }
}

macro_rules! words {
    ($type:ident { $($case:ident = $word:literal),+ $(,)? }) => {
        impl $crate::words::Word for $type {
            const ALL: &[Self] = &[$(Self::$case),+];

            fn word(self) -> &'static str {
                match self { $(Self::$case => $word),+ }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($crate::words::Word::word(*self))
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.serialize_str($crate::words::Word::word(*self))
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                let word = String::deserialize(from)?;
                $crate::words::Word::from_word(&word).ok_or_else(|| serde::de::Error::unknown_variant(&word, &[$($word),+]))
            }
        }
    };
}
pub(crate) use words;

words!(Gate { Critic = "critic", CodeReview = "code-review", Security = "security", Qa = "qa" });

words!(Step {
    Initial = "initial",
    Correction1 = "correction1",
    Review1 = "review1",
    Correction2 = "correction2",
    Review2 = "review2",
});

words!(Role {
    Reviewer = "reviewer",
    Corrector = "corrector",
    Secondary = "secondary",
    Adjudicator = "adjudicator",
    Worker = "worker",
    Verifier = "verifier",
});

words!(Severity {
    Critical = "Critical",
    Security = "Security",
    High = "High",
    Medium = "Medium",
    Low = "Low",
    Info = "Info",
});

words!(FindingState {
    Active = "active",
    Advice = "advice",
    Fixed = "fixed",
    Withdrawn = "withdrawn",
    Archived = "archived",
});

words!(HoldKind {
    PrimaryReviewUnavailable = "PRIMARY_REVIEW_UNAVAILABLE",
    EssentialHold = "ESSENTIAL_HOLD",
    UserDecisionRequired = "USER_DECISION_REQUIRED",
    WriteFence = "WRITE_FENCE",
    Deferred = "DEFERRED",
});

words!(Omission {
    Binary = "binary",
    Secret = "secret",
    Excluded = "excluded",
    Submodule = "submodule",
    Overlooked = "overlooked",
    Reserved = "reserved",
    Report = "report",
});

words!(EditKind {
    Added = "added",
    Modified = "modified",
    Removed = "removed",
    Nested = "nested",
    Overlooked = "overlooked",
});

impl Step {
    pub(crate) fn is_review(self) -> bool {
        matches!(self, Self::Initial | Self::Review1 | Self::Review2)
    }

    pub(crate) fn role(self) -> Role {
        if self.is_review() { Role::Reviewer } else { Role::Corrector }
    }
}

impl Role {
    pub(crate) fn edits(self) -> bool {
        matches!(self, Self::Corrector | Self::Worker)
    }
}

impl Gate {
    /// Whether a verdict word of this gate's own approves; `None` if it is not one.
    pub(crate) fn approves(self, verdict: &str) -> Option<bool> {
        match (self, verdict) {
            (Self::Critic | Self::CodeReview, "APPROVED" | "APPROVED_WITH_COMMENTS")
            | (Self::Security, "APPROVED")
            | (Self::Qa, "COMPLETE") => Some(true),
            (Self::Critic | Self::CodeReview | Self::Security, "REJECTED")
            | (Self::Security, "APPROVED_WITH_CONTROLS")
            | (Self::Qa, "FAILED") => Some(false),
            _ => None,
        }
    }
}
