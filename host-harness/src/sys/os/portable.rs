//! With POSIX alone, as on macOS. An orphan is lost from sight unless it is in the agent's process
//! group, and a process id that was reused counts as running.

use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use rustix::process::Pid;

pub fn unnamed_file() -> io::Result<fs::File> {
    tempfile::tempfile()
}

/// One at a time. macOS makes a pipe and marks it close-on-exec in two steps, and another thread's
/// child that inherited it in between would keep it from ever closing.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    command.spawn()
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn die_with_parent(_: &mut Command) {}

pub fn is_zombie(_: i32) -> bool {
    false
}

pub fn start_time(_: i32) -> Option<String> {
    None
}

/// Each process, with its parent. None where `ps` cannot run, as in a sandbox.
pub fn parents() -> Vec<(i32, i32)> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid="]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let listed = spawn(&mut ps).and_then(Child::wait_with_output).map(|output| output.stdout).unwrap_or_default();
    let pair = |line: &str| {
        let (pid, parent) = line.trim().split_once(' ')?;
        Some((pid.parse().ok()?, parent.trim().parse().ok()?))
    };
    String::from_utf8_lossy(&listed).lines().filter_map(pair).collect()
}

pub fn group_is_running(group: Pid) -> bool {
    rustix::process::test_kill_process_group(group).is_ok()
}
