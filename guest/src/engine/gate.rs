//! Takes one dispatch from whatever stage its rows show to its end or a hold.

use super::losses::{self, Loss};
use super::session::{Flow, Halt, Session};
use super::{approval, compare};
use crate::documents::{ledger, spec};
use crate::error::Result;
use crate::failure::{ATTEMPTS_PER_GENERATION, Failure};
use crate::history::detail::{Cost, Detail, HoldDetail, Settlement};
use crate::history::dispatch::{Receipt, Stage};
use crate::history::row::{Conclusion, Identity, Kind};
use crate::reply::{Answers, Edits, Report};
use crate::wit::{Caller, Correction, ErrorCode, Gate, HoldKind, OnTimeout, Role, Step};

impl Session {
    pub async fn drive(&mut self, identity: &Identity) -> Flow<()> {
        match self.advance(identity).await {
            // A held plan may have a successor, whose history is empty.
            Err(Halt::Error(error)) if error.code == ErrorCode::HistoryFull => {
                let reason = "Its findings have filled the plan's history, so only a successor can go on.".to_owned();
                Ok(self.record_hold(
                    identity,
                    HoldKind::EssentialHold,
                    HoldDetail { reason, ..HoldDetail::default() },
                )?)
            }
            result => result,
        }
    }

    async fn advance(&mut self, identity: &Identity) -> Flow<()> {
        loop {
            let log = self.history.gate(identity.gate);
            if log.step() != Some(identity.step) {
                return Ok(());
            }
            let stage = log.stage().cloned().unwrap_or(Stage::Due);
            if self.is_authors_turn(identity, &stage).await? {
                self.accept_authors_correction(identity).await?;
                continue;
            }
            match stage {
                Stage::Held(_) => return Ok(()),
                Stage::Due | Stage::Reserved => self.attempt(identity).await?,
                Stage::Entered | Stage::Accepted | Stage::Returned => self.adopt(identity).await?,
                Stage::Reported(report) => self.adjudicate(identity, report).await?,
                Stage::Prepared(receipt) => self.complete(identity, receipt).await?,
                Stage::Failed { failure, salvage_tried } => {
                    self.follow_failure(identity, &failure, salvage_tried).await?
                }
                Stage::Salvaging(failure) => self.salvage(identity, &failure).await?,
                Stage::Authorized(hold) => {
                    self.take_over().await?;
                    self.record_with(identity, Kind::ResumeConsumed, None, &|row| row.hold_id = Some(hold.id.clone()))?;
                }
            }
        }
    }

    /// Whether the author corrects, and no corrector may be launched.
    async fn is_authors_turn(&mut self, identity: &Identity, stage: &Stage) -> Result<bool> {
        let log = self.history.gate(identity.gate);
        let is_authors = self.correction != Correction::Agent;
        Ok(match (stage, &log.open) {
            _ if identity.step.is_review() => false,
            // The findings are about work that is gone, so a run has nothing to correct.
            (Stage::Due, _) if !is_authors && !self.intent.gates.is_empty() && identity.gate != Gate::Critic => {
                match log.subject.clone() {
                    Some(rejected) => approval::is_new_work(self, &rejected).await?,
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

    async fn follow_failure(&mut self, identity: &Identity, failure: &Failure, salvage_tried: bool) -> Flow<()> {
        self.take_over().await?;
        let settings = self.settings.gate(identity.gate);
        let dispatch = self.dispatch(identity.gate)?;
        let provider = dispatch.route.as_ref().map_or(String::new(), |route| route.provider.clone());
        if identity.step.is_review() && failure.cause.is_timeout() {
            match settings.on_timeout {
                Some(OnTimeout::Defer) => return Ok(self.defer(identity, failure, &provider).await?),
                Some(OnTimeout::SalvageIfDone)
                    if !salvage_tried && dispatch.timeouts >= settings.salvage_after.unwrap_or(1) =>
                {
                    return Ok(self.consider_salvage(identity, failure).await?);
                }
                _ => {}
            }
        }
        let has_attempt_left = dispatch.next_attempt().ordinal < ATTEMPTS_PER_GENERATION;
        match failure.retry_at(self.now(), self.settings.wait_ms_max()).filter(|_| has_attempt_left) {
            Some(at) => {
                self.sleep_until(at).await?;
                self.attempt(identity).await
            }
            None => Ok(self.hold(
                identity,
                failure.hold_kind(identity.step.role()),
                failure,
                identity.step.role(),
                &provider,
            )?),
        }
    }

    pub fn hold(
        &mut self,
        identity: &Identity,
        kind: HoldKind,
        failure: &Failure,
        role: Role,
        provider: &str,
    ) -> Result<()> {
        let detail = HoldDetail {
            reason: failure.explain(role, provider),
            reset_at: failure.reset_at,
            paths: failure.fenced.clone(),
            frees_route: failure.cause.frees_route(),
            ..HoldDetail::default()
        };
        self.record_hold(identity, kind, detail)
    }

    /// Holds for work that was destroyed outside any attempt. `tree` still has it.
    pub fn hold_for_loss(&mut self, identity: &Identity, culprit: &str, loss: Loss, tree: &str) -> Result<()> {
        let Failure { reason, fenced: paths, .. } = loss.into_failure(self.now());
        let reason = format!("{culprit} finished, but {reason}.");
        let detail = HoldDetail { reason, paths, kept_tree: Some(tree.to_owned()), ..HoldDetail::default() };
        self.record_hold(identity, HoldKind::WriteFence, detail)
    }

    fn record_hold(&mut self, identity: &Identity, kind: HoldKind, detail: HoldDetail) -> Result<()> {
        let id = format!("hold-{}", self.unguessable());
        let detail = HoldDetail { intent: self.intent.clone(), ..detail };
        self.record_with(identity, Kind::Held, Some(Detail::Hold(detail)), &|row| {
            (row.status, row.hold_id) = (Some(kind.to_string()), Some(id.clone()));
        })
    }

    async fn accept_authors_correction(&mut self, identity: &Identity) -> Flow<()> {
        let log = self.history.gate(identity.gate);
        let (stage, rejected) = (log.stage().cloned().unwrap_or(Stage::Due), log.subject.clone());
        let is_untouched = matches!(stage, Stage::Due | Stage::Failed { .. });
        let words = match &mut self.correction {
            Correction::Answered(words) => Some(self.secrets.mask(&std::mem::take(words))),
            Correction::Agent | Correction::Author => None,
        };
        if words.is_some() {
            self.correction = Correction::Author;
        }
        // The author has not seen a rejection from this very session.
        if self.reviewed {
            return Err(Halt::AwaitingAuthor);
        }
        if let (Some(rejected), Some(now), true) = (rejected, self.present().await?, is_untouched) {
            now.require_no_merge()?;
            if words.is_none() && approval::is_same_change(self, identity.gate, &rejected).await? {
                return Err(Halt::AwaitingAuthor);
            }
            let loss = losses::wiped_change(self, &rejected.base_commit, &rejected.tree, &now.tree).await?;
            // A person may take a change back. Their agent must not do so to be rid of its findings.
            if self.caller != Caller::Person
                && let Some(loss) = loss
            {
                return Ok(self.hold_for_loss(identity, "The agent", loss, &rejected.tree)?);
            }
            self.require_change(identity.gate).await?;
        }
        self.take_over().await?;
        let answer = words.unwrap_or_default();
        let recorded = match stage {
            Stage::Reserved => 1,
            Stage::Entered => 2,
            Stage::Accepted => 3,
            _ => 0,
        };
        for kind in [Kind::Reserved, Kind::Entered, Kind::Accepted].into_iter().skip(recorded) {
            self.record(identity, kind, None)?;
        }
        Ok(self.settle_correction(identity, &Answers::of_author(&answer), Cost::default())?)
    }

    pub fn settle_correction(&mut self, identity: &Identity, answers: &Answers, cost: Cost) -> Result<()> {
        let findings = self.history.gate(identity.gate).book.after_correction(answers);
        let byproduct = self.intent.artifact.clone();
        self.prepare_completion(
            identity,
            Conclusion::Corrected,
            Settlement { findings, followup: false, byproduct, cost },
        )
    }

    pub async fn settle_review(&mut self, identity: &Identity, report: Report, cost: Cost) -> Result<()> {
        let conclusion = match identity.step {
            _ if report.approves => Conclusion::Approved,
            Step::Review2 => Conclusion::Closed,
            _ => Conclusion::ChangesRequested,
        };
        let followup = report.approves
            && (report.followup || self.spec().await?.is_some_and(|(_, text)| spec::recommends_followup(&text)));
        let advice = self.dispatch(identity.gate)?.advice();
        let byproduct = report.byproduct.clone();
        let edits = self.edits_since_last_review(identity.gate).await?;
        let findings = self.history.gate(identity.gate).book.after_review(
            report,
            advice,
            &edits,
            conclusion != Conclusion::ChangesRequested,
        );
        self.prepare_completion(identity, conclusion, Settlement { findings, followup, byproduct, cost })
    }

    async fn edits_since_last_review(&mut self, gate: Gate) -> Result<Edits> {
        let carried = self.history.opening.iter().flat_map(|opening| &opening.reviewed).find(|(at, _)| *at == gate);
        let before = self.history.gate(gate).subject.as_ref().or(carried.map(|(_, subject)| subject)).cloned();
        let (Some(before), Some(now)) = (before, self.dispatch(gate)?.subject().cloned()) else {
            return Ok(Edits::Unknown);
        };
        if before.spec_digest != now.spec_digest || self.history.gate(gate).book.open().next().is_none() {
            return Ok(Edits::Unknown);
        }
        let listing = compare::listing(self, &before.tree, &now.tree).await?;
        Ok(listing.map_or(Edits::Unknown, |listing| Edits::Of(listing.names().collect())))
    }

    /// The result goes on disk before the archive is touched, so a retry needs no new review.
    fn prepare_completion(
        &mut self,
        identity: &Identity,
        conclusion: Conclusion,
        mut settlement: Settlement,
    ) -> Result<()> {
        let archive_ids = self.assign_archive_ids(identity, &mut settlement.findings);
        self.record_with(identity, Kind::Prepared, Some(Detail::Settlement(settlement)), &|row| {
            (row.intended_outcome, row.tbr_ids) = (Some(conclusion.to_string()), Some(archive_ids.clone()));
        })
    }

    async fn complete(&mut self, identity: &Identity, receipt: Receipt) -> Flow<()> {
        self.take_over().await?;
        self.archive(identity, &receipt.settlement.findings).await?;
        if receipt.settlement.followup {
            let reason = "The review approved the change and recommended another look.".to_owned();
            self.refile(identity, ledger::FOLLOWUP, reason, Vec::new()).await?;
        }
        if identity.step.is_review() && self.history.gate(identity.gate).was_deferred {
            self.close_deferral(identity).await?;
        }
        self.reviewed |= identity.step.is_review();
        if !receipt.returned {
            self.record(identity, Kind::Returned, None)?;
        }
        Ok(self.record_with(identity, Kind::Outcome, None, &|row| row.outcome = Some(receipt.intended.clone()))?)
    }
}
