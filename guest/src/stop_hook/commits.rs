//! Tells the commits that were made in a checkout from those that were pulled or checked out.

use crate::wit::{Move, OwnCommit};

/// Each costs the host a question, and the first that the base has is enough.
const OWN_COMMITS_MAX: usize = 50;

/// Goes by the words that git writes in its reflog.
fn is_own(reason: &str) -> bool {
    let command = reason.split_once(": ").map_or(reason, |(command, _)| command);
    let is_from_a_remote = ["origin", "upstream", "FETCH_HEAD", "@{u"].iter().any(|name| command.contains(name));
    let is_rebased = ["(pick)", "(reword)", "(squash)", "(fixup)", "(continue)"].iter().any(|it| command.ends_with(it));
    match command.split(' ').next() {
        Some("commit" | "cherry-pick" | "revert" | "am") => true,
        Some("merge") => !is_from_a_remote,
        _ => is_rebased,
    }
}

pub fn latest_own(moves: &[Move]) -> Option<String> {
    moves.iter().find(|entry| is_own(&entry.reason)).map(|entry| entry.commit.clone())
}

/// Those that were made after this one, oldest first.
pub fn own_since(moves: &[Move], known: Option<&str>) -> Vec<OwnCommit> {
    let own = moves.windows(2).filter(|pair| is_own(&pair[0].reason));
    let new: Vec<_> = own.take_while(|pair| Some(pair[0].commit.as_str()) != known).collect();
    let commit = |pair: &[Move]| OwnCommit { commit: pair[0].commit.clone(), made_on: pair[1].commit.clone() };
    new.into_iter().rev().take(OWN_COMMITS_MAX).map(commit).collect()
}
