//! What the streams that we did not write say about our plans.
//!
//! Each is read when it appears or changes, and the result is cached. Our own streams are only
//! listed, and only when the folder has changed, so their number does not slow a call.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use rustix::fs::{AtFlags, FileType, Stat, statat};
use serde::{Deserialize, Serialize};

use super::files::{Files, Place};
use crate::error::{IoContext, Result};
use crate::saved::{self, Version};
use crate::sys::durable;
use crate::wit::SplitGate;

/// File times are this coarse, so a younger stamp may not change with the next write.
const SETTLED: Duration = Duration::from_millis(20);

type Stamp = Option<(u64, u64, i64, u32)>;

/// `settled_by` is the time since the Unix epoch after which a write is too young.
fn stamp(file: &Stat, settled_by: Duration) -> Stamp {
    let is_settled = Duration::new(file.st_mtime as u64, file.st_mtime_nsec as u32) <= settled_by;
    is_settled.then_some((file.st_ino, file.st_size as u64, file.st_ctime, file.st_ctime_nsec as u32))
}

/// The first line of the cache. The second lists our own streams, and is rarely read.
#[derive(Clone, Default, Deserialize, Serialize)]
struct Foreign {
    #[serde(default, skip_serializing, rename = "version")]
    _version: Version,
    folder: Stamp,
    streams: BTreeMap<String, Stream>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Stream {
    stamp: Stamp,
    opening: Option<(String, String)>,
    reviewed: Vec<(String, saved::Gate)>,
}

/// What a scan found that the cache lacked.
pub(super) struct Scan {
    foreign: Foreign,
    ours: Rc<BTreeSet<String>>,
}

pub struct ForeignStreamCache<'a> {
    files: &'a Files,
    folder: String,
    foreign: Foreign,
    /// Loaded once the cache is found to be out of date.
    ours: Option<Rc<BTreeSet<String>>>,
}

impl<'a> ForeignStreamCache<'a> {
    pub fn scan(files: &'a Files, folder: &str) -> Result<Self> {
        let mut siblings = Self { files, folder: folder.to_owned(), foreign: Foreign::default(), ours: None };
        let path = files.events().join(folder);
        // There may be thousands of streams, and the kernel then walks the folder's path only once.
        let Some(handle) = File::open(&path).if_exists("read", &path)? else { return Ok(siblings) };
        let stat = |name: &str| statat(&handle, name, AtFlags::empty()).map_err(Into::into).if_exists("read", &path);
        let settled_by = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(SETTLED);

        let mut cache = File::open(siblings.cache_path())
            .ok()
            .map(|file| BufReader::new(file).lines().map_while(std::result::Result::ok));
        let mut next_line = || cache.as_mut().and_then(Iterator::next).unwrap_or_default();
        let cached = serde_json::from_str(&next_line()).ok();
        // The first line has the version of both.
        let is_readable = cached.is_some();
        siblings.foreign = cached.unwrap_or_default();
        let mut load_ours = || {
            if is_readable { serde_json::from_str(&next_line()).unwrap_or_default() } else { BTreeSet::<String>::new() }
        };

        let folder_stamp = stat(".")?.and_then(|folder| stamp(&folder, settled_by));
        let is_current = |foreign: &Foreign| folder_stamp.is_some() && folder_stamp == foreign.folder;
        if !is_current(&siblings.foreign)
            && let Some(latest) = files.latest_scan.take().filter(|latest| is_current(&latest.foreign))
        {
            (siblings.foreign, siblings.ours) = (latest.foreign, Some(latest.ours));
        }
        if !is_current(&siblings.foreign) {
            let (known_ours, mut known) = (load_ours(), std::mem::take(&mut siblings.foreign.streams));
            let names =
                durable::names_in(&path)?.into_iter().filter_map(|name| Some(name.strip_suffix(".jsonl")?.to_owned()));
            let (ours, others): (BTreeSet<_>, _) = names.partition(|name| known_ours.contains(name));
            let streams =
                others.into_iter().map(|name| known.remove_entry(&name).unwrap_or((name, Stream::default()))).collect();
            (siblings.foreign, siblings.ours) =
                (Foreign { _version: Version, folder: folder_stamp, streams }, Some(ours.into()));
        }

        let mut adopted = Vec::new();
        for (name, stream) in &mut siblings.foreign.streams {
            let file_name = [name, ".jsonl"].concat();
            let now = stat(&file_name)?.filter(|file| FileType::from_raw_mode(file.st_mode).is_file());
            let now_stamp = now.and_then(|file| stamp(&file, settled_by));
            if now.is_none() || (now_stamp.is_some() && now_stamp == stream.stamp) {
                continue;
            }
            let path = path.join(file_name);
            let contents = files.policy.survey(File::open(&path).or_cannot("read", &path)?)?;
            // A copy of a stream of ours has our rows too, but no head names it.
            let record = match &contents.opening {
                Some(opening) if contents.ours => files.head(&opening.plan).ok().flatten(),
                _ => None,
            };
            if record.is_some_and(|record| record.place.folder == folder && record.place.pipeline_id == *name) {
                adopted.push(name.clone());
            }
            let reviewed = contents.reviewed.into_iter().map(|it| (it.plan, it.gate.into())).collect();
            *stream = Stream { stamp: now_stamp, opening: contents.opening.map(|it| (it.plan, it.project)), reviewed };
            siblings.ours.get_or_insert_with(|| load_ours().into());
        }
        for name in adopted {
            siblings.foreign.streams.remove(&name);
            Rc::make_mut(siblings.ours.get_or_insert_default()).insert(name);
        }
        if let Some(ours) = siblings.ours.clone() {
            files.latest_scan.set(Some(Scan { foreign: siblings.foreign.clone(), ours }));
        }
        Ok(siblings)
    }

    /// The gates of a plan that have rows outside its own stream, each with that other stream.
    pub fn splitting(&self, plan: &str, own: &Place) -> Vec<SplitGate> {
        let others =
            self.foreign.streams.iter().filter(|(name, _)| self.folder != own.folder || **name != own.pipeline_id);
        let rows = others
            .flat_map(|(name, stream)| stream.reviewed.iter().map(move |(reviewed, gate)| (name, reviewed, *gate)));
        let location =
            |name: &str| self.files.events().join(&self.folder).join(format!("{name}.jsonl")).display().to_string();
        rows.filter(|(_, reviewed, _)| *reviewed == plan)
            .map(|(name, _, gate)| SplitGate { gate: gate.into(), location: location(name) })
            .collect()
    }

    /// The streams that open this plan and have reviews of it, each with its project's path.
    pub fn reviewing(&self, plan: &str) -> Vec<(String, String)> {
        let reviewing = self
            .foreign
            .streams
            .iter()
            .filter(|(_, stream)| stream.reviewed.iter().any(|(reviewed, _)| reviewed == plan));
        reviewing
            .filter_map(|(name, stream)| {
                Some((name.clone(), stream.opening.clone().filter(|(opened, _)| opened == plan)?.1))
            })
            .collect()
    }

    /// A cache that cannot be written only costs time.
    pub fn save(self) {
        if let (Some(ours), Ok(foreign)) = (&self.ours, serde_json::to_string(&self.foreign)) {
            let _ = durable::swap(&self.cache_path(), format!("{foreign}\n{}\n", serde_json::json!(**ours)).as_bytes());
        }
    }

    fn cache_path(&self) -> PathBuf {
        self.files.state.join("cache").join(&self.files.key).join(&self.folder)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cache_keeps_its_format() {
        crate::saved::assert_is_stable::<super::Foreign>(
            r#"{"folder":[1,2,3,4],"streams":{"s":{"stamp":null,"opening":["plan-001","/p"],"reviewed":[["plan-001","CodeReview"]]}}}"#,
        );
    }
}
