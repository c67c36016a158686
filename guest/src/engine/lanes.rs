//! Secondary reviewers, which run beside the reviewer, and the adjudicator, which follows it.

use super::attempt::Evidence;
use super::hearing::{Heard, REVIEW};
use super::host::failed;
use super::session::{Flow, Halt, Session};
use crate::error::Result;
use crate::failure::{ATTEMPTS_PER_GENERATION, Cause, Failure};
use crate::history::detail::{Cost, Detail, Launch, RunResult};
use crate::history::for_a_row;
use crate::history::row::{Identity, Kind};
use crate::prompt::Brief;
use crate::reply::Report;
use crate::wit::{Action, Ending, EndingClass, Reply, Role, Stop};

/// The lanes of one role, and what they all start from.
struct Lanes<'a> {
    identity: &'a Identity,
    role: Role,
    providers: Vec<String>,
    primary: &'a Launch,
    brief: &'a Brief,
}

impl Session {
    /// Waits for the primary, unless it has ended, and runs the secondary lanes meanwhile.
    pub async fn run_beside(
        &mut self,
        identity: &Identity,
        primary: &Launch,
        brief: &Brief,
        ending: Option<Ending>,
    ) -> Flow<Ending> {
        let providers =
            if identity.step.is_review() { self.settings.gate(identity.gate).secondary } else { Vec::new() };
        let lanes = Lanes { identity, role: Role::Secondary, providers, primary, brief };
        let (waited, is_aborted) = self.run_lanes(&lanes, ending.is_none()).await?;
        // A finished review is left for the next session to adopt, with its lanes.
        let is_left = |ending: &Ending| is_aborted && ending.class == EndingClass::Completed;
        waited.or(ending).filter(|ending| !is_left(ending)).ok_or(Halt::Aborted)
    }

    pub async fn adjudicate(&mut self, identity: &Identity, mut report: Report) -> Flow<()> {
        let primary = self.dispatch(identity.gate)?.launch.clone();
        if let (Some(primary), Some(provider)) = (primary, self.settings.gate(identity.gate).adjudicator) {
            let reported = [report.findings.clone(), self.dispatch(identity.gate)?.advice()].concat();
            let brief = Brief { reported, ..self.brief(identity, &primary).await? };
            let lanes = Lanes {
                identity,
                role: Role::Adjudicator,
                providers: vec![provider.clone()],
                primary: &primary,
                brief: &brief,
            };
            let (_, is_aborted) = self.run_lanes(&lanes, false).await?;
            match self.dispatch(identity.gate)?.lane(lanes.role, &provider).and_then(|lane| lane.result.clone()) {
                Some(Ok(ruling)) => report.join(ruling),
                Some(Err(failure)) if !is_aborted => {
                    return Ok(self.hold(identity, failure.hold_kind(lanes.role), &failure, lanes.role, &provider)?);
                }
                _ => return Err(Halt::Aborted),
            }
        }
        Ok(self.settle_review(identity, report, Cost::default()).await?)
    }

    /// Returns the primary's ending if it waited for one, and whether the user asked to stop.
    async fn run_lanes(&mut self, lanes: &Lanes<'_>, mut awaits_primary: bool) -> Flow<(Option<Ending>, bool)> {
        for orphan in self.running(lanes)? {
            match self.inspect(&orphan.token).await? {
                Evidence::Ended(ending) => self.finish_lane(lanes, &orphan, Some(&ending)).await?,
                Evidence::Dead => self.finish_lane(lanes, &orphan, None).await?,
                Evidence::Unknown => {
                    let failure = Failure::new(Cause::Unknown, "nothing proves how it ended", self.now());
                    self.record_lane(lanes, &orphan, Err(failure), Cost::default())?;
                }
            }
        }
        let (mut primary_ending, mut is_aborted) = (None, false);
        loop {
            let mut wake_at = None;
            for provider in &lanes.providers {
                while let Some(at) = self.lane_due_at(lanes, provider)?.filter(|_| !is_aborted) {
                    if at > self.now().unix_ms {
                        wake_at = Some(wake_at.map_or(at, |earlier| at.min(earlier)));
                        break;
                    }
                    match self.start_lane(lanes, provider).await {
                        Err(Halt::Aborted) => is_aborted = true,
                        result => result?,
                    }
                }
            }
            let running = self.running(lanes)?;
            if running.is_empty() && !awaits_primary && (wake_at.is_none() || is_aborted) {
                return Ok((primary_ending, is_aborted));
            }
            match self.ask(Action::Wait(wake_at)).await {
                Reply::Ended((token, ending)) => {
                    is_aborted |= ending.stop == Some(Stop::Aborted);
                    match running.iter().find(|launch| launch.token == token) {
                        Some(launch) => self.finish_lane(lanes, launch, Some(&ending)).await?,
                        None if awaits_primary && token == lanes.primary.token => {
                            (primary_ending, awaits_primary) = (Some(ending), false)
                        }
                        None => return Err(failed(Reply::Unknown).into()),
                    }
                }
                Reply::Interrupted => return Ok((primary_ending, true)),
                Reply::Done => {}
                other => return Err(failed(other).into()),
            }
        }
    }

    fn running(&self, lanes: &Lanes) -> Result<Vec<Launch>> {
        let all = self.dispatch(lanes.identity.gate)?.lanes.iter();
        Ok(all
            .filter(|lane| lane.launch.role == lanes.role && lane.result.is_none())
            .map(|lane| lane.launch.clone())
            .collect())
    }

    /// When a lane's next attempt may start; `None` if it runs, has reported or is exhausted.
    fn lane_due_at(&self, lanes: &Lanes, provider: &str) -> Result<Option<u64>> {
        let Some(lane) = self.dispatch(lanes.identity.gate)?.lane(lanes.role, provider) else { return Ok(Some(0)) };
        Ok(match &lane.result {
            Some(Err(failure)) if lane.attempts < ATTEMPTS_PER_GENERATION => {
                failure.retry_at(self.now(), self.settings.wait_ms_max())
            }
            _ => None,
        })
    }

    async fn start_lane(&mut self, lanes: &Lanes<'_>, provider: &str) -> Flow<()> {
        let earlier = self.dispatch(lanes.identity.gate)?.lane(lanes.role, provider);
        let ordinal = earlier.map_or(0, |lane| lane.attempts);
        let route = earlier.map_or_else(|| self.settings.route(provider), |lane| Ok(lane.launch.route.clone()))?;
        let slip = earlier.and_then(|lane| lane.result.as_ref()?.as_ref().err()?.slip());
        let is_alone = lanes.role == Role::Adjudicator;
        let launch = Launch {
            token: self.unguessable(),
            role: lanes.role,
            read_only: self.settings.provider(&route.provider)?.is_read_only(),
            route,
            // Beside the reviewer, a lane is behind the reviewer's fence.
            guarded: if is_alone { self.audit().await? } else { Vec::new() },
            subject: if is_alone && !lanes.primary.isolated {
                self.subject().await?
            } else {
                lanes.primary.subject.clone()
            },
            left_out: if is_alone { for_a_row(self.left_out().await?) } else { Vec::new() },
            artifact: None,
            slip,
            ..lanes.primary.clone()
        };
        let job = self.job(&launch, lanes.brief, ordinal).await?;
        let prepared = match self.prepare(job).await {
            Err(Halt::Error(error)) => Err(Failure::new(Cause::Configuration, error.message, self.now())),
            result => result.map(Ok)?,
        };
        self.record(lanes.identity, Kind::LaneEntered, Some(Detail::Launch(launch.clone())))?;
        let started = match prepared {
            Ok(()) => {
                self.start(
                    &launch.token,
                    lanes.role,
                    launch.subject.as_ref().filter(|_| is_alone).map(|subject| subject.tree.clone()),
                )
                .await
            }
            refused => refused,
        };
        if let Err(failure) = started {
            self.record_lane(lanes, &launch, Err(failure), Cost::default())?;
            self.discard_sandbox(&launch).await?;
        }
        Ok(())
    }

    async fn finish_lane(&mut self, lanes: &Lanes<'_>, launch: &Launch, ending: Option<&Ending>) -> Result<()> {
        let mut heard = self.hear(launch, lanes.brief, ending, REVIEW).await?;
        if lanes.role == Role::Adjudicator {
            heard = self.fence_review(launch, heard).await?;
        }
        self.record_lane(
            lanes,
            launch,
            heard,
            ending.map_or_else(Cost::default, |ending| Cost::new(ending.usage, ending.elapsed_ms)),
        )?;
        self.discard_sandbox(launch).await
    }

    fn record_lane(&mut self, lanes: &Lanes, launch: &Launch, heard: Heard<Report>, cost: Cost) -> Result<()> {
        let (failure, report) = (heard.as_ref().err().cloned(), heard.ok());
        let result = RunResult { token: Some(launch.token.clone()), cost, report, failure };
        self.record(lanes.identity, Kind::LaneOutcome, Some(Detail::Result(result)))
    }
}
