//! The loop between the component and the world: store the rows, perform the action, reply.

pub mod command;
pub mod locate;
pub mod notify;
mod workspace;

use std::time::Duration;

use self::locate::{Located, Purpose};
use crate::component::{CHUNK_BYTES, ExecTask, Plan, Procedure};
use crate::error::{Error, Result};
use crate::git;
use crate::git::REDIRECTING_VARIABLES;
use crate::git::refs::Listing;
use crate::git::witnesses::Witness;
use crate::process::Jobs;
use crate::project::Project;
use crate::project::{outlook, rulings, settings};
use crate::store::{Stored, Writer};
use crate::sys::clock::utc_now;
use crate::sys::lock::Lock;
use crate::sys::{SECRET_VARIABLES, STORE_VARIABLE, random_bytes};
use crate::view;
use crate::wit::{
    self, Action, Append, Event, ExecOrder, FileRequest, Forecast, Goal, Head, Job, Outcome, PlanName, Reply, Request,
    Settings,
};

/// Long enough for another process's bookkeeping, and far shorter than its agent's run.
pub const PLAN_PATIENCE: Duration = Duration::from_millis(1500);

/// What a session is doing, for people to watch.
pub enum Progress<'a> {
    Forecast(&'a Forecast),
    /// This command prepares a worktree.
    SettingUp(&'a str),
    /// Its rows are stored.
    Event(&'a Event),
    Started(&'a Job),
    Activity {
        token: &'a str,
        text: &'a str,
    },
    Ended {
        token: &'a str,
    },
    /// For a provider's limit to lift.
    Sleeping {
        until_unix_ms: u64,
    },
    /// Behind another plan's dispatch in this worktree.
    Queued,
    /// Something failed that does not change the outcome.
    Warning(&'a str),
}

pub type Observer<'a> = dyn FnMut(Progress) + 'a;

pub struct Session<'h, P = Plan> {
    pub project: &'h Project,
    pub procedure: P,
    pub located: Located,
    /// What `seal` said.
    pub damage: Option<wit::Error>,
    /// Declared before the locks, so that agents are gone before those are released.
    pub jobs: Jobs<'h>,
    pub prepared: Vec<(Job, std::time::SystemTime)>,
    pub writer: Option<Box<dyn Writer + 'h>>,
    head: Option<Head>,
    /// It may launch agents, so it needs the tree to itself.
    may_launch: bool,
    tree_lock: Option<Lock>,
    _plan_lock: Option<Lock>,
}

impl<'h> Session<'h> {
    pub fn open(project: &'h Project, plan: Option<&str>, purpose: Purpose) -> Result<Self> {
        Self::open_named(project, locate::plan_name(project, plan)?, purpose)
    }

    pub fn open_named(project: &'h Project, name: PlanName, purpose: Purpose) -> Result<Self> {
        if purpose != Purpose::Write {
            let located = locate::plan(project, name, purpose)?;
            let stored = locate::read_unlocked(project, &located.id)?;
            return Self::over(project, located, stored);
        }
        let lock = Lock::within(&project.plan_lock_path(&name.first), PLAN_PATIENCE, &name.first)?;
        let locate = || locate::plan(project, name, purpose);
        let located = match project.repository_with_commit() {
            Ok(repository) => {
                git::snapshot::prepare(repository)?;
                git::kept::tidy(repository, locate)?
            }
            Err(_) => locate()?,
        };
        let (stored, writer) = project.store().edit(&located.id)?;
        Ok(Self {
            writer: Some(writer),
            may_launch: true,
            _plan_lock: Some(lock),
            ..Self::over(project, located, stored)?
        })
    }

    pub fn over(project: &'h Project, located: Located, Stored { rows, provenance }: Stored) -> Result<Self> {
        let plan = project.policy.plan(&project.name, &located.id)?;
        for chunk in rows.chunks(CHUNK_BYTES) {
            // `seal` gives the same error again.
            if plan.read(chunk)?.is_err() {
                break;
            }
        }
        let head = provenance.head.clone();
        let damage = plan.seal(&wit::Provenance { witnesses: located.witnesses.clone(), ..provenance })?.err();
        Ok(Self { damage, head, ..Self::new(project, plan, located) })
    }

    /// For a session that only reads: the same history, to be judged against another tree of the project.
    pub fn moved_to(self, project: &Project) -> Session<'_> {
        Session { damage: self.damage, ..Session::new(project, self.procedure, self.located) }
    }

    pub fn run(&mut self, goal: Goal, observe: &mut Observer) -> Result<Outcome> {
        let settings =
            settings::for_session(self.project, !matches!(goal, Goal::Status | Goal::Check | Goal::Overview))?;
        self.run_with(goal, settings, observe)
    }

    pub fn run_with(&mut self, goal: Goal, settings: Settings, observe: &mut Observer) -> Result<Outcome> {
        self.begin(goal, settings)?;
        self.drive(observe, |_| Ok(()))
    }

    pub fn begin(&mut self, goal: Goal, settings: Settings) -> Result<()> {
        self.may_launch &= !matches!(goal, Goal::Open | Goal::Succeed | Goal::Deliver);
        self.procedure.consult(rulings::current(self.project)?)?;
        Ok(self.procedure.begin(&goal, &request(self.project, settings)?)??)
    }
}

impl<'h> Session<'h, ExecTask> {
    pub fn for_exec(project: &'h Project, order: &ExecOrder) -> Result<Self> {
        let task = project.policy.exec_task(order, &request(project, settings::for_session(project, true)?)?)?;
        Ok(Self { may_launch: true, ..Self::new(project, task, Located::default()) })
    }
}

fn request(project: &Project, settings: Settings) -> Result<Request> {
    Ok(Request {
        settings,
        caller: project.options.caller,
        context: project.options.context.clone(),
        branch: project.branch().map(str::to_owned),
        seed: random_bytes()?.to_vec(),
        environment: project.policy.environment(),
    })
}

fn jobs_of(project: &Project) -> Jobs<'_> {
    // With files, PGPASSWORD is for the project's own database, which its tests may need.
    let secret = if project.database.is_some() { &SECRET_VARIABLES[..] } else { &[STORE_VARIABLE] };
    let (options, hidden) = (&project.options, [&REDIRECTING_VARIABLES, secret].concat());
    Jobs::new(&project.policy, project.state_for("attempts"), &options.supervisor, &options.interrupt, hidden)
}

impl<'h, P: Procedure> Session<'h, P> {
    fn new(project: &'h Project, procedure: P, located: Located) -> Self {
        Self {
            project,
            procedure,
            located,
            damage: None,
            jobs: jobs_of(project),
            prepared: Vec::new(),
            writer: None,
            head: None,
            may_launch: false,
            tree_lock: None,
            _plan_lock: None,
        }
    }

    /// Performs actions to the end. `before` sees each one first.
    pub fn drive(&mut self, observe: &mut Observer, mut before: impl FnMut(&Action) -> Result<()>) -> Result<Outcome> {
        let mut reply = Reply::Done;
        loop {
            let action = self.next(&reply, observe)?;
            before(&action)?;
            reply = match action {
                Action::Finish(result) => return self.finish(result),
                action => self.perform(action, observe)?,
            };
        }
    }

    /// Takes the result of the last action.
    pub fn finish(&self, result: std::result::Result<Outcome, wit::Error>) -> Result<Outcome> {
        self.project.location.repository.iter().for_each(|repository| repository.end_comparing());
        Ok(result?)
    }

    /// Returns the next action, once the rows that must come before it are durable.
    pub fn next(&mut self, reply: &Reply, observe: &mut Observer) -> Result<Action> {
        let turn = self.procedure.turn(reply, utc_now())??;
        if let Some(append) = &turn.append {
            self.store(append)?;
        }
        if let Some(forecast) = &turn.forecast {
            observe(Progress::Forecast(forecast));
        }
        for event in &turn.events {
            observe(Progress::Event(event));
            if event.attention {
                notify::person(self.project, &self.located.id, view::event(&self.located.id, event), observe);
            }
            if let Some((ceilings, usage)) = self.project.ceilings.as_ref().zip(event.usage) {
                ceilings.spend(usage.cost_usd);
            }
        }
        if matches!(turn.action, Action::Wait(_) | Action::Inspect(_) | Action::Commit(_)) {
            self.located.branches = None;
        }
        if let (Action::Wait(_), Some(repository)) = (&turn.action, &self.project.location.repository) {
            git::contents::release(repository);
        }
        Ok(turn.action)
    }

    fn store(&mut self, append: &Append) -> Result<()> {
        let read_only =
            || Error::refusal(wit::ErrorCode::OutOfOrder, "the component recorded rows in a session that only reads");
        self.writer.as_mut().ok_or_else(read_only)?.append(append)?;
        if append.plan != self.located.id {
            (self.located.id, self.located.place) = (append.plan.clone(), self.located.place + 1);
        }
        tracing::debug!(plan = append.plan, rows = append.head.rows, "stored");
        self.head = Some(append.head.clone());
        Ok(())
    }

    pub fn perform(&mut self, action: Action, observe: &mut Observer) -> Result<Reply> {
        let project = self.project;
        let repository = || project.repository_with_commit();
        let done = |()| Reply::Done;
        let _action = tracing::debug_span!("action", name = name_of(&action)).entered();
        // For actions whose failure the component has an answer to.
        let told = |result: Result<Reply>| result.unwrap_or_else(|error| Reply::Failed(error.to_string()));
        Ok(match action {
            Action::Proceed | Action::Finish(_) => Reply::Done,
            Action::Prepare(_) if project.is_interrupted() => Reply::Interrupted,
            Action::Prepare(job) => self.prepare(job, true)?,
            Action::Start(launch) => match self.pin(launch.pin.as_deref()) {
                Ok(()) => self.start(&launch.token, observe),
                Err(error) => Reply::Failed(error.to_string()),
            },
            Action::Wait(until) => self.wait(until, observe)?,
            Action::Inspect(token) => self.jobs.inspect(&token)?,
            Action::Archive(items) => told(project.archive().add(&items).map(done)),
            Action::Audit => Reply::Audited(self.audit()?),
            Action::Outlook => Reply::Foreseen(outlook::current(project)),
            Action::NoteLimit(limit) => told(outlook::note_limit(project, limit).map(done)),
            Action::Read(FileRequest { path, source: wit::Source::Artifact(token) }) => {
                told(self.read_artifact(&path, &token))
            }
            Action::Read(FileRequest { path, source: wit::Source::Tree(tree) }) => {
                git::tree::read(repository()?, &tree, &path)?.map_or(Reply::Unknown, Reply::Content)
            }
            Action::Read(FileRequest { path, source: wit::Source::Disk }) => told(self.read_from_disk(&path)),
            Action::Find(search) => Reply::Found(git::tree::find(repository()?, &search)?),
            Action::Log(span) => Reply::Logged(git::refs::messages(repository()?, &span)?),
            Action::Write(file) => {
                project.write_in_project(&[(project.tree().join(file.path), file.text.as_bytes())]).map(done)?
            }
            Action::Snapshot(request) => Reply::Captured(self.snapshot(&request, observe)?),
            Action::Compare(span) => git::diff::compare(repository()?, &span)?.map_or(Reply::Unknown, Reply::Compared),
            Action::Diff(request) => Reply::Diffed(git::contents::diff(repository()?, &request)?),
            Action::Branches(names) => Reply::Listed(match &self.located.branches {
                Some(listing) => listing.branches(&names),
                None => Listing::take(repository()?)?.branches(&names),
            }),
            Action::Resolve(name) => git::refs::resolve(repository()?, &name)?.map_or(Reply::Unknown, Reply::Resolved),
            Action::MergeBase(revisions) => {
                let base = git::refs::merge_base(repository()?, self.located.branches.as_ref(), &revisions);
                if let (true, Some(base), Some(head)) = (self.may_launch, &base, revisions.first()) {
                    git::refs::prepare_messages(repository()?, wit::Span { before: base.clone(), after: head.clone() });
                }
                base.map_or(Reply::Unknown, Reply::Located)
            }
            Action::Apply(span) => told(git::diff::apply(repository()?, &span).map(done)),
            Action::Transplant(transplant) => {
                git::merge::transplant(repository()?, &transplant)?.map_or_else(Reply::Conflicted, Reply::Located)
            }
            Action::Retain(tree) => git::witnesses::retain(repository()?, &tree).map(done)?,
            Action::Rule(lines) => rulings::add(project, &lines).map(done)?,
            Action::Discard(token) => self.discard(&token, observe),
            Action::Keep(kept) => Reply::Located(self.keep(&kept.token, &kept.difference)?),
            Action::Commit(commit) => self.commit(&commit)?,
            Action::Restore(restoration) => {
                self.pin(Some(&restoration.span.after))?;
                git::diff::restore(repository()?, &restoration).map(done)?
            }
        })
    }

    pub fn pin(&mut self, tree: Option<&str>) -> Result<()> {
        let listing = self.located.branches.take();
        let (Some(tree), Some(head)) = (tree, self.head.clone()) else { return Ok(()) };
        let repository = self.project.repository_with_commit()?;
        let listing = listing.map_or_else(|| Listing::take(repository), Ok)?;
        git::witnesses::add(
            repository,
            &listing,
            &self.located.first,
            &Witness { place: self.located.place, head },
            tree,
        )
    }

    fn start(&mut self, token: &str, observe: &mut Observer) -> Reply {
        let reply = self.jobs.start(token);
        if let (Reply::Done, Some((job, _))) = (&reply, self.prepared.iter().find(|(job, _)| job.token == token)) {
            observe(Progress::Started(job));
        }
        reply
    }

    fn wait(&mut self, until: Option<u64>, observe: &mut Observer) -> Result<Reply> {
        if self.jobs.is_idle()
            && let Some(until_unix_ms) = until
        {
            observe(Progress::Sleeping { until_unix_ms });
        }
        let reply = self.jobs.wait(until, &mut |token, text| observe(Progress::Activity { token, text }))?;
        if let Reply::Ended(wit::EndedJob { token, .. }) = &reply {
            self.remove_job_files(token);
            observe(Progress::Ended { token });
        }
        Ok(reply)
    }

    /// One dispatch runs in a worktree at a time. The others queue, however long it takes.
    pub fn lock_tree(&mut self, observe: &mut Observer) -> Result<()> {
        if self.tree_lock.is_some() || !self.may_launch {
            return Ok(());
        }
        let Ok(repository) = self.project.repository_with_commit() else { return Ok(()) };
        let (mut has_waited, mut has_told) = (false, false);
        let keeps_waiting = |waited| {
            has_waited = true;
            if waited > PLAN_PATIENCE && !std::mem::replace(&mut has_told, true) {
                observe(Progress::Queued);
            }
            !self.project.is_interrupted()
        };
        self.tree_lock = Some(Lock::acquire(&repository.lock_path(), keeps_waiting)?.ok_or(Error::Interrupted)?);
        if has_waited {
            self.located.branches = None;
        }
        Ok(())
    }
}

/// An action's fields may hold a prompt or a file, which no log should.
fn name_of(action: &Action) -> &'static str {
    match action {
        Action::Proceed => "proceed",
        Action::Finish(_) => "finish",
        Action::Prepare(_) => "prepare",
        Action::Start(_) => "start",
        Action::Wait(_) => "wait",
        Action::Inspect(_) => "inspect",
        Action::Archive(_) => "archive",
        Action::Audit => "audit",
        Action::Read(_) => "read",
        Action::Find(_) => "find",
        Action::Log(_) => "log",
        Action::Write(_) => "write",
        Action::Snapshot(_) => "snapshot",
        Action::Compare(_) => "compare",
        Action::Diff(_) => "diff",
        Action::Branches(_) => "branches",
        Action::Outlook => "outlook",
        Action::NoteLimit(_) => "note-limit",
        Action::Resolve(_) => "resolve",
        Action::MergeBase(_) => "merge-base",
        Action::Apply(_) => "apply",
        Action::Transplant(_) => "transplant",
        Action::Retain(_) => "retain",
        Action::Rule(_) => "rule",
        Action::Discard(_) => "discard",
        Action::Keep(_) => "keep",
        Action::Commit(_) => "commit",
        Action::Restore(_) => "restore",
    }
}
