//! What an operator can do to a plan. None of it gives back an attempt.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::attempt::{self, Evidence};
use super::session::Session;
use super::{compare, host, lanes, opening, tree};
use crate::change::{Difference, stays_inside};
use crate::error::{Result, refuse};
use crate::failure::{Cause, Failure};
use crate::history::detail::Cost;
use crate::history::dispatch::Seat;
use crate::history::event::PlanEvent;
use crate::text::{one_line, some_of};
use crate::wit::{Action, Gate, Repair, Restoration, Span};

pub async fn record_note(session: &mut Session, note: &str) -> Result<()> {
    opening::take_over(session).await?;
    session.record_for_plan(PlanEvent::Noted(one_line(&session.secrets.mask(note), 1000)))
}

pub async fn recover(session: &mut Session, repair: Repair) -> Result<()> {
    let mut has_found_any = false;
    for &gate in Gate::VARIANTS {
        let log = session.history.gate(gate);
        let in_flight = log.open.clone().filter(|open| log.damage.is_none() && open.stage.is_in_flight());
        let Some(dispatch) = in_flight else { continue };
        // What can be proved needs no operator: the next run adopts it, or holds for a part that cannot.
        if let Some(launch) = &dispatch.launch
            && (launch.parts.is_some() || !matches!(attempt::inspect(session, &launch.token).await?, Evidence::Unknown))
        {
            continue;
        }
        let note = format!(
            "Record the unproved attempt at {} of the {gate} gate as dead. It uses up one of its two tries.",
            dispatch.identity.step
        );
        has_found_any = true;
        session.news.note(&note);
        if repair == Repair::Apply {
            record_note(session, &note).await?;
            lanes::adopt_before_failure(session, &dispatch.identity).await?;
            attempt::record_failure(
                session,
                &dispatch.identity,
                Failure::new(Cause::Died, "an operator declared it dead", session.now()),
                Cost::default(),
            )?;
        }
    }
    // Damage to a gate's rows has no repair, and must not pass for nothing to do.
    match session.history.gates().find_map(|(_, log)| log.damage.clone()) {
        Some(damage) if !has_found_any => Err(damage),
        _ => Ok(()),
    }
}

pub async fn restore(session: &mut Session, repair: Repair) -> Result<()> {
    let fenced = session.history.gates().find_map(|(_, log)| {
        let (hold, dispatch) = (&log.hold()?.detail, log.open.as_ref()?);
        let adjudicator = dispatch.lane(Seat::Adjudicator).map(|lane| &lane.launch);
        let launch = adjudicator.or(dispatch.launch.as_ref()).filter(|launch| !launch.isolated);
        let tree = hold.kept_tree.clone().or_else(|| Some(launch?.subject.clone()?.tree))?;
        let names: BTreeSet<_> = hold.paths.iter().filter(|path| stays_inside(path)).cloned().collect();
        (!names.is_empty()).then_some((tree, names))
    });
    let (Some((before, mut names)), Some(now)) = (fenced, tree::present(session).await?) else {
        refuse!(DispatchDenied, "{} has no hold that lists files to restore", session.history.id);
    };
    let Some(since) = compare::listing(session, &before, &now.tree).await? else {
        refuse!(DispatchDenied, "the snapshot {before:.12} is not on this machine, or is no longer kept");
    };
    let changed = since.all.iter().flat_map(Difference::versions).map(|version| &version.path);
    let paths: Vec<_> = changed.filter(|path| names.remove(&path.name())).collect();
    if !paths.is_empty() {
        let note = format!(
            "Put back {}, as in the snapshot {before:.12}. What is there now is kept as the snapshot {:.12}.",
            some_of(&paths.iter().map(|path| path.name()).collect::<Vec<_>>()),
            now.tree
        );
        session.news.note(&note);
        if repair == Repair::Apply {
            record_note(session, &note).await?;
            let paths = paths.iter().map(|path| path.bytes().to_vec()).collect();
            host::perform(
                session,
                Action::Restore(Restoration { span: Span { before: before.into(), after: now.tree.into() }, paths }),
            )
            .await?;
        }
    }
    if !names.is_empty() {
        let names: Vec<_> = names.into_iter().collect();
        session.news.note(format!("Leave {} alone: the snapshot has no other version.", some_of(&names)));
    }
    Ok(())
}
