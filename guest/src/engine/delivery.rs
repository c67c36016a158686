//! Ends a plan's change at a commit, so that the next story can follow it on the same branch.

use super::session::Session;
use super::{selection, status, tree};
use crate::error::{Result, refuse};
use crate::history::event::PlanEvent;
use crate::names::is_checkouts_plan;
use crate::text::some_of;
use crate::wit::Status;

pub async fn deliver(session: &mut Session) -> Result<()> {
    let id = session.history.id.clone();
    if session.history.delivered.is_some() {
        return Ok(());
    } else if is_checkouts_plan(&id) || session.call.selection.is_some() {
        // Its check must go on covering whatever is added.
        refuse!(DispatchDenied, "{id} is the plan of a branch or a selection, and not of one story");
    }
    match status::report(session).await?.status {
        Status::Approved | Status::Salvaged | Status::ClosedWithTbr => {}
        // What was added would belong to neither story.
        Status::Stale => {
            refuse!(DispatchDenied, "the change here is not the one that {id} ended on, so no story can follow it")
        }
        _ => refuse!(DispatchDenied, "{id} has not ended, so no story can follow it yet"),
    }
    let Some(now) = tree::present(session).await? else {
        refuse!(ConfigurationInvalid, "one story can follow another only in a git repository with a commit");
    };
    let uncommitted: Vec<_> = tree::uncommitted(session, &now).await?;
    if !uncommitted.is_empty() {
        refuse!(DispatchDenied, "{id} ends at a commit, so first commit {}", some_of(&uncommitted));
    }
    session.record_for_plan(PlanEvent::Delivered(now.commit))?;
    selection::settle(session).await
}
