//! A worktree of our own, for a branch that has none. It lasts as long as it holds work.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::judging;
use crate::driver::command::{self, Command};
use crate::driver::locate::Purpose;
use crate::driver::{Observer, PLAN_PATIENCE, Progress, Session};
use crate::error::{Error, IoContext, Result};
use crate::git::worktrees::{self, Branch, Differences};
use crate::project::{Project, settings};
use crate::sys::durable::{self, Access};
use crate::sys::lock::Lock;
use crate::wit::{Goal, Outcome, Run, Status};

/// The right to make, use and remove it.
pub struct OwnWorktree<'h> {
    project: &'h Project,
    branch: &'h str,
    pub folder: PathBuf,
    lock: Lock,
}

impl<'h> OwnWorktree<'h> {
    pub fn claim(project: &'h Project, branch: &'h str) -> Result<Self> {
        let folder = project.own_worktree(branch)?;
        let lock = Lock::within(&folder.with_extension("lock"), PLAN_PATIENCE, &format!("the branch {branch}"))?;
        Ok(Self { project, branch, folder, lock })
    }

    /// Whether an earlier session left it ready for work.
    pub fn exists(&self) -> bool {
        self.folder.is_dir() && !self.project.is_unprepared(&self.folder)
    }

    /// Pursues a goal for this plan there, and then removes the worktree unless work would be lost.
    pub fn pursue(&self, plan: &str, goal: Goal, observe: &mut Observer) -> Result<Outcome> {
        let result = self.prepare_and_pursue(plan, goal, observe);
        let Ok(_unused_by_others) = self.lock_files() else { return result };
        let unsaved = match &result {
            _ if !self.exists() => Ok(Vec::new()),
            Ok(outcome) => Ok(outcome.unsaved.clone()),
            Err(_) => {
                self.open().and_then(|there| run(&there, plan, Goal::Status, Purpose::ReadOnly)).map(|it| it.unsaved)
            }
        };
        // In doubt it stays.
        let (Ok(files), Ok(submodules)) = (unsaved, worktrees::submodules_with_own_commits(&self.folder)) else {
            return result;
        };
        let unsaved = [files, submodules].concat();
        if unsaved.is_empty() {
            self.remove().unwrap_or_else(|error| observe(Progress::Warning(&error.to_string())));
        }
        result.map(|outcome| Outcome { unsaved, ..outcome })
    }

    /// A person may have started a run there, which knows nothing of our own lock.
    fn lock_files(&self) -> Result<Option<Lock>> {
        let lock = || {
            let there = self.project.in_worktree(&self.folder)?;
            Lock::within(&there.repository_with_commit()?.lock_path(), Duration::ZERO, "the worktree")
        };
        self.exists().then(lock).transpose()
    }

    fn prepare_and_pursue(&self, plan: &str, goal: Goal, observe: &mut Observer) -> Result<Outcome> {
        let is_new = !self.exists();
        if is_new {
            worktrees::add(self.project.repository_with_commit()?, &self.folder, self.branch, &self.lock)?;
        }
        let there = self.open()?;
        if is_new {
            let mut created = Vec::new();
            if !there.config.setup.is_empty() {
                // This refuses commands that the branch brings and nobody has agreed to.
                let trial = Goal::DryRun(if let Goal::Run(run) = &goal { run.clone() } else { Run::default() });
                match run(&there, plan, trial, Purpose::Check)? {
                    outcome if outcome.status == Status::NothingToReview => return Ok(outcome),
                    _ => created = self.set_up(&there, observe)?,
                }
            }
            let listed: String = created.iter().map(|path| format!("{path}\0")).collect();
            durable::replace(&self.preparation(), listed.as_bytes(), Access::Private)?;
        }
        Session::open(&there, Some(plan), Purpose::Write)?.run(goal, observe)
    }

    fn open(&self) -> Result<Project> {
        let there = self.project.in_worktree(&self.folder)?;
        if there.branch() == Some(self.branch) { Ok(there) } else { Err(Error::BranchLeft(self.branch.to_owned())) }
    }

    /// Returns the files that the commands created and git does not ignore.
    fn set_up(&self, there: &Project, observe: &mut Observer) -> Result<Vec<String>> {
        let failed = |reason| Error::Setup { branch: self.branch.to_owned(), reason };
        let (folder, worktree) = (self.folder.join(&there.config_file.folder), self.folder.to_string_lossy());
        for line in &there.config.setup {
            let shown = there.policy.mask(line)?;
            observe(Progress::SettingUp(&shown));
            let wrapper = settings::wrapper(there).into_iter().map(|word| word.replace("{worktree}", &worktree));
            let command = Command {
                words: wrapper.chain(["sh", "-c", line].map(str::to_owned)).collect(),
                folder: Some(&folder),
                environment: vec![("REVIEW_BUDGET_PROJECT".to_owned(), there.root().to_string_lossy().into())],
                timeout_ms: there.config.command_timeout_ms(),
                ..Command::default()
            };
            command::run(there, command)?.map_err(|reason| failed(format!("`{shown}`: {reason}")))?;
        }
        let Differences { created, edited } = worktrees::differences(&self.folder)?;
        match edited.first() {
            Some(file) => Err(failed(format!("it changed {file}, which would then be reviewed as the branch's work"))),
            None => Ok(created),
        }
    }

    /// Clears away what a killed session left half made or half removed, and what git remembers of a folder that is gone.
    pub fn tidy(&self, checkout: Option<&Path>) -> Result<()> {
        let has_trace = checkout == Some(&self.folder) || self.folder.exists() || self.preparation().exists();
        if has_trace && !self.exists() { self.remove() } else { Ok(()) }
    }

    /// The preparation goes first, so that nobody takes the remains for work.
    fn remove(&self) -> Result<()> {
        fs::remove_file(self.preparation()).if_exists("remove", &self.preparation())?;
        durable::checkpoint().or_cannot("remove", &self.folder)?;
        worktrees::remove(self.project.repository_with_commit()?, &self.folder, &self.lock)
    }

    fn preparation(&self) -> PathBuf {
        self.project.preparation_of(&self.folder).unwrap_or_default()
    }
}

/// The plan's branch, if it is another than this one and a queue has left its work there.
pub fn queued_branch(mut session: Session, goal: &Goal) -> Result<Option<Branch>> {
    let project = session.project;
    let Ok(Outcome { about, hold, .. }) = judging::by_history(&mut session) else { return Ok(None) };
    let (Some(name), Ok(repository)) =
        (about.branch.filter(|name| project.branch() != Some(name)), project.repository_with_commit())
    else {
        return Ok(None);
    };
    let is_portable = match (goal, hold) {
        (Goal::Resume(resume), Some(hold)) => hold.is_portable && hold.id.as_ref() == Some(&resume.hold_id),
        _ => false,
    };
    let own_worktree = project.own_worktree(&name)?;
    Ok(worktrees::branch(repository, &name)?.filter(|branch| is_portable || branch.checkout == Some(own_worktree)))
}

pub fn pursue_on(
    project: &Project,
    branch: &Branch,
    plan: &str,
    goal: Goal,
    observe: &mut Observer,
) -> Result<Outcome> {
    // So that no worktree is made and set up only to be refused.
    if matches!(&goal, Goal::Resume(resume) if !resume.confirmed) {
        return Session::open(&project.on_branch(branch)?, Some(plan), Purpose::ReadOnly)?.run(goal, observe);
    }
    let worktree = OwnWorktree::claim(project, &branch.name)?;
    worktree.tidy(branch.checkout.as_deref())?;
    match branch.checkout.as_ref().filter(|checkout| **checkout != worktree.folder) {
        Some(checkout) => {
            Session::open(&project.in_worktree(checkout)?, Some(plan), Purpose::Write)?.run(goal, observe)
        }
        None => worktree.pursue(plan, goal, observe),
    }
}

fn run(project: &Project, plan: &str, goal: Goal, purpose: Purpose) -> Result<Outcome> {
    Session::open(project, Some(plan), purpose)?.run(goal, &mut |_| {})
}
