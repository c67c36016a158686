//! Files what a gate leaves: findings in the archive, and reviews that are owed in the ledger.

use std::collections::BTreeMap;

use super::session::{Flow, Halt, Session};
use crate::clock::timestamp;
use crate::documents::archive;
use crate::documents::ledger::{self, Debt, Ledger};
use crate::error::Result;
use crate::history::History;
use crate::history::row::Identity;
use crate::reply::Finding;
use crate::wit::{Action, ArchiveItem, FindingState, Reply, Source};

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
        let dispatches = || log.finished.iter().map(|finished| &finished.dispatch).chain(&log.open);
        items.extend(log.book.all().iter().filter_map(|finding| {
            let event = archivings.get(&finding.archive_id)?;
            let identity = dispatches().map(|it| &it.identity).find(|identity| Some(identity.step) == event.step)?;
            Some(archive::item(finding, &history.id, &identity.family, &event.time))
        }));
    }
    items
}

impl Session {
    pub fn assign_archive_ids(&self, identity: &Identity, findings: &mut [Finding]) -> Vec<String> {
        let archived = findings.iter_mut().filter(|finding| finding.state == FindingState::Archived);
        let id = |finding: &Finding| archive::id(&self.history.id, &identity.family, identity.gate, &finding.id);
        archived
            .map(|finding| {
                let new_id = id(finding);
                finding.archive_id.get_or_insert(new_id).clone()
            })
            .collect()
    }

    pub async fn archive(&mut self, identity: &Identity, findings: &[Finding]) -> Flow<()> {
        let archived = findings.iter().filter(|finding| finding.state == FindingState::Archived);
        let items: Vec<_> = archived
            .map(|finding| archive::item(finding, &self.history.id, &identity.family, &timestamp(self.now().unix_ms)))
            .collect();
        if !items.is_empty()
            && let Reply::Failed(reason) = self.ask(Action::Archive(items)).await
        {
            self.note(format!("The archive cannot be written: {reason}."));
            return Err(Halt::ArchiveBlocked);
        }
        Ok(())
    }

    /// Hands the host the plan's items again, since `git clean` takes an ignored archive along.
    pub async fn replenish_archive(&mut self) {
        let items = archived_items(&self.history);
        if !items.is_empty()
            && let Reply::Failed(reason) = self.ask(Action::Archive(items)).await
        {
            self.note(format!("The archive cannot be written: {reason}."));
        }
    }

    /// The ledger's path and its bytes on disk, if the host keeps one.
    pub async fn ledger(&mut self) -> Result<Option<(String, Vec<u8>)>> {
        let Some(path) = self.settings.workspace.as_ref().map(|workspace| workspace.ledger.clone()) else {
            return Ok(None);
        };
        let bytes = self.read(&path, Source::Disk).await?.unwrap_or_default();
        Ok(Some((path, bytes)))
    }

    pub fn debt(&self, identity: &Identity, origin: &'static str, reason: String, uncommitted: Vec<String>) -> Debt {
        Debt { origin, plan: self.history.id.clone(), gate: identity.gate, spec: self.spec_path(), reason, uncommitted }
    }

    pub async fn refile(
        &mut self,
        identity: &Identity,
        origin: &'static str,
        reason: String,
        uncommitted: Vec<String>,
    ) -> Result<()> {
        let Some((path, bytes)) = self.ledger().await? else { return Ok(()) };
        let (ledger, debt) = (Ledger::parse(&bytes)?, self.debt(identity, origin, reason, uncommitted));
        let number = ledger.find(&debt).unwrap_or(ledger.next_number());
        self.note(format!("A review is still owed; it is DW-{number} in {path}."));
        match ledger.with(&debt, number).or_else(|| ledger.renewed(&debt).filter(|_| origin == ledger::DEFERRAL)) {
            Some(text) => self.write(&path, text).await,
            None => Ok(()),
        }
    }

    pub async fn close_deferral(&mut self, identity: &Identity) -> Result<()> {
        let Some((path, bytes)) = self.ledger().await? else { return Ok(()) };
        let ledger = Ledger::parse(&bytes)?;
        let number = ledger.find(&self.debt(identity, ledger::DEFERRAL, String::new(), Vec::new()));
        match number.and_then(|number| ledger.resolved(number, self.now())).filter(|text| text.as_bytes() != bytes) {
            Some(text) => self.write(&path, text).await,
            None => Ok(()),
        }
    }
}
