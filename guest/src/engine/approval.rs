//! Whether a verdict still speaks for the tree as it is now.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::session::Session;
use super::worktree::Present;
use super::{base, compare, config_trust, corrections, tree};
use crate::change::sameness::{Drift, drift};
use crate::change::{Change, Difference};
use crate::error::Result;
use crate::history::detail::Subject;
use crate::model::TreeId;
use crate::text::sha256;
use crate::wit::{Gate, Omission};

/// Whether a review ran under another folder's configuration, and so without the commands that apply here.
pub fn has_skipped_verify(session: &Session, subject: &Subject) -> bool {
    subject.configured_in != session.settings.verify_folder() && !session.settings.verify.is_empty()
}

/// Whether what a gate reviewed is what is here now, as `change::sameness` defines it.
pub async fn is_same_change(session: &mut Session, gate: Gate, subject: &Subject) -> Result<bool> {
    if gate == Gate::Critic && subject.spec_digest.is_some() {
        return Ok(tree::spec(session).await?.map(|(_, text)| sha256(text)) == subject.spec_digest);
    } else if has_skipped_verify(session, subject) || was_plainly_edited(session, subject).await? {
        return Ok(false);
    } else if session.call.is_overview && is_untouched(session, subject).await? {
        return Ok(true);
    }
    let (Some(now), Some(present)) = (tree::present(session).await?, tree::present_change(session).await?) else {
        return Ok(false);
    };
    if compare::listing(session, &subject.base_commit, &subject.tree).await?.is_none() {
        // On another machine, or long after, the digest is all that is left of the review.
        return has_digest(session, &present, subject).await;
    }
    let Some(reviewed) = reviewed_change(session, subject).await? else { return Ok(false) };
    if was_merged_with_more(session, subject, &now).await? {
        return Ok(false);
    }
    let upstream = compare::known_listing(session, &subject.base_commit, &now.base.commit).await?;
    let Some(drifts) = drift(&reviewed, &present, &upstream.all, &withheld_secrets(session)) else { return Ok(false) };

    let (since, upstream): (Vec<_>, Vec<_>) =
        drifts.into_iter().map(|Drift { since, upstream }| (since, upstream)).unzip();
    let (since, upstream) =
        (compare::with_contents(session, since).await?, compare::with_contents(session, upstream).await?);
    Ok(since.files().iter().zip(upstream.files()).all(|(since, upstream)| since.content.is_within(&upstream.content)))
}

fn withheld_secrets(session: &Session) -> BTreeSet<&str> {
    let named = session.history.last_launch.iter().flat_map(|launch| &launch.left_out);
    named.filter(|file| file.reason == Omission::Secret).map(|file| file.path.as_str()).collect()
}

/// On one base the two trees must agree, and no contents need be read to see that they do not.
async fn was_plainly_edited(session: &mut Session, subject: &Subject) -> Result<bool> {
    let Some(now) = tree::present(session).await?.filter(|now| now.base.commit == subject.base_commit) else {
        return Ok(false);
    };
    let since = compare::listing_under_review(session, &subject.tree, &now.tree).await?.unwrap_or_default();
    let withheld = withheld_secrets(session);
    Ok(since.names().any(|name| !withheld.contains(name.as_str())))
}

/// Once the base has a whole branch, commits that were put on top of the reviewed one look like the base's own.
async fn was_merged_with_more(session: &mut Session, subject: &Subject, now: &Present) -> Result<bool> {
    let is_merged = now.base.commit == now.commit && session.call.branch.is_some() && !base::is_base_branch(session);
    if !is_merged || subject.commit == subject.base_commit || subject.commit == now.commit {
        return Ok(false);
    }
    // A rebase or a last merge brings the base's work in, and explains why the files differ.
    Ok(!compare::known_listing(session, &subject.tree, &now.tree).await?.included.is_empty()
        && base::is_ancestor(session, &subject.commit, &now.commit).await?
        && base::resolve(session, &format!("{}^2", now.commit)).await?.is_none())
}

/// Whether the ids alone show that: the tree is the same, on the same base or wholly merged into it, and
/// nothing suggests that other files are excluded.
async fn is_untouched(session: &mut Session, subject: &Subject) -> Result<bool> {
    let Some(now) = tree::present(session).await?.filter(|now| now.tree == subject.tree) else { return Ok(false) };
    let is_merged =
        now.base.commit == now.commit && compare::known_listing(session, &now.commit, &now.tree).await?.all.is_empty();
    let mut left_out = session.history.last_launch.iter().flat_map(|launch| &launch.left_out);
    let never_excluded = tree::scope(session).exclude.is_empty() && left_out.all(|it| it.reason != Omission::Excluded);
    Ok((is_merged || now.base.commit == subject.base_commit)
        && (never_excluded || config_trust::is_as_last_run(session)))
}

/// The change that a review was shown. `None` if its trees are gone, or no longer give that
/// change, as when a file is no longer excluded.
pub async fn reviewed_change(session: &mut Session, subject: &Subject) -> Result<Option<Rc<Change>>> {
    let Some(change) = compare::under_review(session, &subject.base_commit, &subject.tree).await? else {
        return Ok(None);
    };
    Ok(has_digest(session, &change, subject).await?.then_some(change))
}

async fn has_digest(session: &mut Session, change: &Change, subject: &Subject) -> Result<bool> {
    let differences = || change.files().iter().map(|file| &file.difference);
    if subject.follows_renames || !differences().any(Difference::is_rename) {
        return Ok(change.digest() == subject.change_digest);
    }
    let mut by_path: Vec<_> = differences().flat_map(Difference::by_path).collect();
    by_path.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(compare::with_contents(session, by_path).await?.digest() == subject.change_digest)
}

/// Whether nothing that a review saw is left in the change.
pub async fn is_new_work(session: &mut Session, subject: &Subject) -> Result<bool> {
    let reviewed = compare::under_review(session, &subject.base_commit, &subject.tree).await?;
    Ok(tree::present_change(session)
        .await?
        .zip(reviewed)
        .is_some_and(|(present, reviewed)| present.replaces(&reviewed)))
}

/// The rejected trees from which `corrected` differs in a file that is not committed as it is
/// there. While the branch has commits, a push would ship them without their correction.
pub async fn uncorrected_in_commits(session: &mut Session, corrected: &str) -> Result<Vec<TreeId>> {
    let rejected = session.history.rejected_trees();
    let Some(now) = tree::present(session).await?.filter(|now| !rejected.is_empty() && now.commit != now.base.commit)
    else {
        return Ok(Vec::new());
    };
    let Some(uncommitted) = compare::listing(session, &now.commit, corrected).await? else { return Ok(rejected) };
    let uncommitted: BTreeSet<_> = uncommitted.names().collect();
    if uncommitted.is_empty() {
        return Ok(Vec::new());
    }
    let mut uncorrected = Vec::new();
    for tree in rejected {
        let is_lacking = match compare::listing(session, &tree, corrected).await? {
            Some(correction) if correction.names().any(|name| uncommitted.contains(&name)) => {
                !corrections::missing_from(session, &now.commit, &tree, corrected).await?.is_disjoint(&uncommitted)
            }
            Some(_) => false,
            None => true,
        };
        uncorrected.extend(is_lacking.then_some(tree));
    }
    Ok(uncorrected)
}

/// The files in which the branch's commits have an edit that is no longer on disk. A push would
/// ship it, and no review has seen it.
#[derive(Default)]
pub struct Unseen {
    pub files: Vec<String>,
    /// Some of it was committed after the last review.
    pub is_new: bool,
}

pub async fn unseen_in_commits(session: &mut Session) -> Result<Unseen> {
    let (Some(reviewed), Some(now)) = (session.history.last_subject(), tree::present(session).await?) else {
        return Ok(Unseen::default());
    };
    let uncommitted: BTreeSet<_> = tree::uncommitted(session, &now).await?;
    if now.commit == now.base.commit || uncommitted.is_empty() {
        return Ok(Unseen::default());
    }
    let present = tree::present_change(session).await?.unwrap_or_default();
    let committed = part_of(session, &now.base.commit, &now.commit, &uncommitted).await?;
    if committed.is_within(&[&present]) {
        return Ok(Unseen::default());
    }
    let at_review = part_of(session, &reviewed.base_commit, &reviewed.commit, &uncommitted).await?;
    let files = committed.files().iter().map(|file| file.difference.path().name()).collect();
    Ok(Unseen { files, is_new: !committed.is_within(&[&present, &at_review]) })
}

/// What commits do to these files.
async fn part_of(session: &mut Session, base: &str, commit: &str, names: &BTreeSet<String>) -> Result<Change> {
    let mut files = compare::listing_under_review(session, base, commit).await?.unwrap_or_default().included.clone();
    files.retain(|file| file.versions().any(|version| names.contains(&version.path.name())));
    compare::with_contents(session, files).await
}
