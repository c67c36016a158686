//! Witnesses under `refs/review-budget/`. Each name holds the head of the history before an attempt,
//! so the repository knows what budget was spent. A push may carry them, so each points at a tree
//! that is committed, or at the empty one.

use super::Repository;
use super::refs::Listing;
use super::running::Running;
use super::{kept, snapshot};
use crate::error::Result;
use crate::wit::Head;

/// Under SHA-1 and SHA-256.
const EMPTY_TREES: [&str; 2] =
    ["4b825dc642cb6eb9a060e54bf8d69288fbee4904", "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"];

pub struct Witness {
    /// Which plan of the succession, from 1.
    pub place: u32,
    pub head: Head,
}

/// Keeps the latest snapshot's tree, and adds a witness.
pub fn add(
    repository: &Repository,
    listing: &Listing,
    first_plan: &str,
    Witness { place, head }: &Witness,
    tree: &str,
) -> Result<()> {
    let commit = snapshot::latest_commit(repository)?;
    let committed = snapshot::tree_of(repository, &commit)?;
    let name = format!("refs/review-budget/{first_plan}/{place}/{}-{}", head.rows, head.hash);
    let empty = EMPTY_TREES[usize::from(commit.len() != EMPTY_TREES[0].len())];
    let target = if is_published(repository, listing, &commit) { &committed } else { empty };
    let witness = repository.git(&["update-ref", &name, target]).start()?;
    // Git knows the empty tree without being told, but `git fsck` and other tools want it on disk.
    if target == empty && !is_loose(repository, empty) {
        write_empty_tree(repository)?;
    }
    kept::keep(repository, tree, &committed)?;
    witness.bytes().map(drop)
}

/// Keeps a tree, with no witness.
pub fn retain(repository: &Repository, tree: &str) -> Result<()> {
    kept::keep(repository, tree, &snapshot::tree_of(repository, &snapshot::latest_commit(repository)?)?)
}

/// CI checks a pull request out with no branch.
/// A local commit may yet be amended to take a secret out. Git's reflog keeps it meanwhile.
fn is_published(repository: &Repository, listing: &Listing, commit: &str) -> bool {
    repository.branch.is_none() || listing.below("refs/remotes/").any(|branch| branch.id == commit)
}

fn is_loose(repository: &Repository, id: &str) -> bool {
    repository.common_dir.join("objects").join(&id[..2]).join(&id[2..]).exists()
}

pub(super) fn write_empty_tree(repository: &Repository) -> Result<String> {
    repository.git(&["mktree"]).input(String::new()).line()
}

pub(super) fn start_listing_all(repository: &Repository) -> Result<Running> {
    repository.git(&["for-each-ref", "--format=%(objecttype) %(objectname) %(refname)", "refs/review-budget/"]).start()
}

/// Each witness that points at a tree, with that tree.
pub(super) fn witness_trees(listing_all: Running) -> Result<Vec<(String, String)>> {
    let listed = listing_all.line()?;
    let trees = listed.lines().filter_map(|line| line.strip_prefix("tree ")?.split_once(' '));
    Ok(trees.map(|(tree, name)| (name.to_owned(), tree.to_owned())).collect())
}

pub fn plans(repository: &Repository) -> Result<Vec<String>> {
    let listed = repository.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/review-budget/"]).line()?;
    let mut plans: Vec<_> = listed.lines().filter_map(|name| Some(name.split_once('/')?.0.to_owned())).collect();
    plans.dedup();
    Ok(plans)
}

/// The same command lists the branches.
pub fn of_plan(repository: &Repository, first_plan: &str) -> Result<(Vec<Witness>, Listing)> {
    let prefix = format!("refs/review-budget/{first_plan}/");
    let listing = Listing::take_with(repository, &[&prefix])?;
    let named = |name: &str| {
        let (place, head) = name.strip_prefix(&prefix)?.split_once('/')?;
        let (rows, hash) = head.split_once('-')?;
        Some(Witness { place: place.parse().ok()?, head: Head { rows: rows.parse().ok()?, hash: hash.to_owned() } })
    };
    Ok((listing.below(&prefix).filter_map(|witness| named(&witness.name)).collect(), listing))
}
