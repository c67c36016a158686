//! What a session knows, and how it records rows.

use std::rc::Rc;

use super::base::Base;
use super::compare::Comparisons;
use super::coroutine::Port;
use super::tree::Present;
use crate::error::Result;
use crate::history::History;
use crate::history::detail::Intent;
use crate::history::dispatch::Dispatch;
use crate::history::event::{DispatchEvent, PlanEvent};
use crate::history::row::Identity;
use crate::text::secrets::Secrets;
use crate::text::{one_line, sha256};
use crate::wit::{
    Action, Caller, Correction, Error, ErrorCode, Forecast, Gate, Moment, Outcome, OwnCommit, Reply, Settings, Turn,
};

const NOTE_CHARS_MAX: usize = 1000;

/// Why a procedure stops before its goal.
pub enum Halt {
    Error(Error),
    Aborted,
    NothingToReview,
    AwaitingAuthor,
    ArchiveBlocked,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub type Flow<T> = std::result::Result<T, Halt>;

pub struct Session {
    pub history: History,
    pub settings: Settings,
    pub caller: Caller,
    pub branch: Option<String>,
    pub intent: Intent,
    pub correction: Correction,
    pub occasion: Option<String>,
    /// Those of the person's agent that have had no review.
    pub own_commits: Vec<OwnCommit>,
    pub secrets: Secrets,
    /// The tree as last seen. Any action that lets time pass or writes files forgets it.
    pub present: Option<Present>,
    /// The plan's base, and the last commit that it was worked out for.
    pub base: Option<(String, Base)>,
    pub sees_leftovers: bool,
    pub comparisons: Comparisons,
    pub forecast: Option<Forecast>,
    pub announced: bool,
    pub launched: u32,
    pub reviewed: bool,
    pub notes: Vec<String>,
    port: Rc<Port>,
    entropy: String,
}

impl Session {
    pub fn new(
        port: Rc<Port>,
        history: History,
        settings: Settings,
        caller: Caller,
        secrets: Secrets,
        seed: &[u8],
    ) -> Self {
        Self {
            history,
            settings,
            caller,
            branch: None,
            intent: Intent::default(),
            correction: Correction::Agent,
            occasion: None,
            own_commits: Vec::new(),
            secrets,
            present: None,
            sees_leftovers: false,
            base: None,
            comparisons: Comparisons::default(),
            forecast: None,
            announced: false,
            launched: 0,
            reviewed: false,
            notes: Vec::new(),
            port,
            entropy: sha256(seed),
        }
    }

    pub fn now(&self) -> Moment {
        self.port.now()
    }

    /// 128 bits in hex. One value says nothing about another, so a token never gives away a hold.
    pub fn unguessable(&mut self) -> String {
        self.entropy = sha256(&self.entropy);
        sha256(format!("out {}", self.entropy))[..32].to_owned()
    }

    pub fn note(&mut self, note: impl AsRef<str>) {
        let note = one_line(note.as_ref(), NOTE_CHARS_MAX);
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Hands the host the rows recorded so far, and then the action.
    pub async fn ask(&mut self, action: Action) -> Reply {
        if matches!(
            action,
            Action::Wait(_)
                | Action::Inspect(_)
                | Action::Write(_)
                | Action::Apply(_)
                | Action::Commit(_)
                | Action::Restore(_)
        ) {
            self.present = None;
        }
        let turn = self.turn(action);
        self.port.exchange(turn).await
    }

    pub fn finish(mut self, result: Result<Outcome>) -> (Turn, History) {
        (self.turn(Action::Finish(result)), self.history)
    }

    fn turn(&mut self, action: Action) -> Turn {
        let (append, events) = self.history.take_unstored();
        Turn { append, events, forecast: self.forecast.take(), action }
    }

    /// The dispatch that is under way at a gate.
    pub fn dispatch(&self, gate: Gate) -> Result<&Dispatch> {
        let missing = || ErrorCode::HistoryInvalid.because(format!("no dispatch is under way at the {gate} gate"));
        self.history.gate(gate).open.as_ref().ok_or_else(missing)
    }

    pub fn record_for_plan(&mut self, event: PlanEvent) -> Result<()> {
        self.history.record_for_plan(event, self.now())
    }

    pub fn record(&mut self, identity: &Identity, event: DispatchEvent) -> Result<()> {
        let open = self.history.gate(identity.gate).open.as_ref();
        let changes_leftovers = match event {
            DispatchEvent::Failed(_) => true,
            DispatchEvent::Concluded(_) => open.is_some_and(|dispatch| !dispatch.leftovers.is_empty()),
            _ => false,
        };
        if changes_leftovers {
            self.present = None;
        }
        self.history.record(identity, event, self.now())
    }
}
