//! Files the findings that a gate leaves in the archive.

use std::collections::BTreeMap;

use super::session::{Flow, Halt, Session};
use crate::clock::timestamp;
use crate::documents::archive;
use crate::history::History;
use crate::history::row::Identity;
use crate::reply::Finding;
use crate::wit::{Action, ArchiveItem, FindingState, Reply};

/// The items of the findings that a history shows to be archived, as they were first written.
pub fn archived_items(history: &History) -> Vec<ArchiveItem> {
    let mut archivings = BTreeMap::new();
    for event in &history.journal.events {
        for finding in event.findings.iter().filter(|finding| finding.state == FindingState::Archived) {
            archivings.entry(&finding.archive_id).or_insert(event);
        }
    }
    let mut items = Vec::new();
    for (_, log) in history.gates() {
        items.extend(log.tracker.all().iter().filter_map(|finding| {
            let event = archivings.get(&finding.archive_id)?;
            let identity =
                log.dispatches().map(|it| &it.identity).find(|identity| Some(identity.step) == event.step)?;
            Some(archive::item(finding, &history.id, &identity.family, &event.time))
        }));
    }
    items
}

pub fn assign_archive_ids(session: &Session, identity: &Identity, findings: &mut [Finding]) -> Vec<String> {
    let archived = findings.iter_mut().filter(|finding| finding.standing() == FindingState::Archived);
    let id = |finding: &Finding| archive::id(&session.history.id, &identity.family, identity.gate, &finding.id);
    archived
        .map(|finding| {
            let new_id = id(finding);
            finding.archive_id.get_or_insert(new_id).clone()
        })
        .collect()
}

pub async fn archive(session: &mut Session, identity: &Identity, findings: &[Finding]) -> Flow<()> {
    let archived =
        findings.iter().filter(|finding| finding.state == FindingState::Archived && finding.archive_id.is_some());
    let items: Vec<_> = archived
        .map(|finding| archive::item(finding, &session.history.id, &identity.family, &timestamp(session.now().unix_ms)))
        .collect();
    if hand_over(session, items).await { Ok(()) } else { Err(Halt::ArchiveBlocked) }
}

/// Hands the host the plan's items again, since `git clean` takes an ignored archive along.
pub async fn replenish_archive(session: &mut Session) {
    hand_over(session, archived_items(&session.history)).await;
}

/// False if the archive cannot be written.
async fn hand_over(session: &mut Session, items: Vec<ArchiveItem>) -> bool {
    if !items.is_empty()
        && let Reply::Failed(reason) = session.ask(Action::Archive(items)).await
    {
        session.news.note(format!("The archive cannot be written: {reason}."));
        return false;
    }
    true
}
