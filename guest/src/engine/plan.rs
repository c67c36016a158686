//! The ways in: a plan and an `exec` task, each of which runs a session one turn at a time.

use std::cell::RefCell;
use std::rc::Rc;

use super::coroutine::Coroutine;
use super::session::{Call, Session};
use super::{archiving, exec, goals, owed};
use crate::error::{Result, refuse};
use crate::history::History;
use crate::history::gate::Admission;
use crate::history::row::Identity;
use crate::model::PlanId;
use crate::names::normal_plan;
use crate::rulings::Rulings;
use crate::settings::Settings;
use crate::text::secrets::Secrets;
use crate::wit::{
    self, About, Action, ArchiveItem, Entry, Error, ErrorCode, Event, ExecOrder, Goal, Moment, Outcome, OwedChange,
    Provenance, Reply, Request, Turn,
};

/// A plan's history, which a session borrows while it runs.
pub struct Plan {
    history: Option<History>,
    session: Option<Coroutine<History>>,
    rulings: Option<Rc<RefCell<Rulings>>>,
}

const SEED_BYTES_MIN: usize = 16;

fn busy() -> Error {
    ErrorCode::OutOfOrder.because("a session is running; answer its action with `next`")
}

impl Plan {
    pub fn new(project: String, id: String) -> Self {
        let mut history = History::new(project, id.into());
        if normal_plan(&history.id).as_deref() != Some(&history.id) {
            history.damage = Some(
                ErrorCode::IdentityInvalid
                    .because(format!("`{}` is not a plan's id as `naming` spells it", history.id)),
            );
        }
        Self { history: Some(history), session: None, rulings: None }
    }

    pub fn consult(&mut self, rulings: Rc<RefCell<Rulings>>) {
        self.rulings = Some(rulings);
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
        Ok(events[events.partition_point(|event| event.sequence <= after)..].to_vec())
    }

    pub fn about(&self) -> Result<About> {
        Ok(self.history.as_ref().ok_or_else(busy)?.about())
    }

    pub fn owed_change(&self, entry: &Entry) -> Result<OwedChange> {
        owed::change(self.history.as_ref().ok_or_else(busy)?, entry)
    }

    pub fn archived(&self) -> Result<Vec<ArchiveItem>> {
        Ok(archiving::archived_items(self.history.as_ref().ok_or_else(busy)?))
    }

    /// Where a dispatch stands by the rows alone, as PIDEX's own fold answers it. Tests compare the two.
    pub fn admit(&self, identity: &Identity) -> Admission {
        let sound = self.history.as_ref().filter(|history| history.damage.is_none());
        sound.map_or(Admission::Denied, |history| history.gate(identity.gate).admit(identity))
    }

    pub fn begin(&mut self, goal: Goal, request: Request) -> Result<()> {
        if !self.history.as_ref().ok_or_else(busy)?.sealed {
            refuse!(OutOfOrder, "`seal` comes before `begin`");
        } else if self.history.as_ref().is_some_and(History::is_rehearsal) {
            refuse!(OutOfOrder, "a dry run is a plan's last session; read the history into a new one");
        }
        check_seed(&request.seed)?;
        let history = self.history.take().ok_or_else(busy)?;
        let parse = if goals::may_launch(&goal) { Settings::for_launching } else { Settings::for_reading };
        let (context, rulings) = (request.context.clone(), self.rulings.clone());
        self.session = Some(start(history, request, parse, async |session| {
            session.rulings = rulings;
            goals::pursue(session, goal, context).await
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

pub struct ExecTask {
    /// `None` once it has finished.
    session: Option<Coroutine<History>>,
}

impl ExecTask {
    pub fn new(order: ExecOrder, request: Request) -> Self {
        // It records nothing, so its history stays blank.
        let (history, seed) = (History::new(String::new(), PlanId::default()), check_seed(&request.seed));
        let procedure = async |session: &mut Session| {
            seed?;
            exec::run(session, order).await
        };
        Self { session: Some(start(history, request, Settings::for_launching, procedure)) }
    }

    pub fn next(&mut self, reply: Reply, now: Moment) -> Result<Turn> {
        let Some(session) = &mut self.session else { refuse!(OutOfOrder, "the task has finished") };
        let (turn, history) = session.resume(reply, now)?;
        if history.is_some() {
            self.session = None;
        }
        Ok(turn)
    }
}

fn check_seed(seed: &[u8]) -> Result<()> {
    if seed.len() < SEED_BYTES_MIN {
        refuse!(OutOfOrder, "the seed must have at least {SEED_BYTES_MIN} random bytes");
    }
    Ok(())
}

fn start(
    history: History,
    request: Request,
    parse: fn(wit::Settings) -> Result<Settings>,
    procedure: impl AsyncFnOnce(&mut Session) -> Result<Outcome> + 'static,
) -> Coroutine<History> {
    let Request { settings, caller, branch, seed, environment, .. } = request;
    Coroutine::new(move |port| async move {
        let settings = match parse(settings) {
            Ok(settings) => settings,
            Err(error) => {
                return (
                    Turn { append: None, events: Vec::new(), forecast: None, action: Action::Finish(Err(error)) },
                    history,
                );
            }
        };
        let mut session =
            Session::new(port, history, Call::new(caller, branch), settings, Secrets::of(environment), &seed);
        let result = procedure(&mut session).await;
        (session.turn(Action::Finish(result)), session.history)
    })
}
