//! How the contents of files differ.
//!
//! Each pair gets a number for its name, in two trees made for the purpose. So one command compares
//! any choice of files, no path is ever parsed out of a patch, and no file's attributes apply.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;

use super::diff;
use super::{Git, Repository, scratch_folder};
use crate::error::Result;
use crate::sys::durable;
use crate::wit::{ContentDiff, ContentPair, DiffRequest, Span};

/// Just past what the component takes, so that it can name the limit.
const HUNK_BYTES_MAX: u64 = (32 << 20) + 1;
/// More than git prints above the hunks of a numbered file.
const HEADER_BYTES_MAX: u64 = 256;
const SAMPLE_BYTES: u64 = 8000;

pub fn diff(repository: &Repository, DiffRequest { pairs, as_text }: &DiffRequest) -> Result<Vec<ContentDiff>> {
    // The two trees go to a folder of their own, which borrows the repository's objects.
    let objects = scratch_folder()?;
    durable::swap(
        &objects.path().join("info/alternates"),
        repository.common_dir.join("objects").as_os_str().as_bytes(),
    )?;
    let in_scratch = |git: Git| git.env("GIT_OBJECT_DIRECTORY", objects.path());

    let listing = numbered(pairs.iter().map(|pair| &pair.old)) + &numbered(pairs.iter().map(|pair| &pair.new));
    let trees = in_scratch(repository.git(&["mktree", "--batch", "--missing"])).input(listing).line()?;
    let (before, after) = trees.split_once('\n').unwrap_or_default();
    let mut format = vec!["--no-renames", "--unified=3", "--diff-algorithm=myers", "--indent-heuristic"];
    format.extend(as_text.then_some("--text"));
    let patch =
        in_scratch(diff::diff_tree(repository, &Span { before: before.to_owned(), after: after.to_owned() }, &format))
            .bytes_up_to(HUNK_BYTES_MAX + HEADER_BYTES_MAX * pairs.len() as u64)?;

    let hunks = hunks_of_each_file(&patch);
    let binary = pairs.iter().zip(&hunks).filter(|(_, hunks)| hunks.is_empty());
    let samples = samples(repository, binary.flat_map(|(pair, _)| ids(pair)).collect())?;
    let answer = |(pair, hunks): (&ContentPair, Vec<u8>)| {
        if hunks.is_empty() {
            ContentDiff::Samples(ids(pair).filter_map(|id| samples.get(id).cloned()).collect())
        } else {
            ContentDiff::Hunks(hunks)
        }
    };
    Ok(pairs.iter().zip(hunks).map(answer).collect())
}

/// The start of each of these blobs.
fn samples<'a>(repository: &Repository, ids: Vec<&'a str>) -> Result<HashMap<&'a str, Vec<u8>>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    repository.git(&["cat-file", "--batch=%(objectsize)"]).input(ids.join("\n") + "\n").read_with(|output| {
        let mut samples = HashMap::new();
        for id in ids {
            let (mut size, mut sample) = (String::new(), Vec::new());
            output.read_line(&mut size)?;
            let size: u64 = size.trim_end().parse().map_err(|_| io::Error::other(format!("{id} is missing")))?;
            output.take(size.min(SAMPLE_BYTES)).read_to_end(&mut sample)?;
            // A line break follows the contents.
            io::copy(&mut output.take(size - sample.len() as u64 + 1), &mut io::sink())?;
            samples.insert(id, sample);
        }
        Ok(samples)
    })
}

fn ids(pair: &ContentPair) -> impl Iterator<Item = &str> {
    pair.old.as_deref().into_iter().chain(pair.new.as_deref())
}

/// One tree for `git mktree`. The names sort as their numbers do.
fn numbered<'a>(ids: impl Iterator<Item = &'a Option<String>>) -> String {
    let entries =
        ids.enumerate().filter_map(|(number, id)| Some(format!("100644 blob {}\t{number:09}\n", id.as_ref()?)));
    entries.collect::<String>() + "\n"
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
