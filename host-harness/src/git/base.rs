//! Finds the commit that a change is measured from.

use super::Repository;
use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::wit::{Branches, SnapshotRequest};

impl Repository {
    /// The revisions that make up the base, and HEAD's merge base with them.
    pub(super) fn base(
        &self,
        policy: &Policy,
        request: &SnapshotRequest,
        head: &str,
        upstream: Option<String>,
    ) -> Result<(Vec<String>, String)> {
        let upstream = upstream.map(|name| format!("refs/remotes/{name}"));
        let is_own_upstream = upstream.as_ref().is_some_and(|upstream| request.base == [upstream.clone()]);
        if let Some(opened_at) = request.fallback.as_ref().filter(|_| request.under_way && is_own_upstream)
            && let Some(commit) = self.merge_base(head, std::slice::from_ref(opened_at))
        {
            return Ok((request.base.clone(), commit));
        }
        let known = self.memo.borrow().base.clone();
        if let Some((_, base, commit)) = known.filter(|(known, base, _)| known == head && *base == request.base) {
            return Ok((base, commit));
        }
        let base = match (&request.base[..], &request.fallback) {
            ([], _) => self.default_base(policy, head, upstream)?,
            ([given], None) => vec![self.steady_name(given)?],
            (recorded, _) => recorded.to_vec(),
        };
        let commit = self.merge_base(head, &base).or_else(|| {
            // A base branch may be deleted or rewritten while a plan is open.
            let fallback = request.fallback.clone()?;
            let left: Vec<_> = base.iter().chain([&fallback]).filter_map(|name| self.commit_of(name)).collect();
            self.merge_base(head, &left).or_else(|| self.commit_of(&fallback))
        });
        let commit = commit.ok_or_else(|| Error::NoBase(base.join(" ")))?;
        self.memo.borrow_mut().base = Some((head.to_owned(), base.clone(), commit.clone()));
        Ok((base, commit))
    }

    fn default_base(&self, policy: &Policy, head: &str, upstream: Option<String>) -> Result<Vec<String>> {
        let listed =
            self.git(&["for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes"]).line()?;
        let mut refs = listed.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        let branches = Branches {
            refs: refs.clone().filter(|(_, target)| target.is_empty()).map(|(full, _)| full.to_owned()).collect(),
            checked_out: self.branch.clone(),
            upstream,
            remote_default: refs
                .find(|(full, _)| *full == "refs/remotes/origin/HEAD")
                .map(|(_, target)| target.to_owned()),
            shallow: self.common_dir.join("shallow").exists(),
        };
        let base = policy.choose_base(&branches)?.ok_or(Error::UnknownBase)?;
        Ok(if base.is_empty() { vec![head.to_owned()] } else { base })
    }

    /// Another branch's name follows rebases. Anything else, such as `HEAD~2`, would drift with
    /// each commit, so it becomes the commit that it means now.
    fn steady_name(&self, given: &str) -> Result<String> {
        let commit = self.commit_of(given).ok_or_else(|| Error::NoBase(given.to_owned()))?;
        let full = self.git(&["rev-parse", "--symbolic-full-name", given]).line()?;
        let is_checked_out = full.strip_prefix("refs/heads/").is_some_and(|name| self.branch.as_deref() == Some(name));
        Ok(if full.starts_with("refs/") && !is_checked_out { full } else { commit })
    }

    fn merge_base(&self, head: &str, others: &[String]) -> Option<String> {
        if others == [head] {
            return Some(head.to_owned());
        }
        let arguments: Vec<_> =
            ["merge-base", "--end-of-options", head].into_iter().chain(others.iter().map(String::as_str)).collect();
        self.git(&arguments).line().ok()
    }

    pub(super) fn commit_of(&self, revision: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .line()
            .ok()
    }
}
