//! With `/proc`, a subreaper and a parent's death signal, no process gets away.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::{fs, io};

use rustix::process::{Pid, Signal, getpid, set_child_subreaper, set_parent_process_death_signal};

pub fn unnamed_file() -> io::Result<fs::File> {
    Ok(rustix::fs::memfd_create("review-budget", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

/// A descendant that leaves its process group or its parent is still ours to find.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

pub fn die_with_parent(command: &mut Command) {
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe {
        command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?));
    }
}

struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    started: String,
    is_zombie: bool,
}

fn process(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before these fields is in parentheses, and may hold anything.
    let fields: Vec<_> =
        std::str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?.split_whitespace().collect();
    let (parent, group) = (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?);
    Some(Process { pid, parent, group, started: (*fields.get(19)?).to_owned(), is_zombie: fields[0] == "Z" })
}

pub fn is_zombie(pid: i32) -> bool {
    process(pid).is_some_and(|process| process.is_zombie)
}

fn processes() -> impl Iterator<Item = Process> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|entry| process(entry.ok()?.file_name().to_str()?.parse().ok()?))
}

pub fn start_time(pid: i32) -> Option<String> {
    process(pid).map(|process| process.started)
}

/// Each process, with its parent.
pub fn parents() -> Vec<(i32, i32)> {
    processes().map(|process| (process.pid, process.parent)).collect()
}

/// Zombies do not count: in a container nobody may ever reap them.
pub fn group_is_running(group: Pid) -> bool {
    rustix::process::test_kill_process_group(group).is_ok()
        && processes().any(|process| process.group == group.as_raw_pid() && !process.is_zombie)
}
