//! All that is particular to Linux. Elsewhere the process group stands for the process tree.

use std::fs::File;
use std::io::{self, Seek, Write};

use rustix::process::{Pid, test_kill_process};

pub use self::platform::{adopt_orphans, descendants, die_with_parent, group_is_running, start_time};

/// A file with no name, to stand in for a pipe.
pub fn memory_file(contents: &[u8]) -> io::Result<File> {
    let mut file = platform::unnamed_file()?;
    file.write_all(contents)?;
    file.rewind()?;
    Ok(file)
}

/// With a start time, a later process that got the same id does not count.
pub fn is_running(pid: i32, started: Option<&str>) -> bool {
    let exists = Pid::from_raw(pid.max(0)).is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH));
    exists && !platform::is_zombie(pid) && !is_reused(pid, started)
}

pub fn is_reused(pid: i32, started: Option<&str>) -> bool {
    started.zip(start_time(pid)).is_some_and(|(then, now)| then != now)
}

#[cfg(target_os = "linux")]
mod platform {
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::{fs, io};

    use rustix::process::{Pid, Signal, getpid, set_child_subreaper, set_parent_process_death_signal};

    pub fn unnamed_file() -> io::Result<fs::File> {
        Ok(rustix::fs::memfd_create("review-budget", rustix::fs::MemfdFlags::CLOEXEC)?.into())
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

    pub fn descendants() -> Vec<Pid> {
        let all: Vec<_> = processes().collect();
        let mut found = vec![getpid().as_raw_pid()];
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            found.extend(all.iter().filter(|process| process.parent == parent).map(|process| process.pid));
            next += 1;
        }
        found.into_iter().skip(1).filter_map(Pid::from_raw).collect()
    }

    /// Zombies do not count: in a container nobody may ever reap them.
    pub fn group_is_running(group: Pid) -> bool {
        rustix::process::test_kill_process_group(group).is_ok()
            && processes().any(|process| process.group == group.as_raw_pid() && !process.is_zombie)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::process::Command;
    use std::{fs, io};

    use rustix::process::Pid;

    pub fn unnamed_file() -> io::Result<fs::File> {
        tempfile::tempfile()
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

    pub fn descendants() -> Vec<Pid> {
        Vec::new()
    }

    pub fn group_is_running(group: Pid) -> bool {
        rustix::process::test_kill_process_group(group).is_ok()
    }
}
