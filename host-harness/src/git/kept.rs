//! Keeps what a snapshot has beyond the last commit, where no push can reach it.
//!
//! No ref leads to a snapshot, so git may collect its objects at any time. A pack of them lies in
//! the git folder, and is unpacked again if they are missed.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use super::Repository;
use super::{snapshot, witnesses};
use crate::error::{IoContext, Result};
use crate::sys::durable::{self, Access};
use crate::sys::expiry;

fn packs(repository: &Repository) -> PathBuf {
    repository.common_dir.join("review-budget/snapshots")
}

fn pack_of(repository: &Repository, tree: &str) -> PathBuf {
    packs(repository).join(format!("{}.pack", tree.replace('/', "")))
}

/// The pack lacks what `committed` has, which a branch or git's reflog keeps.
pub(super) fn keep(repository: &Repository, tree: &str, committed: &str) -> Result<()> {
    let path = pack_of(repository, tree);
    let renewed = || File::open(&path).and_then(|pack| pack.set_modified(SystemTime::now()));
    if tree == committed || renewed().is_ok() {
        return Ok(());
    }
    durable::create_folder(&packs(repository), Access::Private)?;
    let mut pack = tempfile::NamedTempFile::new_in(packs(repository)).or_cannot("write", &path)?;
    repository
        .git(&["pack-objects", "--quiet", "--revs", "--stdout", "--window=0"])
        .input(format!("{tree}\n^{committed}\n"))
        .start()?
        .read_with(|output| io::copy(output, &mut pack))?;
    durable::publish(pack, &path)
}

/// Runs something that needs these trees, and again if they had to be unpacked first.
pub(super) fn with<T>(repository: &Repository, trees: &[&str], run: impl Fn() -> Result<T>) -> Result<T> {
    run().or_else(|error| {
        let packs: Vec<_> = trees.iter().filter_map(|tree| File::open(pack_of(repository, tree)).ok()).collect();
        if packs.is_empty() {
            return Err(error);
        }
        packs.into_iter().try_for_each(|pack| repository.git(&["unpack-objects", "-q"]).input_file(pack).run())?;
        run()
    })
}

/// Drops the snapshots whose time is up. The first time, it moves those that refs lead to into packs.
/// No witness's name changes, so `meanwhile` may read those.
pub fn tidy<T>(repository: &Repository, meanwhile: impl FnOnce() -> Result<T>) -> Result<T> {
    let marker = packs(repository).with_file_name("refs-hold-commits-only");
    let listing = (!marker.exists()).then(|| witnesses::start_listing_all(repository)).transpose()?;
    let result = meanwhile()?;
    if let Some(listing) = listing {
        move_snapshots_out_of_refs(repository, &witnesses::witness_trees(listing)?)?;
        durable::swap(&marker, b"")?;
    }
    expiry::remove_old(&packs(repository));
    Ok(result)
}

fn move_snapshots_out_of_refs(repository: &Repository, witnesses: &[(String, String)]) -> Result<()> {
    if witnesses.is_empty() {
        return Ok(());
    }
    let in_commits =
        repository.git(&["rev-list", "--format=%T", "--branches", "--remotes", "--tags", "HEAD"]).line()?;
    let (committed, empty) = (snapshot::tree_of(repository, "HEAD")?, witnesses::write_empty_tree(repository)?);
    let harmless: HashSet<_> = in_commits.lines().chain([empty.as_str()]).collect();
    for (name, tree) in witnesses.iter().filter(|(_, tree)| !harmless.contains(tree.as_str())) {
        keep(repository, tree, &committed)?;
        repository.git(&["update-ref", name, &empty]).run()?;
    }
    Ok(())
}
