//! Differences between trees: listing, applying and undoing them.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufRead};

use super::running::{Running, field};
use super::{Git, Repository, ScratchIndex, as_path, nul_separated, records};
use super::{kept, objects};
use crate::error::{IoContext, Result};
use crate::wit::{Difference, FileMode, Restoration, Span, Version};

/// Under SHA-1 and SHA-256.
const EMPTY_BLOBS: [&str; 2] =
    ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"];

/// Asks a `diff-tree --stdin` how two trees differ. An empty line ends what `read` gets, and it must take that too.
pub(super) fn ask_about<T>(
    diff_tree: Running,
    [before, after]: [String; 2],
    read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> Result<(Running, T)> {
    let trees = format!("{before} {after}");
    // Git repeats a line that names no object, such as the empty one.
    diff_tree.ask(&format!("{trees}\n"), |output| {
        // It goes on even if it cannot read the trees, but then it does not name them.
        if field(output, b'\n')? == trees.as_bytes() { read(output) } else { Err(io::ErrorKind::InvalidData.into()) }
    })
}

fn differences(output: &mut dyn BufRead) -> io::Result<Vec<Difference>> {
    let mut all = Vec::new();
    while output.fill_buf()?.starts_with(b":") {
        all.push(difference(output)?);
    }
    field(output, b'\n').map(|_| all)
}

/// Reads git's raw format: a header, a path, and for a rename a second path.
fn difference(output: &mut dyn BufRead) -> io::Result<Difference> {
    let (header, path) = (field(output, 0)?, field(output, 0)?);
    let header = String::from_utf8_lossy(&header[1..]);
    let [old_mode, new_mode, old_id, new_id, status] = header.split(' ').collect::<Vec<_>>()[..] else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let new_path = if status.starts_with('R') { &field(output, 0)? } else { &path };
    Ok(Difference { old: version(&path, old_mode, old_id), new: version(new_path, new_mode, new_id) })
}

fn version(path: &[u8], mode: &str, id: &str) -> Option<Version> {
    let mode = match mode {
        "000000" => return None,
        "100755" => FileMode::Executable,
        "120000" => FileMode::Link,
        "160000" => FileMode::Submodule,
        _ => FileMode::Regular,
    };
    Some(Version { path: path.to_vec(), mode, id: id.to_owned(), empty: EMPTY_BLOBS.contains(&id) })
}

/// No setting or attribute may change what differs.
pub(super) const DIFF_TREE: &[&str] =
    &["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"];

fn diff_tree(repository: &Repository, span: &Span, format: &[&str]) -> Git {
    repository.git(&[DIFF_TREE, format, &["--end-of-options", &span.before, &span.after]].concat())
}

pub(super) fn comparer(repository: &Repository) -> Git {
    repository.git(&[DIFF_TREE, &["--stdin", "-z", "--raw", "--find-renames", "-l1000"]].concat())
}

/// `None` if this clone lacks one of the trees.
pub fn compare(repository: &Repository, span: &Span) -> Result<Option<Vec<Difference>>> {
    let sides = [&*span.before, &span.after];
    let list = || {
        let trees = [objects::tree(repository, &span.before)?.id, objects::tree(repository, &span.after)?.id];
        if trees[0] == trees[1] {
            return Ok(Vec::new());
        }
        repository.tree_comparer.ask(repository, |comparer| ask_about(comparer, trees, differences))
    };
    let is_missing = |side: &&str| repository.git(&["ls-tree", "-r", "-d", "--end-of-options", side]).run().is_err();
    match kept::with(repository, &sides, list) {
        Err(_) if sides.iter().any(is_missing) => Ok(None),
        listed => listed.map(Some),
    }
}

pub fn patch(repository: &Repository, span: &Span) -> Result<Vec<u8>> {
    diff_tree(repository, span, &["--no-renames", "--patch", "--binary"]).bytes()
}

/// For people: with renames, and without the bytes of binary files. `None` if this clone lacks one of the trees.
pub fn readable_patch(repository: &Repository, span: &Span) -> Result<Option<Vec<u8>>> {
    let patch = || diff_tree(repository, span, &["--find-renames", "--patch"]).bytes();
    // Comparing unpacks the trees, or finds them gone.
    patch().map(Some).or_else(|_| compare(repository, span)?.map(|_| patch()).transpose())
}

pub(super) fn changed_paths(repository: &Repository, span: &Span, filter: &[&str]) -> Result<Vec<Vec<u8>>> {
    let listed = diff_tree(repository, span, &[&["--no-renames", "-z", "--name-only"], filter].concat()).bytes()?;
    Ok(records(&listed).map(<[u8]>::to_vec).collect())
}

pub fn apply(repository: &Repository, span: &Span) -> Result<()> {
    // A crashed session may have applied it already, and some patches would apply twice.
    let on_disk = ScratchIndex::of(repository, &repository.worktree, &span.before)?;
    if on_disk.take_from_disk(&changed_paths(repository, span, &[])?).is_ok() && on_disk.tree()? == span.after {
        return Ok(());
    }
    repository.git(&["apply", "--whitespace=nowarn"]).input(patch(repository, span)?).run()
}

/// Makes these paths on disk what they are in `span.before`.
pub fn restore(repository: &Repository, Restoration { span, paths }: &Restoration) -> Result<()> {
    let added: BTreeSet<_> = changed_paths(repository, span, &["--diff-filter=A"])?.into_iter().collect();
    let (added, kept): (Vec<_>, Vec<_>) = paths.iter().partition(|path| added.contains(*path));
    for path in added {
        let path = repository.worktree.join(as_path(path));
        fs::remove_file(&path).if_exists("remove", &path)?;
    }
    ScratchIndex::of(repository, &repository.worktree, &span.before)?
        .git(&["checkout-index", "--force", "-z", "--stdin"])
        .input(nul_separated(&kept))
        .run()
}
