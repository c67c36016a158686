//! Takes one dispatch from whatever stage its rows show to its end or a hold.

use super::session::{Flow, Halt, Session};
use crate::documents::{ledger, spec};
use crate::error::Result;
use crate::failure::{ATTEMPTS_PER_GENERATION, Failure};
use crate::history::detail::{Cost, Detail, HoldDetail, Settlement};
use crate::history::dispatch::{Receipt, Stage};
use crate::history::row::{Conclusion, Identity, Kind};
use crate::reply::{Answers, Report};
use crate::text::secrets::Secrets;
use crate::wit::{Correction, HoldKind, OnTimeout, Role, Step};

impl Session {
    pub async fn drive(&mut self, identity: &Identity) -> Flow<()> {
        loop {
            let log = self.history.gate(identity.gate);
            if log.step() != Some(identity.step) {
                return Ok(());
            }
            let stage = log.stage().cloned().unwrap_or(Stage::Due);
            let has_no_agent = log.open.as_ref().is_none_or(|dispatch| dispatch.launch.is_none());
            let is_authors = !identity.step.is_review() && self.correction != Correction::Agent && has_no_agent;
            match stage {
                Stage::Held(_) => return Ok(()),
                Stage::Due | Stage::Reserved | Stage::Entered | Stage::Accepted if is_authors => {
                    self.accept_authors_correction(identity).await?
                }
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
        let id = format!("hold-{}", self.unguessable());
        let detail = HoldDetail {
            reason: failure.explain(role, provider),
            reset_at: failure.reset_at,
            paths: failure.fenced.clone(),
            frees_route: failure.cause.frees_route(),
            intent: self.intent.clone(),
        };
        self.record_with(identity, Kind::Held, Some(Detail::Hold(detail)), &|row| {
            (row.status, row.hold_id) = (Some(kind.to_string()), Some(id.clone()));
        })
    }

    async fn accept_authors_correction(&mut self, identity: &Identity) -> Flow<()> {
        let log = self.history.gate(identity.gate);
        let (stage, rejected) = (log.stage().cloned().unwrap_or(Stage::Due), log.subject.clone());
        let answer = match (std::mem::replace(&mut self.correction, Correction::Author), rejected) {
            // The author has not seen a rejection from this very session.
            _ if self.reviewed => return Err(Halt::AwaitingAuthor),
            (Correction::Answered(words), _) => Secrets::default().mask(&words),
            (_, Some(rejected)) if self.is_present(identity.gate, &rejected).await? && matches!(stage, Stage::Due) => {
                return Err(Halt::AwaitingAuthor);
            }
            _ => String::new(),
        };
        self.take_over().await?;
        let recorded = [Stage::Due, Stage::Reserved, Stage::Entered]
            .iter()
            .position(|early| std::mem::discriminant(early) == std::mem::discriminant(&stage));
        for kind in [Kind::Reserved, Kind::Entered, Kind::Accepted].into_iter().skip(recorded.unwrap_or(3)) {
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
        let findings = self.history.gate(identity.gate).book.after_review(
            report,
            advice,
            conclusion != Conclusion::ChangesRequested,
        );
        self.prepare_completion(identity, conclusion, Settlement { findings, followup, byproduct, cost })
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
