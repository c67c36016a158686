//! The procedures: what to do next, given a history and a goal.
//!
//! They are `async` only so that they can be read from top to bottom. Each `await` hands one
//! action to the host and goes on with its reply; there is no executor and no concurrency. No
//! decision rests on memory alone: every step starts from the stage that the rows show, so going
//! on after a crash and going on normally are the same code.

mod approval;
mod attempt;
mod backlog;
mod base;
mod compare;
mod config_trust;
mod context;
mod coroutine;
mod exec;
mod fence;
mod forecast;
mod gate;
mod goals;
mod host;
mod job;
mod lanes;
mod losses;
mod obeyed_files;
mod opening;
mod operator;
mod replies;
mod salvage;
mod sandbox;
mod session;
mod status;
mod succession;
mod tree;
mod verify;

use self::coroutine::Coroutine;
pub use self::goals::require_person;
use self::session::Session;
use crate::error::{Result, refuse};
use crate::history::History;
use crate::history::row::Identity;
use crate::names::normal_plan;
use crate::text::secrets::Secrets;
use crate::wit::{
    self, Admission, ArchiveItem, Error, ErrorCode, Event, Gate, Moment, Provenance, Reply, Request, Step, Turn,
};
use crate::words::Word;

/// A plan's history, which a session borrows while it runs.
pub struct Plan {
    history: Option<History>,
    session: Option<Coroutine<History>>,
}

const SEED_BYTES_MIN: usize = 16;

fn busy() -> Error {
    ErrorCode::OutOfOrder.because("a session is running; answer its action with `next`")
}

impl Plan {
    pub fn new(project: String, id: String) -> Self {
        let mut history = History::new(project, id);
        if !history.id.is_empty() && normal_plan(&history.id).as_ref() != Some(&history.id) {
            history.damage = Some(
                ErrorCode::IdentityInvalid
                    .because(format!("`{}` is not a plan's id as `naming` spells it", history.id)),
            );
        }
        Self { history: Some(history), session: None }
    }

    pub fn read(&mut self, bytes: &[u8]) -> Result<()> {
        self.history.as_mut().ok_or_else(busy)?.read(bytes)
    }

    pub fn seal(&mut self, provenance: &Provenance) -> Result<()> {
        self.history.as_mut().ok_or_else(busy)?.seal(provenance)
    }

    pub fn intact_length(&self) -> Result<u64> {
        self.history.as_ref().ok_or_else(busy)?.intact_length()
    }

    pub fn journal(&self, after: u32) -> Result<Vec<Event>> {
        let events = &self.history.as_ref().ok_or_else(busy)?.journal.events;
        Ok(events.get(after as usize..).unwrap_or_default().to_vec())
    }

    pub fn archived(&self) -> Result<Vec<ArchiveItem>> {
        Ok(backlog::archived_items(self.history.as_ref().ok_or_else(busy)?))
    }

    pub fn admit(&self, asked: &wit::Identity) -> Admission {
        let answer = || {
            let history = self.history.as_ref().filter(|history| history.damage.is_none())?;
            let (gate, step) = (Gate::from_word(&asked.gate)?, Step::from_word(&asked.step)?);
            let identity = Identity::new(&asked.run_family, gate, step, Some(&asked.attempt_id))?;
            (asked.plan == history.id).then(|| history.gate(gate).admit(&identity))
        };
        answer().unwrap_or(Admission::Denied)
    }

    pub fn begin(&mut self, request: Request) -> Result<()> {
        let Request { goal, settings, caller, context, branch, seed, environment } = request;
        if !self.history.as_ref().ok_or_else(busy)?.sealed {
            refuse!(OutOfOrder, "`seal` comes before `begin`");
        } else if seed.len() < SEED_BYTES_MIN {
            refuse!(OutOfOrder, "the seed must have at least {SEED_BYTES_MIN} random bytes");
        }
        let history = self.history.take().ok_or_else(busy)?;
        self.session = Some(Coroutine::new(|port| async move {
            let mut session =
                Session::new(port, history, settings.in_lower_case(), caller, Secrets::of(environment), &seed);
            let result = goals::pursue(&mut session, goal, context, branch).await;
            session.finish(result)
        }));
        Ok(())
    }

    pub fn next(&mut self, reply: Reply, now: Moment) -> Result<Turn> {
        let Some(session) = &mut self.session else {
            refuse!(OutOfOrder, "no session is running; `begin` one");
        };
        let (turn, history) = session.resume(reply, now)?;
        if history.is_some() {
            (self.history, self.session) = (history, None);
        }
        Ok(turn)
    }
}
