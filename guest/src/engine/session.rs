//! What a session knows, and how it records rows.

use std::cell::RefCell;
use std::rc::Rc;

use super::coroutine::Port;
use super::news::News;
use super::worktree::Worktree;
use crate::error::Result;
use crate::history::History;
use crate::history::detail::{Intent, Selection};
use crate::history::dispatch::Dispatch;
use crate::history::event::{DispatchEvent, PlanEvent};
use crate::history::row::Identity;
use crate::model::{HoldId, Token};
use crate::rulings::Rulings;
use crate::settings::Settings;
use crate::text::secrets::Secrets;
use crate::text::sha256;
use crate::wit::{
    Action, Caller, Correction, Error, ErrorCode, Gate, Moment, Outcome, OwnCommit, ProviderLimit, Reply, Status, Turn,
};

/// Why a procedure stops before its goal.
pub enum Halt {
    Error(Error),
    Aborted,
    NothingToReview,
    AwaitingAuthor,
    ArchiveBlocked,
    /// No new dispatch may start, and the plan stays open.
    Ceiling,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub type Flow<T> = std::result::Result<T, Halt>;

/// Who asks, and for what.
pub struct Call {
    pub caller: Caller,
    pub branch: Option<String>,
    pub intent: Intent,
    pub correction: Correction,
    pub occasion: Option<String>,
    /// Those of the person's agent that have had no review.
    pub own_commits: Vec<OwnCommit>,
    /// The one that the plan recorded or, until it has, the one that it would.
    pub selection: Option<Selection>,
    /// A person has asked for a successor.
    pub renews_plan: bool,
    pub is_overview: bool,
}

impl Call {
    pub fn new(caller: Caller, branch: Option<String>) -> Self {
        Self {
            caller,
            branch,
            intent: Intent::default(),
            correction: Correction::Agent,
            occasion: None,
            own_commits: Vec::new(),
            selection: None,
            renews_plan: false,
            is_overview: false,
        }
    }
}

/// All that the procedures work on. Each part looks after its own state; this ties them to the host.
pub struct Session {
    pub history: History,
    pub worktree: Worktree,
    pub news: News,
    pub call: Call,
    pub settings: Settings,
    pub secrets: Secrets,
    /// `None` if the host keeps none.
    pub rulings: Option<Rc<RefCell<Rulings>>>,
    /// As the host last gave them.
    pub limits: Vec<ProviderLimit>,
    port: Rc<Port>,
    entropy: String,
}

impl Session {
    pub fn new(
        port: Rc<Port>,
        history: History,
        call: Call,
        settings: Settings,
        secrets: Secrets,
        seed: &[u8],
    ) -> Self {
        let (worktree, news, limits) = Default::default();
        Self { history, worktree, news, call, settings, secrets, rulings: None, limits, port, entropy: sha256(seed) }
    }

    pub fn now(&self) -> Moment {
        self.port.now()
    }

    /// 128 bits in hex. One value says nothing about another, so a token never gives away a hold.
    pub fn unguessable(&mut self) -> String {
        self.entropy = sha256(&self.entropy);
        sha256(format!("out {}", self.entropy))[..32].to_owned()
    }

    pub fn new_token(&mut self) -> Token {
        self.unguessable().into()
    }

    pub fn new_hold_id(&mut self) -> HoldId {
        format!("hold-{}", self.unguessable()).into()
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
            self.worktree.may_have_changed();
        }
        let turn = self.turn(action);
        self.port.exchange(turn).await
    }

    pub fn turn(&mut self, action: Action) -> Turn {
        let (append, events) = self.history.take_unstored();
        Turn { append, events, forecast: self.news.take_forecast(), action }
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
            self.worktree.may_have_changed();
        }
        self.history.record(identity, event, self.now())
    }
}

/// The outcome of a procedure that may have stopped early.
pub fn halted(outcome: Outcome, result: Flow<()>) -> Result<Outcome> {
    let status = match result {
        Ok(()) | Err(Halt::Ceiling) => outcome.status,
        Err(Halt::Error(error)) => return Err(error),
        Err(Halt::Aborted) => Status::Aborted,
        Err(Halt::NothingToReview) => Status::NothingToReview,
        Err(Halt::AwaitingAuthor) => Status::ChangesRequested,
        Err(Halt::ArchiveBlocked) => Status::TbrWriteBlocked,
    };
    Ok(Outcome { status, ..outcome })
}
