//! Opens a plan, or takes one over from PIDEX.

use super::session::{Flow, Halt, Session};
use super::{base, host, planned, selection, tree};
use crate::error::{Result, refuse};
use crate::history::detail::{Opening, Work};
use crate::history::event::PlanEvent;
use crate::names::{branch_plan, detached_plan, plan_id};
use crate::wit::{Action, Caller, ErrorCode, Gate, Source};

pub async fn open(session: &mut Session, pipeline_id: Option<String>) -> Result<()> {
    if session.history.pipeline_id.is_some() {
        if session.history.ended {
            take_over(session).await?;
        }
        return require_open(session);
    }
    let name = plan_id(&session.history.id)?;
    if name.place.is_some() {
        refuse!(SuccessorRefused, "{} would be a successor, and only its predecessor can open it", session.history.id);
    }
    let is_branchs = session.call.selection.is_none() && (own_branch(session).is_some() || is_detached_plan(session));
    if session.call.caller != Caller::Person && !is_branchs {
        refuse!(CallerRefused, "an agent's shell can open only the plan of its branch");
    }
    require_persons_base(session)?;
    let opening = Opening { carried: selection::backlog(session), ..describe(session).await? };
    record_opening(session, pipeline_id, opening).await
}

pub fn require_history(session: &Session) -> Result<()> {
    if session.history.pipeline_id.is_none() {
        refuse!(AuthorityNotFound, "{} has not been opened in this project", session.history.id);
    }
    Ok(())
}

pub fn require_open(session: &Session) -> Result<()> {
    require_history(session)?;
    match &session.history.successor {
        Some(successor) => {
            refuse!(HistoryInvalid, "{} was closed for {successor}, which has not been opened", session.history.id)
        }
        None if session.history.ended => refuse!(
            AuthorityNotFound,
            "PIDEX ended the pipeline of {}, and it has not been opened again",
            session.history.id
        ),
        None => Ok(()),
    }
}

/// Our opening row is PIDEX's second, so PIDEX refuses the plan from then on.
pub async fn take_over(session: &mut Session) -> Result<()> {
    if session.history.opening.is_some() {
        return Ok(());
    }
    let opening = Opening { gates: Vec::new(), ..describe(session).await? };
    record_opening(session, session.history.pipeline_id.clone(), opening).await
}

/// The branch that this plan belongs to, if another is checked out.
pub fn branch_elsewhere(session: &Session) -> Option<&String> {
    session.history.opening.as_ref()?.branch.as_ref().filter(|branch| session.call.branch.as_ref() != Some(branch))
}

pub fn require_own_branch(session: &Session, code: ErrorCode) -> Result<()> {
    let Some(branch) = branch_elsewhere(session) else { return Ok(()) };
    Err(code.because(format!("{} belongs to the branch `{branch}`, which is not checked out here", session.history.id)))
}

/// What the caller asks for, if the plan has recorded something else.
pub async fn unrecorded_choice(session: &mut Session) -> Result<Option<String>> {
    let Some(opening) = &session.history.opening else { return Ok(None) };
    if let Some((asked, recorded)) = session.settings.spec.as_ref().zip(opening.spec.as_ref())
        && asked != recorded
    {
        return Ok(Some(format!("the spec {recorded}, so {asked} cannot take effect")));
    }
    if let Some(asked) = session.settings.base.clone()
        && let Some(now) = tree::present(session).await?
    {
        let base = base::chosen(session, &now.commit).await?;
        if base.commit != now.base.commit && base.revisions != now.base.revisions {
            return Ok(Some(format!("the base {}, so {asked} cannot take effect", now.base.name())));
        }
    }
    Ok(None)
}

pub async fn require_recorded_choices(session: &mut Session) -> Result<()> {
    match unrecorded_choice(session).await? {
        Some(conflict) => refuse!(AlreadyRecorded, "{} was opened with {conflict}", session.history.id),
        None => Ok(()),
    }
}

/// A base decides which commits are reviewed at all.
pub fn require_persons_base(session: &Session) -> Result<()> {
    if session.call.caller != Caller::Person && session.settings.base.is_some() {
        refuse!(CallerRefused, "only a person can choose a plan's base, and this is an agent's shell");
    }
    Ok(())
}

/// The branch that is checked out, if this plan is about it.
pub fn own_branch(session: &Session) -> Option<String> {
    if session.history.delivered.is_some() || selection::owed(session).is_some() {
        return None;
    } else if session.call.selection.is_some() {
        return session.call.branch.clone();
    }
    let first = plan_id(&session.history.id).ok()?.first;
    session.call.branch.clone().filter(|branch| branch_plan(branch) == first)
}

/// The branch that is checked out, if a plan with a name of its own is about the work there.
pub fn borrowed_branch(session: &Session) -> Option<String> {
    session.call.branch.clone().filter(|_| session.call.selection.is_none() && own_branch(session).is_none())
}

fn is_detached_plan(session: &Session) -> bool {
    let root = session.settings.workspace.as_ref().map(|workspace| &workspace.root);
    session.call.branch.is_none() && root.is_some_and(|root| detached_plan(root) == *session.history.id)
}

pub async fn describe(session: &mut Session) -> Result<Opening> {
    let asked = session.settings.workspace.as_ref().and(session.settings.spec.clone());
    let spec = asked.or_else(|| tree::spec_path(session));
    if let (Some(path), None) = (&spec, selection::owed(session))
        && host::read_text(session, path, Source::Disk).await?.is_none()
    {
        refuse!(ConfigurationInvalid, "the spec {path} does not exist");
    }
    let base = tree::present(session).await?.map(|now| now.base);
    let is_base_lowered = base.as_ref().is_some_and(|base| base.is_lowered);
    let (base, base_commit) = base.map(|base| (base.revisions, base.commit)).unzip();
    let gates =
        if session.call.intent.extent.is_run() { planned::required(session) } else { session.settings.gates.clone() };
    let follows_unapproved = match (&session.settings.follows, &session.settings.base) {
        (Some(followed), _) => (!followed.passes).then(|| followed.plan.clone()),
        // A successor starts where its predecessor did, unless a person says otherwise.
        (None, None) => session.history.opening.as_ref().and_then(|opening| opening.follows_unapproved.clone()),
        (None, Some(_)) => None,
    };
    Ok(Opening {
        follows_unapproved,
        base: base.unwrap_or_default(),
        base_commit,
        is_base_lowered,
        spec,
        gates,
        selection: session.call.selection.clone(),
        branch: own_branch(session),
        ..Opening::default()
    })
}

pub async fn record_opening(session: &mut Session, pipeline_id: Option<String>, opening: Opening) -> Result<()> {
    let random = session.unguessable();
    let own_id = || format!("{:.60}-{:.12}", session.history.id.replace('+', "-"), random);
    session.history.pipeline_id = Some(pipeline_id.unwrap_or_else(own_id));
    session.record_for_plan(PlanEvent::Opened(Some(opening.into())))?;
    // Stored by itself, so that a history which lacks its head has spent nothing.
    host::perform(session, Action::Proceed).await
}

/// The critic reviews the spec, and a fix starts from its findings, so neither needs a change.
pub async fn present_is_worth_reviewing(session: &mut Session, gate: Gate) -> Result<bool> {
    Ok(gate == Gate::Critic
        || *selection::work(session) == Work::Backlog
        || tree::present_listing(session).await?.is_none_or(|listing| !listing.included.is_empty()))
}

pub async fn require_change(session: &mut Session, gate: Gate) -> Flow<()> {
    if present_is_worth_reviewing(session, gate).await? {
        return Ok(());
    }
    if let Some(now) = tree::present(session).await? {
        session.news.note(format!("Nothing differs from the base, {}.", now.base.name()));
    }
    Err(Halt::NothingToReview)
}
