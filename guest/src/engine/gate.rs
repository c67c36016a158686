//! Takes one dispatch from whatever stage its rows show to its end or a hold.

use super::session::{Flow, Halt, Session};
use super::{
    approval, archiving, attempt, compare, corrections, dismissals, holds, host, lanes, losses, opening, owed,
    ruling_log, salvage, selection, tree,
};
use crate::documents::{ledger, spec};
use crate::error::Result;
use crate::failure::{ATTEMPTS_PER_GENERATION, Failure};
use crate::history::detail::{Cost, Settlement, Work};
use crate::history::dispatch::{Receipt, Stage};
use crate::history::event::DispatchEvent;
use crate::history::row::{Conclusion, Identity};
use crate::reply::{Answers, Edits, Report};
use crate::rulings::Ruling;
use crate::settings::OnTimeout;
use crate::wit::{Caller, Correction, ErrorCode, FindingState, Gate, HoldKind, Role, Step};

pub async fn drive(session: &mut Session, identity: &Identity) -> Flow<()> {
    match advance(session, identity).await {
        // A held plan may have a successor, whose history is empty.
        Err(Halt::Error(error)) if error.code == ErrorCode::HistoryFull => Ok(holds::because(
            session,
            identity,
            "Its findings have filled the plan's history, so only a successor can go on.",
        )?),
        result => result,
    }
}

async fn advance(session: &mut Session, identity: &Identity) -> Flow<()> {
    loop {
        let log = session.history.gate(identity.gate);
        if log.step() != Some(identity.step) {
            return Ok(());
        }
        let stage = log.stage().cloned().unwrap_or(Stage::Due);
        if is_authors_turn(session, identity, &stage).await? {
            accept_authors_correction(session, identity).await?;
            continue;
        } else if is_review_from_backlog(session, identity, &stage) {
            enter_without_agent(session, identity, &stage)?;
            let findings = session.history.gate(identity.gate).tracker.open().cloned().collect();
            prepare_completion(
                session,
                identity,
                Conclusion::ChangesRequested,
                Settlement { findings, ..Settlement::default() },
            )?;
            continue;
        }
        match stage {
            Stage::Held(_) => return Ok(()),
            Stage::Due | Stage::Reserved => attempt::make(session, identity).await?,
            Stage::Entered | Stage::Accepted | Stage::Returned => attempt::adopt(session, identity).await?,
            Stage::Reported(report) => lanes::adjudicate(session, identity, report).await?,
            Stage::Prepared(receipt) => complete(session, identity, receipt).await?,
            Stage::Failed { failure, salvage_tried } => {
                follow_failure(session, identity, &failure, salvage_tried).await?
            }
            Stage::Salvaging(failure) => salvage::commit(session, identity, &failure).await?,
            Stage::Authorized(hold) => {
                opening::take_over(session).await?;
                session.record(identity, DispatchEvent::ResumeConsumed { hold_id: hold.id })?;
            }
        }
    }
}

/// The findings that a fix starts from stand for its first review, so that step launches nothing.
fn is_review_from_backlog(session: &Session, identity: &Identity, stage: &Stage) -> bool {
    let is_first_plan = session.history.opening.as_ref().is_some_and(|opening| opening.predecessor.is_none());
    let has_findings = session.history.gate(identity.gate).tracker.open().next().is_some();
    let is_unsettled = matches!(stage, Stage::Due | Stage::Reserved | Stage::Entered | Stage::Accepted);
    *selection::work(session) == Work::Backlog
        && is_first_plan
        && identity.step == Step::Initial
        && has_findings
        && is_unsettled
}

/// Whether the author corrects, and no corrector may be launched.
async fn is_authors_turn(session: &mut Session, identity: &Identity, stage: &Stage) -> Result<bool> {
    let log = session.history.gate(identity.gate);
    // With all that blocked dismissed, a corrector would have nothing to do.
    let is_authors = session.call.correction != Correction::Agent || dismissals::has_cleared_the_way(log);
    Ok(match (stage, &log.open) {
        _ if identity.step.is_review() => false,
        // The findings are about work that is gone, so a run has nothing to correct.
        (Stage::Due, _) if !is_authors && session.call.intent.extent.is_run() && identity.gate != Gate::Critic => {
            match log.subject.clone() {
                Some(rejected) => approval::is_new_work(session, &rejected).await?,
                None => false,
            }
        }
        (Stage::Due | Stage::Reserved, _) => is_authors,
        (Stage::Entered | Stage::Accepted, Some(dispatch)) => is_authors && dispatch.launch.is_none(),
        // The author takes the corrector's retry, unless a person must first see what happened.
        (Stage::Failed { failure, .. }, Some(dispatch)) => {
            let has_attempt_left = dispatch.next_attempt().ordinal < ATTEMPTS_PER_GENERATION;
            is_authors && has_attempt_left && failure.hold_kind(Role::Corrector) == HoldKind::EssentialHold
        }
        _ => false,
    })
}

async fn follow_failure(
    session: &mut Session,
    identity: &Identity,
    failure: &Failure,
    salvage_tried: bool,
) -> Flow<()> {
    opening::take_over(session).await?;
    let settings = session.settings.gate(identity.gate);
    let dispatch = session.dispatch(identity.gate)?;
    let provider = dispatch.route.as_ref().map_or(String::new(), |route| route.provider.clone());
    if identity.step.is_review() && failure.cause.is_timeout() {
        match settings.on_timeout {
            OnTimeout::Defer => return Ok(salvage::defer(session, identity, failure, &provider).await?),
            OnTimeout::SalvageIfDone if !salvage_tried && dispatch.timeouts >= settings.salvage_after => {
                return Ok(salvage::consider(session, identity, failure).await?);
            }
            _ => {}
        }
    }
    let has_attempt_left = dispatch.next_attempt().ordinal < ATTEMPTS_PER_GENERATION;
    match failure.retry_at(session.now(), session.settings.wait_ms_max) {
        Some(at) if has_attempt_left => {
            host::sleep_until(session, at).await?;
            attempt::make(session, identity).await
        }
        _ => Ok(holds::for_failure(session, identity, failure, identity.step.role(), &provider)?),
    }
}

async fn accept_authors_correction(session: &mut Session, identity: &Identity) -> Flow<()> {
    let log = session.history.gate(identity.gate);
    let (stage, rejected) = (log.stage().cloned().unwrap_or(Stage::Due), log.subject.clone());
    let is_cleared = dismissals::has_cleared_the_way(log);
    let is_untouched = matches!(stage, Stage::Due | Stage::Failed { .. });
    let words = match &mut session.call.correction {
        Correction::Answered(words) => Some(session.secrets.mask(&std::mem::take(words))),
        Correction::Agent | Correction::Author => None,
    };
    if words.is_some() {
        session.call.correction = Correction::Author;
    }
    // The author has not seen a rejection from this very session.
    if session.news.reviewed && !is_cleared {
        return Err(Halt::AwaitingAuthor);
    }
    if let (Some(rejected), Some(now), true) = (rejected, tree::present(session).await?, is_untouched) {
        now.require_no_merge()?;
        if words.is_none() && approval::is_same_change(session, identity.gate, &rejected).await? {
            if !session.call.intent.extent.is_run() {
                session.news.note("The change is still the one that was rejected, so no correction is recorded.");
            }
            return Err(Halt::AwaitingAuthor);
        }
        let loss = losses::wiped_change(session, &rejected.base_commit, &rejected.tree, &now.tree).await?;
        // A person may take a change back. Their agent must not do so to be rid of its findings.
        if session.call.caller != Caller::Person
            && let Some(loss) = loss
        {
            return Ok(holds::for_loss(session, identity, "The agent", loss, &rejected.tree)?);
        }
        opening::require_change(session, identity.gate).await?;
    }
    opening::take_over(session).await?;
    enter_without_agent(session, identity, &stage)?;
    Ok(settle_correction(session, identity, &Answers::of_author(&words.unwrap_or_default()), Cost::default())?)
}

/// Records the rows that lead up to a result, as far as they are still missing.
fn enter_without_agent(session: &mut Session, identity: &Identity, stage: &Stage) -> Result<()> {
    let recorded = match stage {
        Stage::Reserved => 1,
        Stage::Entered => 2,
        Stage::Accepted => 3,
        _ => 0,
    };
    for event in
        [DispatchEvent::Reserved, DispatchEvent::Entered(None), DispatchEvent::Accepted].into_iter().skip(recorded)
    {
        session.record(identity, event)?;
    }
    Ok(())
}

pub fn settle_correction(session: &mut Session, identity: &Identity, answers: &Answers, cost: Cost) -> Result<()> {
    let findings = session.history.gate(identity.gate).tracker.after_correction(answers);
    let byproduct = session.call.intent.artifact.clone();
    let changed_nothing =
        session.dispatch(identity.gate)?.subject().is_some() && corrections::of_dispatch(session, identity).is_empty();
    prepare_completion(
        session,
        identity,
        Conclusion::Corrected,
        Settlement { findings, followup: false, byproduct, cost, changed_nothing },
    )
}

pub async fn settle_review(session: &mut Session, identity: &Identity, mut report: Report, cost: Cost) -> Result<()> {
    let conclusion = match identity.step {
        _ if report.approves => Conclusion::Approved,
        step if session.history.gate(identity.gate).is_last_review(step) => Conclusion::Closed,
        _ => Conclusion::ChangesRequested,
    };
    // The spec would ask for another look after every review that is owed.
    let followup = report.approves
        && selection::owed(session).is_none()
        && (report.followup || tree::spec(session).await?.is_some_and(|(_, text)| spec::recommends_followup(&text)));
    let dispatch = session.dispatch(identity.gate)?;
    let (mut advice, seen_in) = (dispatch.advice(), dispatch.subject().map(|subject| subject.tree.clone()));
    for raised in [&mut report.findings, &mut advice] {
        raised.iter_mut().for_each(|finding| (finding.seen_in, finding.code) = (seen_in.clone(), None));
        ruling_log::close_those_ruled_on(session, raised).await?;
    }
    let byproduct = report.byproduct.clone();
    let edits = edits_since_last_review(session, identity.gate).await?;
    let findings = session.history.gate(identity.gate).tracker.after_review(
        report,
        advice,
        &edits,
        conclusion != Conclusion::ChangesRequested,
    );
    prepare_completion(
        session,
        identity,
        conclusion,
        Settlement { findings, followup, byproduct, cost, changed_nothing: false },
    )
}

async fn edits_since_last_review(session: &mut Session, gate: Gate) -> Result<Edits> {
    let carried = session.history.opening.iter().flat_map(|opening| &opening.reviewed).find(|(at, _)| *at == gate);
    let log = session.history.gate(gate);
    // A fix has no review before its first correction.
    let corrected = log.finished.last().and_then(|finished| finished.dispatch.subject());
    let before = log.subject.as_ref().or(carried.map(|(_, subject)| subject)).or(corrected).cloned();
    let (Some(before), Some(now)) = (before, session.dispatch(gate)?.subject().cloned()) else {
        return Ok(Edits::Unknown);
    };
    if before.spec_digest != now.spec_digest || session.history.gate(gate).tracker.open().next().is_none() {
        return Ok(Edits::Unknown);
    }
    let listing = compare::listing(session, &before.tree, &now.tree).await?;
    Ok(listing.map_or(Edits::Unknown, |listing| Edits::Of(listing.names().collect())))
}

/// The result goes on disk before the archive is touched, so a retry needs no new review.
fn prepare_completion(
    session: &mut Session,
    identity: &Identity,
    conclusion: Conclusion,
    mut settlement: Settlement,
) -> Result<()> {
    let archive_ids = archiving::assign_archive_ids(session, identity, &mut settlement.findings);
    session.record(
        identity,
        DispatchEvent::Prepared { intended: conclusion.into(), archive_ids, settlement: Some(settlement) },
    )
}

async fn complete(session: &mut Session, identity: &Identity, receipt: Receipt) -> Flow<()> {
    opening::take_over(session).await?;
    archiving::archive(session, identity, &receipt.settlement.findings).await?;
    // An earlier plan archived these, and this one has found them fixed.
    let fixed = receipt.settlement.findings.iter().filter(|finding| finding.state == FindingState::Fixed);
    ruling_log::add(session, fixed.filter_map(|finding| finding.archive_id.clone()).map(Ruling::Resolved).collect())
        .await?;
    if (session.call.intent.commits_fixes || session.settings.is_disposable()) && !identity.step.is_review() {
        corrections::commit(session, identity, &receipt.settlement.findings).await?;
    }
    if receipt.settlement.followup {
        let reason = "The review approved the change and recommended another look.".to_owned();
        owed::file(session, owed::review(session, identity, ledger::FOLLOWUP, reason, Vec::new())).await?;
    }
    if identity.step.is_review() {
        owed::settle(session, identity).await?;
    }
    session.news.reviewed |= identity.step.is_review();
    if !receipt.returned {
        session.record(identity, DispatchEvent::Returned)?;
    }
    Ok(session.record(identity, DispatchEvent::Concluded(receipt.intended))?)
}
