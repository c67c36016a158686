//! How the contents of files differ.
//!
//! Each pair gets a number for its name, in two trees made for the purpose. So one command compares
//! any choice of files, no path is ever parsed out of a patch, and no file's attributes apply.

use std::fs;
use std::io::{self, BufRead, Read, Take};
use std::os::unix::ffi::OsStrExt;

use tempfile::TempDir;

use super::diff::{DIFF_TREE, ask_about};
use super::running::{Running, field};
use super::{Git, Repository, languages, objects, scratch_folder};
use crate::error::{IoContext, Result};
use crate::wit::{ContentDiff, ContentPair, DiffRequest};

/// Just past what the component takes, so that it can name the limit.
const HUNK_BYTES_MAX: u64 = (32 << 20) + 1;
/// More than git prints above the hunks of a numbered file.
const HEADER_BYTES_MAX: u64 = 320;
const SAMPLE_BYTES: u64 = 8000;

/// Starts the differ, so that it is ready by the time that the files are known.
pub(super) fn prepare(repository: &Repository) {
    // If it cannot start, `diff` will say why.
    repository.differ.set(Differ::start(repository, false).ok());
}

/// Ends the differ, so that its folder is not there for an agent to change or for a kill to leave behind.
pub fn release(repository: &Repository) {
    repository.differ.take();
}

pub fn diff(repository: &Repository, DiffRequest { pairs, as_text }: &DiffRequest) -> Result<Vec<ContentDiff>> {
    let sample = |id| Ok(objects::read(repository, id, SAMPLE_BYTES)?.contents);
    let answer = |(pair, hunks): (_, Vec<u8>)| {
        if hunks.is_empty() {
            ids(pair).map(sample).collect::<Result<_>>().map(ContentDiff::Samples)
        } else {
            Ok(ContentDiff::Hunks(hunks))
        }
    };
    let earlier = repository.differ.take().filter(|differ| differ.as_text == *as_text);
    let (differ, patch) = earlier.map_or_else(|| Differ::start(repository, *as_text), Ok)?.patch(pairs)?;
    repository.differ.set(differ);
    pairs.iter().zip(hunks_of_each_file(&patch)).map(answer).collect()
}

/// The commands that make the two trees and compare them, for one diff after another.
pub(super) struct Differ {
    making: Running,
    comparing: Running,
    as_text: bool,
    /// The trees go to a folder of their own, which borrows the repository's objects.
    _objects: TempDir,
}

impl Differ {
    fn start(repository: &Repository, as_text: bool) -> Result<Self> {
        let objects = scratch_folder()?;
        let info = objects.path().join("info");
        let attributes = info.join("attributes");
        fs::create_dir(&info)
            .and_then(|()| {
                fs::write(info.join("alternates"), repository.common_dir.join("objects").as_os_str().as_bytes())
            })
            .and_then(|()| fs::write(&attributes, languages::attributes()))
            .or_cannot("write", &info)?;

        let start = |git: Git| git.env("GIT_OBJECT_DIRECTORY", objects.path()).asked().start();
        let settings = [&format!("core.attributesFile={}", attributes.display()), languages::SCRIPT_DRIVER];
        let mut format = vec!["--stdin", "--no-renames", "--unified=3", "--diff-algorithm=myers", "--indent-heuristic"];
        // Shortening an id would take a search of all objects.
        format.push("--full-index");
        format.extend(as_text.then_some("--text"));
        Ok(Self {
            making: start(repository.git(&["mktree", "--batch", "--missing"]))?,
            comparing: start(Git::with_settings(&repository.worktree, &settings, &[DIFF_TREE, &format].concat()))?,
            as_text,
            _objects: objects,
        })
    }

    /// Gives itself back, unless it was stopped in the middle of a patch that is too large.
    fn patch(self, pairs: &[ContentPair]) -> Result<(Option<Self>, Vec<u8>)> {
        let listing = [numbered(pairs, |pair| &pair.old), numbered(pairs, |pair| &pair.new)].join("\n");
        let id = |output: &mut dyn BufRead| field(output, b'\n').map(|id| String::from_utf8_lossy(&id).into_owned());
        let (making, trees) = self.making.ask(&listing, |output| Ok([id(output)?, id(output)?]))?;
        let bytes_max = HUNK_BYTES_MAX + HEADER_BYTES_MAX * pairs.len() as u64;
        let (comparing, patch) = ask_about(self.comparing, trees, |output| read_patch(output.take(bytes_max)))?;
        let is_whole = (patch.len() as u64) < bytes_max;
        Ok((is_whole.then_some(Self { making, comparing, ..self }), patch))
    }
}

/// Reads up to the empty line that follows a patch, or to the limit. No line of a patch is empty.
fn read_patch(mut output: Take<impl BufRead>) -> io::Result<Vec<u8>> {
    let mut patch = Vec::new();
    loop {
        match output.read_until(b'\n', &mut patch)? {
            1 if patch.pop_if(|byte| *byte == b'\n').is_some() => return Ok(patch),
            0 if output.limit() == 0 => return Ok(patch),
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            _ => {}
        }
    }
}

fn ids(pair: &ContentPair) -> impl Iterator<Item = &str> {
    pair.old.as_deref().into_iter().chain(pair.new.as_deref())
}

/// One tree for `git mktree`, which an empty line must end. The names sort as their numbers do.
fn numbered(pairs: &[ContentPair], side: fn(&ContentPair) -> &Option<String>) -> String {
    let entry = |(number, pair)| {
        Some(format!("100644 blob {}\t{number:09}{}\n", side(pair).as_ref()?, languages::suffix(&pair.extension)))
    };
    pairs.iter().enumerate().filter_map(entry).collect()
}

/// A line of a hunk starts with a mark, so no contents can pass for a header.
fn hunks_of_each_file(patch: &[u8]) -> Vec<Vec<u8>> {
    let mut files: Vec<Vec<u8>> = Vec::new();
    for line in patch.split_inclusive(|byte| *byte == b'\n') {
        match files.last_mut() {
            _ if line.starts_with(b"diff --git ") => files.push(Vec::new()),
            Some(hunks) if !hunks.is_empty() || line.starts_with(b"@@") => hunks.extend_from_slice(line),
            _ => {}
        }
    }
    files
}
