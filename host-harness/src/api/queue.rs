//! Takes many branches to an ending, side by side, each in a worktree of its own.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use serde_json::json;

use super::overview::{Listed, tally};
use super::rehearsal;
use super::worktree::OwnWorktree;
use crate::driver::locate::Purpose;
use crate::driver::{Observer, Progress, Session, notify};
use crate::error::{Error, Result};
use crate::git;
use crate::git::worktrees::{self, Branch};
use crate::project::Project;
use crate::project::options::Options;
use crate::project::outlook::Ceilings;
use crate::sys::clock::utc_now;
use crate::sys::os;
use crate::view;
use crate::wit::{Goal, Outcome, Run, Status, Succession};

/// Twice what a job's git commands, locks and lanes hold.
const OPEN_FILES_PER_JOB: u64 = 64;

pub struct QueueOrder {
    /// From [`Queue::branches`].
    pub branches: Vec<String>,
    pub jobs: NonZeroUsize,
    /// For each branch. Its `succession` applies to stale plans only.
    pub run: Run,
    /// No dispatch starts once this much is spent, or from this time on.
    pub max_cost_usd: Option<f64>,
    pub until_unix_ms: Option<u64>,
}

/// What became of one branch.
pub struct Worked {
    pub branch: String,
    pub listed: Listed,
    /// Why it was left as it was.
    pub skipped: Option<String>,
    /// Its worktree, if that holds work which would be lost.
    pub worktree: Option<PathBuf>,
}

pub enum QueueProgress<'a> {
    Session(Progress<'a>),
    Finished(&'a Worked),
}

/// It gets the branch's place in the order, and is called from several threads.
pub type QueueObserver<'a> = dyn Fn(usize, QueueProgress) + Sync + 'a;

pub struct Queue<'h> {
    project: &'h Project,
}

/// What the job slots share.
struct Slots<'a> {
    order: &'a QueueOrder,
    ceilings: Arc<Ceilings>,
    next_branch: AtomicUsize,
    observe: &'a QueueObserver<'a>,
}

impl<'h> Queue<'h> {
    pub(super) fn new(project: &'h Project) -> Self {
        Self { project }
    }

    /// The local branches that these names and patterns mean, in their order and each once. A name that only
    /// `origin` has becomes a local branch. No pattern means the base branch.
    pub fn branches(&self, patterns: &[String]) -> Result<Vec<String>> {
        self.project.require_person()?;
        let (repository, mut names) = (self.project.repository_with_commit()?, Vec::new());
        let is_pattern = |text: &str| text.contains(['*', '?', '[']);
        let base = if patterns.iter().any(|text| is_pattern(text)) { rehearsal::base(self.project)? } else { None };
        for pattern in patterns {
            let mut found: Vec<_> =
                worktrees::branches(repository, &[pattern])?.into_iter().map(|it| it.name).collect();
            if is_pattern(pattern) {
                found.retain(|name| Some(name) != base.as_ref());
            } else if found.is_empty() && worktrees::track(repository, pattern)? {
                found.push(pattern.clone());
            }
            if found.is_empty() {
                return Err(Error::NoSuchBranch(pattern.clone()));
            }
            found.retain(|name| !names.contains(name));
            names.extend(found);
        }
        Ok(names)
    }

    /// In the order's order. What goes wrong on one branch stops no other.
    pub fn work(&self, order: &QueueOrder, observe: &QueueObserver) -> Result<Vec<Worked>> {
        self.project.require_person()?;
        let ceilings = Arc::new(Ceilings::new(order.max_cost_usd, order.until_unix_ms));
        let slots = Slots { order, ceilings, next_branch: 0.into(), observe };
        let options = &self.project.options;
        let count = order.jobs.get().min(order.branches.len());
        os::allow_open_files(OPEN_FILES_PER_JOB * count as u64);
        let shares: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..count).map(|_| scope.spawn(|| slots.fill_one(options))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it))).collect()
        });
        // The other slots take the branches of one that could not start.
        let is_whole = shares.iter().flatten().map(Vec::len).sum::<usize>() == order.branches.len();
        let shares = shares.into_iter().filter(|share| share.is_ok() || !is_whole).collect::<Result<Vec<_>>>()?;
        let mut all: Vec<_> = shares.into_iter().flatten().collect();
        all.sort_by_key(|(index, _)| *index);
        let mut all: Vec<_> = all.into_iter().map(|(_, worked)| worked).collect();
        // Another process had these, and may be done by now.
        for worked in all.iter_mut().filter(|worked| matches!(worked.listed.outcome, Err(Error::Busy(_)))) {
            if let Some(outcome) = status_of(self.project, &worked.branch).ok().filter(|it| it.status != Status::Open) {
                worked.listed = outcome.into();
            }
        }
        if !self.project.is_interrupted() {
            self.notify(&all, &mut |progress| observe(0, QueueProgress::Session(progress)));
        }
        Ok(all)
    }

    fn notify(&self, all: &[Worked], observe: &mut Observer) {
        let mut project = self.project.clone();
        // The command may come from the branch that the user stands on, which no session has vouched for.
        if !project.config.notify.is_empty() && !rehearsal::is_configuration_trusted(self.project) {
            observe(Progress::Warning(
                "the notify command did not run, since nobody has agreed to this branch's configuration",
            ));
            project.config.notify.clear();
        }
        let plan = |worked: &Worked| json!({"branch": worked.branch, "plan": worked.listed.plan, "status": worked.listed.status_word()});
        let event = json!({
            "version": view::JOURNAL_VERSION,
            "time": view::time(utc_now().unix_ms),
            "event": "queue-ended",
            "summary": tally(all.iter().map(|worked| &worked.listed)),
            "plans": all.iter().map(plan).collect::<Vec<_>>(),
        });
        notify::person(&project, "queue", event, observe);
    }
}

impl Slots<'_> {
    /// Takes one branch after another. Each thread needs a component of its own.
    fn fill_one(&self, options: &Options) -> Result<Vec<(usize, Worked)>> {
        let mut project = Project::open(options.clone())?;
        project.ceilings = Some(Arc::clone(&self.ceilings));
        let mut all = Vec::new();
        loop {
            let index = self.next_branch.fetch_add(1, Ordering::Relaxed);
            let Some(branch) = self.order.branches.get(index) else { return Ok(all) };
            let result =
                self.take(&project, branch, &mut |progress| (self.observe)(index, QueueProgress::Session(progress)));
            let (outcome, skipped) =
                result.map_or_else(|error| (Err(error), None), |(outcome, skipped)| (Ok(outcome), skipped));
            let plan =
                outcome.as_ref().map_or_else(|_| project.policy.branch_plan(branch), |it| Ok(it.plan.clone()))?;
            let is_busy = matches!(outcome, Err(Error::Busy(_)));
            let worktree = Some(project.own_worktree(branch)?).filter(|folder| folder.exists() && !is_busy);
            let worked = Worked { branch: branch.clone(), listed: Listed::new(plan, outcome), skipped, worktree };
            (self.observe)(index, QueueProgress::Finished(&worked));
            all.push((index, worked));
        }
    }

    /// Where the branch's plan stands afterwards, and why it was skipped if it was.
    fn take(&self, project: &Project, branch: &str, observe: &mut Observer) -> Result<(Outcome, Option<String>)> {
        let (repository, worktree) = (project.repository_with_commit()?, OwnWorktree::claim(project, branch)?);
        let found = existing(project, branch)?;
        worktree.tidy(found.checkout.as_deref())?;
        let on_branch = project.on_branch(&found)?;
        let before = status_on(&on_branch)?;
        let renews = before.status == Status::Stale && self.order.run.succession == Succession::Now;
        let is_due = renews || matches!(before.status, Status::Open | Status::TbrWriteBlocked | Status::Superseded);
        let lacks_corrections = || {
            let last = before.edits.iter().rfind(|edits| !edits.undone).filter(|_| project.database.is_some());
            last.is_some_and(|edits| !git::tree::exists(repository, &edits.after))
        };
        let skipped = match found.checkout.filter(|checkout| *checkout != worktree.folder) {
            Some(checkout) => format!("it is checked out at {}", checkout.display()),
            // A worktree that an earlier queue left may be ready to go.
            None if !is_due && !worktree.exists() => return Ok((before, None)),
            None if project.is_interrupted() => "the queue was stopped".to_owned(),
            None if is_due && !worktree.exists() && self.ceilings.are_reached() => {
                // So that the morning's list has it.
                let open = || Session::open(&on_branch, None, Purpose::Write)?.run(Goal::Open, &mut |_| {});
                return Ok((
                    if before.pipeline_id.is_none() { open()? } else { before },
                    Some("a ceiling was reached".to_owned()),
                ));
            }
            None if lacks_corrections() => "its corrections were committed on another machine; pull them".to_owned(),
            None => {
                let run = Run {
                    succession: if renews { Succession::Now } else { Succession::Never },
                    commit_fixes: true,
                    ..self.order.run.clone()
                };
                return Ok((worktree.pursue(&before.plan, Goal::Run(run), observe)?, None));
            }
        };
        Ok((before, Some(skipped)))
    }
}

fn existing(project: &Project, branch: &str) -> Result<Branch> {
    worktrees::branch(project.repository_with_commit()?, branch)?.ok_or_else(|| Error::NoSuchBranch(branch.to_owned()))
}

fn status_of(project: &Project, branch: &str) -> Result<Outcome> {
    status_on(&project.on_branch(&existing(project, branch)?)?)
}

fn status_on(project: &Project) -> Result<Outcome> {
    Session::open(project, None, Purpose::ReadOnly)?.run(Goal::Status, &mut |_| {})
}
