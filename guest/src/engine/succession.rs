//! Follows a plan that has ended with a successor, which has a budget of its own.

use super::config_trust::require_trusted_configuration;
use super::session::{Flow, Halt, Session};
use super::{approval, base, fence, host, opening, selection, status, tree};
use crate::error::Result;
use crate::history::detail::{Opening, Subject, Work};
use crate::history::event::PlanEvent;
use crate::history::gate::GateEnding;
use crate::history::{for_a_row, json_length};
use crate::model::{PlanId, TreeId};
use crate::names::{plan_id, successor_id};
use crate::reply::Finding;
use crate::text::clip;
use crate::wit::{Action, Caller, ErrorCode, FindingState, Gate, GateReport, Status, Succession};

/// A successor must start with room for reviews of its own.
const CARRIED_BYTES_MAX: usize = 12 << 20;
/// What is left of a finding's detail and answer when not all fit.
const CARRIED_TEXT_CHARS_MAX: usize = 200;
/// Each gate rejects three times at most.
const REJECTED_TREES_MAX: usize = 12;

pub async fn open_if_due(session: &mut Session, succession: Succession, first_gate: Gate) -> Flow<()> {
    let is_damaged = session.history.damage.is_some();
    let is_due = match succession {
        // A crash came between closing the plan and opening the next.
        _ if session.history.successor.is_some() && !is_damaged => true,
        Succession::Now if session.history.pipeline_id.is_some() || is_damaged => {
            require_allowed(session).await?;
            session.call.renews_plan = true;
            true
        }
        Succession::OnNewOccasion if !is_damaged => {
            let is_new =
                session.call.occasion.as_ref().is_some_and(|occasion| !session.history.occasions.contains(occasion));
            is_new
                && status::report_of_reviews(session).await?.status == Status::Stale
                && status::report(session).await?.status == Status::Stale
        }
        // A commit may be given up after its approval. What is staged next must not need a flag that no hook passes.
        Succession::Never
            if !is_damaged && *selection::work(session) == Work::Staged && session.call.caller == Caller::Person =>
        {
            status::summary(session).status == Status::Approved
                && status::report(session).await?.status == Status::Stale
        }
        _ => false,
    };
    if is_due { open(session, first_gate).await } else { Ok(session.history.intact()?) }
}

async fn require_allowed(session: &mut Session) -> Flow<()> {
    let id = session.history.id.clone();
    if session.call.caller != Caller::Person {
        return Err(ErrorCode::CallerRefused
            .because("only a person can give a change a new budget, and this is an agent's shell")
            .into());
    }
    opening::require_own_branch(session, ErrorCode::SuccessorRefused)?;
    for (gate, subject) in subjects(session, GateEnding::Closed) {
        if approval::is_same_change(session, gate, &subject).await? {
            let message = format!(
                "{id} spent its {gate} budget on this very change, so it gets no successor until the change differs"
            );
            return Err(ErrorCode::SuccessorRefused.because(message).into());
        }
    }
    if session.history.damage.is_some() {
        return Ok(());
    }
    let outcome = status::report_of_reviews(session).await?;
    let asks_for_other = opening::unrecorded_choice(session).await?.is_some();
    if status::is_wholly_passed(session, &outcome) && !asks_for_other {
        session.news.note(format!("Nothing has changed since {id} was approved."));
        return Err(Halt::NothingToReview);
    }
    // A gate that has not begun has no budget to reset.
    let begun = outcome.gates.iter().filter(|gate| session.history.gate(gate.gate).is_touched());
    // An attempt that nothing proves is no damage: an operator can recover it, and the budget goes on.
    let is_uncertain = |it: &GateReport| it.status == Status::Error && session.history.gate(it.gate).damage.is_none();
    let is_unfinished = match begun.map(|gate| if is_uncertain(gate) { Status::Open } else { gate.status }).max() {
        Some(status) => matches!(status, Status::Open | Status::TbrWriteBlocked),
        None => !asks_for_other,
    };
    if is_unfinished {
        return Err(ErrorCode::SuccessorRefused
            .because(format!("{id} is not finished, and a new plan would reset its budget"))
            .into());
    }
    Ok(())
}

fn subjects(session: &Session, ending: GateEnding) -> Vec<(Gate, Subject)> {
    let ended_so = session.history.gates().filter(|(_, log)| log.ending == Some(ending));
    ended_so.filter_map(|(gate, log)| Some((gate, log.subject.clone()?))).collect()
}

/// The rejections whose correction was not committed when this plan ended, and still is not.
async fn rejections_to_carry(session: &mut Session) -> Result<Vec<TreeId>> {
    let Some(now) = tree::present(session).await? else { return Ok(Vec::new()) };
    let mut rejected = approval::uncorrected_in_commits(session, &now.tree).await?;
    if status::summary(session).status == Status::Approved
        && let Some(approved) = session.history.last_subject()
    {
        let at_approval = approval::uncorrected_in_commits(session, &approved.tree).await?;
        rejected.retain(|tree| at_approval.contains(tree));
    }
    Ok(rejected.split_off(rejected.len().saturating_sub(REJECTED_TREES_MAX)))
}

async fn open(session: &mut Session, first_gate: Gate) -> Flow<()> {
    let rejected = rejections_to_carry(session).await?;
    if let Some(now) = tree::present(session).await? {
        now.require_no_merge()?;
        // With no branch of its own, each prompt's work is a change of its own.
        let starts_afresh =
            session.call.occasion.is_some() && (session.call.branch.is_none() || base::is_base_branch(session));
        let has_own_start = *selection::work(session) != Work::Branch;
        if !has_own_start
            && (session.settings.base.is_some() || session.settings.base_branch.is_some() || starts_afresh)
        {
            opening::require_persons_base(session)?;
            let base = base::chosen(session, &now.commit).await?;
            session.worktree.measure_from(now.commit, base);
            require_trusted_configuration(session).await?;
        }
    }
    opening::require_change(session, first_gate).await?;
    fence::require_known_configuration(session).await?;
    let name = plan_id(&session.history.id)?;
    let successor = PlanId::from(successor_id(&name.first, name.place.unwrap_or(1).saturating_add(1)));

    // What a damaged history says was approved cannot be trusted. Its findings can do no harm.
    let is_sound = session.history.damage.is_none();
    let mut approved = subjects(session, GateEnding::Approved);
    let earlier = session.history.opening.iter().flat_map(|opening| opening.approved.clone());
    approved.extend(earlier.filter(|(gate, _)| session.history.gate(*gate).ending != Some(GateEnding::Approved)));
    approved.retain(|(gate, _)| is_sound && session.history.gate(*gate).damage.is_none());
    let carried = session.history.gates().flat_map(|(_, log)| log.left_open()).collect();
    let carried = fitted(carried);
    let opening = Opening {
        predecessor: Some(session.history.id.clone()),
        carried,
        approved,
        reviewed: session.history.gates().filter_map(|(gate, log)| Some((gate, log.subject.clone()?))).collect(),
        rejected,
        ..opening::describe(session).await?
    };

    if is_sound && session.history.successor.is_none() {
        opening::take_over(session).await?;
        session.record_for_plan(PlanEvent::Succeeded(successor.clone()))?;
        host::perform(session, Action::Proceed).await?;
    }
    let byproducts = for_a_row(std::mem::take(&mut session.history.byproducts));
    let events_before = session.history.journal.last_sequence();
    session.history = session.history.followed_by(successor);
    session.worktree.may_have_changed();
    session.news.forget_notes();
    Ok(opening::record_opening(session, None, Opening { byproducts, events_before, ..opening }).await?)
}

/// Shortens the findings if they are too long for an opening, and then drops the least severe.
/// The predecessor's history keeps them whole.
fn fitted(mut findings: Vec<Finding>) -> Vec<Finding> {
    if json_length(&findings) <= CARRIED_BYTES_MAX {
        return findings;
    }
    for finding in &mut findings {
        finding.detail = clip(&finding.detail, CARRIED_TEXT_CHARS_MAX);
        finding.answer = finding.answer.as_ref().map(|answer| clip(answer, CARRIED_TEXT_CHARS_MAX));
    }
    findings.sort_by_key(|finding| (finding.state != FindingState::Active, finding.severity as u8));
    let mut bytes = 0;
    findings.retain(|finding| {
        bytes += json_length(finding);
        bytes <= CARRIED_BYTES_MAX
    });
    findings
}
