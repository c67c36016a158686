//! Chooses the branch that a change is measured from.

use crate::wit::Branches;

pub const USUAL_NAMES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// A branch on any other remote, such as one for deploying, may hold work that nobody reviewed.
const REMOTES: [&str; 2] = ["origin", "upstream"];

/// The name of a branch that may be a base: a local one, or one on a remote that counts.
pub fn branch_name(full_ref: &str) -> Option<&str> {
    full_ref.strip_prefix("refs/heads/").or_else(|| without_remote(full_ref.strip_prefix("refs/remotes/")?))
}

fn without_remote(name: &str) -> Option<&str> {
    let (remote, branch) = name.split_once('/')?;
    REMOTES.contains(&remote).then_some(branch)
}

pub fn is_usual(name: &str) -> bool {
    USUAL_NAMES.contains(&name)
}

/// The branch that the `base` key means, with or without its remote.
pub fn configured(name: &str) -> &str {
    branch_name(name).or_else(|| without_remote(name)).unwrap_or(name)
}

/// The project's base branch, if it is clear which that is.
pub fn guess<'a>(branches: &'a Branches, checked_out: Option<&str>) -> Option<&'a str> {
    let names = || branches.refs.iter().filter_map(|full_ref| branch_name(full_ref));
    let remote_default = branches.remote_default.as_deref().and_then(branch_name);
    let usual = USUAL_NAMES.into_iter().find(|usual| names().any(|name| name == *usual));
    // A clone of a working copy, or of one branch, takes that branch for the default. As its own
    // base it would have no commit reviewed.
    remote_default.filter(|name| checked_out != Some(name) || is_usual(name)).or(usual)
}

/// Every copy of the base branch, since any may be ahead. On that branch itself, only the remotes'.
/// `None` if there is no such branch.
pub fn copies(branches: &Branches, name: &str, checked_out: Option<&str>) -> Option<Vec<String>> {
    let mut copies: Vec<_> =
        branches.refs.iter().filter(|full_ref| branch_name(full_ref) == Some(name)).cloned().collect();
    if copies.is_empty() {
        return None;
    }
    copies.retain(|full_ref| checked_out != Some(name) || full_ref.starts_with("refs/remotes/"));
    Some(copies)
}
