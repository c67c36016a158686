//! What differs between Linux and other systems. The feature `portable` tests the others' code on Linux.

#[cfg(target_os = "linux")]
#[cfg_attr(feature = "portable", expect(dead_code, reason = "it is still linted"))]
mod linux;
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
mod portable;

use std::fs::File;
use std::io::{self, Seek, Write};

use rustix::process::{Pid, Resource, Rlimit, getpid, getrlimit, setrlimit, test_kill_process};

#[cfg(all(target_os = "linux", not(feature = "portable")))]
use self::linux as platform;
pub use self::platform::{adopt_orphans, die_with_parent, group_is_running, spawn, start_time};
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
use self::portable as platform;

/// A file with no name, to stand in for a pipe.
pub fn memory_file(contents: &[u8]) -> io::Result<File> {
    let mut file = platform::unnamed_file()?;
    file.write_all(contents)?;
    file.rewind()?;
    Ok(file)
}

/// Raises the soft limit to this, as far as the hard one allows. On macOS it starts at 256.
pub fn allow_open_files(count: u64) {
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < count) {
        // If it stays too low, whatever cannot be opened says so.
        let _ =
            setrlimit(Resource::Nofile, Rlimit { current: Some(count.min(limit.maximum.unwrap_or(count))), ..limit });
    }
}

/// With a start time, a later process that got the same id does not count.
pub fn is_running(pid: i32, started: Option<&str>) -> bool {
    let exists = Pid::from_raw(pid.max(0)).is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH));
    exists && !platform::is_zombie(pid) && !is_reused(pid, started)
}

pub fn is_reused(pid: i32, started: Option<&str>) -> bool {
    started.zip(start_time(pid)).is_some_and(|(then, now)| then != now)
}

pub fn descendants() -> Vec<Pid> {
    let all = platform::parents();
    let mut found = vec![getpid().as_raw_pid()];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        found.extend(all.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| pid));
        next += 1;
    }
    found.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}
