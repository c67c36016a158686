//! Starts jobs under supervisors, and finds out how they ended.

mod spool;
mod supervisor;

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

pub use self::spool::AttemptFolder;
use self::spool::{ExitRecord, Order, Started};
use self::supervisor::Message;
pub use self::supervisor::{SUPERVISE, supervise};
use crate::component::Policy;
use crate::error::{IoContext, Result};
use crate::saved::Version;
use crate::sys::clock::utc_now;
use crate::sys::lock::Lock;
use crate::sys::{durable, os};
use crate::wit::{EndedJob, Ending, Exit, Job, LaunchFailure, Reply, Unmasked};

const TICK: Duration = Duration::from_millis(50);
/// Longer than a supervisor takes to end a tree that ignores SIGTERM.
const SUPERVISOR_PATIENCE: Duration = Duration::from_secs(15);

pub struct Jobs<'a> {
    policy: &'a Policy,
    attempts: PathBuf,
    supervisor: &'a Path,
    interrupt: &'a AtomicBool,
    /// Variables that no child may see.
    hidden: Vec<&'static str>,
    /// A supervisor that has no job yet. It starts up while the launch is stored and witnessed.
    ready: Option<Child>,
    running: Vec<Running>,
    messages: (Sender<Mail>, Receiver<Mail>),
}

/// A token, and a message from its supervisor or `None` when that has gone.
type Mail = (String, Option<Message>);

struct Running {
    token: String,
    supervisor: Child,
    group: Option<Pid>,
}

impl<'a> Jobs<'a> {
    pub fn new(
        policy: &'a Policy,
        attempts: PathBuf,
        supervisor: &'a Path,
        interrupt: &'a AtomicBool,
        hidden: Vec<&'static str>,
    ) -> Self {
        let (running, messages) = (Vec::new(), mpsc::channel());
        Self { policy, attempts, supervisor, interrupt, hidden, ready: None, running, messages }
    }

    pub fn folder(&self, token: &str) -> AttemptFolder {
        AttemptFolder(self.attempts.join(token))
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// `Err` inside has the reason why the job could never start.
    pub fn prepare(&mut self, job: Job, folder: &Path) -> Result<std::result::Result<(), String>> {
        let name = job.command.first().map_or("", String::as_str);
        let Ok(program) = which::which_in(name, std::env::var_os("PATH"), folder) else {
            let place = if name.contains('/') { "does not exist or is not executable" } else { "is not on the PATH" };
            return Ok(Err(format!("`{name}` {place}")));
        };
        // If it cannot start, `start` will say why.
        self.ready = self.take_supervisor().ok();
        let attempt = self.folder(&job.token);
        durable::swap(&attempt.file(AttemptFolder::PROMPT), job.prompt.as_bytes())?;
        let order = Order { _version: Version, job: job.into(), program, folder: folder.to_owned() };
        attempt.store(AttemptFolder::ORDER, &order).map(Ok)
    }

    fn take_supervisor(&mut self) -> io::Result<Child> {
        self.ready.take().map_or_else(|| self.spawn_supervisor(), Ok)
    }

    fn spawn_supervisor(&self) -> io::Result<Child> {
        let mut command = Command::new(self.supervisor);
        command.args([SUPERVISE, "--attempts"]).arg(&self.attempts);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for variable in &self.hidden {
            command.env_remove(variable);
        }
        os::spawn(&mut command)
    }

    pub fn start(&mut self, token: &str) -> Reply {
        let mut supervisor = match self.take_supervisor() {
            Ok(supervisor) => supervisor,
            Err(error) => {
                let may_pass = error.kind() != std::io::ErrorKind::NotFound;
                return Reply::LaunchFailed(LaunchFailure {
                    reason: format!("its supervisor {}: {error}", self.supervisor.display()),
                    may_pass,
                });
            }
        };
        // If it has ended already, its last words give the reason.
        let _ = supervisor.stdin.as_mut().map(|lifeline| lifeline.write_all(format!("{token}\n").as_bytes()));
        let lines = supervisor.stdout.take().into_iter().flat_map(|pipe| BufReader::new(pipe).lines());
        let mut messages = lines.map_while(|line| serde_json::from_str::<Message>(&line.ok()?).ok());
        let group = match messages.next() {
            Some(Message::Started(group)) => Pid::from_raw(group),
            first => {
                let why = last_words(&mut supervisor);
                return Reply::LaunchFailed(match first {
                    Some(Message::LaunchFailed(reason, may_pass)) => LaunchFailure { reason, may_pass },
                    _ => LaunchFailure { reason: format!("its supervisor ended early: {why}"), may_pass: true },
                });
            }
        };
        tracing::debug!(token, supervisor = supervisor.id(), group = group.map(Pid::as_raw_pid), "started");
        let (sender, name) = (self.messages.0.clone(), token.to_owned());
        thread::spawn(move || {
            messages.map(Some).chain([None]).try_for_each(|message| sender.send((name.clone(), message)))
        });
        self.running.push(Running { token: token.to_owned(), supervisor, group });
        Reply::Done
    }

    pub fn wait(&mut self, until_unix_ms: Option<u64>, on_activity: &mut dyn FnMut(&str, &str)) -> Result<Reply> {
        loop {
            if self.interrupt.load(Ordering::Relaxed) {
                if self.running.is_empty() {
                    return Ok(Reply::Interrupted);
                }
                // A supervisor that has ended already needs no telling.
                self.running
                    .iter_mut()
                    .flat_map(|job| &mut job.supervisor.stdin)
                    .for_each(|lifeline| _ = lifeline.write(b"!"));
            }
            let left = until_unix_ms.map(|until| Duration::from_millis(until.saturating_sub(utc_now().unix_ms)));
            if left == Some(Duration::ZERO) {
                return Ok(Reply::Done);
            }
            let Ok((token, message)) = self.messages.1.recv_timeout(left.map_or(TICK, |left| left.min(TICK))) else {
                continue;
            };
            let Some(index) = self.running.iter().position(|job| job.token == token) else { continue };
            let ending = match message {
                Some(Message::Activity(mut activity)) => {
                    self.policy.mask_own_secrets(&mut activity)?;
                    on_activity(&token, &activity);
                    continue;
                }
                Some(Message::Ended(ending)) => (*ending).into(),
                _ => self.after_supervisor_died(index)?,
            };
            let mut ended = self.running.remove(index);
            // It has only its exit left, which nobody should wait for.
            thread::spawn(move || ended.supervisor.wait());
            return self.ended(token, ending);
        }
    }

    fn ended(&self, token: String, mut ending: Ending) -> Result<Reply> {
        tracing::debug!(token, class = ?ending.class, exit_code = ending.exit_code, ending.elapsed_ms, "ended");
        if let Some(reply) = self.policy.mask_own_secrets(&mut ending.reply)? {
            ending.unmasked.get_or_insert(Unmasked { reply, secrets: Vec::new() });
        }
        self.policy.mask_own_secrets(&mut ending.reason)?;
        self.policy.mask_own_secrets(&mut ending.diagnostics)?;
        Ok(Reply::Ended(EndedJob { token, ending }))
    }

    fn after_supervisor_died(&mut self, index: usize) -> Result<Ending> {
        let job = &mut self.running[index];
        if let Some(group) = job.group {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let (why, token) = (last_words(&mut job.supervisor), job.token.clone());
        if let Some(record) = self.folder(&token).load::<ExitRecord>(AttemptFolder::EXIT) {
            return Ok(record.ending.into());
        }
        let exit = Exit { code: None, signal: Some(Signal::KILL.as_raw()), stop: None, elapsed_ms: 0 };
        let ending = self.policy.transcript("text", Default::default(), false)?.finish(exit, utc_now())?;
        Ok(Ending { reason: format!("its supervisor died: {why}"), ..ending })
    }

    /// What became of a job that an earlier session started.
    pub fn inspect(&self, token: &str) -> Result<Reply> {
        let folder = self.folder(token);
        if !token.bytes().all(|byte| byte.is_ascii_alphanumeric()) || !folder.file(AttemptFolder::ORDER).exists() {
            return Ok(Reply::Unknown);
        }
        let _lock =
            Lock::within(&folder.file(AttemptFolder::LOCK), SUPERVISOR_PATIENCE, &format!("the attempt {token}"))?;
        if let Some(record) = folder.load::<ExitRecord>(AttemptFolder::EXIT) {
            return if record.token == token {
                self.ended(record.token, record.ending.into())
            } else {
                Ok(Reply::Unknown)
            };
        }
        // An ending that we cannot read is no proof that there was none.
        if [AttemptFolder::ORDER, AttemptFolder::EXIT].iter().any(|name| folder.is_too_new(name)) {
            return Ok(Reply::Unknown);
        }
        let started = folder.file(AttemptFolder::STARTED);
        if !started.try_exists().or_cannot("read", &started)? {
            return Ok(Reply::Dead);
        }
        let is_gone = |Started { group, start_time, .. }: Started| {
            let Some(group) = group.and_then(Pid::from_raw) else { return false };
            // An id is reused only after its whole group has gone.
            os::is_reused(group.as_raw_pid(), start_time.as_deref()) || !os::group_is_running(group)
        };
        Ok(if folder.load(AttemptFolder::STARTED).is_some_and(is_gone) { Reply::Dead } else { Reply::Unknown })
    }
}

/// Waits for a supervisor that has failed, and says why it did.
fn last_words(supervisor: &mut Child) -> String {
    let status = supervisor.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
    let said = supervisor.stderr.take().and_then(|pipe| io::read_to_string(pipe).ok()).unwrap_or_default();
    said.lines().find(|line| !line.is_empty()).map_or(status, |line| line.trim_start_matches("error: ").to_owned())
}

impl Drop for Jobs<'_> {
    /// Waiting cuts each lifeline first, so no agent outlives its session.
    fn drop(&mut self) {
        self.running.iter_mut().for_each(|job| drop(job.supervisor.stdin.take()));
        let supervisors = self.running.iter_mut().map(|job| &mut job.supervisor).chain(&mut self.ready);
        supervisors.for_each(|supervisor| _ = supervisor.wait());
    }
}
