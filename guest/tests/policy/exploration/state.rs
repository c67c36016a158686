//! A state is the simulated world, and its key says which states count as one.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use review_budget_guest::wit::{Error, Job, Outcome, Status};
use review_budget_guest::{ledger, plan_id};

use super::calls::Asker;
use super::record::{self, Record};
use super::session::Paused;
use super::trace::Trace;
use crate::support::requests::SPEC;
use crate::support::settings::OnTimeout;
use crate::support::world::World;

#[derive(Clone)]
pub struct State {
    pub world: Arc<World>,
    pub trace: Arc<Trace>,
    pub record: Arc<Record>,
    /// Set while a session waits to learn what becomes of an agent.
    pub session: Option<Arc<Paused>>,
    /// Whose call led here. It is no part of the key, so it can be asked only of a move.
    pub asker: Option<Asker>,
    pub key: Arc<str>,
    pub outlook: OnceLock<Arc<Outlook>>,
}

/// What a new process says of a state, and where the state leads.
pub struct Outlook {
    /// `None` before the plan is opened.
    pub status: Option<Result<Outcome, Error>>,
    pub endings: usize,
    pub moves: Vec<State>,
}

impl Outlook {
    pub fn outcome(&self) -> Option<&Outcome> {
        self.status.as_ref()?.as_ref().ok()
    }

    pub fn is(&self, status: Status) -> bool {
        self.outcome().is_some_and(|outcome| outcome.gates[0].status == status)
    }
}

impl State {
    /// `trace` is of this world or of one that led to it.
    pub fn new(mut world: World, mut trace: Trace, session: Option<Paused>) -> Self {
        // These last for one session.
        (world.is_obstructed, world.occasion, world.provenance.fault) = (false, None, None);
        trace.follow(&world);
        let record = Record::of(&world);
        let mut key = key(&world, &trace, &record);
        key.extend(session.as_ref().map(Paused::key));
        Self {
            world: world.into(),
            trace: trace.into(),
            record: record.into(),
            session: session.map(Arc::new),
            asker: None,
            key: key.into(),
            outlook: OnceLock::new(),
        }
    }

    pub fn then(&self, world: World) -> Self {
        Self::new(world, (*self.trace).clone(), None)
    }
}

/// How many plans came before the latest.
pub fn predecessors(world: &World) -> usize {
    plan_id(&world.plan).expect("the plan has an id").place.map_or(0, |place| place as usize - 1)
}

/// The log also has owed reviews, which each deferral files anew.
pub fn dismissal_lines(world: &World) -> usize {
    ["\"dismissed\":", "\"taken_back\":"].iter().map(|key| world.rulings.matches(key).count()).sum()
}

/// It has the host's record too, so that a state which breaks a property cannot hide behind one that does not.
fn key(world: &World, trace: &Trace, record: &Record) -> String {
    let Trace { steps_ended, ordinal, kind, detail, aside, is_authors, reported, .. } = trace;
    let settings = &world.settings.gate_settings[0];
    let liveness = |token: &String| world.attempts.iter().rfind(|it| it.job.token == *token).map(|it| &it.state);
    let mut key = format!(
        "{:?} {}: step {steps_ended} #{ordinal} {kind} {detail} {:?} {is_authors} {reported:?} {aside:?}",
        settings.on_timeout,
        world.plan,
        trace.awaited.as_ref().map(liveness),
    );
    for (seat, lane) in &trace.lanes {
        _ = match &lane.result {
            None => write!(key, ", {seat} #{} {} {:?}", lane.tries, lane.is_recent, liveness(&lane.token)),
            Some(Err(failure)) => write!(key, ", {seat} #{} {} {failure}", lane.tries, lane.is_recent),
            Some(Ok(approves)) => write!(key, ", {seat} {approves}"),
        };
    }
    if settings.on_timeout == Some(OnTimeout::SalvageIfDone) {
        let timeouts = trace.timeouts.min(settings.salvage_after.unwrap_or(1) as usize);
        let work = (world.has_failing_code(), world.commits.len(), world.files[SPEC].contains("done"));
        _ = write!(key, ", salvage {timeouts} of {:?} {work:?}", settings.salvage_after);
    }
    if dismissal_lines(world) > 0 {
        let standing: Vec<_> =
            world.read_rulings().dismissals().into_iter().map(|it| (it.plan, it.finding.id)).collect();
        _ = write!(key, ", rulings {} {standing:?}", dismissal_lines(world));
    }
    let owed: Vec<_> = ledger::read(&world.ledger).into_iter().flatten().map(|entry| entry.open).collect();
    let listed: Vec<_> = world.read_rulings().owed(Vec::new()).into_iter().map(|entry| entry.open).collect();
    let is_spent = world.outlook.limits.iter().any(|limit| limit.until > world.now.unix_ms);
    let is_served = record::of_plan(world).any(|attempt| attempt.occasion.is_some());
    _ = write!(
        key,
        ", tries {:?}, resumes {}, owed {owed:?} {listed:?}, spent {is_spent}, archived {}, served {is_served}, {record:?}",
        open_tries(world, trace),
        world.confirmed.len(),
        world.archive.len(),
    );
    key
}

/// The tries since the last confirmation and the results of the open dispatch, in the seats that may run again.
fn open_tries(world: &World, trace: &Trace) -> Vec<(String, bool)> {
    let is_decided = trace.kind == "review_outcome" || trace.is_prepared();
    let attempts = record::dispatches(world).last().filter(|_| !is_decided).unwrap_or_default();
    let is_open = |job: &Job| job.step.is_some_and(|step| step as usize == trace.steps_ended);
    let mut seats: Vec<_> = attempts
        .iter()
        .filter(|it| it.plan == world.plan && is_open(&it.job))
        .filter(|it| it.confirmations == world.confirmed.len() || record::has_result(it))
        .map(|attempt| (record::seat(&attempt.job), record::has_result(attempt)))
        .filter(|(seat, _)| !trace.lanes.get(seat).is_some_and(|lane| matches!(lane.result, Some(Ok(_)))))
        .collect();
    seats.sort_unstable();
    seats
}

impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.key.hash(hasher);
    }
}

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.key)
    }
}
