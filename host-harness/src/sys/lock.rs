//! Kernel locks on files that are never deleted, so a crash leaves none behind.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, IoContext, Result};
use crate::sys::durable;

const POLL_MIN: Duration = Duration::from_micros(250);
const POLL_MAX: Duration = Duration::from_millis(20);

/// Held until it is dropped.
pub struct Lock(File);

impl Lock {
    /// `Error::Busy`, naming the `subject`, once patience ends.
    pub fn within(path: &Path, patience: Duration, subject: &str) -> Result<Self> {
        Self::acquire(path, |waited| waited < patience)?.ok_or_else(|| Error::Busy(subject.to_owned()))
    }

    /// Creates nothing, and keeps no other asker from the same answer.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// A child that inherits this file holds the lock too, even if it outlives us.
    pub fn for_child(&self) -> Result<File> {
        self.0.try_clone().or_cannot("share", Path::new("a lock"))
    }

    /// Waits for as long as `keeps_waiting` says, which gets the time waited so far.
    pub fn acquire(path: &Path, keeps_waiting: impl FnMut(Duration) -> bool) -> Result<Option<Self>> {
        durable::scratch_folder(path.parent().unwrap_or(path))?;
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path).or_cannot("open", path)?;
        let try_lock = || match file.try_lock() {
            Ok(()) => Ok(Some(())),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).or_cannot("lock", path),
        };
        Ok(poll(try_lock, keeps_waiting)?.map(|()| Self(file)))
    }
}

/// Repeats an attempt, ever more slowly, until it gives something or patience ends.
pub fn poll<T>(
    mut attempt: impl FnMut() -> Result<Option<T>>,
    mut keeps_waiting: impl FnMut(Duration) -> bool,
) -> Result<Option<T>> {
    let started = Instant::now();
    loop {
        let found = attempt()?;
        if found.is_some() || !keeps_waiting(started.elapsed()) {
            return Ok(found);
        }
        thread::sleep((started.elapsed() / 4).clamp(POLL_MIN, POLL_MAX));
    }
}
