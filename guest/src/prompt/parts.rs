//! Splits what a reviewer must read into parts, and keeps related files together.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::reading::{Passage, bytes_of};
use crate::change::FilePath;
use crate::error::Result;
use crate::text::hex;
use crate::wit::{Error, ErrorCode};

/// At the default size, about a million tokens for one review.
const PARTS_MAX: usize = 32;
const LARGEST_NAMED: usize = 5;
/// What a test's name has beyond that of the file which it tests.
const TEST_PREFIXES: [&str; 1] = ["test_"];
const TEST_SUFFIXES: [&str; 5] = ["_test", "_tests", "_spec", "Tests", "Test"];
const TEST_FOLDERS: [&[u8]; 4] = [b"test", b"tests", b"spec", b"__tests__"];

#[derive(Default)]
pub struct Part {
    pub passages: Vec<Passage>,
    bytes: usize,
    digest: OnceCell<String>,
}

impl Part {
    /// Equal for parts that show the same, so that a later attempt knows one that is finished.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| {
            let add = |digest: Sha256, passage: &Passage| {
                digest.chain_update([passage.section as u8]).chain_update(&passage.text)
            };
            hex(&self.passages.iter().fold(Sha256::new(), add).finalize())
        })
    }

    pub fn shows(&self, file: &str) -> bool {
        self.passages.iter().any(|passage| passage.path.bytes() == file.as_bytes())
    }

    fn add(&mut self, passages: Vec<Passage>) {
        self.bytes += bytes_of(&passages);
        self.passages.extend(passages);
    }
}

/// Gives at least one part, and each line is in exactly one.
pub fn split(passages: Vec<Passage>, bytes_max: usize) -> Result<Vec<Part>> {
    let (bytes, mut parts) = (bytes_of(&passages), vec![Part::default()]);
    if bytes <= bytes_max {
        parts[0].add(passages);
        return Ok(parts);
    }
    let refusal = too_large(&passages, bytes, bytes_max);
    for bundle in bundles(passages, bytes_max) {
        let bytes = bytes_of(&bundle);
        let with_room = parts.iter().position(|part| part.bytes == 0 || part.bytes + bytes <= bytes_max);
        let index = with_room.unwrap_or(parts.len());
        if index == PARTS_MAX {
            return Err(refusal);
        } else if index == parts.len() {
            parts.push(Part::default());
        }
        parts[index].add(bundle);
    }
    // A stable sort, so the stretches of one file stay in order.
    parts.iter_mut().for_each(|part| part.passages.sort_by_key(|passage| passage.section));
    Ok(parts)
}

fn too_large(passages: &[Passage], bytes: usize, bytes_max: usize) -> Error {
    let mut largest: Vec<_> = passages.iter().collect();
    largest.sort_by_key(|passage| Reverse(passage.text.len()));
    let named = largest.iter().take(LARGEST_NAMED).map(|it| format!("{} ({})", it.path.name(), size(it.text.len())));
    ErrorCode::TooLarge.because(format!(
        "the diff has {}, which takes more than {PARTS_MAX} parts of {}; the largest files are {}",
        size(bytes),
        size(bytes_max),
        named.collect::<Vec<_>>().join(", ")
    ))
}

fn size(bytes: usize) -> String {
    format!("{} KB", bytes.div_ceil(1000))
}

/// What should stay in one part: a folder if it fits, else a file with its namesakes, else a file or a stretch of one.
fn bundles(passages: Vec<Passage>, bytes_max: usize) -> Vec<Vec<Passage>> {
    let fits = |passages: &[Passage]| bytes_of(passages) <= bytes_max;
    let mut bundles = Vec::new();
    for namesakes in related(passages).into_values() {
        if namesakes.values().map(|passages| bytes_of(passages)).sum::<usize>() <= bytes_max {
            bundles.push(namesakes.into_values().flatten().collect());
            continue;
        }
        for passages in namesakes.into_values() {
            if fits(&passages) {
                bundles.push(passages);
            } else {
                bundles.extend(passages.iter().flat_map(|passage| stretches(passage, bytes_max)).map(|it| vec![it]));
            }
        }
    }
    bundles
}

/// By folder, and then by stem. A test goes to the folder of the file that it is named after.
fn related(passages: Vec<Passage>) -> BTreeMap<Vec<u8>, BTreeMap<String, Vec<Passage>>> {
    let mut homes = BTreeMap::new();
    for Passage { path, .. } in passages.iter().filter(|passage| !is_test(&passage.path)) {
        homes.entry(stem(path)).or_insert_with(|| path.folder().to_vec());
    }
    let mut related = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for passage in passages {
        let stem = stem(&passage.path);
        let home = if is_test(&passage.path) { homes.get(&stem).cloned() } else { None };
        let folder = home.unwrap_or_else(|| passage.path.folder().to_vec());
        related.entry(folder).or_default().entry(stem).or_default().push(passage);
    }
    related
}

fn is_test(path: &FilePath) -> bool {
    path.bytes().split(|byte| *byte == b'/').any(|name| TEST_FOLDERS.contains(&name))
}

fn stem(path: &FilePath) -> String {
    let name = String::from_utf8_lossy(path.file_name());
    let stem = name.split('.').next().unwrap_or_default();
    let stem = TEST_PREFIXES.iter().find_map(|prefix| stem.strip_prefix(prefix)).unwrap_or(stem);
    TEST_SUFFIXES.iter().find_map(|suffix| stem.strip_suffix(suffix)).unwrap_or(stem).to_owned()
}

/// Cuts before a hunk if one starts in the second half, else after a line, else inside the line.
fn stretches(passage: &Passage, bytes_max: usize) -> Vec<Passage> {
    let continued = format!("{} continues:\n", passage.path.in_patch(""));
    let (mut stretches, mut rest) = (Vec::new(), passage.text.as_str());
    while !rest.is_empty() {
        let heading = if stretches.is_empty() { "" } else { &continued };
        let room = bytes_max.saturating_sub(heading.len()).max(bytes_max / 2);
        let most = &rest[..rest.floor_char_boundary(room)];
        let line_break = most.rfind("\n@@").filter(|at| *at > room / 2).or_else(|| most.rfind('\n'));
        let end = if most.len() == rest.len() { rest.len() } else { line_break.map_or(most.len(), |at| at + 1) };
        let text = format!("{heading}{}{}", &rest[..end], if rest[..end].ends_with('\n') { "" } else { "\n" });
        stretches.push(Passage { section: passage.section, path: passage.path.clone(), text });
        rest = &rest[end..];
    }
    stretches
}
