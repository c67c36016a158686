//! PIDEX's locks: a folder that holds `owner.json`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::sys::durable;
use crate::sys::lock::poll;
use crate::sys::os;

/// PIDEX holds a lock for milliseconds, except in its Project Pipeline.
const PATIENCE: Duration = Duration::from_secs(10);
/// It makes the folder first and names the owner next.
const OWNER_DELAY_MAX: Duration = Duration::from_secs(1);

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Owner {
    pid: i32,
    process_start: Option<String>,
    key: Option<String>,
    /// We take these only while we hold a kernel lock on the same thing.
    #[serde(default)]
    review_budget: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Free,
    Live,
    Ownerless,
    Dead,
    /// Ours, from a process that died. Whoever holds the kernel lock may release it.
    Abandoned,
}

pub fn state(lock: &Path) -> Result<State> {
    let Some(bytes) = durable::read(&lock.join("owner.json"))?.filter(|bytes| !bytes.is_empty()) else {
        return Ok(if lock.exists() { State::Ownerless } else { State::Free });
    };
    Ok(match serde_json::from_slice::<Owner>(&bytes) {
        Ok(owner) if os::is_running(owner.pid, owner.process_start.as_deref()) => State::Live,
        Ok(owner) if owner.review_budget => State::Abandoned,
        // An owner that just exited has released it first.
        _ if durable::read(&lock.join("owner.json"))? != Some(bytes) => State::Live,
        _ => State::Dead,
    })
}

/// As [`state`], once a new lock has had the time to name its owner.
pub fn settled_state(lock: &Path) -> Result<State> {
    let owned =
        poll(|| Ok(Some(state(lock)?).filter(|state| *state != State::Ownerless)), |waited| waited < OWNER_DELAY_MAX)?;
    Ok(owned.unwrap_or(State::Ownerless))
}

/// Waits for a live owner. A lock whose owner is dead or unknown is left for an operator.
pub fn await_release(lock: &Path) -> Result<()> {
    let last = std::cell::Cell::new(State::Free);
    let is_free = || {
        last.set(state(lock)?);
        match last.get() {
            State::Free => Ok(Some(())),
            State::Abandoned => release(lock).map(Some),
            State::Dead => Err(Error::LockUncertain(lock.to_owned())),
            State::Live | State::Ownerless => Ok(None),
        }
    };
    let released = poll(is_free, |waited| waited < if last.get() == State::Live { PATIENCE } else { OWNER_DELAY_MAX })?;
    released.ok_or_else(|| match last.get() {
        State::Live => Error::Busy(format!("{} (PIDEX holds that lock)", lock.display())),
        _ => Error::LockUncertain(lock.to_owned()),
    })
}

pub struct FolderLock(PathBuf);

impl FolderLock {
    /// The folder appears with its owner already in it, so a crash leaves no unowned lock.
    pub fn acquire(lock: &Path, key: &str) -> Result<Self> {
        let pid = rustix::process::getpid().as_raw_pid();
        let owner = Owner { pid, process_start: os::start_time(pid), key: Some(key.to_owned()), review_budget: true };
        let staged = lock.with_extension("staged");
        durable::swap(&staged.join("owner.json"), &serde_json::to_vec(&owner).unwrap_or_default())?;
        loop {
            await_release(lock)?;
            match renameat_with(CWD, &staged, CWD, lock, RenameFlags::NOREPLACE) {
                Err(rustix::io::Errno::EXIST | rustix::io::Errno::NOTEMPTY) => {}
                result => return result.map(|()| Self(lock.to_owned())).map_err(Into::into).or_cannot("take", lock),
            }
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // If this fails, the next session finds the lock abandoned.
        let _ = release(&self.0);
    }
}

fn release(lock: &Path) -> Result<()> {
    let aside = lock.with_extension("released");
    fs::remove_dir_all(&aside).if_exists("remove", &aside)?;
    fs::rename(lock, &aside).and_then(|()| fs::remove_dir_all(&aside)).or_cannot("release", lock)
}
