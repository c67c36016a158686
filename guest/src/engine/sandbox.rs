//! The way back from a sandbox: its edits are applied, or it is kept or discarded.

use super::host::{self, failed};
use super::losses::{self, Loss};
use super::session::Session;
use super::{compare, fence, tree};
use crate::change::{Filter, Version};
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::detail::Launch;
use crate::history::for_a_row;
use crate::text::some_of;
use crate::wit::{Action, KeptSandbox, Reply, SnapshotSource, Span};

/// What has become of a launch's sandbox, if it has one.
pub async fn span(session: &mut Session, launch: &Launch) -> Result<Option<Span>> {
    let Some(before) = launch.sandbox() else { return Ok(None) };
    let after = tree::snapshot(session, SnapshotSource::Sandbox(launch.token.to_string()), Vec::new()).await?;
    let withheld: Vec<_> =
        Filter::new(&tree::scope(session)).explain(after.withheld)?.into_iter().map(|file| file.path).collect();
    if !withheld.is_empty() && launch.role.edits() {
        session
            .news
            .note(format!("Secret or excluded files are not brought back from a sandbox: {}.", some_of(&withheld)));
    }
    Ok(Some(Span { before: before.to_string(), after: after.tree }))
}

/// Checks a corrector's edits in its sandbox, and applies them to the tree under review.
pub async fn bring_back(session: &mut Session, launch: &Launch) -> Result<Option<Failure>> {
    let Some(span) = span(session, launch).await? else { return Ok(None) };
    let Some(edits) = compare::change(session, &span.before, &span.after).await?.filter(|edits| !edits.is_empty())
    else {
        return Ok(None);
    };
    fence::audit(session).await?;
    let is_guarded = |version: &Version| launch.guarded.iter().any(|(path, _)| path.as_bytes() == version.path.bytes());
    let refused = edits.files().iter().filter(|file| file.escapes() || file.difference.versions().any(is_guarded));
    let refused = for_a_row(refused.map(|file| file.difference.path().name()));
    if !refused.is_empty() {
        let reason = format!(
            "its patch changes review-budget's configuration or links out of the tree, and was not applied: {}",
            some_of(&refused)
        );
        return Ok(Some(Failure { fenced: refused, ..Failure::new(Cause::WriteFence, reason, session.now()) }));
    }
    if let Some(subject) = &launch.subject
        && let Some(loss) = losses::wiped_change(session, &subject.base_commit, &subject.tree, &span.after).await?
    {
        let reason = format!("its patch was not applied, since {}", loss.reason);
        return Ok(Some(Loss { reason, ..loss }.into_failure(session.now())));
    }
    Ok(match session.ask(Action::Apply(span)).await {
        Reply::Failed(reason) => {
            Some(Failure::new(Cause::Conflict, format!("its patch does not apply: {reason}"), session.now()))
        }
        _ => None,
    })
}

/// A sandbox outlives its run if it holds edits that did not come back, or a review timed out.
pub async fn keep_if_useful(session: &mut Session, launch: &Launch, failure: &Failure) -> Result<bool> {
    let span = match &launch.subject {
        _ if launch.role.edits() => span(session, launch).await?.filter(|span| span.before != span.after),
        // What is worth keeping of a review's sandbox is the change that it was to review.
        Some(subject) if launch.sandbox().is_some() && failure.cause.is_timeout() => {
            Some(Span { before: subject.base_commit.to_string(), after: subject.tree.to_string() })
        }
        _ => None,
    };
    let Some(span) = span else { return Ok(false) };
    match session.ask(Action::Keep(KeptSandbox { token: launch.token.to_string(), difference: span })).await {
        Reply::Located(place) => {
            session.news.note(format!("The {}'s worktree and diff are kept at {place}, for 30 days.", launch.role))
        }
        other => return Err(failed(other)),
    }
    Ok(true)
}

pub async fn discard(session: &mut Session, launch: &Launch) -> Result<()> {
    if launch.sandbox().is_some() {
        host::perform(session, Action::Discard(launch.token.to_string())).await?;
    }
    Ok(())
}
