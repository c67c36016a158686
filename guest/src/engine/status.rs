//! Says where a plan stands.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::attempt::uncertainty;
use super::session::Session;
use super::{approval, compare, config_trust, corrections, dismissals, fence, opening, planned, selection, tree};
use crate::change::Omitted;
use crate::error::Result;
use crate::history::detail::Subject;
use crate::history::dispatch::Stage;
use crate::history::gate::{GateEnding, GateLog};
use crate::history::row::{Conclusion, Identity};
use crate::reply::Finding;
use crate::text::some_of;
use crate::wit::{Caller, DegradedLane, Gate, GateReport, Hold, HoldKind, Outcome, Role, Status};

/// A gate that must approve, and that a run of chosen gates or an orchestrator has left out.
fn lacks_gate(session: &Session, outcome: &Outcome) -> Option<Gate> {
    let is_overruled = |gate: Gate| outcome.gates.iter().any(|report| report.gate == gate && report.overruled);
    planned::required(session)
        .into_iter()
        .find(|gate| session.history.gate(*gate).ending.is_none() && !is_overruled(*gate))
}

/// Whether each gate that ended has recorded what it saw.
fn has_subjects(session: &Session) -> bool {
    session.settings.is_versioned()
        && session.history.gates().all(|(_, log)| log.ending.is_none() || log.subject.is_some())
}

/// From the rows alone, without a look at the tree.
pub fn summary(session: &Session) -> Outcome {
    summary_with(session, &[])
}

fn summary_with(session: &Session, overruled: &[Gate]) -> Outcome {
    let planned = planned::to_report(session);
    let listed: Vec<_> = session
        .history
        .gates()
        .filter(|(gate, log)| planned.contains(gate) || log.is_touched() || log.tracker.open().next().is_some())
        .collect();
    let report = |(gate, log): &(Gate, &GateLog)| match gate_report(*gate, log) {
        report if overruled.contains(gate) => {
            GateReport { status: Status::ClosedWithTbr, overruled: true, next: None, ..report }
        }
        report => report,
    };
    let gates: Vec<_> = listed.iter().map(report).collect();
    let worst = gates.iter().rev().max_by_key(|gate| gate.status);
    Outcome {
        plan: session.history.id.to_string(),
        title: selection::title(session),
        pipeline_id: session.history.pipeline_id.clone(),
        about: session.history.about(),
        status: worst.map_or(Status::Open, |gate| gate.status),
        passes: false,
        mergeable: false,
        overruled: false,
        hold: worst
            .into_iter()
            .chain(&gates)
            .filter(|gate| !gate.overruled)
            .find_map(|gate| hold_at(session, gate.gate)),
        findings: listed.iter().flat_map(|(_, log)| log.tracker.all()).map(Finding::view).collect(),
        left_out: session.history.last_launch.iter().flat_map(|launch| &launch.left_out).map(Omitted::view).collect(),
        unsaved: Vec::new(),
        edits: corrections::views(session),
        gates,
        usage: session.history.journal.usage(),
        launched: session.news.launched,
        reviewed: session.news.reviewed,
        reply: None,
        notes: session.news.notes(),
    }
}

pub fn summary_of_dispatch(session: &Session, identity: &Identity) -> Outcome {
    let log = session.history.gate(identity.gate);
    let finished = log.finished.iter().find(|finished| finished.dispatch.identity == *identity);
    let status = match finished.map(|finished| finished.conclusion) {
        Some(Conclusion::ChangesRequested) => Status::ChangesRequested,
        Some(Conclusion::Corrected) => Status::Open,
        _ => gate_report(identity.gate, log).status,
    };
    Outcome {
        status,
        hold: if finished.is_none() { hold_at(session, identity.gate) } else { None },
        ..summary(session)
    }
}

/// The summary, and for a plan that has ended, whether it still speaks for the tree.
pub async fn report(session: &mut Session) -> Result<Outcome> {
    if let Some(successor) = session.history.successor.clone() {
        session.news.note(format!("This plan is closed, and {successor} follows it."));
        return Ok(Outcome { status: Status::Superseded, hold: None, ..summary(session) });
    }
    let mut overruled = Vec::new();
    for &gate in Gate::VARIANTS {
        overruled.extend(dismissals::is_overruled(session, gate).await?.then_some(gate));
    }
    report_with(session, &overruled).await
}

/// As if nothing had been dismissed, for deciding what may be spent.
pub async fn report_of_reviews(session: &mut Session) -> Result<Outcome> {
    report_with(session, &[]).await
}

async fn report_with(session: &mut Session, overruled: &[Gate]) -> Result<Outcome> {
    let mut outcome = summary_with(session, overruled);
    if session.settings.workspace.is_some()
        && !config_trust::is_as_last_run(session)
        && let Some(hold) = &mut outcome.hold
    {
        // Whoever confirms a resume also accepts the reviewer that the configuration now names.
        let is_news = |path: &String| !hold.paths.contains(path);
        if fence::reconfigured(session).await.is_ok_and(|paths| paths.iter().any(is_news)) {
            hold.reason.push_str(" The configuration has changed since the last attempt; check it before you resume.");
        }
    }
    if outcome.status > Status::ClosedWithTbr {
        return Ok(outcome);
    }
    if let Some(gate) = lacks_gate(session, &outcome) {
        session.news.note(format!("The {gate} gate was no part of this run, and has not passed yet."));
    }
    for report in outcome.gates.iter_mut().filter(|report| !report.overruled) {
        let subject = session.history.gate(report.gate).subject.clone();
        let (Some(subject), true) = (subject, session.settings.is_versioned()) else {
            // The rows alone show that what was approved has been taken back.
            if report.status == Status::Approved && session.history.corrections.last_undo().is_some() {
                (report.outdated, outcome.status) = (true, Status::Stale);
            }
            continue;
        };
        report.outdated = !approval::is_same_change(session, report.gate, &subject).await?;
        if report.outdated && predates_correction(session, report.gate) {
            session.news.note(format!("The {} gate ended before a later gate changed the files.", report.gate));
        } else if report.outdated {
            outcome.status = Status::Stale;
            if !session.call.is_overview {
                explain_staleness(session, &subject).await?;
            }
        }
    }
    // An agent's host may now offer the person the next plan, and their yes accepts the reviewer that is named.
    if outcome.status == Status::Stale && session.call.caller == Caller::HostAgent {
        let paths = fence::reconfigured(session).await.unwrap_or_default();
        if !paths.is_empty() {
            let paths = some_of(&paths);
            session.news.note(format!("The configuration has changed, and the next plan would use it: {paths}."));
        }
    }
    outcome.passes = is_wholly_passed(session, &outcome) && stands_unopposed(session).await?;
    outcome.mergeable = outcome.passes && session.call.selection.is_none();
    if has_subjects(session) && !session.call.is_overview {
        let gates: Vec<_> = outcome.gates.iter().map(|report| report.gate).collect();
        outcome.left_out = tree::left_out(session, &gates).await?.iter().map(Omitted::view).collect();
    }
    Ok(Outcome { notes: session.news.notes(), ..outcome })
}

/// Whether every gate has approved the very change that is here, or is overruled.
pub fn is_wholly_passed(session: &Session, outcome: &Outcome) -> bool {
    let has_passed = |gate: &GateReport| gate.overruled || (gate.status == Status::Approved && !gate.outdated);
    outcome.gates.iter().all(has_passed) && lacks_gate(session, outcome).is_none() && has_subjects(session)
}

/// Whether nothing else speaks against an approval of the very change that is here. If something does, it is noted.
async fn stands_unopposed(session: &mut Session) -> Result<bool> {
    let Some(now) = tree::present(session).await? else { return Ok(false) };
    let planned = planned::to_report(session);
    let blocking: Vec<_> = session
        .history
        .findings()
        .filter(|it| it.blocks() && planned.contains(&it.gate))
        .map(|it| it.id.clone())
        .collect();
    if !blocking.is_empty() {
        session
            .news
            .note(format!("The check fails, since a finding that blocks is open again: {}.", some_of(&blocking)));
        return Ok(false);
    }
    if let Some(earlier) = session.history.opening.as_ref().and_then(|opening| opening.follows_unapproved.clone()) {
        session.news.note(format!("The check fails, since this story follows {earlier}, whose own check failed."));
        return Ok(false);
    }
    if let Some(path) = config_trust::untrusted_configuration(session).await? {
        session.news.note(format!(
            "The check fails until a person agrees to {path}, which this branch's commits add or alter."
        ));
        return Ok(false);
    }
    // The rest is about what a push would ship, of which staged work or a range is no part.
    if !selection::is_on_disk(session) {
        return Ok(true);
    }
    if let Some(rejected) = approval::uncorrected_in_commits(session, &now.tree).await?.first() {
        let mut files: Vec<_> = tree::uncommitted(session, &now).await?;
        if let Some(correction) = compare::listing(session, rejected, &now.tree).await? {
            let corrected: BTreeSet<_> = correction.names().collect();
            files.retain(|file| corrected.contains(file));
        }
        let files = some_of(&files);
        session.news.note(format!("The correction is not committed, so the check fails until you commit it: {files}."));
        return Ok(false);
    }
    let unseen = approval::unseen_in_commits(session).await?;
    if !unseen.files.is_empty() {
        let files = some_of(&unseen.files);
        session.news.note(format!("The last commit has lines that no review saw. Commit {files} before you push."));
    }
    Ok(!unseen.is_new)
}

/// Says why what a gate reviewed is not what is here.
async fn explain_staleness(session: &mut Session, reviewed: &Subject) -> Result<()> {
    if let Some(branch) = opening::branch_elsewhere(session) {
        session.news.note(format!("This plan belongs to the branch `{branch}`. Switch to it, and ask again."));
    } else if approval::has_skipped_verify(session, reviewed) {
        let note =
            format!("It was reviewed under the configuration of ./{}, and not this one.", reviewed.configured_in);
        session.news.note(note);
    } else if let Some(now) = tree::present(session).await?.filter(|now| now.base.commit == reviewed.base_commit) {
        let files: Vec<_> =
            compare::listing(session, &reviewed.tree, &now.tree).await?.unwrap_or_default().names().collect();
        if !files.is_empty() {
            session.news.note(format!("Changed since the review: {}.", some_of(&files)));
        }
    }
    Ok(())
}

pub fn predates_correction(session: &Session, gate: Gate) -> bool {
    session.history.gates().any(|(_, log)| log.edited_at > session.history.gate(gate).reviewed_at)
}

fn gate_report(gate: Gate, log: &GateLog) -> GateReport {
    // Only PIDEX starts an attempt without a token that evidence could be bound to.
    let foreign = log.open.as_ref().filter(|open| open.launch.is_none() && open.stage.is_in_flight());
    let uncertain = foreign.filter(|open| !matches!(open.stage, Stage::Accepted));
    let error = log.damage.clone().or_else(|| uncertain.map(|open| uncertainty(&open.identity, &open.stage)));
    let status = match (log.ending, log.stage()) {
        _ if error.is_some() => Status::Error,
        (Some(GateEnding::Approved), _) => Status::Approved,
        (Some(GateEnding::Closed), _) => Status::ClosedWithTbr,
        (Some(GateEnding::Salvaged), _) => Status::Salvaged,
        (None, Some(Stage::Held(hold))) if hold.kind == HoldKind::Deferred => Status::Deferred,
        (None, Some(Stage::Held(_))) => Status::Held,
        (None, Some(Stage::Prepared(receipt)))
            if !receipt.archive_ids.is_empty() && !receipt.settlement.findings.is_empty() =>
        {
            Status::TbrWriteBlocked
        }
        (None, _) => Status::Open,
    };
    let reviews = log.finished.iter().filter(|finished| finished.dispatch.identity.step.is_review()).count();
    let last_review = log.dispatches().rfind(|dispatch| dispatch.identity.step.is_review());
    let secondary =
        last_review.iter().flat_map(|dispatch| &dispatch.lanes).filter(|lane| lane.launch.role == Role::Secondary);
    let degraded = secondary.filter_map(|lane| {
        let reason = lane.failure()?.reason.clone();
        Some(DegradedLane { provider: lane.launch.route.provider.clone(), reason })
    });
    let reviews_max = log.steps().iter().filter(|step| step.is_review()).count();
    GateReport {
        gate,
        status,
        reviews: reviews as u8,
        corrections: (log.finished.len() - reviews) as u8,
        reviews_max: reviews_max as u8,
        corrections_max: (log.steps().len() - reviews_max) as u8,
        next: if foreign.is_none() { log.step() } else { None },
        outdated: false,
        overruled: false,
        followup: log.followup,
        degraded: degraded.collect(),
        error,
    }
}

fn hold_at(session: &Session, gate: Gate) -> Option<Hold> {
    let log = session.history.gate(gate);
    log.hold().map(|hold| Hold {
        id: (session.call.caller == Caller::Person).then(|| hold.id.to_string()),
        kind: hold.kind,
        gate: Some(gate),
        step: log.step(),
        reason: hold.detail.reason.clone(),
        reset_at: hold.detail.reset_at,
        paths: hold.detail.paths.clone(),
        spent_provider: hold.detail.spent_provider.clone(),
        is_portable: hold.detail.is_portable,
    })
}
