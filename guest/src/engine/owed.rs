//! Reviews that are owed: filing them in the ledger and for the whole project, and closing them.

use super::session::Session;
use super::{host, ruling_log, selection, tree};
use crate::documents::ledger::{self, Ledger, OwedReview};
use crate::error::{Result, refuse};
use crate::history::History;
use crate::history::row::Identity;
use crate::rulings::{Ruling, entry_name};
use crate::wit::{Entry, Gate, OwedChange, Source};

/// The ledger's path and its bytes on disk, if the host keeps one.
pub async fn ledger(session: &mut Session) -> Result<Option<(String, Vec<u8>)>> {
    let Some(path) = session.settings.workspace.as_ref().map(|workspace| workspace.ledger.clone()) else {
        return Ok(None);
    };
    let bytes = host::read(session, &path, Source::Disk).await?.unwrap_or_default();
    Ok(Some((path, bytes)))
}

pub fn review(
    session: &Session,
    identity: &Identity,
    origin: &str,
    reason: String,
    uncommitted: Vec<String>,
) -> OwedReview {
    let launch = session.history.gate(identity.gate).open.as_ref().and_then(|dispatch| dispatch.launch.as_ref());
    let change = launch.and_then(|it| it.subject.as_ref()).map(|it| format!("{:.12}..{:.12}", it.base_commit, it.tree));
    OwedReview {
        origin: origin.to_owned(),
        plan: session.history.id.to_string(),
        gate: identity.gate,
        spec: tree::spec_path(session),
        reason,
        uncommitted,
        attempt: launch.map_or("n/a", |launch| &launch.token).to_owned(),
        change: change.unwrap_or("n/a".to_owned()),
    }
}

/// The number that one of these ledgers has for the review, else one that nothing in the project has.
pub async fn number(session: &mut Session, review: &OwedReview, ledgers: &[&Ledger<'_>]) -> Result<u64> {
    let given = |session: &Session| session.rulings.as_ref()?.borrow().number_of(review);
    if let Some(known) = ledgers.iter().find_map(|ledger| ledger.find(review)).or_else(|| given(session)) {
        return Ok(known);
    }
    let at_least = ledgers.iter().map(|ledger| ledger.next_number()).max().unwrap_or(1);
    ruling_log::add(session, vec![Ruling::Numbered { review: review.key(), at_least }]).await?;
    Ok(given(session).unwrap_or(at_least))
}

/// From now on it is listed on every branch.
pub async fn publish(session: &mut Session, review: &OwedReview, number: u64) -> Result<()> {
    ruling_log::add(session, vec![Ruling::Owed { number, review: review.clone() }]).await
}

/// For a review that no commit records. One that is owed already keeps the entry that it has.
pub async fn file(session: &mut Session, review: OwedReview) -> Result<()> {
    let (Some((path, bytes)), None) = (ledger(session).await?, selection::owed(session)) else { return Ok(()) };
    let ledger = Ledger::parse(&bytes)?;
    let number = number(session, &review, &[&ledger]).await?;
    publish(session, &review, number).await?;
    session.news.note(format!("A review is still owed; it is {} in {path}.", ledger::id(number)));
    let renewed = || if review.origin == ledger::DEFERRAL { ledger.renewed(&review) } else { None };
    match ledger.with(&review, number).or_else(renewed) {
        Some(text) => host::write(session, &path, text).await,
        None => Ok(()),
    }
}

pub fn require_its_gate(session: &Session, gate: Gate) -> Result<()> {
    match selection::owed(session) {
        Some(owed) if owed.gate != gate => {
            refuse!(DispatchDenied, "{} is owed at the {} gate alone", owed.entry, owed.gate)
        }
        _ => Ok(()),
    }
}

/// Closes the entries that a review which has just been given was owed to.
pub async fn settle(session: &mut Session, identity: &Identity) -> Result<()> {
    if let Some(owed) = selection::owed(session).cloned() {
        close(session, &owed.entry, &owed.plan).await?;
        session.news.note(format!("The review is given, so {} is closed.", owed.entry));
    }
    if session.history.gate(identity.gate).was_deferred
        && let Some((_, bytes)) = ledger(session).await?
    {
        let deferral = review(session, identity, ledger::DEFERRAL, String::new(), Vec::new());
        let number = number(session, &deferral, &[&Ledger::parse(&bytes)?]).await?;
        close(session, &ledger::id(number), &deferral.plan).await?;
    }
    Ok(())
}

async fn close(session: &mut Session, id: &str, plan: &str) -> Result<()> {
    ruling_log::add(session, vec![Ruling::Resolved(entry_name(id, plan))]).await?;
    let Some((path, bytes)) = ledger(session).await? else { return Ok(()) };
    match Ledger::parse(&bytes)?.resolved(id, Some(plan), session.now()).filter(|text| text.as_bytes() != bytes) {
        Some(text) => host::write(session, &path, text).await,
        None => Ok(()),
    }
}

/// What the reviewer was to see when this history's plan filed the entry.
pub fn change(history: &History, entry: &Entry) -> Result<OwedChange> {
    history.intact()?;
    let found = history.gates().find(|(gate, _)| entry.gate == Some(gate.to_string())).and_then(|(gate, log)| {
        let subject = log.open.as_ref().and_then(|dispatch| dispatch.subject()).or(log.subject.as_ref())?;
        Some((gate, log.salvage_commit.as_ref(), subject))
    });
    let Some((gate, salvage_commit, subject)) = found else {
        refuse!(
            NotFound,
            "this store has no record of the change that {} is about; `run --range A..B` reviews any commits",
            entry.id
        );
    };
    if history.gate(gate).hold().is_some() && history.successor.is_none() {
        refuse!(DispatchDenied, "{} is the review that {} waits for, so resume that plan", entry.id, history.id);
    }
    Ok(OwedChange {
        entry: entry.id.clone(),
        plan: history.id.to_string(),
        gate,
        spec: history.opening.as_ref().and_then(|opening| opening.spec.clone()),
        start: subject.base_commit.to_string(),
        end: salvage_commit.unwrap_or(&subject.commit).to_string(),
        tree: salvage_commit.is_none().then(|| subject.tree.to_string()),
    })
}
