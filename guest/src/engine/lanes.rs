//! The agents of a dispatch that run side by side: the parts of a large review, the secondary
//! reviewers, and after them the adjudicator.

use super::attempt::{self, Evidence};
use super::host::failed;
use super::replies::{self, AttemptResult, REVIEW};
use super::session::{Flow, Halt, Session};
use super::{context, fence, gate, holds, job, providers, sandbox, tree};
use crate::error::Result;
use crate::failure::{ATTEMPTS_PER_GENERATION, Cause, Failure};
use crate::history::detail::{Cost, Launch, PartLabel, Route, RunResult};
use crate::history::dispatch::{Lane, Seat, Stage};
use crate::history::event::DispatchEvent;
use crate::history::for_a_row;
use crate::history::row::Identity;
use crate::prompt::PromptContext;
use crate::reply::Report;
use crate::wit::{Action, EndedJob, Ending, EndingClass, Reply, Role, Stop};

/// Lanes that run at one time, and what they all start from.
struct Lanes<'a> {
    identity: &'a Identity,
    /// For each, its first launch but for the token.
    seats: Vec<Launch>,
    primary: &'a Launch,
    context: &'a PromptContext,
}

fn seat(primary: &Launch, role: Role, route: Route, part: Option<PartLabel>) -> Launch {
    // Beside the reviewer, a lane is behind the reviewer's fence.
    let (guarded, left_out) = Default::default();
    Launch { role, route, part, guarded, left_out, parts: None, artifact: None, purpose: None, ..primary.clone() }
}

fn secondary_seats(session: &Session, identity: &Identity, primary: &Launch) -> Vec<Launch> {
    let settings = session.settings.gate(identity.gate);
    let providers = if identity.step.is_review() { &settings.secondary[..] } else { &[] };
    providers.iter().map(|provider| seat(primary, Role::Secondary, provider.route(), None)).collect()
}

/// Waits for the primary, unless it has ended, and runs the secondary lanes meanwhile.
pub async fn run_beside(
    session: &mut Session,
    identity: &Identity,
    primary: &Launch,
    context: &PromptContext,
    ending: Option<Ending>,
) -> Flow<Ending> {
    let lanes = Lanes { identity, seats: secondary_seats(session, identity, primary), primary, context };
    let (waited, is_aborted) = run_lanes(session, &lanes, ending.is_none()).await?;
    // A finished review is left for the next session to adopt, with its lanes.
    let is_left = |ending: &Ending| is_aborted && ending.class == EndingClass::Completed;
    waited.or(ending).filter(|ending| !is_left(ending)).ok_or(Halt::Aborted)
}

/// Runs those of these parts that are due, and the secondary lanes. Returns whether the user asked to stop.
pub async fn run_parts(
    session: &mut Session,
    identity: &Identity,
    primary: &Launch,
    context: &PromptContext,
    parts: Vec<PartLabel>,
) -> Flow<bool> {
    let parts = parts.into_iter().map(|part| seat(primary, Role::Reviewer, primary.route.clone(), Some(part)));
    let seats = parts.chain(secondary_seats(session, identity, primary)).collect();
    let (_, is_aborted) = run_lanes(session, &Lanes { identity, seats, primary, context }, false).await?;
    Ok(is_aborted)
}

pub async fn adjudicate(session: &mut Session, identity: &Identity, mut report: Report) -> Flow<()> {
    let (primary, role) = (session.dispatch(identity.gate)?.launch.clone(), Role::Adjudicator);
    if let (Some(primary), Some(provider)) = (primary, session.settings.gate(identity.gate).adjudicator.clone()) {
        let reported = [report.findings.clone(), session.dispatch(identity.gate)?.advice()].concat();
        let context = PromptContext { reported, ..context::gather(session, identity, &primary).await? };
        let seats = vec![seat(&primary, role, provider.route(), None)];
        let (_, is_aborted) =
            run_lanes(session, &Lanes { identity, seats, primary: &primary, context: &context }, false).await?;
        match session.dispatch(identity.gate)?.lane(Seat::Adjudicator).and_then(|lane| lane.result.clone()) {
            Some(Ok(ruling)) => report.join(ruling),
            Some(Err(failure)) if !is_aborted => {
                return Ok(holds::for_failure(session, identity, &failure, role, &provider.name)?);
            }
            _ => return Err(Halt::Aborted),
        }
    }
    Ok(gate::settle_review(session, identity, report, Cost::default()).await?)
}

/// Records how the lanes of a failed reviewer ended. No retry may follow, and a hold or a salvage would lose them.
pub async fn adopt_before_failure(session: &mut Session, identity: &Identity) -> Result<()> {
    let dispatch = session.dispatch(identity.gate)?;
    let has_orphans = !matches!(dispatch.stage, Stage::Entered) && dispatch.lanes.iter().any(|it| it.result.is_none());
    let Some(primary) = dispatch.launch.clone().filter(|_| has_orphans) else { return Ok(()) };
    let context = context::gather(session, identity, &primary).await?;
    adopt_orphans(session, &Lanes { identity, seats: Vec::new(), primary: &primary, context: &context }).await
}

async fn adopt_orphans(session: &mut Session, lanes: &Lanes<'_>) -> Result<()> {
    for orphan in running(session, lanes)? {
        match attempt::inspect(session, &orphan.token).await? {
            Evidence::Ended(ending) => finish_lane(session, lanes, &orphan, Some(&ending)).await?,
            Evidence::Dead => finish_lane(session, lanes, &orphan, None).await?,
            Evidence::Unknown => {
                let failure = Failure::new(Cause::Unknown, "nothing proves how it ended", session.now());
                record_lane(session, lanes, &orphan, Err(failure), Cost::default())?;
            }
        }
    }
    Ok(())
}

/// Returns the primary's ending if it waited for one, and whether the user asked to stop.
async fn run_lanes(session: &mut Session, lanes: &Lanes<'_>, mut awaits_primary: bool) -> Flow<(Option<Ending>, bool)> {
    adopt_orphans(session, lanes).await?;
    let (mut primary_ending, mut is_aborted) = (None, false);
    loop {
        let mut wake_at = None;
        for seat in &lanes.seats {
            while !is_aborted && let Some(at) = due_at(session, lanes, seat)? {
                if at > session.now().unix_ms {
                    wake_at = Some(wake_at.map_or(at, |earlier| at.min(earlier)));
                    break;
                }
                match start_lane(session, lanes, seat).await {
                    Err(Halt::Aborted) => is_aborted = true,
                    result => result?,
                }
            }
        }
        let running = running(session, lanes)?;
        if running.is_empty() && !awaits_primary && (wake_at.is_none() || is_aborted) {
            return Ok((primary_ending, is_aborted));
        }
        match session.ask(Action::Wait(wake_at)).await {
            Reply::Ended(EndedJob { token, ending }) => {
                is_aborted |= ending.stop == Some(Stop::Aborted);
                match running.iter().find(|launch| *launch.token == token) {
                    Some(launch) => finish_lane(session, lanes, launch, Some(&ending)).await?,
                    None if awaits_primary && token == *lanes.primary.token => {
                        (primary_ending, awaits_primary) = (Some(ending), false)
                    }
                    None => return Err(failed(Reply::Unknown).into()),
                }
            }
            Reply::Interrupted => return Ok((primary_ending, true)),
            Reply::Done => {}
            other => return Err(failed(other).into()),
        }
    }
}

fn running(session: &Session, lanes: &Lanes) -> Result<Vec<Launch>> {
    let all = session.dispatch(lanes.identity.gate)?.lanes.iter();
    Ok(all.filter(|lane| lane.result.is_none()).map(|lane| lane.launch.clone()).collect())
}

/// When a lane's next attempt may start; `None` if it runs, has reported, is exhausted or must wait its turn.
fn due_at(session: &Session, lanes: &Lanes, seat: &Launch) -> Result<Option<u64>> {
    let dispatch = session.dispatch(lanes.identity.gate)?;
    let retry_at = |failure: &Failure| failure.retry_at(session.now(), session.settings.wait_ms_max);
    let lane = dispatch.lane(Seat::of(seat));
    if seat.part.is_none() {
        return Ok(match lane {
            None => Some(0),
            Some(lane) if lane.attempts < ATTEMPTS_PER_GENERATION => lane.failure().and_then(retry_at),
            Some(_) => None,
        });
    }
    // A part's retry belongs to the dispatch's next attempt.
    let is_due = lane.is_none_or(|lane| lane.failure().is_some() && lane.started_in != dispatch.attempt);
    let running = dispatch.started_parts().filter(|lane| lane.result.is_none()).count();
    // A spent quota or a wrong key would fail every other part as well.
    let must_hold = dispatch.started_parts().filter_map(Lane::failure).any(|failure| retry_at(failure).is_none());
    Ok((is_due && !must_hold && running < session.settings.gate(lanes.identity.gate).parts_at_once).then_some(0))
}

async fn start_lane(session: &mut Session, lanes: &Lanes<'_>, seat: &Launch) -> Flow<()> {
    let dispatch = session.dispatch(lanes.identity.gate)?;
    let earlier = dispatch.lane(Seat::of(seat));
    let ordinal = earlier.map_or(0, |lane| lane.attempts);
    let route = earlier.map_or(&seat.route, |lane| &lane.launch.route).clone();
    let slip = earlier.and_then(|lane| lane.failure()?.slip());
    let is_alone = seat.role == Role::Adjudicator;
    // The first process of an attempt has the host keep the tree.
    let keeps_tree = is_alone || (seat.part.is_some() && dispatch.started_parts().next().is_none());
    let provider = session.settings.providers.named(&route.provider)?;
    // A part keeps its dispatch's route, and a retry has waited already.
    let may_skip = seat.part.is_none() && ordinal == 0 && !providers::person_insists(session, lanes.identity.gate);
    let (read_only, limit) = (provider.is_read_only(), providers::known_limit(session, &provider).filter(|_| may_skip));
    let mut launch = Launch { token: session.new_token(), read_only, route, slip, ..seat.clone() };
    if is_alone {
        launch.guarded = fence::audit(session).await?;
        launch.left_out = for_a_row(tree::left_out(session, &[lanes.identity.gate]).await?);
        if !launch.isolated {
            launch.subject = tree::subject(session).await?;
        }
    }
    let prepared = match limit {
        Some(limit) => Err(limit),
        None => prepare_lane(session, lanes, &launch, ordinal).await?,
    };
    session.record(lanes.identity, DispatchEvent::LaneEntered(launch.clone()))?;
    let keep = if keeps_tree { launch.subject.as_ref().map(|subject| subject.tree.clone()) } else { None };
    let started = match prepared {
        Ok(prepared) => job::start(session, prepared, keep).await,
        Err(failure) => Err(failure),
    };
    if let Err(failure) = started {
        record_lane(session, lanes, &launch, Err(failure), Cost::default())?;
        sandbox::discard(session, &launch).await?;
    }
    Ok(())
}

async fn prepare_lane(
    session: &mut Session,
    lanes: &Lanes<'_>,
    launch: &Launch,
    ordinal: u8,
) -> Flow<AttemptResult<job::Prepared>> {
    let job = context::job(session, launch, lanes.context, ordinal).await?;
    match job::prepare(session, job).await {
        Err(Halt::Error(error)) => Ok(Err(Failure::new(Cause::Configuration, error.message, session.now()))),
        result => result.map(Ok),
    }
}

async fn finish_lane(session: &mut Session, lanes: &Lanes<'_>, launch: &Launch, ending: Option<&Ending>) -> Result<()> {
    let mut result = replies::read(session, launch, lanes.context, ending, REVIEW).await?;
    if launch.role == Role::Adjudicator {
        result = fence::around_review(session, launch, result).await?;
    }
    record_lane(session, lanes, launch, result, Cost::of(ending))?;
    sandbox::discard(session, launch).await
}

fn record_lane(
    session: &mut Session,
    lanes: &Lanes,
    launch: &Launch,
    result: AttemptResult<Report>,
    cost: Cost,
) -> Result<()> {
    let (failure, report) = (result.as_ref().err().cloned(), result.ok());
    let result = RunResult { token: Some(launch.token.clone()), cost, report, failure };
    session.record(lanes.identity, DispatchEvent::LaneEnded(result))
}
