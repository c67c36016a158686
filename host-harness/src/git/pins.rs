//! Witnesses under `refs/review-budget/`. Each name holds the head of the history before an attempt,
//! so the repository knows what budget was spent. A push may carry them, so each points at a tree
//! that is public already, or at the empty one.

use super::Repository;
use super::{kept, snapshot};
use crate::error::Result;
use crate::wit::Head;

pub struct Pin {
    /// Which plan of the succession, from 1.
    pub place: u32,
    pub head: Head,
}

/// Keeps the latest snapshot's tree, and adds a witness.
pub fn add(repository: &Repository, first_plan: &str, Pin { place, head }: &Pin, tree: &str) -> Result<()> {
    let committed = snapshot::committed_tree(repository)?;
    kept::keep(repository, tree, &committed)?;
    let name = format!("refs/review-budget/{first_plan}/{place}/{}-{}", head.rows, head.hash);
    let target = if is_published(repository)? { committed } else { empty_tree(repository)? };
    repository.git(&["update-ref", &name, &target]).run()
}

/// CI checks a pull request out with no branch.
/// A local commit may yet be amended to take a secret out. Git's reflog keeps it meanwhile.
fn is_published(repository: &Repository) -> Result<bool> {
    let remote_copy = || repository.git(&["for-each-ref", "--count=1", "--points-at=HEAD", "refs/remotes"]).line();
    Ok(repository.branch.is_none() || !remote_copy()?.is_empty())
}

pub(super) fn empty_tree(repository: &Repository) -> Result<String> {
    repository.git(&["mktree"]).input(String::new()).line()
}

/// Each witness that points at a tree, with that tree.
pub(super) fn witness_trees(repository: &Repository) -> Result<Vec<(String, String)>> {
    let format = "--format=%(objecttype) %(objectname) %(refname)";
    let listed = repository.git(&["for-each-ref", format, "refs/review-budget/"]).line()?;
    let trees = listed.lines().filter_map(|line| line.strip_prefix("tree ")?.split_once(' '));
    Ok(trees.map(|(tree, name)| (name.to_owned(), tree.to_owned())).collect())
}

pub fn plans(repository: &Repository) -> Result<Vec<String>> {
    let listed = repository.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/review-budget/"]).line()?;
    let mut plans: Vec<_> = listed.lines().filter_map(|name| Some(name.split_once('/')?.0.to_owned())).collect();
    plans.dedup();
    Ok(plans)
}

pub fn of_plan(repository: &Repository, first_plan: &str) -> Result<Vec<Pin>> {
    let listed = repository
        .git(&["for-each-ref", "--format=%(refname:lstrip=3)", &format!("refs/review-budget/{first_plan}/")])
        .line()?;
    let pin = |name: &str| {
        let (place, head) = name.split_once('/')?;
        let (rows, hash) = head.split_once('-')?;
        Some(Pin { place: place.parse().ok()?, head: Head { rows: rows.parse().ok()?, hash: hash.to_owned() } })
    };
    Ok(listed.lines().filter_map(pin).collect())
}
