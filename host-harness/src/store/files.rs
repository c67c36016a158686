//! Histories as files, in PIDEX's layout:
//!
//! ```text
//! pipeline-events/<key>/<plan>.current   names the stream
//! pipeline-events/<key>/<stream>.jsonl   the rows
//! heads/<key>/<plan>                     where the stream is, and where it ends
//! heads/<key>/.<plan>.pending            an append that is under way: its offset, and its bytes
//! rulings/<key>.jsonl                    what has been decided about the project's findings
//! ```

use std::cell::Cell;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::file_writer::FileWriter;
use super::foreign_streams::Scan;
use super::pidex_lock;
use super::{Store, Stored, Writer, refuse_if_too_new};
use crate::component::Policy;
use crate::error::StoreError;
use crate::error::{Error, IoContext, Result};
use crate::saved::{Head, Version};
use crate::sys::durable::{self, Access};
use crate::sys::lock::Lock;
use crate::wit::ErrorCode;

const RULINGS_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Files {
    pub(super) policy: Policy,
    pub(super) state: PathBuf,
    pub(super) project: String,
    pub(super) key: String,
    /// A reader saves no cache, and would otherwise list the folder again for each plan that it reads.
    pub(super) latest_scan: Rc<Cell<Option<Scan>>>,
}

/// Where a plan's stream is.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct Place {
    pub folder: String,
    /// PIDEX may have spelled the plan with more zeros.
    pub pointer: String,
    pub pipeline_id: String,
}

#[derive(Deserialize, Serialize)]
pub(super) struct HeadRecord {
    #[serde(default, skip_serializing, rename = "version")]
    pub _version: Version,
    pub place: Place,
    pub head: Head,
}

impl Files {
    pub fn new(policy: &Policy, state: &Path, project: &str, key: &str) -> Self {
        Self {
            policy: policy.clone(),
            state: state.to_owned(),
            project: project.to_owned(),
            key: key.to_owned(),
            latest_scan: Rc::default(),
        }
    }

    pub fn events(&self) -> PathBuf {
        self.state.join("pipeline-events")
    }

    pub(super) fn stream_path(&self, place: &Place) -> PathBuf {
        self.events().join(&place.folder).join(format!("{}.jsonl", place.pipeline_id))
    }

    pub(super) fn pointer_path(&self, folder: &str, pointer: &str) -> PathBuf {
        self.events().join(folder).join(format!("{pointer}.current"))
    }

    pub(super) fn head_path(&self, plan: &str) -> PathBuf {
        self.state.join("heads").join(&self.key).join(plan)
    }

    pub(super) fn pending_path(&self, plan: &str) -> PathBuf {
        self.head_path(&format!(".{plan}.pending"))
    }

    /// Where the rows end without an append of ours that a kill cut short. Nothing was done on the
    /// strength of it, so it is dropped. A row that was torn in any other way is left for `recover`.
    pub(super) fn end_before_unfinished(&self, plan: &str, rows: &[u8]) -> Result<Option<usize>> {
        if rows.ends_with(b"\n") {
            return Ok(None);
        }
        let pending = durable::read(&self.pending_path(plan))?.unwrap_or_default();
        let Some((offset, bytes)) = pending.split_first_chunk() else { return Ok(None) };
        let offset = u64::from_le_bytes(*offset) as usize;
        Ok(rows.get(offset..).is_some_and(|written| bytes.starts_with(written)).then_some(offset))
    }

    pub(super) fn head(&self, plan: &str) -> Result<Option<HeadRecord>> {
        let path = self.head_path(plan);
        let parse = |bytes: Vec<u8>| {
            refuse_if_too_new(&bytes, path.display())?;
            serde_json::from_slice(&bytes).map_err(|_| fault(format!("{} is damaged", path.display())))
        };
        durable::read(&path)?.map(parse).transpose()
    }

    /// PIDEX's lock folders for a plan, in the order in which it takes them.
    pub fn pidex_locks(&self, plan: &str) -> Vec<PathBuf> {
        let place =
            self.head(plan).ok().flatten().map(|record| record.place).or_else(|| self.look_up(plan).ok().flatten());
        let pointer = place.as_ref().map_or(plan, |place| &place.pointer);
        let mut locks = vec![self.archive_lock(), self.selection_lock(pointer)];
        locks.extend(place.iter().flat_map(|place| self.gate_locks(place)));
        locks
    }

    pub fn archive_lock(&self) -> PathBuf {
        self.events().join(format!(".tbr-{}.lock", self.key))
    }

    pub(super) fn selection_lock(&self, plan: &str) -> PathBuf {
        self.events().join(format!(".selection-{}-{plan}.lock", self.key))
    }

    pub(super) fn gate_locks(&self, place: &Place) -> [PathBuf; 4] {
        ["critic", "code-review", "security", "qa"]
            .map(|gate| self.events().join(&place.folder).join(format!(".review-{}-{gate}.lock", place.pointer)))
    }

    /// Keeps a copy of something that is about to change, and returns its path.
    pub fn back_up(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.backup_path(name);
        durable::replace(&path, bytes, Access::Private).map(|()| path)
    }

    pub fn backup_path(&self, name: &str) -> PathBuf {
        self.state.join("backups").join(&self.key).join(format!("{}-{name}.bak", crate::sys::clock::utc_now().unix_ms))
    }

    pub fn rulings_path(&self) -> PathBuf {
        self.state.join("rulings").join(format!("{}.jsonl", self.key))
    }

    /// Once this file exists, the histories are in the database that it names.
    pub fn moved_marker(&self) -> PathBuf {
        self.state.join("moved").join(&self.key)
    }

    pub fn moved_to(&self) -> Result<Option<String>> {
        Ok(durable::read(&self.moved_marker())?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn refuse_if_moved(&self) -> Result<()> {
        self.moved_to()?.map_or(Ok(()), |location| Err(StoreError::Moved(location).into()))
    }

    /// What the files hold, even after a move.
    pub fn kept(&self, plan: &str) -> Result<Stored> {
        Ok(std::mem::take(&mut FileWriter::open(self, plan)?.stored))
    }
}

pub(super) fn fault(message: String) -> Error {
    Error::refusal(ErrorCode::HistoryInvalid, message)
}

/// A link could lead to another project's history, so only regular files count.
pub(super) fn read_regular(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::symlink_metadata(path).if_exists("read", path)? {
        Some(file) if !file.is_file() => Err(fault(format!("{} is not a regular file", path.display()))),
        Some(_) => durable::read(path),
        None => Ok(None),
    }
}

pub(super) fn read_pointer(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = read_regular(path)? else { return Ok(None) };
    let name = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().to_owned();
    let is_file_name = (1..=160).contains(&name.len()) && !name.contains(['/', '\0']);
    if is_file_name { Ok(Some(name)) } else { Err(fault(format!("{} does not name a stream", path.display()))) }
}

impl Store for Files {
    fn plans(&self) -> Result<Vec<String>> {
        let mut plans = durable::names_in(&self.state.join("heads").join(&self.key))?;
        plans.retain(|name| !name.starts_with('.'));
        plans.extend(self.pointed_plans(&plans)?);
        plans.sort_unstable();
        plans.dedup();
        Ok(plans)
    }

    fn has(&self, plan: &str) -> Result<bool> {
        Ok(self.head_path(plan).exists() || self.pointer_path(&self.key, plan).exists())
    }

    fn read(&self, plan: &str) -> Result<Stored> {
        self.refuse_if_moved()?;
        self.kept(plan)
    }

    fn rulings(&self, from: u64) -> Result<Vec<u8>> {
        let (path, mut lines) = (self.rulings_path(), Vec::new());
        if let Some(mut file) = fs::File::open(&path).if_exists("read", &path)? {
            file.seek(SeekFrom::Start(from)).and_then(|_| file.read_to_end(&mut lines)).or_cannot("read", &path)?;
        }
        Ok(lines)
    }

    /// The file is replaced, so that no reader and no crash ever leaves half a line.
    fn add_rulings(&self, lines: &[u8]) -> Result<()> {
        self.refuse_if_moved()?;
        let lock = self.state.join("locks").join(&self.key).join(".rulings");
        let _lock = Lock::within(&lock, RULINGS_PATIENCE, "the project's rulings")?;
        let mut log = self.rulings(0)?;
        // An editor may have dropped the last newline.
        log.extend(log.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        durable::replace(&self.rulings_path(), &[&log, lines].concat(), Access::Private)
    }

    fn edit(&self, plan: &str) -> Result<(Stored, Box<dyn Writer + '_>)> {
        self.refuse_if_moved()?;
        let mut writer = FileWriter::open(self, plan)?;
        // A PIDEX process may be in the middle of a step. What it wrote is read afresh.
        if writer.head.is_none()
            && let Some(place) = writer.place.clone()
        {
            for lock in [self.selection_lock(&place.pointer)].iter().chain(&self.gate_locks(&place)) {
                pidex_lock::await_release(lock)?;
            }
            writer = FileWriter::open(self, plan)?;
        }
        if writer.has_unfinished_append
            && let Some(place) = &writer.place
        {
            durable::replace(&self.stream_path(place), &writer.stored.rows, Access::Private)?;
        }
        let stored = Stored { rows: writer.stored.rows.clone(), provenance: writer.stored.provenance.clone() };
        Ok((stored, Box::new(writer)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_head_keeps_its_format() {
        crate::saved::assert_is_stable::<super::HeadRecord>(
            r#"{"place":{"folder":"f","pointer":"plan-001","pipeline_id":"p"},"head":{"rows":3,"hash":"ab"}}"#,
        );
    }
}
