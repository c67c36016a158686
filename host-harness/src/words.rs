//! The interface's enums as people type and read them. The spellings are those of the WIT.

use heck::{ToKebabCase, ToShoutySnakeCase};
use serde::Serialize;

use crate::wit::*;

pub trait Word: Copy + Serialize + 'static {
    /// The cases that a person may type.
    const CHOICES: &[Self] = &[];

    /// Such as `code-review`.
    fn word(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| Some(name.as_str()?.to_kebab_case())).unwrap_or_default()
    }

    /// Such as `CLOSED_WITH_TBR`.
    fn shout(self) -> String {
        self.word().to_shouty_snake_case()
    }

    /// Takes any letter case, and `_` for `-`.
    fn parse(text: &str) -> Result<Self, String> {
        let wanted = text.trim().to_lowercase().replace('_', "-");
        Self::CHOICES.iter().copied().find(|choice| choice.word() == wanted).ok_or_else(|| {
            let choices: Vec<_> = Self::CHOICES.iter().map(|choice| format!("`{}`", choice.word())).collect();
            format!("unknown value `{text}`, expected one of {}", choices.join(", "))
        })
    }
}

impl Word for Gate {
    const CHOICES: &[Self] = &[Self::Critic, Self::CodeReview, Self::Security, Self::Qa];
}

impl Word for Step {
    const CHOICES: &[Self] = &[Self::Initial, Self::Correction1, Self::Review1, Self::Correction2, Self::Review2];
}

impl Word for OnTimeout {
    const CHOICES: &[Self] = &[Self::Retry, Self::SalvageIfDone, Self::Defer];
}

impl Word for Role {
    const CHOICES: &[Self] = &[Self::Reviewer, Self::Corrector, Self::Secondary, Self::Adjudicator, Self::Worker];
}

impl Word for EndingClass {}
impl Word for EventKind {}
impl Word for FindingState {}
impl Word for HoldKind {}
impl Word for Omission {}
impl Word for Severity {}
impl Word for Status {}
impl Word for Stop {}
