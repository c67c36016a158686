//! Plays one session of the real engine up to its next open choice, and keeps each point at which it could crash.

use review_budget_guest::Plan;
use review_budget_guest::wit::*;

use super::calls::{Asker, Call};
use super::flaws::Flaw;
use super::search::{BRANCH, Scope};
use super::state::{State, dismissal_lines};
use super::trace::Trace;
use crate::support::agent::Fate;
use crate::support::requests::run;
use crate::support::world::{Liveness, Script, Stopped, World};

#[derive(Clone, PartialEq)]
enum Choice {
    Starts,
    FailsToStart(Fate),
    /// Of the agents that run, the one at this place in the host's record ends first.
    Ends(usize, Fate),
    /// A lane's retry falls due before any agent ends.
    TimePasses,
}

/// A session cannot be copied, so one that is under way is kept as the means to replay it.
pub struct Paused {
    call: Call,
    made: Vec<Choice>,
    open: Vec<Choice>,
}

impl Paused {
    /// What it knows that neither the rows nor the host do.
    pub fn key(&self) -> String {
        let is_abort = |choice: &Choice| matches!(choice, Choice::Ends(_, Fate::Fails(_, Some(Stop::Aborted))));
        let doing = if self.open.contains(&Choice::Starts) { "launching" } else { "waiting" };
        format!(", {doing} for {:?}, aborted {}", self.call.caller, self.made.iter().any(is_abort))
    }

    pub fn go_on(&self, scope: &Scope, from: &State, reached: &mut Vec<State>) {
        for choice in &self.open {
            let choices = self.made.iter().chain([choice]).cloned().collect();
            play(scope, from, &mut self.call.start.load(), self.call.clone(), choices, reached);
        }
    }
}

/// Returns whether the plan is as it was, and so can serve another call.
pub fn begin(scope: &Scope, from: &State, plan: &mut Plan, call: Call, reached: &mut Vec<State>) -> bool {
    let (known, asker) = (reached.len(), call.asker);
    let is_unchanged = play(scope, from, plan, call, Vec::new(), reached);
    reached[known..].iter_mut().for_each(|next| next.asker = Some(asker));
    is_unchanged
}

fn play(scope: &Scope, from: &State, plan: &mut Plan, call: Call, made: Vec<Choice>, reached: &mut Vec<State>) -> bool {
    let mut world = (*call.start).clone();
    let mut player = Player {
        scope,
        call: &call,
        choices: made.iter(),
        open: Vec::new(),
        trace: (*from.trace).clone(),
        is_out_of_scope: false,
        reached,
    };
    let stopped = world.session(plan, call.goal.clone(), &mut player);
    let Player { open, trace, is_out_of_scope, .. } = player;
    match stopped {
        // Past a bound, all that is left to show is that the plan can end.
        _ if is_out_of_scope => {
            let finish = Call::new(Asker::Person, run(), &call.start);
            let choices = [].iter();
            let mut player =
                Player { scope, call: &finish, choices, open, trace: trace.clone(), is_out_of_scope, reached };
            world.session(&mut world.load(), run(), &mut player);
            reached.push(State::new(world, trace, None));
        }
        Stopped::Undecided => reached.push(State::new(world, trace, Some(Paused { call, made, open }))),
        Stopped::Finished(_) if dismissal_lines(&world) != dismissal_lines(&call.start) => {
            reached.push(State::new(world, trace, None))
        }
        Stopped::Finished(_) => return world.rows.len() == call.start.rows.len() && world.plan == call.start.plan,
        Stopped::Outrun => {}
    }
    false
}

struct Player<'a> {
    scope: &'a Scope,
    call: &'a Call,
    /// Those that are still to be replayed.
    choices: std::slice::Iter<'a, Choice>,
    /// What can happen where it paused.
    open: Vec<Choice>,
    trace: Trace,
    /// From here on, every agent succeeds and nothing crashes.
    is_out_of_scope: bool,
    reached: &'a mut Vec<State>,
}

impl Player<'_> {
    /// The agents that this session started, and that still run.
    fn running(&self, world: &World) -> Vec<usize> {
        let own = self.call.start.attempts.len()..world.attempts.len();
        own.filter(|index| world.attempts[*index].state == Liveness::Running).collect()
    }

    fn fates(&self, can_start: bool) -> impl Iterator<Item = Fate> {
        self.scope.fates.iter().filter(move |fate| matches!(fate, Fate::CannotStart { .. }) != can_start).cloned()
    }

    fn report(&self, world: &World, index: usize) -> Option<Reply> {
        let attempt = &world.attempts[index];
        let Liveness::Ended(fate) = &attempt.state else { return None };
        let ended = EndedJob { token: attempt.job.token.clone(), ending: fate.ending(&attempt.job, world.now.unix_ms) };
        Some(match self.scope.flaw {
            Some(flaw) => flaw.misreport(&attempt.job, ended),
            None => Reply::Ended(ended),
        })
    }
}

impl Script for Player<'_> {
    fn adjust(&mut self, request: &mut Request) {
        (request.caller, request.branch) = (self.call.caller, Some(BRANCH.to_owned()));
    }

    fn fate(&mut self, _: &Job) -> Option<Fate> {
        if self.is_out_of_scope || self.fates(false).next().is_none() {
            return Some(Fate::Succeeds);
        }
        match self.choices.next() {
            Some(Choice::FailsToStart(fate)) => Some(fate.clone()),
            Some(_) => Some(Fate::Succeeds),
            None => {
                self.open = self.fates(false).map(Choice::FailsToStart).chain([Choice::Starts]).collect();
                None
            }
        }
    }

    fn is_undecided(&mut self, world: &World, action: &Action) -> bool {
        let (Action::Wait(until), 0, false) = (action, self.choices.len(), self.is_out_of_scope) else { return false };
        let endings = |index| self.fates(true).map(move |fate| Choice::Ends(index, fate));
        let mut open: Vec<_> = self.running(world).into_iter().flat_map(endings).collect();
        open.extend((until.is_some() && !open.is_empty()).then_some(Choice::TimePasses));
        self.open = open;
        !self.open.is_empty()
    }

    fn intercept(&mut self, world: &mut World, turn: &Turn) -> Option<Reply> {
        match &turn.action {
            Action::Inspect(_) if self.scope.flaw == Some(Flaw::ForgetsEndings) => Some(Reply::Dead),
            Action::Wait(_) if !self.is_out_of_scope && !self.running(world).is_empty() => {
                let Some(Choice::Ends(index, fate)) = self.choices.next() else { return None };
                world.end(*index, fate.clone());
                self.crash_point(world);
                self.report(world, *index)
            }
            _ => None,
        }
    }

    fn crash_point(&mut self, world: &World) {
        if self.choices.len() == 0 && !self.is_out_of_scope {
            self.trace.follow(world);
            self.is_out_of_scope = !self.scope.covers(world, &self.trace);
            let may_crash = self.scope.crashes_anywhere || self.trace.is_at_rest() || self.trace.aside.is_some();
            if may_crash && !self.is_out_of_scope {
                self.reached.push(State::new(world.clone(), self.trace.clone(), None));
            }
        }
    }
}
