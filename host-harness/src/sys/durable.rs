//! Reads with a limit, and writes that survive a crash. Every durable write is here, so tests can
//! break each one in turn.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use crate::error::{IoContext, Result};

/// Just past the largest input that the component takes, so that it can name the limit.
pub const READ_BYTES_MAX: u64 = (64 << 20) + 1;

/// The smallest page. A kill can end a write where one page meets the next, and nowhere else.
const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// State: for this user alone.
    Private,
    /// Files in the project: as the user's umask has it.
    Usual,
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    // Without `O_NONBLOCK`, a named pipe in a file's place would hang us.
    let file = OpenOptions::new().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits().cast_signed()).open(path);
    file.and_then(read_all).if_exists("read", path)
}

pub fn read_all(file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(READ_BYTES_MAX) as usize + 1);
    file.take(READ_BYTES_MAX).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The names in a folder, sorted. A missing folder is empty.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let list = || {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()
    };
    let mut names = list().if_exists("list", folder)?.unwrap_or_default();
    names.sort_unstable();
    Ok(names)
}

pub fn create_folder(path: &Path, access: Access) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let parent = parent(path);
    if !parent.exists() {
        create_folder(parent, access)?;
    }
    let mode = if access == Access::Private { 0o700 } else { 0o777 };
    DirBuilder::new()
        .recursive(true)
        .mode(mode)
        .create(path)
        .and_then(|()| sync_folder(parent))
        .or_cannot("create", path)
}

/// For files that may be lost in a power cut, such as spooled output.
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

pub fn scratch_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).or_cannot("create", path)
}

/// Replaces a file atomically, but not durably.
pub fn swap(path: &Path, bytes: &[u8]) -> Result<()> {
    scratch_folder(parent(path))?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(parent(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().or_cannot("write", path)
}

/// Replaces a file atomically and durably. It keeps its permissions, and a link to it stays one.
/// The caller must be its only writer.
pub fn replace(path: &Path, bytes: &[u8], access: Access) -> Result<()> {
    replace_all(&[(path.to_owned(), bytes)], access)
}

pub fn replace_all(files: &[(PathBuf, &[u8])], access: Access) -> Result<()> {
    let mut folders = Vec::new();
    for (path, bytes) in files {
        let path = path.canonicalize().unwrap_or_else(|_| path.clone());
        let folder = parent(&path).to_owned();
        create_folder(&folder, access)?;
        // One name for each file, so the next try replaces what a crash left in the user's tree.
        let staged = folder.join(format!(".{}.review-budget", path.file_name().unwrap_or_default().display()));
        let write = || {
            let _ = fs::remove_file(&staged);
            let mode = if access == Access::Private { 0o600 } else { 0o666 };
            let file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&staged)?;
            if let Ok(old) = fs::metadata(&path) {
                file.set_permissions(old.permissions())?;
            }
            write_at(&file, bytes, 0)?;
            sync(&file, File::sync_data)?;
            fs::rename(&staged, &path)?;
            checkpoint()
        };
        write().inspect_err(|_| _ = fs::remove_file(&staged)).or_cannot("write", &path)?;
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders.iter().try_for_each(|folder| sync_folder(folder).or_cannot("sync", folder))
}

/// Gives a finished file its name, durably.
pub fn publish(file: tempfile::NamedTempFile, path: &Path) -> Result<()> {
    let publish = || {
        sync(file.as_file(), File::sync_data)?;
        checkpoint()?;
        file.persist(path)?;
        sync_folder(parent(path))
    };
    publish().or_cannot("write", path)
}

pub fn rename(from: &Path, to: &Path, access: Access) -> Result<()> {
    create_folder(parent(to), access)?;
    fs::rename(from, to)
        .and_then(|()| sync_folder(parent(to)))
        .and_then(|()| sync_folder(parent(from)))
        .or_cannot("move", from)
}

/// Adds to a file of the given length: wholly or, if the disk is full, not at all.
pub fn append(file: &File, length: u64, bytes: &[u8]) -> io::Result<()> {
    let written = write_at(file, bytes, length).and_then(|()| sync(file, File::sync_data));
    if written.is_err() {
        file.set_len(length)?;
    }
    written.and_then(|()| checkpoint())
}

/// How much of a write is sure to be whole if the process is killed during it.
pub fn untearable(bytes: &[u8], offset: u64) -> &[u8] {
    &bytes[..bytes.len().min((PAGE_BYTES - offset % PAGE_BYTES) as usize)]
}

/// Overwrites one sector in place. It cannot tear, and needs no free space.
pub fn overwrite(file: &File, sector: &[u8]) -> io::Result<()> {
    checkpoint()?;
    file.write_all_at(sector, 0)
}

fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    #[cfg(debug_assertions)]
    if let Err(error) = checkpoint() {
        if error.kind() == io::ErrorKind::Interrupted {
            file.write_all_at(untearable(bytes, offset), offset)?;
            die()?;
        }
        file.write_all_at(&bytes[..bytes.len() / 2], offset)?;
        return Err(error);
    }
    file.write_all_at(bytes, offset)
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    sync(&File::open(folder)?, File::sync_all)
}

/// On macOS the standard library's syncs are `F_FULLFSYNC`, which a network share may not support.
fn sync(file: &File, fully: fn(&File) -> io::Result<()>) -> io::Result<()> {
    match fully(file) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTSUP) => Ok(rustix::fs::fsync(file)?),
        done => done,
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(not(debug_assertions))]
pub fn checkpoint() -> io::Result<()> {
    Ok(())
}

/// In debug builds only: `REVIEW_BUDGET_FAULT=crash:N` kills the process at its Nth checkpoint,
/// `tear:N` does so in the middle of the write, and `full:N` makes the disk full there.
#[cfg(debug_assertions)]
pub fn checkpoint() -> io::Result<()> {
    use std::sync::atomic::{AtomicU32, Ordering};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    let number = (PASSED.fetch_add(1, Ordering::Relaxed) + 1).to_string();
    match std::env::var("REVIEW_BUDGET_FAULT").unwrap_or_default().split_once(':') {
        Some(("crash", at)) if at == number => die(),
        Some((fault @ ("full" | "tear"), at)) if at == number => {
            eprintln!("fault injected");
            Err(if fault == "full" { io::ErrorKind::StorageFull } else { io::ErrorKind::Interrupted }.into())
        }
        _ => Ok(()),
    }
}

#[cfg(debug_assertions)]
fn die() -> io::Result<()> {
    Ok(rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_sync_gives_way_to_a_plain_one_only_where_it_is_not_supported() {
        let file = tempfile::tempfile().unwrap();
        assert!(sync(&file, |_| Err(Errno::NOTSUP.into())).is_ok());
        assert!(sync(&file, |_| Err(Errno::IO.into())).is_err());
    }
}
