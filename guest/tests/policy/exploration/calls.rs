//! What a person, an agent or the author can do while no session runs.

use std::sync::Arc;

use review_budget_guest::wit::*;

use super::record;
use super::search::Scope;
use super::state::{State, dismissal_lines};
use crate::support::requests::{dismiss, dispatch, resume, run, run_with};
use crate::support::world::{CODE, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Asker {
    Person,
    /// An agent, for a prompt that this plan has launched nothing for.
    AgentOnNewOccasion,
    /// An agent, for a prompt that this plan has reviewed already, or for none.
    Agent,
}

#[derive(Clone)]
pub struct Call {
    /// Who asks in truth, and who the host says it is.
    pub asker: Asker,
    pub caller: Caller,
    pub goal: Goal,
    /// The world as its session finds it.
    pub start: Arc<World>,
}

impl Call {
    pub fn new(asker: Asker, goal: Goal, start: &Arc<World>) -> Self {
        let caller = if asker == Asker::Person { Caller::Person } else { Caller::HostAgent };
        Self { asker, caller, goal, start: start.clone() }
    }

    fn after(mut self, prepare: impl FnOnce(&mut World)) -> Self {
        prepare(Arc::make_mut(&mut self.start));
        self
    }
}

/// Those that should change nothing come first, since they can share a loaded plan.
pub fn all(scope: &Scope, state: &State, status: Option<&Outcome>) -> Vec<Call> {
    let mut calls = Vec::new();
    if scope.has_odd_calls {
        calls.extend(odd(&state.world, status));
    }
    if scope.may_succeed(state) {
        calls.extend(for_a_successor(&state.world));
    }
    if dismissal_lines(&state.world) < scope.rulings_max {
        calls.extend(to_dismiss(&state.world, status));
    }
    calls.extend(of_a_person(state, status));
    calls
}

/// A used hold id, a resume without a yes, a step that is not due, another run family, and a second opening.
fn odd(world: &Arc<World>, status: Option<&Outcome>) -> impl Iterator<Item = Call> {
    let due = status.and_then(|status| status.gates[0].next);
    let steps = [Step::Initial, Step::Correction1, Step::Review1, Step::Correction2, Step::Review2];
    let mut goals: Vec<_> = world.confirmed.iter().map(|used| resume(used, true)).collect();
    goals.extend(status.and_then(|status| status.hold.as_ref()?.id.as_deref()).map(|id| resume(id, false)));
    goals.extend(steps.into_iter().filter(|step| Some(*step) != due).map(|step| dispatch(step, None)));
    goals.extend(due.map(|step| dispatch(step, Some("rival"))));
    goals.push(Goal::Open);
    goals.into_iter().map(|goal| Call::new(Asker::Person, goal, world))
}

fn of_a_person(state: &State, status: Option<&Outcome>) -> Vec<Call> {
    let call = |goal| Call::new(Asker::Person, goal, &state.world);
    let mut calls = vec![call(Goal::Recover(Repair::Apply)), call(run())];
    if let Some(Hold { id: Some(id), paths, .. }) = status.and_then(|status| status.hold.as_ref()) {
        calls.extend((!paths.is_empty()).then(|| call(Goal::Restore(Repair::Apply))));
        calls.push(call(resume(id, true)).after(|world| world.confirmed.push(id.clone())));
    }
    if state.trace.is_about_to_file() {
        calls.push(call(run()).after(|world| world.is_obstructed = true));
    }
    calls
}

/// All that blocks or was left open, by an agent and by a person.
fn to_dismiss(world: &Arc<World>, status: Option<&Outcome>) -> Vec<Call> {
    let findings = status.iter().flat_map(|status| &status.findings);
    let open = findings.filter(|finding| matches!(finding.state, FindingState::Active | FindingState::Archived));
    let ids: Vec<_> = open.map(|finding| finding.id.as_str()).collect();
    let askers = if ids.is_empty() { &[][..] } else { &[Asker::Agent, Asker::Person] };
    askers.iter().map(|asker| Call::new(*asker, dismiss(&ids), world)).collect()
}

/// A person takes every dismissal back. That needs no session.
pub fn take_back(state: &State) -> Option<World> {
    let (rulings, mut world) = (state.world.read_rulings(), (*state.world).clone());
    let ids: Vec<_> = rulings.dismissals().into_iter().map(|dismissal| dismissal.id).collect();
    (!ids.is_empty()).then(|| {
        let lines = rulings.take_back(ids, Caller::Person, world.now).expect("they stand");
        world.rulings = format!("{}{lines}", world.rulings).into();
        world
    })
}

/// An agent calls as the stop hook does, and so corrects its own work.
fn for_a_successor(world: &Arc<World>) -> Vec<Call> {
    let of_agent = |asker, succession, occasion: Option<&str>| {
        let goal = run_with(|run| {
            (run.succession, run.occasion, run.correction) = (succession, occasion.map(Into::into), Correction::Author);
        });
        Call::new(asker, goal, world).after(|world| world.occasion = occasion.map(Into::into))
    };
    let first_served = record::of_plan(world).find_map(|attempt| attempt.occasion.as_deref());
    let new = format!("prompt {} of {}", world.rows.len(), world.plan);
    vec![
        of_agent(Asker::Agent, Succession::Now, None),
        of_agent(Asker::Agent, Succession::OnNewOccasion, first_served),
        Call::new(Asker::Person, run_with(|run| run.succession = Succession::Now), world),
        of_agent(Asker::AgentOnNewOccasion, Succession::OnNewOccasion, Some(&new)),
    ]
}

/// Between two steps, during a hold or after the end, the author edits the code or takes the edit back.
pub fn edit(scope: &Scope, state: &State) -> Option<World> {
    let reviewed = record::last_reviewed_code(&state.world)?;
    (scope.may_succeed(state) && state.trace.is_at_rest()).then(|| {
        let mut world = (*state.world).clone();
        let edited = format!("{reviewed}\nedit {}", world.attempts.len());
        world.write(CODE, if world.files[CODE] == reviewed { &edited } else { reviewed });
        world
    })
}
