//! A host in memory: a store, a versioned tree, a clock, and its own record of what it launched.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use review_budget_guest::wit::*;
use review_budget_guest::{ExecTask, Plan, Rulings};

use super::agent::{Fate, completed};
use super::requests::{LEDGER, SPEC};
use super::settings::Settings;
use super::trees::{Files, Trees, diff};

pub const PROJECT: &str = "/project";
pub const PLAN: &str = "plan-001";
pub const CODE: &str = "code.rs";
/// Far more than any session needs, so that one which loops fails.
const TURNS_MAX: usize = 2000;

/// A reviewer or corrector that the policy asked to start.
#[derive(Clone)]
pub struct Attempt {
    pub job: Arc<Job>,
    pub state: Liveness,
    /// How often a person had said yes before it.
    pub confirmations: usize,
    pub plan: Arc<str>,
    pub occasion: Option<Arc<str>>,
    /// The text of `CODE` when it started.
    pub saw_code: Arc<str>,
    pub saw_failing_code: bool,
    /// How it ends if its session waits for it.
    fate: Fate,
    sandbox: Option<Arc<Files>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Liveness {
    Running,
    Dead,
    Ended(Fate),
}

/// How a session stopped.
pub enum Stopped {
    Finished(Box<Result<Outcome, Error>>),
    /// What becomes of one of its agents is not chosen yet.
    Undecided,
    /// The store refused its rows, because another session had added some.
    Outrun,
}

impl Stopped {
    pub fn outcome(self) -> Outcome {
        let Self::Finished(result) = self else { panic!("a lone session did not finish") };
        result.unwrap()
    }
}

/// What happens to a session from outside.
pub trait Script {
    fn fate(&mut self, job: &Job) -> Option<Fate>;

    /// Sees the world after each row and each effect, as a crash there would leave it.
    fn crash_point(&mut self, _world: &World) {}

    /// May say who asks, and where they stand.
    fn adjust(&mut self, _request: &mut Request) {}

    /// Sees each turn once its rows are stored, and may reply in the host's place.
    fn intercept(&mut self, _world: &mut World, _turn: &Turn) -> Option<Reply> {
        None
    }

    /// Whether the session must stop before this action, since its reply is not chosen yet.
    fn is_undecided(&mut self, _world: &World, _action: &Action) -> bool {
        false
    }

    /// May replace the host's reply.
    fn tamper(&mut self, reply: Reply) -> Reply {
        reply
    }
}

impl<F: FnMut(&Job) -> Fate> Script for F {
    fn fate(&mut self, job: &Job) -> Option<Fate> {
        Some(self(job))
    }
}

#[derive(Clone)]
pub struct World {
    pub settings: Arc<Settings>,
    /// The latest plan, and its rows.
    pub plan: Arc<str>,
    pub rows: Vec<Arc<str>>,
    pub provenance: Provenance,
    pub files: Arc<Files>,
    pub ledger: Vec<u8>,
    /// The lines of the log.
    pub rulings: Arc<str>,
    pub outlook: Arc<Outlook>,
    pub archive: Vec<Arc<ArchiveItem>>,
    pub attempts: Vec<Attempt>,
    /// The ids of the holds that a person said yes to.
    pub confirmed: Vec<String>,
    /// The person's prompt that the present session belongs to, for the record of its attempts.
    pub occasion: Option<Arc<str>>,
    /// The marker of each salvage commit.
    pub commits: Vec<String>,
    /// The archive cannot be written, and a hook refuses commits.
    pub is_obstructed: bool,
    pub now: Moment,
    pub trees: Trees,
    pub config_version: u32,
    prepared: Option<Arc<Job>>,
    sessions: u128,
}

impl World {
    pub fn new(settings: Settings) -> Self {
        let base = Files::from([(CODE.into(), "old".into()), (SPEC.into(), "---\nstatus: in-review\n---\n".into())]);
        let mut world = Self {
            settings: Arc::new(settings),
            plan: PLAN.into(),
            rows: Vec::new(),
            provenance: Provenance {
                pipeline_id: None,
                head: None,
                witnesses: Vec::new(),
                split: Vec::new(),
                fault: None,
            },
            files: Arc::new(base.clone()),
            ledger: Vec::new(),
            rulings: "".into(),
            outlook: Arc::new(Outlook { limits: Vec::new(), funds_usd: None, until: None }),
            archive: Vec::new(),
            attempts: Vec::new(),
            confirmed: Vec::new(),
            occasion: None,
            commits: Vec::new(),
            is_obstructed: false,
            now: Moment { unix_ms: 1_800_000_000_000, utc_offset_seconds: 0 },
            trees: Trees::new(base),
            config_version: 0,
            prepared: None,
            sessions: 0,
        };
        world.write(CODE, "new");
        world
    }

    pub fn write(&mut self, path: &str, text: &str) {
        Arc::make_mut(&mut self.files).insert(path.to_owned(), text.to_owned());
    }

    pub fn remove(&mut self, path: &str) {
        Arc::make_mut(&mut self.files).remove(path);
    }

    pub fn commit(&mut self) {
        self.trees.head = self.trees.id_of(&self.files);
    }

    /// Rebases the change onto a base that has gained this file.
    pub fn rebase(&mut self, path: &str, text: &str) {
        let mut base = self.trees.get(&self.trees.base).expect("the base exists").clone();
        Arc::make_mut(&mut base).insert(path.to_owned(), text.to_owned());
        self.trees.base = self.trees.id_of(&base);
        self.write(path, text);
        self.commit();
    }

    pub fn has_failing_code(&self) -> bool {
        self.files[CODE].starts_with("failing")
    }

    pub fn load(&self) -> Plan {
        self.load_chunks(self.rows.iter().map(|row| row.as_bytes()))
    }

    /// Damage is not an error here: the plan keeps it, and its sessions report it.
    pub fn load_chunks<'a>(&self, chunks: impl Iterator<Item = &'a [u8]>) -> Plan {
        let mut plan = Plan::new(PROJECT.to_owned(), self.plan.to_string());
        chunks.for_each(|chunk| drop(plan.read(chunk)));
        drop(plan.seal(&self.provenance));
        plan
    }

    pub fn status(&self, plan: &mut Plan) -> Result<Outcome, Error> {
        self.clone().finish(plan, Goal::Status, &mut |_: &Job| unreachable!("a status launches nothing"))
    }

    /// One whole session, as a new process would run it.
    pub fn pursue(&mut self, goal: Goal, mut fate: impl FnMut(&Job) -> Fate) -> Result<Outcome, Error> {
        self.finish(&mut self.load(), goal, &mut fate)
    }

    fn finish(&mut self, plan: &mut Plan, goal: Goal, script: &mut dyn Script) -> Result<Outcome, Error> {
        match self.session(plan, goal, script) {
            Stopped::Finished(result) => *result,
            Stopped::Undecided | Stopped::Outrun => panic!("a lone session did not finish"),
        }
    }

    pub fn session(&mut self, plan: &mut Plan, goal: Goal, script: &mut dyn Script) -> Stopped {
        let rulings = Rc::new(RefCell::new(self.read_rulings()));
        plan.consult(Rc::clone(&rulings));
        plan.begin(goal, self.request(script)).expect("the plan is sealed and idle");
        let mut next = |reply, now| {
            let turn = plan.next(reply, now)?;
            if let Action::Rule(lines) = &turn.action {
                rulings.borrow_mut().read(lines.as_bytes())?;
            }
            Ok(turn)
        };
        self.drive(&mut next, script)
    }

    pub fn read_rulings(&self) -> Rulings {
        let mut rulings = Rulings::default();
        rulings.read(self.rulings.as_bytes()).expect("the log is as it was written");
        rulings
    }

    pub fn exec(&mut self, order: ExecOrder, script: &mut dyn Script) -> Stopped {
        let mut task = ExecTask::new(order, self.request(script));
        self.drive(&mut |reply, now| task.next(reply, now), script)
    }

    pub fn request(&mut self, script: &mut dyn Script) -> Request {
        self.sessions += 1;
        let mut request = Request {
            settings: self.settings.given(),
            caller: Caller::Person,
            context: Context { argument: None, running_pi: None, pidex: None },
            branch: None,
            environment: Vec::new(),
            seed: self.sessions.to_le_bytes().into(),
        };
        script.adjust(&mut request);
        request
    }

    fn drive(
        &mut self,
        next: &mut dyn FnMut(Reply, Moment) -> Result<Turn, Error>,
        script: &mut dyn Script,
    ) -> Stopped {
        let (mut reply, mut fate) = (Reply::Done, Fate::Succeeds);
        for _ in 0..TURNS_MAX {
            // A reply that does not fit changes nothing, so the honest one can follow it.
            let turn = next(script.tamper(reply.clone()), self.now).or_else(|_| next(reply, self.now));
            let mut turn = turn.expect("the reply fits the action");
            if turn.append.take().is_some_and(|append| !self.store(append, script)) {
                return Stopped::Outrun;
            }
            if script.is_undecided(self, &turn.action) {
                return Stopped::Undecided;
            }
            if let Some(intercepted) = script.intercept(self, &turn) {
                reply = intercepted;
                continue;
            }
            let action = turn.action;
            match (&action, &self.prepared) {
                (Action::Finish(result), _) => return Stopped::Finished(Box::new(result.clone())),
                (Action::Start(_), Some(job)) if job.role != Role::Verifier => match script.fate(job) {
                    Some(chosen) => fate = chosen,
                    None => return Stopped::Undecided,
                },
                _ => {}
            }
            let has_effect = matches!(
                action,
                Action::Start(_)
                    | Action::Wait(_)
                    | Action::Archive(_)
                    | Action::Write(_)
                    | Action::Commit(_)
                    | Action::Restore(_)
            );
            reply = self.perform(action, &fate);
            if has_effect {
                script.crash_point(self);
            }
        }
        panic!("the session does not end");
    }

    /// The head follows the rows, so a crash among them leaves it behind.
    fn store(&mut self, append: Append, script: &mut dyn Script) -> bool {
        if append.plan != *self.plan {
            self.plan = append.plan.into();
            (self.rows, self.provenance.head, self.provenance.witnesses) = (Vec::new(), None, Vec::new());
        }
        if append.after.rows as usize != self.rows.len() {
            return false;
        }
        self.provenance.pipeline_id = Some(append.pipeline_id);
        for row in append.rows.split_inclusive('\n') {
            self.rows.push(row.into());
            script.crash_point(self);
        }
        self.provenance.head = Some(append.head);
        true
    }

    fn perform(&mut self, action: Action, fate: &Fate) -> Reply {
        match action {
            Action::Commit(commit) if self.commits.contains(&commit.marker) => {
                return Reply::Located("commit".to_owned());
            }
            Action::Archive(_) | Action::Commit(_) if self.is_obstructed => return Reply::Failed("refused".to_owned()),
            Action::Start(launch) => return self.start(&launch, fate),
            Action::Wait(None) => return self.wait(),
            Action::Inspect(token) => return self.inspect(token),
            Action::Read(FileRequest { path, source }) => {
                return self.read(&path, &source).map_or(Reply::Unknown, Reply::Content);
            }
            Action::Snapshot(request) => {
                let files = match &request.source {
                    SnapshotSource::Sandbox(token) => self.files_of(Some(token)).clone(),
                    _ => self.files.clone(),
                };
                return Reply::Captured(self.trees.snapshot(&files, &request));
            }
            Action::Compare(span) => return self.trees.compare(&span).map_or(Reply::Unknown, Reply::Compared),
            Action::Find(search) => return Reply::Found(self.trees.find(&search)),
            Action::Log(_) => return Reply::Logged(self.trees.messages.clone()),
            Action::Diff(request) => return Reply::Diffed(diff(&request)),
            Action::Branches(_) => return Reply::Listed((*self.trees.branches).clone()),
            Action::Resolve(name) => return Reply::Resolved(self.trees.resolve(&name)),
            Action::MergeBase(revisions) => return Reply::Located(self.trees.merge_base(&revisions)),
            Action::Audit => {
                let configuration =
                    vec![GuardedFile { path: "/config".to_owned(), digest: Some(self.config_version.to_string()) }];
                return Reply::Audited(Audit { project_unchanged: true, configuration, tampered: Vec::new() });
            }
            Action::Commit(NewCommit { marker, .. }) => {
                self.commits.push(marker);
                return Reply::Located("commit".to_owned());
            }
            Action::Transplant(transplant) => return self.trees.transplant(&transplant),
            Action::Rule(lines) => self.rulings = format!("{}{lines}", self.rulings).into(),
            Action::Outlook => return Reply::Foreseen((*self.outlook).clone()),
            Action::NoteLimit(limit) => {
                let limits = &mut Arc::make_mut(&mut self.outlook).limits;
                limits.retain(|known| known.key != limit.key);
                limits.push(limit);
            }
            Action::Keep(_) => return Reply::Located("/kept".to_owned()),
            Action::Prepare(job) => self.prepared = Some(Arc::new(job)),
            Action::Wait(Some(until)) => self.now.unix_ms = until,
            Action::Archive(items) => {
                let is_new = |item: &ArchiveItem| self.archive.iter().all(|known| known.id != item.id);
                let new: Vec<_> = items.into_iter().filter(is_new).map(Arc::new).collect();
                self.archive.extend(new);
            }
            Action::Write(TextFile { path, text }) if path == LEDGER => self.ledger = text.into(),
            Action::Write(TextFile { path, text }) => self.write(&path, &text),
            Action::Restore(Restoration { span, .. }) => self.check_out(&span.before),
            Action::Apply(span) => self.check_out(&span.after),
            Action::Proceed | Action::Retain(_) | Action::Discard(_) | Action::Finish(_) => {}
        }
        Reply::Done
    }

    fn start(&mut self, launch: &Launch, fate: &Fate) -> Reply {
        let job = self.prepared.clone().filter(|job| job.token == launch.token).expect("the job was prepared");
        if job.role == Role::Verifier {
            return Reply::Done;
        }
        self.provenance.witnesses.extend(self.provenance.head.clone().filter(|_| launch.pin.is_some()));
        let (state, reply) = match *fate {
            Fate::CannotStart { may_pass } => {
                (Liveness::Dead, Reply::LaunchFailed(LaunchFailure { reason: "no process".to_owned(), may_pass }))
            }
            _ => (Liveness::Running, Reply::Done),
        };
        self.attempts.push(Attempt {
            job,
            state,
            confirmations: self.confirmed.len(),
            plan: self.plan.clone(),
            occasion: self.occasion.clone(),
            saw_code: self.files[CODE].as_str().into(),
            saw_failing_code: self.has_failing_code(),
            fate: fate.clone(),
            sandbox: None,
        });
        reply
    }

    fn wait(&mut self) -> Reply {
        match self.prepared.clone() {
            Some(job) if job.role == Role::Verifier => Reply::Ended(EndedJob {
                token: job.token.clone(),
                ending: completed(String::new(), self.has_failing_code().into()),
            }),
            _ => match self.attempts.iter().rposition(|attempt| attempt.state == Liveness::Running) {
                Some(index) => {
                    self.end(index, self.attempts[index].fate.clone());
                    self.inspect(self.attempts[index].job.token.clone())
                }
                None => Reply::Interrupted,
            },
        }
    }

    /// Lets a running attempt make its edits and end.
    pub fn end(&mut self, index: usize, fate: Fate) {
        let outside = self.files.clone();
        if let Some(tree) = self.attempts[index].job.sandbox.clone() {
            self.check_out(&tree);
            self.edit(index, &fate);
            self.attempts[index].sandbox = Some(std::mem::replace(&mut self.files, outside));
        } else {
            self.edit(index, &fate);
        }
        self.attempts[index].state = Liveness::Ended(fate);
    }

    fn edit(&mut self, index: usize, fate: &Fate) {
        match (self.attempts[index].job.role, fate) {
            (_, Fate::Writes(path, text, then)) => {
                self.write(path, text);
                self.edit(index, then);
            }
            (_, Fate::Removes(path, then)) => {
                self.remove(path);
                self.edit(index, then);
            }
            (Role::Corrector, Fate::Succeeds) => self.write(CODE, &format!("mended {index}")),
            (Role::Corrector, Fate::Disappoints) => self.write(CODE, &format!("failing {index}")),
            (Role::Corrector, Fate::BreachesFence) => self.config_version += 1,
            (_, Fate::BreachesFence) => self.write(CODE, &format!("{} and more", self.files[CODE])),
            _ => {}
        }
    }

    fn check_out(&mut self, tree: &str) {
        self.files = self.trees.get(tree).unwrap_or(&self.files).clone();
    }

    /// The files in a job's sandbox, else the tree under review.
    fn files_of(&self, token: Option<&str>) -> &Arc<Files> {
        let attempt = self.attempts.iter().find(|attempt| Some(&*attempt.job.token) == token);
        attempt.and_then(|attempt| attempt.sandbox.as_ref()).unwrap_or(&self.files)
    }

    fn inspect(&self, token: String) -> Reply {
        match self.attempts.iter().find(|attempt| attempt.job.token == token) {
            Some(Attempt { state: Liveness::Running, .. }) => Reply::Unknown,
            Some(Attempt { state: Liveness::Ended(fate), job, .. }) => {
                Reply::Ended(EndedJob { token, ending: fate.ending(job, self.now.unix_ms) })
            }
            _ => Reply::Dead,
        }
    }

    fn read(&self, path: &str, source: &Source) -> Option<Vec<u8>> {
        let files = match source {
            Source::Disk if path == LEDGER => return Some(self.ledger.clone()),
            Source::Disk => &self.files,
            Source::Tree(id) => self.trees.get(id)?,
            Source::Artifact(token) => self.files_of(Some(token)),
        };
        files.get(path).map(|text| text.clone().into())
    }
}
