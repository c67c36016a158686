use serde::{Deserialize, Serialize};

use super::code::Code;
use crate::model::TreeId;
use crate::text::{one_line, printable};
use crate::wit::{self, Dismissed, FindingState, Gate, Severity};

const TITLE_CHARS_MAX: usize = 200;

/// A finding as the history and the archive store it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Finding {
    pub id: String,
    pub gate: Gate,
    pub severity: Severity,
    pub title: String,
    pub detail: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub state: FindingState,
    pub source: String,
    pub answer: Option<String>,
    pub disputed: bool,
    /// It still blocked when it was archived, so a successor takes it up.
    pub unresolved: bool,
    pub archive_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pidex: Option<Box<PidexFields>>,
    /// The tree that its line is counted in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_in: Option<TreeId>,
    /// Worked out only when a dismissal may be about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// A row says how it stood then. Each session asks the rulings anew, so `state` stays as it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closure: Option<Closure>,
}

/// Why a finding that no review has settled is no longer open.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Closure {
    Dismissed { id: String, reason: String },
    Resolved,
}

/// What a finding in PIDEX's full form says for its archive item.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct PidexFields {
    pub class: Option<String>,
    pub reproduction: Option<String>,
    pub epic: Option<String>,
    pub artifact: Option<String>,
    pub affected: Vec<String>,
    pub deferred_reason: Option<String>,
    pub next_test: Option<String>,
}

impl Finding {
    /// An active finding. With no title, the first line of the detail is the title; a title that
    /// is too long is kept whole in the detail.
    pub fn new(gate: Gate, source: &str, severity: Severity, title: &str, detail: &str) -> Self {
        let (title, mut detail) = (printable(title.trim()), printable(detail.trim()));
        let heading = if title.is_empty() { detail.lines().next().unwrap_or("Untitled finding") } else { &title };
        let short = one_line(heading.trim_start_matches(['#', ' ']), TITLE_CHARS_MAX);
        if title.chars().count() > TITLE_CHARS_MAX {
            detail = format!("{title}\n\n{detail}").trim_end().to_owned();
        }
        Self {
            id: String::new(),
            gate,
            severity,
            title: short,
            detail,
            file: None,
            line: None,
            state: FindingState::Active,
            source: source.to_owned(),
            answer: None,
            disputed: false,
            unresolved: false,
            archive_id: None,
            pidex: None,
            seen_in: None,
            code: None,
            closure: None,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.standing(), FindingState::Active | FindingState::Advice)
    }

    /// Its state, with the rulings.
    pub fn standing(&self) -> FindingState {
        match &self.closure {
            Some(Closure::Dismissed { .. }) => FindingState::Dismissed,
            Some(Closure::Resolved) if self.state == FindingState::Archived => FindingState::Resolved,
            _ => self.state,
        }
    }

    /// A review, or for advice the corrector, is done with it.
    pub fn is_settled(&self) -> bool {
        matches!(self.state, FindingState::Fixed | FindingState::Withdrawn)
    }

    pub fn is_dismissed(&self) -> bool {
        self.standing() == FindingState::Dismissed
    }

    /// By its reviewer's word, whatever a person has said since.
    pub fn was_blocking(&self) -> bool {
        self.state == FindingState::Active || self.unresolved
    }

    pub fn blocks(&self) -> bool {
        self.was_blocking() && !self.is_dismissed()
    }

    /// Equal for two findings that make one complaint about one file.
    pub fn complaint(&self) -> String {
        complaint(self.file.as_deref(), &self.title)
    }

    /// Every file that it is about.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.file.iter().chain(self.pidex.iter().flat_map(|fields| &fields.affected))
    }

    pub fn location(&self) -> Option<String> {
        location(self.file.as_ref(), self.line)
    }

    pub fn at_place(&self) -> String {
        at_place(self.file.as_ref(), self.line)
    }

    pub fn view(&self) -> wit::Finding {
        let Self {
            id,
            gate,
            severity,
            title,
            detail,
            file,
            line,
            source,
            answer,
            disputed,
            archive_id,
            seen_in,
            closure,
            ..
        } = self.clone();
        let dismissal = match closure {
            Some(Closure::Dismissed { id, reason }) => Some(Dismissed { id, reason }),
            Some(Closure::Resolved) | None => None,
        };
        let (state, seen_in) = (self.standing(), seen_in.map(String::from));
        wit::Finding {
            id,
            gate,
            severity,
            title,
            detail,
            file,
            line,
            state,
            source,
            answer,
            disputed,
            archive_id,
            seen_in,
            dismissal,
        }
    }
}

/// Letter case, spacing and punctuation do not count.
pub fn complaint(file: Option<&str>, title: &str) -> String {
    let words: String = title.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    format!("{}\n{words}", file.unwrap_or_default())
}

/// ` at file:line`, to follow a finding's name. Empty if it has no file.
pub fn at_place(file: Option<&String>, line: Option<u32>) -> String {
    location(file, line).map(|place| format!(" at {place}")).unwrap_or_default()
}

fn location(file: Option<&String>, line: Option<u32>) -> Option<String> {
    file.map(|file| line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
}
