//! One dispatch for a host that launches the reviewer or corrector itself.
//!
//! The plan stays locked while a value of these types lives. If the host dies or drops one, nothing
//! proves how its child ended, so the attempt is uncertain until an operator recovers it.

use std::path::PathBuf;

use crate::component::Transcript;
use crate::driver::Session;
use crate::driver::locate::Purpose;
use crate::error::Result;
use crate::project::Project;
use crate::project::settings;
use crate::wit::{Action, Dispatch, EndedJob, Exit, Goal, Job, LaunchFailure, Moment, Outcome, Reply, Role, Settings};

/// Stands for the host's own agent at gates where none is configured.
const HOST: &str = "host";

pub enum Next<'h> {
    /// An attempt is on disk. Launch its job.
    Launch(Box<Reservation<'h>>),
    Finished(Box<Outcome>),
}

pub struct Reservation<'h> {
    session: Session<'h>,
    job: Job,
}

pub struct Accepted<'h> {
    session: Session<'h>,
    token: String,
    /// The action that waits for the child.
    waiting: Action,
    transcript: Transcript,
}

pub fn reserve<'h>(project: &'h Project, plan: &str, dispatch: Dispatch) -> Result<Next<'h>> {
    let configured = settings::configured(project, &project.config.for_host(HOST));
    let settings = Settings { configured, ..settings::for_session(project, false)? };
    let mut session = Session::open(project, Some(plan), Purpose::Write)?;
    session.begin(Goal::Dispatch(dispatch), settings)?;
    advance(session, Reply::Done)
}

fn advance(mut session: Session<'_>, mut reply: Reply) -> Result<Next<'_>> {
    let is_hosts = |job: &Job| matches!(job.role, Role::Reviewer | Role::Corrector);
    loop {
        let action = session.next(&reply, &mut |_| {})?;
        let last_prepared = session.prepared.last().map(|(job, _)| job).filter(|job| is_hosts(job)).cloned();
        reply = match (action, last_prepared) {
            (Action::Finish(result), _) => return Ok(Next::Finished(Box::new(session.finish(result)?))),
            (Action::Prepare(job), _) if is_hosts(&job) && !session.project.is_interrupted() => {
                session.prepare(job, false)?
            }
            (Action::Start(launch), Some(job)) => match session.pin(launch.pin.as_deref()) {
                Ok(()) => return Ok(Next::Launch(Box::new(Reservation { session, job }))),
                Err(error) => Reply::Failed(error.to_string()),
            },
            (action, _) => session.perform(action, &mut |_| {})?,
        };
    }
}

impl<'h> Reservation<'h> {
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Where to run it.
    pub fn folder(&self) -> PathBuf {
        self.session.folder_of(&self.job.token, self.job.sandbox.is_some())
    }

    /// Records that the child runs.
    pub fn accept(self) -> Result<Accepted<'h>> {
        let Self { mut session, job } = self;
        let mut waiting = session.next(&Reply::Done, &mut |_| {})?;
        while !matches!(waiting, Action::Wait(_) | Action::Finish(_)) {
            let reply = session.perform(waiting, &mut |_| {})?;
            waiting = session.next(&reply, &mut |_| {})?;
        }
        let transcript = session.project.policy.transcript(&job.format, job.limits, job.fixed_model)?;
        Ok(Accepted { session, token: job.token, waiting, transcript })
    }

    /// Records that the child could not be started. If the cause may pass, a retry may follow.
    pub fn fail(self, reason: &str, may_pass: bool) -> Result<Next<'h>> {
        advance(self.session, Reply::LaunchFailed(LaunchFailure { reason: reason.to_owned(), may_pass }))
    }
}

impl<'h> Accepted<'h> {
    /// Feed it the child's output, and `watch` it to enforce the job's limits.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// Records how the child ended. A failure may be followed by a retry.
    pub fn complete(self, exit: Exit) -> Result<Next<'h>> {
        if let Action::Finish(result) = self.waiting {
            return Ok(Next::Finished(Box::new(self.session.finish(result)?)));
        }
        let ending = self.transcript.finish(exit, Moment::now())?;
        self.session.remove_job_files(&self.token);
        advance(self.session, Reply::Ended(EndedJob { token: self.token, ending }))
    }
}
