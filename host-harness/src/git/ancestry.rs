//! The merge bases of many commits with one base branch, from one run of git.

use std::collections::{HashMap, HashSet};

use super::Repository;
use crate::error::Result;

/// The commits that the base lacks, each with its parents.
pub struct Ancestry(HashMap<String, Vec<String>>);

impl Ancestry {
    pub fn read<'a>(repository: &Repository, tips: impl Iterator<Item = &'a str>, bases: &[String]) -> Result<Self> {
        let lines = tips.map(|tip| format!("{tip}\n")).chain(bases.iter().map(|base| format!("^{base}\n")));
        let listed = repository.git(&["rev-list", "--parents", "--stdin"]).input(lines.collect::<String>()).line()?;
        let commit = |line: &str| {
            let mut ids = line.split(' ').map(str::to_owned);
            Some((ids.next()?, ids.collect()))
        };
        Ok(Self(listed.lines().filter_map(commit).collect()))
    }

    /// For one of the tips. `None` unless it leads into the base at exactly one commit; then git must choose.
    pub fn merge_base<'a>(&'a self, tip: &'a str) -> Option<&'a str> {
        let (mut seen, mut pending, mut in_base) = (HashSet::from([tip]), vec![tip], Vec::new());
        while let Some(commit) = pending.pop() {
            match self.0.get(commit) {
                Some(parents) => {
                    pending.extend(parents.iter().map(String::as_str).filter(|parent| seen.insert(parent)))
                }
                None => in_base.push(commit),
            }
        }
        if let [only] = in_base[..] { Some(only) } else { None }
    }
}
