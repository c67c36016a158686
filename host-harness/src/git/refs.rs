//! What names mean: branches, revisions and merge bases.

use super::Repository;
use crate::error::Result;
use crate::wit::{Branches, Revision};

impl Repository {
    pub fn branches(&self) -> Result<Branches> {
        let listed =
            self.git(&["for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes"]).line()?;
        let mut refs = listed.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        Ok(Branches {
            refs: refs.clone().filter(|(_, target)| target.is_empty()).map(|(full, _)| full.to_owned()).collect(),
            remote_default: refs
                .find(|(full, _)| *full == "refs/remotes/origin/HEAD")
                .map(|(_, target)| target.to_owned()),
        })
    }

    pub fn resolve(&self, name: &str) -> Result<Option<Revision>> {
        let Some(commit) = self.commit_of(name) else { return Ok(None) };
        let full_ref = self.git(&["rev-parse", "--symbolic-full-name", name]).line()?;
        Ok(Some(Revision { commit, full_ref: full_ref.starts_with("refs/").then_some(full_ref) }))
    }

    pub fn merge_base(&self, revisions: &[String]) -> Option<String> {
        let arguments: Vec<_> =
            ["merge-base", "--end-of-options"].into_iter().chain(revisions.iter().map(String::as_str)).collect();
        self.git(&arguments).line().ok()
    }

    pub(super) fn commit_of(&self, revision: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .line()
            .ok()
    }
}
