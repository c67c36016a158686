//! Takes a corrector's edits back, and brings them back again. Neither gives back a round.

use super::session::Session;
use super::{compare, corrections, host, opening, ruling_log, tree};
use crate::error::{Result, refuse};
use crate::history::detail::{CorrectorEdits, Undo};
use crate::history::dispatch::Stage;
use crate::history::event::PlanEvent;
use crate::model::TreeId;
use crate::reply::Finding;
use crate::rulings::Ruling;
use crate::text::some_of;
use crate::wit::{self, Action, ErrorCode, FindingState, Span};

pub async fn undo(session: &mut Session, wanted: wit::Undo) -> Result<()> {
    let is_wanted = |edits: &&CorrectorEdits| {
        wanted.gate.is_none_or(|gate| gate == edits.gate) && wanted.step.is_none_or(|step| step == edits.step)
    };
    let chosen: Vec<_> = session.history.corrections.standing().filter(is_wanted).cloned().collect();
    if chosen.is_empty() {
        refuse!(NotFound, "{} has no such edits of a corrector's, or they are undone already", session.history.id);
    }
    if let (Some((edits, doubt)), None) = (chosen.iter().find_map(|it| Some((it, it.doubt?))), wanted.step) {
        let (step, files) = (edits.step, some_of(&edits.files));
        refuse!(
            EditsConflict,
            "{step} is undone only if it is named as the step, since {files} may hold work of yours: {doubt}"
        );
    }
    let (before, after) = reverse(session, chosen.iter().rev().map(|edits| (&edits.before, &edits.after))).await?;
    let reopened = fixed_by(session, &chosen);
    if !reopened.is_empty() {
        let ids: Vec<_> = reopened.iter().map(|finding| finding.id.clone()).collect();
        session.news.note(format!("Open again: {}.", some_of(&ids)));
    }
    ruling_log::add(session, items_of(&reopened).map(Ruling::Reopened).collect()).await?;
    let tokens = chosen.into_iter().map(|edits| edits.token).collect();
    session.record_for_plan(PlanEvent::Undone(Undo { tokens, before, after, reopened }))?;
    ruling_log::heed(session).await
}

pub async fn redo(session: &mut Session) -> Result<()> {
    let Some(undo) = session.history.corrections.last_undo().cloned() else {
        refuse!(NotFound, "nothing of {} has been undone", session.history.id);
    };
    reverse(session, [(&undo.before, &undo.after)].into_iter()).await?;
    session.record_for_plan(PlanEvent::Redone)?;
    let now = undo.reopened.iter().filter_map(|it| session.history.gate(it.gate).tracker.get(&it.id));
    let settled: Vec<_> = now.filter(|finding| finding.is_settled()).cloned().collect();
    ruling_log::add(session, items_of(&settled).map(Ruling::Resolved).collect()).await?;
    ruling_log::heed(session).await
}

fn items_of(findings: &[Finding]) -> impl Iterator<Item = String> {
    findings.iter().filter_map(|finding| finding.archive_id.clone())
}

/// Reverses each of these edits, in a tree of its own first, so that a conflict leaves the files as
/// they are. Returns the files as they were and as they are. The caller's row follows, and after a
/// crash between the two the same command finds nothing left to reverse.
async fn reverse<'a>(
    session: &mut Session,
    edits: impl Iterator<Item = (&'a TreeId, &'a TreeId)>,
) -> Result<(TreeId, TreeId)> {
    require_rest(session)?;
    let Some(now) = tree::on_disk(session).await? else {
        refuse!(NotFound, "this host keeps no versions of the files")
    };
    now.require_no_merge()?;
    let mut tree = now.tree.to_string();
    for (before, after) in edits {
        let Some(listing) = compare::listing(session, before, after).await? else {
            refuse!(NotFound, "the snapshot {before:.12} is not on this machine, or is no longer kept");
        };
        tree = match corrections::transplant(session, after.to_string(), before.to_string(), &tree).await? {
            Ok(tree) => tree,
            Err(files) => {
                let files = if files.is_empty() { listing.names().collect() } else { files };
                refuse!(EditsConflict, "later edits of {} overlap those that would be taken back", some_of(&files));
            }
        };
    }
    let listing = compare::known_listing(session, &now.tree, &tree).await?;
    for kept in [now.tree.to_string(), tree.clone()] {
        host::perform(session, Action::Retain(kept)).await?;
    }
    if *now.tree != tree {
        host::perform(session, Action::Apply(Span { before: now.tree.to_string(), after: tree.clone() })).await?;
        for (what, is_removed) in [("Changed on disk", false), ("Deleted", true)] {
            let files = listing.by_path().filter(|file| file.is_removed() == is_removed);
            let names: Vec<_> = files.map(|file| file.path().name()).collect();
            if !names.is_empty() {
                session.news.note(format!("{what}: {}.", some_of(&names)));
            }
        }
    }
    Ok((now.tree, tree.into()))
}

fn require_rest(session: &Session) -> Result<()> {
    opening::require_own_branch(session, ErrorCode::DispatchDenied)?;
    let is_cut_short = |stage: &Stage| {
        stage.is_in_flight() || matches!(stage, Stage::Reported(_) | Stage::Prepared(_) | Stage::Salvaging(_))
    };
    if session.history.gates().any(|(_, log)| log.stage().is_some_and(is_cut_short)) {
        refuse!(DispatchDenied, "a step of {} was cut short, and a run must finish it first", session.history.id);
    }
    Ok(())
}

/// The findings that these corrections settled, as they stood before. One that was disputed was settled by the argument.
fn fixed_by(session: &Session, undone: &[CorrectorEdits]) -> Vec<Finding> {
    let mut reopened = Vec::new();
    for (gate, log) in session.history.gates() {
        let is_undone = |step| undone.iter().any(|edits| (edits.gate, edits.step) == (gate, step));
        let corrections: Vec<_> = log.finished.iter().filter(|it| is_undone(it.dispatch.identity.step)).collect();
        for finding in log.tracker.all().iter().filter(|finding| finding.is_settled() && !finding.disputed) {
            if corrections.iter().any(|correction| correction.touched.contains(&finding.id)) {
                let has_blocked = corrections.iter().any(|correction| correction.blockers.contains(&finding.id));
                reopened.push(Finding {
                    state: if has_blocked { FindingState::Active } else { FindingState::Advice },
                    ..finding.clone()
                });
            }
        }
    }
    reopened
}
