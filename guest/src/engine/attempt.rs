//! One attempt of a dispatch's reviewer or corrector: launching it, or adopting it after a crash.

use super::hearing::{CORRECTION, REVIEW};
use super::host::failed;
use super::session::{Flow, Halt, Session};
use super::{confinement, losses};
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::detail::{Cost, Detail, Launch, RunResult};
use crate::history::dispatch::Stage;
use crate::history::for_a_row;
use crate::history::row::{Identity, Kind};
use crate::prompt::Brief;
use crate::reply::Report;
use crate::wit::{Action, Ending, Error, ErrorCode, GateSettings, Reply, Role, Step};

/// What is known of a job that an earlier session started.
pub enum Evidence {
    Ended(Ending),
    Dead,
    Unknown,
}

impl Session {
    pub async fn attempt(&mut self, identity: &Identity) -> Flow<()> {
        let (gate, role) = (identity.gate, identity.step.role());
        let under_way = self.history.gate(gate).open.as_ref();
        let ordinal = under_way.map_or(0, |dispatch| dispatch.next_attempt().ordinal);
        let is_reserved = under_way.is_some_and(|dispatch| matches!(dispatch.stage, Stage::Reserved));
        let route = under_way.and_then(|dispatch| dispatch.route.clone());
        let slip = under_way.and_then(|dispatch| match &dispatch.stage {
            Stage::Failed { failure, .. } => failure.slip(),
            _ => None,
        });
        if identity.step == Step::Initial && under_way.is_none() {
            self.require_change(gate).await?;
        }
        let route = route.map_or_else(|| self.settings.primary_route(gate, role), Ok)?;
        // Damage that the audit finds now is none of this attempt's doing.
        self.audit().await?;
        self.require_known_configuration().await?;
        self.present().await?.map_or(Ok(()), |now| now.require_no_merge())?;
        let GateSettings { secondary: lanes, adjudicator, .. } = self.settings.gate(gate);
        let beside = lanes.iter().chain(&adjudicator).filter(|_| role == Role::Reviewer);
        let providers: Vec<_> = beside.chain([&route.provider]).cloned().collect();
        confinement::require_safe(self, &providers).await?;
        self.take_over().await?;
        self.announce().await?;

        let verification = self.verify(identity).await?;
        if self.history.gate(gate).hold().is_some() {
            return Ok(());
        }
        // A verify command may have written such a file.
        confinement::require_safe(self, &providers).await?;
        let is_read_only = |name: &String| self.settings.provider(name).is_ok_and(|provider| provider.is_read_only());
        let read_only = role == Role::Reviewer && lanes.iter().chain([&route.provider]).all(is_read_only);
        let left_out = for_a_row(self.left_out().await?);
        let launch = Launch {
            read_only,
            token: self.unguessable(),
            role,
            route,
            subject: self.subject().await?,
            left_out: if role.edits() { losses::stamped(self, left_out).await } else { left_out },
            verification,
            guarded: self.audit().await?,
            artifact: self.intent.artifact.clone(),
            isolated: self.settings.is_isolated(),
            occasion: self.occasion.clone(),
            obeyed: if role.edits() { confinement::obeyed_files(self, gate).await } else { Vec::new() },
            slip,
        };
        let brief = self.brief(identity, &launch).await?;
        let job = self.job(&launch, &brief, ordinal).await?;
        self.prepare(job).await?;

        if !is_reserved {
            self.record(identity, Kind::Reserved, None)?;
        }
        self.record(identity, Kind::Entered, Some(Detail::Launch(launch.clone())))?;
        let pin = launch.subject.as_ref().map(|subject| subject.tree.clone());
        if let Err(failure) = self.start(&launch.token, role, pin).await {
            self.record_failure(identity, failure, Cost::default())?;
            return Ok(self.discard_sandbox(&launch).await?);
        }
        self.record(identity, Kind::Accepted, None)?;
        let ending = self.run_beside(identity, &launch, &brief, None).await?;
        self.conclude(identity, &launch, &brief, Some(ending)).await
    }

    /// Goes on with an attempt whose session died. It is never launched again.
    pub async fn adopt(&mut self, identity: &Identity) -> Flow<()> {
        let dispatch = self.dispatch(identity.gate)?;
        let (uncertainty, is_entered) =
            (uncertainty(identity, &dispatch.stage), matches!(dispatch.stage, Stage::Entered));
        let Some(launch) = dispatch.launch.clone() else { return Err(uncertainty.into()) };
        let ending = match self.inspect(&launch.token).await? {
            Evidence::Ended(ending) => Some(ending),
            Evidence::Dead => None,
            Evidence::Unknown => return Err(uncertainty.into()),
        };
        self.audit().await?;
        self.announce().await?;
        if is_entered {
            self.record(identity, Kind::Accepted, None)?;
        }
        let brief = self.brief(identity, &launch).await?;
        let ending = match ending {
            Some(ending) if Failure::of(&ending, self.now()).is_none() => {
                Some(self.run_beside(identity, &launch, &brief, Some(ending)).await?)
            }
            failed_or_dead => failed_or_dead,
        };
        match self.conclude(identity, &launch, &brief, ending).await {
            // It was an earlier session that the user stopped.
            Err(Halt::Aborted) => Ok(()),
            result => result,
        }
    }

    pub async fn inspect(&mut self, token: &str) -> Result<Evidence> {
        match self.ask(Action::Inspect(token.to_owned())).await {
            Reply::Ended((ended, ending)) if ended == token => Ok(Evidence::Ended(ending)),
            Reply::Dead => Ok(Evidence::Dead),
            Reply::Ended(_) | Reply::Unknown => Ok(Evidence::Unknown),
            other => Err(failed(other)),
        }
    }

    async fn conclude(
        &mut self,
        identity: &Identity,
        launch: &Launch,
        brief: &Brief,
        ending: Option<Ending>,
    ) -> Flow<()> {
        let cost = ending.as_ref().map_or_else(Cost::default, |ending| Cost::new(ending.usage, ending.elapsed_ms));
        let settled = if launch.role.edits() {
            let answers = self.hear(launch, brief, ending.as_ref(), CORRECTION).await?;
            match self.fence_edits(launch, answers.as_ref().err().cloned()).await?.and(answers) {
                Ok(answers) => Ok(self.settle_correction(identity, &answers, cost)?),
                Err(failure) => Err(failure),
            }
        } else {
            let report = self.hear(launch, brief, ending.as_ref(), REVIEW).await?;
            match self.fence_review(launch, report).await? {
                Ok(report) => Ok(self.accept_report(identity, launch, brief, report, cost).await?),
                Err(failure) => Err(failure),
            }
        };
        let Err(failure) = settled else { return Ok(self.discard_sandbox(launch).await?) };
        let keeps_sandbox = self.keep_sandbox_if_useful(launch, &failure).await?;
        let is_aborted = failure.cause == Cause::Aborted;
        self.record_failure(identity, failure, cost)?;
        if !keeps_sandbox {
            self.discard_sandbox(launch).await?;
        }
        if is_aborted { Err(Halt::Aborted) } else { Ok(()) }
    }

    async fn accept_report(
        &mut self,
        identity: &Identity,
        launch: &Launch,
        brief: &Brief,
        mut report: Report,
        cost: Cost,
    ) -> Result<()> {
        let failures = brief.verify_failures.clone();
        report.join(Report { approves: failures.is_empty(), findings: failures, ..Report::default() });
        if self.settings.gate(identity.gate).adjudicator.is_none() {
            return self.settle_review(identity, report, cost).await;
        }
        let result = RunResult { token: Some(launch.token.clone()), cost, report: Some(report), failure: None };
        self.record(identity, Kind::Reported, Some(Detail::Result(result)))
    }

    pub fn record_failure(&mut self, identity: &Identity, failure: Failure, cost: Cost) -> Result<()> {
        if matches!(self.dispatch(identity.gate)?.stage, Stage::Accepted) {
            self.record(identity, Kind::Returned, None)?;
        }
        let outcome = failure.cause.outcome();
        let result = RunResult { token: None, cost, report: None, failure: Some(failure) };
        self.record_with(identity, Kind::Failed, Some(Detail::Result(result)), &|row| {
            row.outcome = Some(outcome.to_owned())
        })
    }
}

pub fn uncertainty(identity: &Identity, stage: &Stage) -> Error {
    let code = match stage {
        Stage::Entered => ErrorCode::EnteredUncertain,
        Stage::Returned => ErrorCode::ReturnedUncertain,
        _ => ErrorCode::AcceptedUncertain,
    };
    code.because(format!(
        "an attempt at {} of the {} gate was started elsewhere, and nothing here proves how it ended",
        identity.step, identity.gate
    ))
}
