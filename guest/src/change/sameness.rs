//! The one definition of "the same change".
//!
//! ```text
//!   old base ── reviewed ──> old tree
//!      │                        │
//!   upstream                  since
//!      v                        v
//!   new base ─── present ──> new tree
//! ```
//!
//! The change is the same if `present` has no edit that `reviewed` lacked, and `since` has none that
//! `upstream` lacks. The first keeps out what nobody saw, such as a squash that undoes the base's
//! work. The second keeps any part of the reviewed work from being dropped or moved. On one base
//! there is no `upstream`, so the two trees must agree.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, ChangedFile, Content, Difference, Version};

/// A file that both the base and the tree have changed since the review. The change is the same
/// only if the lines of `since` are among those of `upstream`.
pub struct Drift {
    pub since: Difference,
    pub upstream: Difference,
}

/// `None` if the changes differ; else the files whose lines must still be compared. `withheld`
/// names the secrets that the review left out: committing one shows a reviewer nothing more.
pub fn drift(
    reviewed: &Change,
    present: &Change,
    upstream: &[Difference],
    withheld: &BTreeSet<&str>,
) -> Option<Vec<Drift>> {
    let mut unmatched: BTreeMap<_, _> = present.files().iter().map(|file| (file.difference.path(), file)).collect();
    let by_path: BTreeMap<_, _> = upstream.iter().map(|difference| (difference.path(), difference)).collect();
    let by_origin: BTreeMap<_, _> = upstream.iter().map(|difference| (difference.origin(), difference)).collect();

    let mut drifts = Vec::new();
    for file in reviewed.files() {
        let then = &file.difference;
        let upstream = by_path.get(then.path()).or_else(|| by_origin.get(then.origin())).copied();
        let now = unmatched.remove(then.path()).or_else(|| unmatched.remove(upstream?.path()));
        let (in_base, in_tree) = match now {
            Some(now) if is_covered(now, file) => (now.difference.old_version(), now.difference.new_version()),
            Some(_) => return None,
            // It left the change, which is right only if the base has taken it in.
            None => (upstream?.new_version(), upstream?.new_version()),
        };
        let (old, new) = (then.old_version(), then.new_version());
        let is_upstreams = |aspect: fn(&Version, &Version) -> bool| {
            let agree = |a: Option<&Version>, b: Option<&Version>| a.zip(b).is_some_and(|(a, b)| aspect(a, b));
            agree(new, in_tree) || (agree(old, new) && agree(in_base, in_tree))
        };
        if new.is_none() && in_tree.is_none() {
            continue;
        } else if !is_upstreams(|a, b| a.path == b.path) || !is_upstreams(|a, b| a.mode == b.mode) {
            return None;
        } else if !is_upstreams(|a, b| a.id == b.id) {
            let between = |a: Option<&Version>, b: Option<&Version>| Difference::between(a.cloned(), b.cloned());
            drifts.push(Drift { since: between(new, in_tree)?, upstream: between(old, in_base)? });
        }
    }
    unmatched.keys().all(|path| withheld.contains(path.name().as_str())).then_some(drifts)
}

/// Whether the review of a file saw all that the change does to it now.
fn is_covered(now: &ChangedFile, reviewed: &ChangedFile) -> bool {
    let (is, was) = (&now.difference, &reviewed.difference);
    let new_id = |difference: &Difference| difference.new_version().map(|version| version.id.clone());
    let is_same_binary = matches!(reviewed.content, Content::Binary) && new_id(is) == new_id(was);
    is.is_removed() == was.is_removed()
        && (was.is_added() || !is.is_added())
        && (was.is_rename() || !is.is_rename())
        && (is.mode_change().is_none() || is.mode_change() == was.mode_change())
        && (is_same_binary || now.content.is_within(&reviewed.content))
}
