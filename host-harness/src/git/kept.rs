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
use crate::durable::{self, Access};
use crate::error::{IoContext, Result};
use crate::expiry;

impl Repository {
    fn packs(&self) -> PathBuf {
        self.common_dir.join("review-budget/snapshots")
    }

    fn pack_of(&self, tree: &str) -> PathBuf {
        self.packs().join(format!("{}.pack", tree.replace('/', "")))
    }

    /// The pack lacks what `committed` has, which a branch or git's reflog keeps.
    pub(super) fn keep(&self, tree: &str, committed: &str) -> Result<()> {
        let path = self.pack_of(tree);
        let renewed = || File::open(&path).and_then(|pack| pack.set_modified(SystemTime::now()));
        if tree == committed || renewed().is_ok() {
            return Ok(());
        }
        durable::create_folder(&self.packs(), Access::Private)?;
        let mut pack = tempfile::NamedTempFile::new_in(self.packs()).or_cannot("write", &path)?;
        self.git(&["pack-objects", "--quiet", "--revs", "--stdout", "--window=0"])
            .input(format!("{tree}\n^{committed}\n"))
            .read_with(|output| io::copy(output, &mut pack))?;
        durable::publish(pack, &path)
    }

    /// Runs something that needs these trees, and again if they had to be unpacked first.
    pub(super) fn with_kept<T>(&self, trees: &[&str], run: impl Fn() -> Result<T>) -> Result<T> {
        run().or_else(|error| {
            let packs: Vec<_> = trees.iter().filter_map(|tree| File::open(self.pack_of(tree)).ok()).collect();
            if packs.is_empty() {
                return Err(error);
            }
            packs.into_iter().try_for_each(|pack| self.git(&["unpack-objects", "-q"]).input_file(pack).run())?;
            run()
        })
    }

    /// Drops the snapshots whose time is up. The first time, it moves those that refs lead to into packs.
    pub fn tidy_snapshots(&self) -> Result<()> {
        let marker = self.packs().with_file_name("refs-hold-commits-only");
        if !marker.exists() {
            self.move_snapshots_out_of_refs()?;
            durable::swap(&marker, b"")?;
        }
        expiry::remove_old(&self.packs());
        Ok(())
    }

    fn move_snapshots_out_of_refs(&self) -> Result<()> {
        let witnesses = self.witness_trees()?;
        if witnesses.is_empty() {
            return Ok(());
        }
        let in_commits = self.git(&["rev-list", "--format=%T", "--branches", "--remotes", "--tags", "HEAD"]).line()?;
        let (committed, empty) = (self.tree_of("HEAD")?, self.empty_tree()?);
        let harmless: HashSet<_> = in_commits.lines().chain([empty.as_str()]).collect();
        for (name, tree) in witnesses.iter().filter(|(_, tree)| !harmless.contains(tree.as_str())) {
            self.keep(tree, &committed)?;
            self.git(&["update-ref", name, &empty]).run()?;
        }
        Ok(())
    }
}
