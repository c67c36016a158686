//! A small process that owns one attempt: its process tree, its output and its exit record.
//!
//! It outlives the harness. Its standard input is a lifeline: a first line with the attempt's token
//! lets the agent start, a further byte means that the user asked to stop, and end of file that the
//! harness died. Its standard output carries [`Message`]s.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, setsid, wait};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

use super::spool::{AttemptFolder, ExitRecord, Order, Spool, Started};
use crate::component::{Policy, Transcript};
use crate::error::{Error, IoContext, Result};
use crate::saved::{self, Version};
use crate::sys::clock::{millis, utc_now};
use crate::sys::lock::Lock;
use crate::sys::os;
use crate::wit::{Channel, Ending, EndingClass, Exit, Moment, Stop};

/// The hidden command under which the `review-budget` binary is a supervisor.
pub const SUPERVISE: &str = "supervise";

const TICK: Duration = Duration::from_millis(50);
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// For an agent that is about to exit when the harness dies, and for helpers that still write
/// when the agent has exited.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// A process in uninterruptible sleep cannot be killed. The attempt ends without it.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize, Serialize)]
pub enum Message {
    Started(i32),
    /// The reason, and whether it may pass by itself.
    LaunchFailed(String, bool),
    Activity(String),
    Ended(Box<saved::Ending>),
}

/// Waits to be told which of the jobs that were prepared in this folder to run, and runs it.
pub fn supervise(attempts: &Path) -> Result<()> {
    let signals = Signals::catch().or_cannot("supervise", attempts)?;
    let Some(token) = io::stdin().lines().next().transpose().or_cannot("supervise", attempts)? else { return Ok(()) };
    let folder = AttemptFolder(attempts.join(token));
    let _lock = Lock::acquire(&folder.file(AttemptFolder::LOCK), |_| true)?;
    // A new session that found this folder unlocked has given the attempt up. Its harness is
    // dead, so the lifeline is cut.
    if is_ready(io::stdin(), PollFlags::IN) {
        return Ok(());
    }
    let order: Order = folder
        .load(AttemptFolder::ORDER)
        .ok_or(Error::NotFound { kind: "attempt", name: folder.0.display().to_string() })?;

    folder.store(AttemptFolder::STARTED, &Started { _version: Version, group: None, start_time: None })?;
    let started = Instant::now();
    let (agent, pipes) = match spawn(&order, &folder) {
        Ok(spawned) => spawned,
        Err(error) => {
            let passes = matches!(
                Errno::from_io_error(&error),
                Some(Errno::AGAIN | Errno::NOMEM | Errno::MFILE | Errno::NFILE | Errno::TXTBSY)
            );
            let _ = std::fs::remove_file(folder.file(AttemptFolder::STARTED));
            tell(&Message::LaunchFailed(format!("{}: {error}", order.program.display()), passes));
            return Ok(());
        }
    };
    let tree = Tree { agent, exit: None };
    let group = agent.as_raw_pid();
    let record = Started { _version: Version, group: Some(group), start_time: os::start_time(group) };
    // Without this record a crash is uncertain, which is safe.
    let _ = folder.store(AttemptFolder::STARTED, &record);
    tell(&Message::Started(group));

    let transcript = Policy::new()?.transcript(&order.job.format, order.job.limits.into(), order.job.fixed_model)?;
    let [stdout, stderr] = pipes;
    let outlet = |channel, pipe: Option<OwnedFd>, name| Outlet {
        channel,
        pipe: pipe.map(File::from),
        spool: Spool::create(&folder.file(name)),
    };
    let outlets = [
        outlet(Channel::Stdout, stdout, AttemptFolder::STDOUT),
        outlet(Channel::Stderr, stderr, AttemptFolder::STDERR),
    ];
    let ending =
        Watch { transcript, outlets, signals, tree, started, lifeline_cut_at: None, activity: String::new() }.run()?;

    // The harness gets the ending even if the disk is full. The record is for its successor.
    let record = ExitRecord { _version: Version, token: order.job.token, ending: ending.into() };
    let _ = folder.store(AttemptFolder::EXIT, &record);
    tell(&Message::Ended(Box::new(record.ending)));
    Ok(())
}

fn spawn(order: &Order, folder: &AttemptFolder) -> io::Result<(Pid, [Option<OwnedFd>; 2])> {
    let mut command = Command::new(&order.program);
    command.args(order.job.command.iter().skip(1)).envs(order.job.environment.iter().cloned());
    command.current_dir(&order.folder).env("PWD", &order.folder).process_group(0);
    // A file ends where the prompt ends, and never blocks us if the agent does not read it.
    command.stdin(File::open(folder.file(AttemptFolder::PROMPT))?).stdout(Stdio::piped()).stderr(Stdio::piped());
    os::die_with_parent(&mut command);
    let mut child = command.spawn()?;
    Ok((Pid::from_child(&child), [child.stdout.take().map(Into::into), child.stderr.take().map(Into::into)]))
}

/// The harness may be dead, and then nobody needs to hear.
fn tell(message: &Message) {
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(message));
}

fn is_ready(fd: impl AsFd, for_what: PollFlags) -> bool {
    poll(&mut [PollFd::new(&fd, for_what)], Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

struct Signals {
    /// Readable when a child has exited.
    wakeup: UnixStream,
    terminated: Arc<AtomicBool>,
}

impl Signals {
    fn catch() -> io::Result<Self> {
        // In a session of our own, no signal to the harness's terminal or group reaches us.
        setsid()?;
        os::adopt_orphans()?;
        let (wakeup, writer) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(SIGCHLD, writer)?;
        let terminated = Arc::default();
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&terminated))?;
        }
        Ok(Self { wakeup, terminated })
    }
}

struct Outlet {
    channel: Channel,
    pipe: Option<File>,
    spool: Spool,
}

struct Tree {
    agent: Pid,
    /// The agent's exit code and signal.
    exit: Option<(Option<i32>, Option<i32>)>,
}

impl Tree {
    /// Returns whether any process is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.agent => {
                    self.exit = Some((status.exit_status(), status.terminating_signal()))
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return os::group_is_running(self.agent),
            }
        }
    }

    fn signal(&self, signal: Signal) {
        // Listed first: where we cannot adopt orphans, a parent's death hides its children.
        let descendants = os::descendants();
        // Any of them may have gone already.
        let _ = kill_process_group(self.agent, signal);
        let is_outside_group = |pid: &Pid| rustix::process::getpgid(Some(*pid)).is_ok_and(|group| group != self.agent);
        descendants.into_iter().filter(is_outside_group).for_each(|pid| _ = kill_process(pid, signal));
    }
}

impl Drop for Tree {
    /// Whatever goes wrong in the supervisor, no agent outlives it.
    fn drop(&mut self) {
        if self.reap() {
            self.signal(Signal::KILL);
        }
    }
}

struct Watch {
    transcript: Transcript,
    outlets: [Outlet; 2],
    signals: Signals,
    tree: Tree,
    started: Instant,
    lifeline_cut_at: Option<Instant>,
    activity: String,
}

impl Watch {
    fn run(mut self) -> Result<Ending> {
        let mut buffer = vec![0; 64 << 10];
        let (mut stop, mut next_watch) = (None, Instant::now());
        while stop.is_none() && self.tree.exit.is_none() {
            stop = self.pump(&mut buffer)?;
            self.tree.reap();
            if Instant::now() >= next_watch || self.tree.exit.is_some() {
                stop = stop.or(self.watch()?);
                next_watch = Instant::now() + TICK;
            }
        }
        // An agent that exited by itself was not stopped, whatever was about to happen.
        let stop = stop.filter(|stop| self.tree.exit.is_none() || *stop == Stop::Fault);
        let elapsed_ms = millis(self.started.elapsed());
        if self.tree.exit.is_some() {
            self.drain(&mut buffer, LAST_WORDS, |watch| watch.outlets.iter().any(|outlet| outlet.pipe.is_some()))?;
        }
        if self.tree.reap() {
            self.tree.signal(Signal::TERM);
            self.drain(&mut buffer, GRACE, |watch| watch.tree.reap())?;
            self.drain(&mut buffer, KILL_PATIENCE, |watch| {
                // Repeated, since a process may fork between the listing and the signal.
                watch.tree.reap().then(|| watch.tree.signal(Signal::KILL)).is_some()
            })?;
        }
        self.drain(&mut buffer, GRACE, |watch| {
            watch.outlets.iter().flat_map(|outlet| &outlet.pipe).any(|pipe| is_ready(pipe, PollFlags::IN))
        })?;

        let (code, signal) = self.tree.exit.unwrap_or_default();
        let finish = |now| self.transcript.finish(Exit { code, signal, stop, elapsed_ms }, now);
        let mut ending = finish(utc_now())?;
        // Only a limit's reset time needs the time zone, which takes longer to find than all else here.
        if matches!(ending.class, EndingClass::Quota | EndingClass::RateLimit) {
            ending = finish(Moment::now())?;
        }
        self.outlets.into_iter().for_each(|outlet| outlet.spool.close());
        Ok(ending)
    }

    fn drain(
        &mut self,
        buffer: &mut [u8],
        patience: Duration,
        mut goes_on: impl FnMut(&mut Self) -> bool,
    ) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < patience && goes_on(self) {
            self.pump(buffer)?;
        }
        Ok(())
    }

    /// Waits up to a tick for anything to happen, and passes output on.
    fn pump(&mut self, buffer: &mut [u8]) -> Result<Option<Stop>> {
        let stdin = io::stdin();
        let lifeline = self.lifeline_cut_at.is_none().then(|| stdin.as_fd());
        let [stdout, stderr] = self.outlets.each_ref().map(|outlet| outlet.pipe.as_ref().map(File::as_fd));
        let sources = [stdout, stderr, lifeline, Some(self.signals.wakeup.as_fd())];
        let mut polled: Vec<_> = sources.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        // A signal that interrupts the wait is just an early tick.
        let _ = poll(&mut polled, Timespec::try_from(TICK).ok().as_ref());
        let mut results = polled.iter().map(|fd| !fd.revents().is_empty());
        let ready = sources.map(|source| source.is_some() && results.next() == Some(true));

        for (outlet, _) in self.outlets.iter_mut().zip(ready).filter(|(_, is_ready)| *is_ready) {
            match outlet.pipe.as_mut().map(|pipe| pipe.read(buffer)) {
                Some(Ok(length @ 1..)) => {
                    outlet.spool.push(&buffer[..length]);
                    self.transcript.feed(outlet.channel, &buffer[..length])?;
                }
                Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => outlet.pipe = None,
            }
        }
        if ready[3] {
            let _ = (&self.signals.wakeup).read(buffer);
        }
        if ready[2] && rustix::io::read(&stdin, &mut *buffer).is_ok_and(|length| length > 0) {
            return Ok(Some(Stop::Aborted));
        } else if ready[2] {
            self.lifeline_cut_at = Some(Instant::now());
        }
        let is_abandoned = self.lifeline_cut_at.is_some_and(|at| at.elapsed() >= LAST_WORDS)
            || self.signals.terminated.load(Ordering::Relaxed);
        Ok(is_abandoned.then_some(Stop::Abandoned))
    }

    fn watch(&mut self) -> Result<Option<Stop>> {
        let progress = self.transcript.watch(millis(self.started.elapsed()))?;
        // A suspended harness reads nothing, and must not keep us from enforcing the limits.
        if progress.activity != self.activity && is_ready(io::stdout(), PollFlags::OUT) {
            self.activity.clone_from(&progress.activity);
            tell(&Message::Activity(progress.activity));
        }
        Ok(progress.stop)
    }
}
