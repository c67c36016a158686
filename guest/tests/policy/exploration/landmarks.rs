//! States that a search must reach. One that reached none of them would prove little.

use review_budget_guest::wit::{Role, Status};
use stateright::Property;

use super::calls::Asker;
use super::properties::successions;
use super::record::{self, has_result, seat};
use super::search::Search;
use super::state::{State, dismissal_lines};
use crate::support::agent::Fate;
use crate::support::world::{Attempt, Liveness};

type Landmarks = Vec<Property<Search>>;

pub fn endings() -> Landmarks {
    vec![
        Property::sometimes("approved", |search: &Search, state| search.outlook(state).is(Status::Approved)),
        Property::sometimes("closed", |search: &Search, state| search.outlook(state).is(Status::ClosedWithTbr)),
        Property::sometimes("held", |search: &Search, state| search.outlook(state).is(Status::Held)),
        Property::sometimes("unarchived", |search: &Search, state| search.outlook(state).is(Status::TbrWriteBlocked)),
    ]
}

pub fn timeouts() -> Landmarks {
    vec![
        Property::sometimes("salvaged", |search: &Search, state| search.outlook(state).is(Status::Salvaged)),
        Property::sometimes("deferred", |search: &Search, state| search.outlook(state).is(Status::Deferred)),
    ]
}

pub fn secondary() -> Landmarks {
    vec![
        Property::sometimes("approved with a lane that failed twice", |search, state| {
            approves_after(search, state, |all| in_seat(all, "second").filter(|it| !has_result(it)).count() == 2)
        }),
        Property::sometimes("a lane is adopted after a crash", |search, state| adopts(search, state, "second")),
    ]
}

pub fn overruled_lane() -> Landmarks {
    vec![Property::sometimes("approved over a lane's rejection", |search, state| {
        approves_after(search, state, |all| in_seat(all, "second").any(rejects))
    })]
}

pub fn adjudicator() -> Landmarks {
    vec![
        Property::sometimes("the adjudicator overrules an approval", |_, state: &State| {
            state.trace.reported == Some(true) && state.record.approves == Some(false)
        }),
        Property::sometimes("held for the adjudicator", |search: &Search, state| {
            search.outlook(state).is(Status::Held) && state.trace.reported.is_some()
        }),
        Property::sometimes("the adjudicator is adopted after a crash", |search, state| adopts(search, state, "judge")),
    ]
}

pub fn parts() -> Landmarks {
    vec![
        Property::sometimes("approved after each part was retried", |search, state| {
            approves_after(search, state, |all| {
                ["reviewer 1", "reviewer 2"].map(|it| in_seat(all, it).count()) == [2, 2]
            })
        }),
        Property::sometimes("a resume passes over a finished part", |search: &Search, state: &State| {
            let launched = |next: &State| {
                Vec::from_iter(next.world.attempts[state.world.attempts.len()..].iter().map(|it| seat(&it.job)))
            };
            let outlook = search.outlook(state);
            let is_half_done = state.trace.lanes.contains_key("reviewer 1") && outlook.is(Status::Held);
            is_half_done && outlook.moves.iter().any(|next| launched(next).first().is_some_and(|it| it == "reviewer 2"))
        }),
        Property::sometimes("one part rejects what another approves", |_, state: &State| {
            let verdicts = || state.trace.lanes.values().filter_map(|lane| lane.result.clone()?.ok());
            state.record.approves == Some(false) && verdicts().any(|approves| approves)
        }),
        Property::sometimes("a part is adopted after a crash", |search, state| adopts(search, state, "reviewer 2")),
    ]
}

pub fn salvaged_parts() -> Landmarks {
    vec![Property::sometimes("salvaged with a finished part's finding", |search: &Search, state| {
        search.outlook(state).is(Status::Salvaged) && state.trace.steps_ended == 0 && !state.world.archive.is_empty()
    })]
}

pub fn successors() -> Landmarks {
    vec![
        Property::sometimes("a person follows a hold", |search, state| {
            follows(search, state, Status::Held, Asker::Person)
        }),
        Property::sometimes("an agent follows an approval", |search, state| {
            follows(search, state, Status::Approved, Asker::AgentOnNewOccasion)
        }),
        Property::sometimes("a crash between two plans", |_, state: &State| state.trace.is_succeeded()),
    ]
}

pub fn spent_plans() -> Landmarks {
    vec![
        Property::sometimes("a person follows a spent plan", |search, state| {
            follows(search, state, Status::ClosedWithTbr, Asker::Person)
        }),
        Property::sometimes(
            "an agent has edited a plan that it spent on this occasion",
            |search: &Search, state: &State| {
                let is_served = record::of_plan(&state.world).any(|attempt| attempt.occasion.is_some());
                search.outlook(state).is(Status::ClosedWithTbr) && state.record.is_edited && is_served
            },
        ),
        Property::sometimes("two plans each get three reviews", |_, state: &State| {
            (state.record.earlier_reviews, state.record.reviews) == (3, 3)
        }),
    ]
}

pub fn dismissals() -> Landmarks {
    fn passes_after(search: &Search, state: &State, reviews: usize) -> bool {
        let outcome = search.outlook(state).outcome();
        outcome.is_some_and(|it| it.passes && it.gates[0].overruled) && state.record.reviews == reviews
    }
    vec![
        Property::sometimes("overruled after the first review", |search, state| passes_after(search, state, 1)),
        Property::sometimes("overruled when the budget is spent", |search, state| passes_after(search, state, 3)),
        Property::sometimes("the budget is spent after a dismissal was taken back", |_, state: &State| {
            let is_taken_back = dismissal_lines(&state.world) > 0 && state.world.read_rulings().dismissals().is_empty();
            is_taken_back && state.record.reviews == 3
        }),
    ]
}

fn follows(search: &Search, state: &State, status: Status, asker: Asker) -> bool {
    search.outlook(state).is(status) && successions(search, state).any(|it| it == asker)
}

fn in_seat<'a>(attempts: &'a [Attempt], name: &'a str) -> impl Iterator<Item = &'a Attempt> {
    attempts.iter().filter(move |attempt| seat(&attempt.job) == name)
}

fn rejects(attempt: &Attempt) -> bool {
    attempt.job.role != Role::Corrector && attempt.state == Liveness::Ended(Fate::Disappoints)
}

/// Asked of the moves, since approved states count as one however they came about.
fn approves_after(search: &Search, state: &State, is_meant: fn(&[Attempt]) -> bool) -> bool {
    let is_approved = |next: &&State| next.trace.kind == "review_outcome" && next.trace.detail == "APPROVED";
    let mut approved = search.outlook(state).moves.iter().filter(is_approved);
    approved.any(|next| record::dispatches(&next.world).last().is_some_and(is_meant))
}

/// Whether a new session records the result of a lane that an earlier one started.
fn adopts(search: &Search, state: &State, seat: &str) -> bool {
    let Some(orphan) = state.trace.lanes.get(seat).filter(|lane| lane.result.is_none()) else { return false };
    let mut later = search.outlook(state).moves.iter().filter_map(|next| next.trace.lanes.get(seat));
    state.session.is_none() && later.any(|lane| lane.token == orphan.token && matches!(lane.result, Some(Ok(_))))
}
