//! A person's word on findings: giving it, heeding it, and when it lets the check pass.
//!
//! None of this is in a plan's rows, so it cannot change what a gate has spent or has left.

use std::collections::BTreeSet;

use super::session::Session;
use super::{approval, ruling_log, tree};
use crate::change::{Change, Difference};
use crate::error::{Result, refuse};
use crate::history::dispatch::Stage;
use crate::history::gate::{GateEnding, GateLog};
use crate::reply::Finding;
use crate::rulings::{Dismissal, Ruling};
use crate::text::{one_line, some_of};
use crate::wit::{Dismiss, FindingState, Gate, HoldKind};

const REASON_CHARS_MAX: usize = 2000;

pub async fn dismiss(session: &mut Session, Dismiss { findings: names, reason }: Dismiss) -> Result<()> {
    let reason = session.secrets.mask(&one_line(&reason, REASON_CHARS_MAX));
    if reason.is_empty() {
        refuse!(ConfigurationInvalid, "a dismissal needs a reason, since later reviewers are told it");
    } else if session.rulings.is_none() {
        refuse!(OutOfOrder, "`consult` comes before a dismissal");
    }
    let mut findings = Vec::new();
    for name in &names {
        let finding = named(session, name)?;
        require_open(session, &finding).await?;
        findings.push(finding);
    }
    ruling_log::look_up_code(session, findings.iter_mut().collect()).await?;
    let dismissal = |finding| Ruling::Dismissed(Dismissal::new(&session.history.id, finding, &reason).into());
    let rulings = findings.iter().map(dismissal).collect();
    ruling_log::add(session, rulings).await
}

fn named(session: &Session, name: &str) -> Result<Finding> {
    let is_meant = |finding: &&Finding| {
        let names =
            [Some(finding.id.clone()), Some(format!("{}/{}", finding.gate, finding.id)), finding.archive_id.clone()];
        names.iter().flatten().any(|known| known.eq_ignore_ascii_case(name.trim()))
    };
    let mut meant: Vec<_> = session.history.findings().filter(is_meant).collect();
    if meant.iter().any(|finding| !finding.is_settled()) {
        meant.retain(|finding| !finding.is_settled());
    }
    match meant[..] {
        [] => refuse!(NotFound, "{} has no finding `{name}`", session.history.id),
        [only] => Ok(only.clone()),
        _ => {
            let names: Vec<_> = meant.iter().map(|finding| format!("{}/{}", finding.gate, finding.id)).collect();
            refuse!(NotFound, "several gates have a finding `{name}`: {}", some_of(&names))
        }
    }
}

/// One that was fixed is open again if the files are back as its reviewer saw them.
async fn require_open(session: &mut Session, finding: &Finding) -> Result<()> {
    let mut is_open = !finding.is_settled();
    let reviews = session.history.gate(finding.gate).finished.iter().filter(|it| it.blockers.contains(&finding.id));
    let subjects: Vec<_> = reviews.filter_map(|it| it.dispatch.subject().cloned()).collect();
    for subject in subjects {
        is_open = is_open || approval::is_same_change(session, finding.gate, &subject).await?;
    }
    if !is_open {
        refuse!(
            NotFound,
            "{} is {}, so there is nothing to dismiss unless its correction is undone",
            finding.id,
            finding.state
        );
    }
    Ok(())
}

/// This gate's own, then the latest that are about a file of the change.
pub fn worth_telling(session: &Session, gate: Gate, change: Option<&Change>) -> Vec<Finding> {
    let Some(rulings) = &session.rulings else { return Vec::new() };
    let differences = change.into_iter().flat_map(Change::files).map(|file| &file.difference);
    let files: BTreeSet<_> = differences.flat_map(Difference::versions).map(|version| version.path.name()).collect();
    let own = session.history.gate(gate).tracker.all().iter().filter(|finding| finding.is_dismissed()).cloned();
    let rulings = rulings.borrow();
    let others =
        rulings.standing().rev().map(Dismissal::finding).filter(|it| it.files().any(|file| files.contains(file)));
    let mut told = BTreeSet::new();
    own.chain(others).filter(|finding| told.insert(finding.complaint())).collect()
}

pub fn standing_ids(session: &Session) -> BTreeSet<String> {
    let rulings = session.rulings.as_ref().map(|rulings| rulings.borrow());
    rulings.iter().flat_map(|rulings| rulings.standing()).map(|dismissal| dismissal.id.clone()).collect()
}

/// The dismissals beyond the known ones that could bear on this plan. Work on other branches goes on beside it.
pub async fn new_for_change(session: &mut Session, known: &BTreeSet<String>) -> Result<Vec<String>> {
    let mut new = session.rulings.as_ref().map(|rulings| rulings.borrow().dismissals()).unwrap_or_default();
    new.retain(|dismissal| !known.contains(&dismissal.id));
    if !new.is_empty() {
        let mut files: BTreeSet<_> = tree::present_listing(session).await?.unwrap_or_default().names().collect();
        files.extend(session.history.findings().flat_map(Finding::files).cloned());
        new.retain(|dismissal| dismissal.finding.file.as_ref().is_none_or(|file| files.contains(file)));
    }
    Ok(new.into_iter().map(|dismissal| dismissal.id).collect())
}

/// Whether a person has dismissed something at this gate, and nothing else blocks there.
pub fn has_cleared_the_way(log: &GateLog) -> bool {
    log.tracker.all().iter().any(Finding::is_dismissed) && !log.tracker.all().iter().any(Finding::blocks)
}

/// Whether a review rejected this very change, and a person has dismissed all that blocked it. What a
/// later review found counts too, since that may have been there all along.
pub async fn is_overruled(session: &mut Session, gate: Gate) -> Result<bool> {
    let log = session.history.gate(gate);
    let is_at_rest = match log.stage() {
        Some(Stage::Held(hold)) => hold.kind != HoldKind::WriteFence,
        Some(Stage::Due | Stage::Failed { .. }) | None => true,
        Some(_) => log.ending.is_some(),
    };
    if !is_at_rest || log.damage.is_some() || !has_cleared_the_way(log) || !session.settings.is_versioned() {
        return Ok(false);
    }
    let was_no_defect = |id: &String| {
        log.tracker.get(id).is_some_and(|it| it.is_dismissed() || (it.state == FindingState::Withdrawn && it.disputed))
    };
    let is_dismissed = |id: &String| log.tracker.get(id).is_some_and(Finding::is_dismissed);
    let reviews = log.finished.iter().rev().filter(|finished| finished.dispatch.identity.step.is_review());
    let cleared = reviews.take_while(|review| review.blockers.iter().all(was_no_defect));
    let rejections = cleared.filter(|review| review.blockers.iter().any(is_dismissed));
    let rejected: Vec<_> = rejections.filter_map(|review| review.dispatch.subject().cloned()).collect();
    if let (Some(GateEnding::Approved), Some(approved)) = (log.ending, log.subject.clone())
        && approval::is_same_change(session, gate, &approved).await?
    {
        return Ok(false);
    }
    for subject in rejected {
        if approval::is_same_change(session, gate, &subject).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
