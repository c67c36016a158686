//! What the library offers.

mod backlog;
mod exec;
mod hook;
mod installation;
mod judging;
mod moving;
mod operator;
mod overview;
mod queue;
mod records;
mod rehearsal;
mod reservation;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

pub use self::backlog::{Backlog, Item, ItemKind};
pub use self::exec::HeldTask;
pub use self::hook::{AfterStop, Hook};
pub use self::installation::Installation;
use self::judging::Afresh;
pub use self::operator::{Checked, Repair};
pub use self::overview::{Listed, tally};
pub use self::queue::{Queue, QueueObserver, QueueOrder, QueueProgress, Worked};
pub use self::records::{AttemptLog, Journal};
pub use self::reservation::{Accepted, Next, Reservation};
use crate::component::Policy;
use crate::driver::locate::{self, Purpose};
use crate::driver::{Progress, Session};
use crate::error::{IoContext, Result};
use crate::project::Project;
use crate::project::config::Config;
use crate::project::options::Options;
use crate::project::{selection, settings};
use crate::sys::durable::{self, Access};
use crate::sys::lock::Lock;
use crate::wit::{Caller, Dispatch, ExecOrder, Goal, Outcome, Resume};

/// A project, opened. Sessions, records and repairs all start here.
pub struct Harness {
    project: Project,
}

impl Harness {
    /// Finds the project and reads the configuration, once.
    pub fn new(options: Options) -> Result<Self> {
        Project::open(options).map(|project| Self { project })
    }

    pub fn policy(&self) -> &Policy {
        &self.project.policy
    }

    pub fn config(&self) -> &Config {
        &self.project.config
    }

    pub fn config_path(&self) -> Option<&Path> {
        self.project.config_file.text.is_some().then_some(&self.project.config_file.path)
    }

    /// The configuration as it was read, for a person to agree to. `None` if there is no such file.
    pub fn config_text(&self) -> Option<String> {
        self.project.config_file.text_in_force().map(|text| String::from_utf8_lossy(&text).into_owned())
    }

    /// Records that a person accepts that text, although a branch's commits brought it.
    pub fn agree_to_config(&self) -> Result<()> {
        self.project.require_person()?;
        durable::replace(&self.project.config_file.agreement(&self.project.state_for("agreed")), b"", Access::Private)
    }

    /// What stops the sessions of this harness when it is set.
    pub fn interrupt(&self) -> &AtomicBool {
        &self.project.options.interrupt
    }

    pub fn caller(&self) -> Caller {
        self.project.options.caller
    }

    pub fn project_root(&self) -> &Path {
        self.project.root()
    }

    /// The tree under review.
    pub fn tree(&self) -> &Path {
        self.project.tree()
    }

    /// The branch that is checked out there.
    pub fn branch(&self) -> Option<&str> {
        self.project.branch()
    }

    /// A path from [`Options::folder`], as findings name it.
    pub fn path_in_tree(&self, path: &Path) -> Result<String> {
        selection::path_in_tree(&self.project.options, &self.project.location, path)
    }

    /// Whether the default plan is that of [`Options::selected`], and not the branch's.
    pub fn has_selection(&self) -> bool {
        self.project.selection.is_some()
    }

    pub fn state_folder(&self) -> &Path {
        &self.project.state
    }

    /// The database and the project's name there, without the password. `None` with files.
    pub fn database_location(&self) -> Option<String> {
        self.project.database.as_ref().map(|database| database.location())
    }

    /// Drives a goal to its end, launching whatever it needs. With no plan named, the plan is the
    /// branch's.
    pub fn pursue(&self, plan: Option<&str>, mut goal: Goal, observe: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        if let Goal::Run(run) | Goal::DryRun(run) = &mut goal {
            self.project.repository_with_commit()?;
            run.own_commits.extend(self.hook().owed_commits()?);
        }
        let name = match (&goal, plan) {
            // An orchestrator's new plan may be named like a branch.
            (Goal::Open, Some(plan)) => self.project.policy.plan_id(plan)??,
            _ => locate::plan_name(&self.project, plan)?,
        };
        let open = |purpose| Session::open_named(&self.project, name.clone(), purpose);
        match goal {
            Goal::Status | Goal::Check | Goal::Overview | Goal::Dismiss(_) => {
                judging::judge(open(Purpose::Check)?, goal, &mut Afresh)
            }
            Goal::DryRun(_) => open(Purpose::Check)?.run(goal, observe),
            // These go on with files that an earlier session worked on.
            Goal::Resume(_) | Goal::Restore(_) | Goal::Undo(_) | Goal::Redo if plan.is_some() => {
                match worktree::queued_branch(open(Purpose::ReadOnly)?, &goal)? {
                    Some(branch) => worktree::pursue_on(&self.project, &branch, &name.first, goal, observe),
                    None => open(Purpose::Write)?.run(goal, observe),
                }
            }
            _ => open(Purpose::Write)?.run(goal, observe),
        }
    }

    /// Runs ordinary work, outside any plan.
    pub fn exec(&self, order: ExecOrder, observe: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        exec::run(&self.project, order, None, observe)
    }

    /// Where a plan stands, judged against its own branch. Quicker than [`Goal::Status`], which also checks the history against
    /// the snapshots in git.
    pub fn status(&self, plan: Option<&str>) -> Result<Outcome> {
        judging::judge(Session::open(&self.project, plan, Purpose::ReadOnly)?, Goal::Status, &mut Afresh)
    }

    /// Whether a process on this machine is at work on this plan, or on a successor of it.
    pub fn is_running(&self, plan: &str) -> bool {
        locate::exact_name(&self.project, plan)
            .is_ok_and(|name| Lock::is_held(&self.project.plan_lock_path(&name.first)))
    }

    /// Finds the plan or task that has the hold, unless a plan is named, and resumes it.
    pub fn resume(&self, plan: Option<&str>, resume: Resume, observe: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        if plan.is_none()
            && let Some(outcome) = exec::resume(&self.project, &resume, observe)?
        {
            return Ok(outcome);
        }
        let plan = plan.map_or_else(|| self.plan_with_hold(&resume.hold_id), |plan| Ok(plan.to_owned()))?;
        self.pursue(Some(&plan), Goal::Resume(resume), observe)
    }

    /// Verify commands, secondary lanes and the adjudicator still run under our supervisor.
    ///
    /// ```no_run
    /// # use review_budget::{Harness, Next, Options, wit::*};
    /// # fn launch(_: &Job) -> Vec<u8> { Vec::new() }
    /// # let harness = Harness::new(Options::from_env())?;
    /// let mut next = harness.reserve("plan-007", Dispatch::new(Gate::CodeReview, Step::Initial))?;
    /// let outcome = loop {
    ///     match next {
    ///         Next::Finished(outcome) => break outcome,
    ///         Next::Launch(reservation) => {
    ///             let output = launch(reservation.job());
    ///             let child = reservation.accept()?;
    ///             child.transcript().feed(Channel::Stdout, &output)?;
    ///             next = child.complete(Exit { code: Some(0), signal: None, stop: None, elapsed_ms: 0 })?;
    ///         }
    ///     }
    /// };
    /// # Ok::<(), review_budget::Error>(())
    /// ```
    pub fn reserve(&self, plan: &str, dispatch: Dispatch) -> Result<Next<'_>> {
        reservation::reserve(&self.project, plan, dispatch)
    }

    pub fn queue(&self) -> Queue<'_> {
        Queue::new(&self.project)
    }

    pub fn backlog(&self) -> Backlog<'_> {
        Backlog::new(self)
    }

    /// For the hooks of the agent that a person is talking to.
    pub fn hook(&self) -> Hook<'_> {
        Hook::new(&self.project)
    }

    /// For writing a configuration, or an agent CLI's settings.
    pub fn installation(&self) -> Installation<'_> {
        Installation::new(&self.project)
    }

    /// Whether a run could start with this configuration and the agents that are installed.
    pub fn check_settings(&self) -> Result<()> {
        Ok(self.project.policy.check_settings(&settings::for_session(&self.project, true)?)??)
    }

    pub fn archive_folder(&self) -> PathBuf {
        self.project.archive().folder
    }

    /// Where a report goes unless the user says otherwise.
    pub fn report_path(&self) -> PathBuf {
        self.project.state.join("reports").join(format!("{}.html", self.project.key))
    }

    /// Replaces a file atomically, and keeps its permissions.
    pub fn write_file(&self, path: &Path, text: &str) -> Result<()> {
        // A device or a pipe is written to, and never replaced.
        if path.metadata().is_ok_and(|file| !file.is_file()) {
            return std::fs::write(path, text).or_cannot("write", path);
        }
        let access = if path.starts_with(&self.project.state) { Access::Private } else { Access::Usual };
        durable::replace(path, text.as_bytes(), access)
    }
}
