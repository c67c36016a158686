//! Finds the commit that a plan's change is measured from.

use std::slice::from_ref;

use super::host::failed;
use super::planned;
use super::session::Session;
use super::worktree::Base;
use crate::change::base::{USUAL_NAMES, branch_name, configured, copies, guess, is_usual};
use crate::error::{Result, refuse};
use crate::model::CommitId;
use crate::wit::{Action, Branches, OwnCommit, Reply, Revision};

/// The base that the plan recorded or, until it has, the one that it would.
pub async fn of_plan(session: &mut Session, head: &CommitId) -> Result<Base> {
    if let Some(base) = session.worktree.base_of(head) {
        return Ok(base.clone());
    }
    let opening = session.history.opening.as_ref().filter(|opening| !opening.base.is_empty());
    let base = match opening.map(|opening| (opening.base.clone(), opening.base_commit.clone().map(String::from))) {
        Some((revisions, opened_at)) => {
            let base = recorded(session, head, revisions, opened_at).await?;
            below_own_commits(session, head, base).await?
        }
        None => chosen(session, head).await?,
    };
    session.worktree.measure_from(head.clone(), base.clone());
    Ok(base)
}

/// The base that the caller names, else the configuration, else the repository.
pub async fn chosen(session: &mut Session, head: &CommitId) -> Result<Base> {
    if let Some(name) = session.settings.base.clone() {
        return given(session, head, &name).await;
    }
    let base = of_branch(session, head).await?;
    below_own_commits(session, head, base).await
}

/// The base that the configuration names, else the repository.
pub async fn of_branch(session: &mut Session, head: &CommitId) -> Result<Base> {
    let name = session.settings.base_branch.clone();
    branch(session, head, name.as_deref().map(configured)).await
}

/// A commit on the base branch, or a push to it, moves the base itself. This takes it back to
/// before the first of the author's commits that it has.
async fn below_own_commits(session: &mut Session, head: &CommitId, base: Base) -> Result<Base> {
    for OwnCommit { commit, made_on } in session.call.own_commits.clone() {
        if is_ancestor(session, &commit, &base.commit).await?
            && let Some(commit) = merge_base(session, &base.commit, &[made_on]).await?
        {
            let revisions = if base.revisions == [&**head] { vec![commit.clone()] } else { base.revisions };
            return Ok(Base { revisions, commit: commit.into(), is_lowered: true });
        }
    }
    Ok(base)
}

/// The base branch with this name, or the one that the repository suggests.
pub async fn branch(session: &mut Session, head: &CommitId, name: Option<&str>) -> Result<Base> {
    let (branches, checked_out) = (branches(session, name.as_slice()).await?, session.call.branch.clone());
    let Some(name) = name.or_else(|| guess(&branches, checked_out.as_deref())) else {
        refuse!(BaseUnknown, "there is no main, master, trunk or develop branch to measure the change from");
    };
    match copies(&branches, name, checked_out.as_deref()) {
        None => refuse!(BaseMissing, "there is no base branch `{name}`, here or on `origin` or `upstream`"),
        Some(copies) if copies.is_empty() => Ok(Base::at(head)),
        Some(copies) => shared_with(session, head, copies).await,
    }
}

async fn given(session: &mut Session, head: &CommitId, name: &str) -> Result<Base> {
    let Some(Revision { commit, full_ref }) = resolve(session, name).await? else {
        refuse!(BaseMissing, "the base `{name}` does not exist or shares no history with HEAD");
    };
    let own_ref = session.call.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
    // Another branch's name follows rebases. Anything else, such as `HEAD~2`, would drift with each commit.
    let revision = match full_ref {
        Some(full_ref) if Some(&full_ref) != own_ref.as_ref() => full_ref,
        Some(full_ref) if branch_name(&full_ref) == Some(configured(name)) && !is_base_branch(session) => {
            refuse!(BaseUnknown, "`{name}` is checked out, and as its own base it would have no commit reviewed")
        }
        _ => commit,
    };
    shared_with(session, head, vec![revision]).await
}

/// Whether the branch that is checked out is one that others start from.
pub fn is_base_branch(session: &Session) -> bool {
    let named = session.settings.base_branch.as_deref().map(configured);
    session.call.branch.as_deref().is_some_and(|branch| named.map_or(is_usual(branch), |named| named == branch))
}

async fn recorded(
    session: &mut Session,
    head: &CommitId,
    mut revisions: Vec<String>,
    opened_at: Option<String>,
) -> Result<Base> {
    // A stored list may have the copies on every remote.
    if revisions.iter().any(|revision| branch_name(revision).is_some()) {
        revisions.retain(|revision| branch_name(revision).is_some());
        // A remote may have been added since.
        let names: Vec<_> = revisions.iter().filter_map(|revision| branch_name(revision)).collect();
        let is_new_copy = |full_ref: &String| {
            let is_copy = branch_name(full_ref).is_some_and(|name| names.contains(&name));
            is_copy && full_ref.starts_with("refs/remotes/") && !revisions.contains(full_ref)
        };
        let added: Vec<_> = branches(session, &names).await?.refs.into_iter().filter(is_new_copy).collect();
        revisions.extend(added);
    }
    let is_own_copy =
        |revision: &String| session.call.branch.is_some() && branch_name(revision) == session.call.branch.as_deref();
    let was_lowered = session.history.opening.as_ref().is_some_and(|opening| opening.is_base_lowered);
    let is_under_way = planned::to_report(session).iter().any(|gate| session.history.gate(*gate).ending.is_none());
    // Pushing the branch must take nothing out of a review that is under way.
    let mut commit = match &opened_at {
        Some(opened_at) if is_under_way && (was_lowered || revisions.iter().all(is_own_copy)) => {
            merge_base(session, head, from_ref(opened_at)).await?
        }
        _ => None,
    };
    if commit.is_none() {
        commit = merge_base(session, head, &revisions).await?;
    }
    // A base branch may be deleted or rewritten while a plan is open.
    if commit.is_none() {
        let mut left = Vec::new();
        for revision in revisions.iter().chain(&opened_at) {
            left.extend(resolve(session, revision).await?.map(|found| found.commit));
        }
        // The branch that this one was stacked on may have gone into the project's base branch.
        if !is_base_branch(session) {
            left.extend(of_branch(session, head).await.ok().map(|base| base.commit.into()));
        }
        let is_here = |commit: &String| left.contains(commit);
        commit = merge_base(session, head, &left).await?.or(opened_at.filter(is_here));
    }
    found(revisions, commit)
}

async fn shared_with(session: &mut Session, head: &CommitId, revisions: Vec<String>) -> Result<Base> {
    let commit = merge_base(session, head, &revisions).await?;
    found(revisions, commit)
}

fn found(revisions: Vec<String>, commit: Option<String>) -> Result<Base> {
    match commit {
        Some(commit) => Ok(Base { revisions, commit: commit.into(), is_lowered: false }),
        None => {
            refuse!(BaseMissing, "the base `{}` does not exist or shares no history with HEAD", revisions.join(" "))
        }
    }
}

pub async fn is_ancestor(session: &mut Session, earlier: &str, later: &str) -> Result<bool> {
    Ok(merge_base(session, later, &[earlier.to_owned()]).await?.as_deref() == Some(earlier))
}

async fn merge_base(session: &mut Session, head: &str, others: &[String]) -> Result<Option<String>> {
    if others.iter().all(|other| other == head) {
        return Ok(others.first().cloned());
    }
    match session.ask(Action::MergeBase([&[head.to_owned()], others].concat())).await {
        Reply::Located(commit) => Ok(Some(commit)),
        Reply::Unknown => Ok(None),
        other => Err(failed(other)),
    }
}

pub async fn resolve(session: &mut Session, name: &str) -> Result<Option<Revision>> {
    match session.ask(Action::Resolve(name.to_owned())).await {
        Reply::Resolved(revision) => Ok(Some(revision)),
        Reply::Unknown => Ok(None),
        other => Err(failed(other)),
    }
}

/// At least those with these names, and those that a guess would consider.
async fn branches(session: &mut Session, names: &[&str]) -> Result<Branches> {
    let names = names.iter().chain(&USUAL_NAMES).map(|name| name.to_string()).collect();
    match session.ask(Action::Branches(names)).await {
        Reply::Listed(branches) => Ok(branches),
        other => Err(failed(other)),
    }
}
