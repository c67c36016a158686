//! Stops a dispatch until a person resumes it.

use super::losses::Loss;
use super::session::Session;
use crate::error::Result;
use crate::failure::Failure;
use crate::history::detail::HoldDetail;
use crate::history::event::{DispatchEvent, Hold};
use crate::history::row::Identity;
use crate::model::TreeId;
use crate::wit::{HoldKind, Role};

pub fn for_failure(
    session: &mut Session,
    identity: &Identity,
    failure: &Failure,
    role: Role,
    provider: &str,
) -> Result<()> {
    record(session, identity, failure.hold_kind(role), detail_of(failure, role, provider))
}

/// Puts off a review that timed out.
pub fn for_deferral(session: &mut Session, identity: &Identity, failure: &Failure, provider: &str) -> Result<()> {
    record(session, identity, HoldKind::Deferred, detail_of(failure, Role::Reviewer, provider))
}

fn detail_of(failure: &Failure, role: Role, provider: &str) -> HoldDetail {
    HoldDetail {
        reason: failure.explain(role, provider),
        reset_at: failure.reset_at,
        paths: failure.fenced.clone(),
        frees_route: failure.cause.frees_route(),
        spent_provider: failure.cause.is_limit().then(|| provider.to_owned()),
        ..HoldDetail::default()
    }
}

/// Holds for a reason that is no agent's failure.
pub fn because(session: &mut Session, identity: &Identity, reason: &str) -> Result<()> {
    record(
        session,
        identity,
        HoldKind::EssentialHold,
        HoldDetail { reason: reason.to_owned(), ..HoldDetail::default() },
    )
}

/// Holds for work that was destroyed outside any attempt. `tree` still has it.
pub fn for_loss(session: &mut Session, identity: &Identity, culprit: &str, loss: Loss, tree: &TreeId) -> Result<()> {
    let Failure { reason, fenced: paths, .. } = loss.into_failure(session.now());
    let reason = format!("{culprit} finished, but {reason}.");
    let detail = HoldDetail { reason, paths, kept_tree: Some(tree.clone()), ..HoldDetail::default() };
    record(session, identity, HoldKind::WriteFence, detail)
}

fn record(session: &mut Session, identity: &Identity, kind: HoldKind, detail: HoldDetail) -> Result<()> {
    let id = session.new_hold_id();
    let detail =
        HoldDetail { intent: session.call.intent.clone(), is_portable: session.settings.is_disposable(), ..detail };
    session.record(identity, DispatchEvent::Held(Hold { id, kind, detail }))
}
