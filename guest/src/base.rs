//! Chooses what a change is measured from, when nobody has said.

use crate::wit::Branches;

const USUAL_BASES: [&str; 4] = ["main", "master", "trunk", "develop"];

/// The base branch, here and on each remote, since any may be ahead. On that branch itself, the
/// upstream or else HEAD.
pub fn choose_base(branches: &Branches) -> Option<Vec<String>> {
    let Branches { refs, checked_out, upstream, remote_default, shallow } = branches;
    let names = || refs.iter().filter_map(|full| branch_name(full));
    let is_checked_out = |name: &str| checked_out.as_deref() == Some(name);

    let remote_default = remote_default.as_deref().and_then(branch_name);
    let usual = USUAL_BASES.into_iter().find(|usual| names().any(|name| name == *usual));
    // A clone of a working copy takes whichever branch was checked out there as the default.
    let trusted_default = remote_default.filter(|name| !is_checked_out(name) || USUAL_BASES.contains(name));
    match trusted_default.or(usual).or(remote_default) {
        Some(base) if !is_checked_out(base) => {
            Some(refs.iter().filter(|full| branch_name(full) == Some(base)).cloned().collect())
        }
        // Guessing HEAD here would leave a branch's commits unreviewed.
        None if *shallow || !names().all(is_checked_out) => None,
        _ => Some(upstream.iter().filter(|upstream| refs.contains(upstream)).cloned().collect()),
    }
}

fn branch_name(full: &str) -> Option<&str> {
    full.strip_prefix("refs/heads/").or_else(|| Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}
