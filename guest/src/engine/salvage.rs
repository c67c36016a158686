//! What may follow a review that timed out, other than a retry.

use std::collections::BTreeSet;

use super::compare;
use super::host::failed;
use super::session::{Flow, Session};
use crate::change::{Difference, stays_inside};
use crate::documents::ledger::{self, Debt, Ledger};
use crate::documents::spec;
use crate::error::Result;
use crate::failure::Failure;
use crate::history::detail::{Detail, Launch, Salvage, Subject};
use crate::history::for_a_row;
use crate::history::row::{Identity, Kind};
use crate::text::{sha256, some_of};
use crate::wit::{Action, ErrorCode, HoldKind, Reply, Role, SalvageCommit, Source, TextFile};

impl Session {
    pub async fn defer(&mut self, identity: &Identity, failure: &Failure, provider: &str) -> Result<()> {
        let mut uncommitted = match self.dispatch(identity.gate)?.subject().cloned() {
            Some(subject) => for_a_row(self.uncommitted(&subject).await?),
            None => Vec::new(),
        };
        uncommitted.extend(self.leftovers(identity, failure));
        uncommitted.sort_unstable();
        uncommitted.dedup();
        let reason =
            format!("The review gave no result: {}. The work is kept, and nothing was committed.", failure.reason);
        self.refile(identity, ledger::DEFERRAL, reason, uncommitted).await?;
        self.hold(identity, HoldKind::Deferred, failure, Role::Reviewer, provider)
    }

    pub async fn consider_salvage(&mut self, identity: &Identity, failure: &Failure) -> Result<()> {
        let obstacle = match self.obstacle(identity, failure).await {
            Err(error) if error.code == ErrorCode::DocumentInvalid => Some(error.message),
            obstacle => obstacle?,
        };
        match obstacle {
            Some(reason) => self.give_up_salvage(identity, reason),
            None => self.record(identity, Kind::SalvagePrepared, None),
        }
    }

    fn give_up_salvage(&mut self, identity: &Identity, reason: String) -> Result<()> {
        self.note(format!("The work was not salvaged: {reason}."));
        self.record(identity, Kind::SalvageFailed, Some(Detail::Text(crate::text::one_line(&reason, 1000))))
    }

    async fn obstacle(&mut self, identity: &Identity, failure: &Failure) -> Result<Option<String>> {
        let Some((launch, subject)) = self.salvageable(identity)? else {
            return Ok(Some("there is no snapshot of it".to_owned()));
        };
        let verification = self.history.verification(launch.verification.as_ref());
        if launch.isolated {
            return Ok(Some("it ran in an isolated worktree".to_owned()));
        } else if !verification.is_some_and(|run| run.failures.is_empty()) {
            return Ok(Some("its verify commands did not pass".to_owned()));
        }
        match self.spec_path() {
            None if !self.intent.done => {
                return Ok(Some("there is no spec, and the run was not started with --done".to_owned()));
            }
            None => {}
            Some(path) => {
                let status = self.reviewed_spec(&path, &subject).await?.and_then(|(text, _)| spec::status(&text));
                if !matches!(status.as_deref(), Some("done" | "in-review")) {
                    return Ok(Some(format!(
                        "the status in {path} is `{}`, not `done` or `in-review`",
                        status.unwrap_or_default()
                    )));
                }
            }
        }
        let uncommitted = self.uncommitted(&subject).await?;
        let (_, bytes) = self.ledger().await?.unwrap_or_default();
        let claim = Ledger::parse(&bytes)?.claim_on(&uncommitted, &self.salvage_debt(identity, failure));
        Ok(claim.map(|(number, path)| format!("{path} holds edits that were left unreviewed under DW-{number}")))
    }

    /// Every step finds what a crashed session did already, so there is one commit and one entry.
    pub async fn salvage(&mut self, identity: &Identity, failure: &Failure) -> Flow<()> {
        let (Some((launch, subject)), Some((ledger_path, on_disk))) =
            (self.salvageable(identity)?, self.ledger().await?)
        else {
            return Ok(self.give_up_salvage(identity, "this host cannot commit".to_owned())?);
        };
        let debt = self.salvage_debt(identity, failure);
        let is_versioned = stays_inside(&ledger_path);
        let committed =
            if is_versioned { self.read(&ledger_path, Source::Tree(subject.tree.clone())).await? } else { None }
                .unwrap_or_default();
        let (on_disk, committed) = (Ledger::parse(&on_disk)?, Ledger::parse(&committed)?);
        let number =
            on_disk.find(&debt).or(committed.find(&debt)).unwrap_or(on_disk.next_number().max(committed.next_number()));

        let ledger = committed.with(&debt, number).filter(|_| is_versioned);
        let mut files: Vec<_> = ledger.map(|text| TextFile { path: ledger_path.clone(), text }).into_iter().collect();
        if let Some(path) = self.spec_path()
            && let Some((text, true)) = self.reviewed_spec(&path, &subject).await?
        {
            files.extend(spec::moved_forward(&text).map(|text| TextFile { path, text }));
        }
        let edits = compare::listing(self, &subject.commit, &subject.tree).await?.unwrap_or_default();
        let generated: BTreeSet<_> = self.history.verifications.iter().flat_map(|run| &run.byproducts).collect();
        let new_files = edits.by_path().filter(Difference::is_added);
        let omit: Vec<_> = new_files.map(|file| file.path().name()).filter(|path| generated.contains(path)).collect();
        if !omit.is_empty() {
            self.note(format!("Files that the verify commands created are not committed: {}.", some_of(&omit)));
        }
        let marker = format!("Review-Attempt: {}", launch.token);
        let Debt { plan, gate, .. } = &debt;
        let message = format!(
            "Salvage the verified work of {plan}\n\nIts {gate} review gave no result: {}.\nThe verify commands passed. This is not an approval.\n\nReview-Owed: {gate} {} of {plan} (DW-{number})\n{marker}\n",
            failure.reason, identity.step
        );
        let commit = match self
            .ask(Action::Commit(SalvageCommit {
                parent: subject.commit,
                tree: subject.tree,
                files,
                omit,
                message,
                marker,
            }))
            .await
        {
            Reply::Located(commit) => commit,
            Reply::Failed(reason) => {
                return Ok(self.give_up_salvage(identity, self.secrets.mask(&reason))?);
            }
            other => return Err(failed(other).into()),
        };

        // The files on disk follow last, so a refused commit leaves them as they were.
        if let Some(text) = on_disk.with(&debt, number) {
            self.write(&ledger_path, text).await?;
        }
        if let Some((path, text)) = self.spec().await?
            && let Some(text) = spec::moved_forward(&text)
        {
            self.write(&path, text).await?;
        }
        let mut findings = self.history.gate(identity.gate).book.after_salvage(self.dispatch(identity.gate)?.advice());
        self.assign_archive_ids(identity, &mut findings);
        self.archive(identity, &findings).await?;

        self.note(format!("Committed as {commit:.12}. The review is still owed; it is DW-{number} in {ledger_path}."));
        if !debt.uncommitted.is_empty() {
            self.note(format!(
                "The reviewer's own edits are not in the commit, and are left in the tree: {}.",
                some_of(&debt.uncommitted)
            ));
        }
        // The gate ends here, and from then on a snapshot has the reviewers' leftovers too.
        let left = self.subject_with_leftovers().await?;
        let salvage = Salvage { commit, entry: format!("DW-{number}"), left, findings };
        Ok(self.record(identity, Kind::Salvaged, Some(Detail::Salvage(salvage)))?)
    }

    fn salvageable(&self, identity: &Identity) -> Result<Option<(Launch, Subject)>> {
        let dispatch = self.dispatch(identity.gate)?;
        Ok(dispatch.launch.clone().zip(dispatch.subject().cloned()))
    }

    fn salvage_debt(&self, identity: &Identity, failure: &Failure) -> Debt {
        let reason = format!(
            "The review gave no result: {}. The verify commands passed, so the work was committed unreviewed.",
            failure.reason
        );
        self.debt(identity, ledger::SALVAGE, reason, self.leftovers(identity, failure))
    }

    /// The spec as it was before the reviewer ran, and whether it is in the snapshot.
    async fn reviewed_spec(&mut self, path: &str, subject: &Subject) -> Result<Option<(String, bool)>> {
        if stays_inside(path)
            && let Some(text) = self.read_text(path, Source::Tree(subject.tree.clone())).await?
        {
            return Ok(Some((text, true)));
        }
        let on_disk = self.read_text(path, Source::Disk).await?;
        Ok(on_disk.filter(|text| Some(sha256(text)) == subject.spec_digest).map(|text| (text, false)))
    }

    async fn uncommitted(&mut self, subject: &Subject) -> Result<Vec<String>> {
        let edits = compare::listing(self, &subject.commit, &subject.tree).await?.unwrap_or_default();
        Ok(edits.names().collect())
    }

    /// What the dispatch's reviewers changed or created.
    fn leftovers(&self, identity: &Identity, failure: &Failure) -> Vec<String> {
        let created = self.history.gate(identity.gate).open.iter().flat_map(|dispatch| &dispatch.leftovers);
        failure.fenced.iter().chain(created).cloned().collect()
    }
}
