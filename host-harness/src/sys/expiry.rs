//! Drops what is kept only for a time: attempts' files, and snapshots of uncommitted work.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::sys::durable;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const RETENTION: Duration = DAY.saturating_mul(30);

/// Removes a folder's old entries, at most once a day, and returns their names. After a failure,
/// the next day's call tries again.
pub fn remove_old(folder: &Path) -> Vec<String> {
    let is_older = |path: &Path, age| {
        fs::metadata(path)
            .and_then(|file| file.modified())
            .map(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
    };
    let stamp = folder.join(".pruned");
    if !is_older(&stamp, DAY).unwrap_or(true) || durable::swap(&stamp, b"").is_err() {
        return Vec::new();
    }
    let remove = |path: &Path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    let mut names = durable::names_in(folder).unwrap_or_default();
    names.retain(|name| {
        let path = folder.join(name);
        is_older(&path, RETENTION).unwrap_or(false) && remove(&path).is_ok()
    });
    names
}
