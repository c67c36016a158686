//! One attempt of a dispatch's reviewer or corrector: launching it, or adopting it after a crash.

use std::rc::Rc;

use super::host::failed;
use super::replies::{self, AttemptResult, CORRECTION, REVIEW};
use super::session::{Flow, Halt, Session};
use super::{
    context, corrections, fence, forecast, gate, job, lanes, losses, obeyed_files, opening, parts, providers, sandbox,
    selection, tree, verify,
};
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::detail::{Cost, Launch, RunResult};
use crate::history::dispatch::Stage;
use crate::history::event::DispatchEvent;
use crate::history::for_a_row;
use crate::history::row::Identity;
use crate::model::Token;
use crate::prompt::PromptContext;
use crate::reply::Report;
use crate::wit::{Action, EndedJob, Ending, Error, ErrorCode, Reply, Role, Step, Usage};

/// What is known of a job that an earlier session started.
pub enum Evidence {
    Ended(Ending),
    Dead,
    Unknown,
}

pub async fn make(session: &mut Session, identity: &Identity) -> Flow<()> {
    let (gate, role) = (identity.gate, identity.step.role());
    let under_way = session.history.gate(gate).open.as_ref();
    let ordinal = under_way.map_or(0, |dispatch| dispatch.next_attempt().ordinal);
    let slip = under_way.and_then(|dispatch| match &dispatch.stage {
        Stage::Failed { failure, .. } => failure.slip(),
        _ => None,
    });
    if identity.step == Step::Initial && under_way.is_none() {
        opening::require_change(session, gate).await?;
    }
    let settings = session.settings.gate(gate);
    let Some(route) = providers::choose(session, identity).await? else { return Ok(()) };
    // Damage that the audit finds now is none of this attempt's doing.
    fence::audit(session).await?;
    fence::require_known_configuration(session).await?;
    tree::present(session).await?.map_or(Ok(()), |now| now.require_no_merge())?;
    let primary = session.settings.providers.named(&route.provider)?;
    let mut providers = vec![Rc::clone(&primary)];
    if role == Role::Reviewer {
        providers.extend(settings.lanes().cloned());
    }
    obeyed_files::require_safe(session, &providers).await?;
    opening::take_over(session).await?;
    forecast::announce(session).await?;

    let verification = verify::ensure(session, identity).await?;
    if session.history.gate(gate).hold().is_some() {
        return Ok(());
    }
    // A verify command may have written such a file.
    obeyed_files::require_safe(session, &providers).await?;
    let read_only = role == Role::Reviewer && settings.secondary.iter().chain([&primary]).all(|it| it.is_read_only());
    let left_out = for_a_row(tree::left_out(session, &[gate]).await?);
    let earlier_purpose = session.history.last_launch.as_ref().and_then(|launch| launch.purpose.clone());
    let mut launch = Launch {
        read_only,
        token: session.new_token(),
        role,
        route,
        subject: tree::subject(session).await?,
        left_out: if role.edits() { losses::stamped(session, left_out).await } else { left_out },
        verification,
        guarded: fence::audit(session).await?,
        artifact: session.call.intent.artifact.clone(),
        isolated: session.settings.is_isolated() || !selection::is_on_disk(session),
        occasion: session.call.occasion.clone(),
        obeyed: if role.edits() { obeyed_files::stamped(session, gate).await } else { Vec::new() },
        slip,
        purpose: session.call.intent.purpose.clone().or(earlier_purpose),
        branch: opening::borrowed_branch(session),
        parts: None,
        part: None,
    };
    let context = context::gather(session, identity, &launch).await?;
    if context.parts.len() > 1 {
        launch.parts = Some(context.parts.len() as u32);
        enter(session, identity, &launch)?;
        session.record(identity, DispatchEvent::Accepted)?;
        return review_in_parts(session, identity, &launch, &context).await;
    }
    let job = context::job(session, &launch, &context, ordinal).await?;
    let prepared = job::prepare(session, job).await?;

    enter(session, identity, &launch)?;
    let pin = launch.subject.as_ref().map(|subject| subject.tree.clone());
    if let Err(failure) = job::start(session, prepared, pin).await {
        record_failure(session, identity, failure, Cost::default())?;
        return Ok(sandbox::discard(session, &launch).await?);
    }
    session.record(identity, DispatchEvent::Accepted)?;
    let ending = lanes::run_beside(session, identity, &launch, &context, None).await?;
    conclude(session, identity, &launch, &context, Some(ending)).await
}

fn enter(session: &mut Session, identity: &Identity, launch: &Launch) -> Result<()> {
    if !matches!(session.history.gate(identity.gate).stage(), Some(Stage::Reserved)) {
        session.record(identity, DispatchEvent::Reserved)?;
    }
    session.record(identity, DispatchEvent::Entered(Some(launch.clone())))
}

/// Goes on with an attempt whose session died. It is never launched again.
pub async fn adopt(session: &mut Session, identity: &Identity) -> Flow<()> {
    let dispatch = session.dispatch(identity.gate)?;
    let (uncertainty, is_entered) = (uncertainty(identity, &dispatch.stage), matches!(dispatch.stage, Stage::Entered));
    let Some(launch) = dispatch.launch.clone() else { return Err(uncertainty.into()) };
    // Each part has evidence of its own.
    let evidence = if launch.parts.is_some() { Evidence::Dead } else { inspect(session, &launch.token).await? };
    let ending = match evidence {
        Evidence::Ended(ending) => Some(ending),
        Evidence::Dead => None,
        Evidence::Unknown => return Err(uncertainty.into()),
    };
    fence::audit(session).await?;
    forecast::announce(session).await?;
    if is_entered {
        session.record(identity, DispatchEvent::Accepted)?;
    }
    let context = context::gather(session, identity, &launch).await?;
    if launch.parts.is_some() {
        return review_in_parts(session, identity, &launch, &context).await;
    }
    let ending = match ending {
        Some(ending) if Failure::of(&ending, session.now()).is_none() => {
            Some(lanes::run_beside(session, identity, &launch, &context, Some(ending)).await?)
        }
        failed_or_dead => {
            lanes::adopt_before_failure(session, identity).await?;
            failed_or_dead
        }
    };
    match conclude(session, identity, &launch, &context, ending).await {
        // It was an earlier session that the user stopped.
        Err(Halt::Aborted) => Ok(()),
        result => result,
    }
}

pub async fn inspect(session: &mut Session, token: &Token) -> Result<Evidence> {
    match session.ask(Action::Inspect(token.to_string())).await {
        Reply::Ended(EndedJob { token: ended, ending }) if ended == **token => Ok(Evidence::Ended(ending)),
        Reply::Dead => Ok(Evidence::Dead),
        Reply::Ended(_) | Reply::Unknown => Ok(Evidence::Unknown),
        other => Err(failed(other)),
    }
}

async fn conclude(
    session: &mut Session,
    identity: &Identity,
    launch: &Launch,
    context: &PromptContext,
    ending: Option<Ending>,
) -> Flow<()> {
    let cost = Cost::of(ending.as_ref());
    let settled = if launch.role.edits() {
        let answers = replies::read(session, launch, context, ending.as_ref(), CORRECTION).await?;
        losses::adopt_edited_byproducts(session, &launch.left_out).await;
        let answers = fence::around_edits(session, launch, answers.as_ref().err().cloned()).await?.and(answers);
        corrections::record(session, identity, launch, answers.is_ok()).await?;
        match answers {
            Ok(answers) => Ok(gate::settle_correction(session, identity, &answers, cost)?),
            Err(failure) => Err(failure),
        }
    } else {
        let report = replies::read(session, launch, context, ending.as_ref(), REVIEW).await?;
        accept_review(session, identity, launch, context, report, cost).await?
    };
    close(session, identity, launch, settled, cost).await
}

async fn review_in_parts(
    session: &mut Session,
    identity: &Identity,
    launch: &Launch,
    context: &PromptContext,
) -> Flow<()> {
    let started_ms = session.now().unix_ms;
    let (report, is_aborted) = parts::review(session, identity, launch, context).await?;
    // What each part used is in its own row.
    let cost = Cost::new(Usage::NONE, session.now().unix_ms.saturating_sub(started_ms));
    let settled = accept_review(session, identity, launch, context, report, cost).await?;
    match close(session, identity, launch, settled, cost).await {
        Ok(()) | Err(Halt::Aborted) if is_aborted => Err(Halt::Aborted),
        // It was an earlier session that the user stopped.
        Err(Halt::Aborted) => Ok(()),
        result => result,
    }
}

/// Records a failure, and clears the sandbox away unless it holds something of use.
async fn close(
    session: &mut Session,
    identity: &Identity,
    launch: &Launch,
    settled: AttemptResult<()>,
    cost: Cost,
) -> Flow<()> {
    let Err(failure) = settled else { return Ok(sandbox::discard(session, launch).await?) };
    let keeps_sandbox = sandbox::keep_if_useful(session, launch, &failure).await?;
    let is_aborted = failure.cause == Cause::Aborted;
    record_failure(session, identity, failure, cost)?;
    if !keeps_sandbox {
        sandbox::discard(session, launch).await?;
    }
    if is_aborted { Err(Halt::Aborted) } else { Ok(()) }
}

async fn accept_review(
    session: &mut Session,
    identity: &Identity,
    launch: &Launch,
    context: &PromptContext,
    report: AttemptResult<Report>,
    cost: Cost,
) -> Result<AttemptResult<()>> {
    let mut report = match fence::around_review(session, launch, report).await? {
        Ok(report) => report,
        Err(failure) => return Ok(Err(failure)),
    };
    let failures = context.checks.failures.clone();
    report.join(Report { approves: failures.is_empty(), findings: failures, ..Report::default() });
    if session.settings.gate(identity.gate).adjudicator.is_none() {
        return gate::settle_review(session, identity, report, cost).await.map(Ok);
    }
    let result = RunResult { token: Some(launch.token.clone()), cost, report: Some(report), failure: None };
    session.record(identity, DispatchEvent::Reported(result)).map(Ok)
}

pub fn record_failure(session: &mut Session, identity: &Identity, failure: Failure, cost: Cost) -> Result<()> {
    if matches!(session.dispatch(identity.gate)?.stage, Stage::Accepted) {
        session.record(identity, DispatchEvent::Returned)?;
    }
    let result = RunResult { token: None, cost, report: None, failure: Some(failure) };
    session.record(identity, DispatchEvent::Failed(result))
}

pub fn uncertainty(identity: &Identity, stage: &Stage) -> Error {
    let code = match stage {
        Stage::Entered => ErrorCode::EnteredUncertain,
        Stage::Returned => ErrorCode::ReturnedUncertain,
        _ => ErrorCode::AcceptedUncertain,
    };
    code.because(format!(
        "an attempt at {} of the {} gate was started elsewhere, and nothing here proves how it ended",
        identity.step, identity.gate
    ))
}
