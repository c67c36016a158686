//! Witnesses under `refs/review-budget/`. Each name holds the head of the history before an attempt,
//! so the repository knows what budget was spent. A push may carry them, so each points at a tree
//! that is public already, or at the empty one.

use super::Repository;
use crate::error::Result;
use crate::wit::Head;

pub struct Pin {
    /// Which plan of the succession, from 1.
    pub place: u32,
    pub head: Head,
}

impl Repository {
    /// Keeps the latest snapshot's tree, and adds a witness.
    pub fn pin(&self, first_plan: &str, Pin { place, head }: &Pin, tree: &str) -> Result<()> {
        let committed = self.committed_tree()?;
        self.keep(tree, &committed)?;
        let name = format!("refs/review-budget/{first_plan}/{place}/{}-{}", head.rows, head.hash);
        let target = if self.is_published()? { committed } else { self.empty_tree()? };
        self.git(&["update-ref", &name, &target]).run()
    }

    /// CI checks a pull request out with no branch.
    /// A local commit may yet be amended to take a secret out. Git's reflog keeps it meanwhile.
    fn is_published(&self) -> Result<bool> {
        let remote_copy = || self.git(&["for-each-ref", "--count=1", "--points-at=HEAD", "refs/remotes"]).line();
        Ok(self.branch.is_none() || !remote_copy()?.is_empty())
    }

    pub(super) fn empty_tree(&self) -> Result<String> {
        self.git(&["mktree"]).input(String::new()).line()
    }

    /// Each witness that points at a tree, with that tree.
    pub(super) fn witness_trees(&self) -> Result<Vec<(String, String)>> {
        let format = "--format=%(objecttype) %(objectname) %(refname)";
        let listed = self.git(&["for-each-ref", format, "refs/review-budget/"]).line()?;
        let trees = listed.lines().filter_map(|line| line.strip_prefix("tree ")?.split_once(' '));
        Ok(trees.map(|(tree, name)| (name.to_owned(), tree.to_owned())).collect())
    }

    pub fn pinned_plans(&self) -> Result<Vec<String>> {
        let listed = self.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/review-budget/"]).line()?;
        let mut plans: Vec<_> = listed.lines().filter_map(|name| Some(name.split_once('/')?.0.to_owned())).collect();
        plans.dedup();
        Ok(plans)
    }

    pub fn pins(&self, first_plan: &str) -> Result<Vec<Pin>> {
        let listed = self
            .git(&["for-each-ref", "--format=%(refname:lstrip=3)", &format!("refs/review-budget/{first_plan}/")])
            .line()?;
        let pin = |name: &str| {
            let (place, head) = name.split_once('/')?;
            let (rows, hash) = head.split_once('-')?;
            Some(Pin { place: place.parse().ok()?, head: Head { rows: rows.parse().ok()?, hash: hash.to_owned() } })
        };
        Ok(listed.lines().filter_map(pin).collect())
    }
}
