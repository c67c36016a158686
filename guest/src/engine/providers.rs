//! Whether a dispatch may start, and on which provider: the ceilings, and the limits that other plans have met.

use std::rc::Rc;

use super::session::{Flow, Halt, Session};
use super::{holds, host, opening};
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::detail::{Launch, Route};
use crate::history::row::Identity;
use crate::settings::Provider;
use crate::wit::{Action, Gate, Outlook, ProviderLimit, Reply, Role};

/// For a quota that states no reset. It outlasts a night's run; a resume that succeeds ends it sooner.
const UNSTATED_LIMIT_MS: u64 = 12 * 60 * 60 * 1000;

/// The route of the dispatch's next attempt. `None` if it is held, since every provider is spent.
pub async fn choose(session: &mut Session, identity: &Identity) -> Flow<Option<Route>> {
    let (gate, role) = (identity.gate, identity.step.role());
    loop {
        let outlook = look_ahead(session).await;
        match &session.history.gate(gate).open {
            Some(dispatch) if dispatch.route.is_some() => return Ok(dispatch.route.clone()),
            Some(_) => {}
            None => require_room(session, &outlook, session.now().unix_ms)?,
        }
        let provider = best(session, gate, role)?;
        let Some(limit) = known_limit(session, &provider) else {
            note_detour(session, gate, role, &provider)?;
            return Ok(Some(provider.route()));
        };
        match limit.retry_at(session.now(), session.settings.wait_ms_max) {
            Some(at) => {
                require_room(session, &outlook, at)?;
                host::sleep_until(session, at).await?;
            }
            None if person_insists(session, gate) => return Ok(Some(provider.route())),
            None => {
                opening::take_over(session).await?;
                holds::for_failure(session, identity, &limit, role, &provider.name)?;
                return Ok(None);
            }
        }
    }
}

/// Asks the host, and remembers the limits. A host that keeps none has no ceiling either.
pub async fn look_ahead(session: &mut Session) -> Outlook {
    if session.settings.workspace.is_some()
        && let Reply::Foreseen(outlook) = session.ask(Action::Outlook).await
    {
        session.limits.clone_from(&outlook.limits);
        return outlook;
    }
    Outlook { limits: Vec::new(), funds_usd: None, until: None }
}

/// Stops the run if a dispatch that starts at this time would be past a ceiling.
fn require_room(session: &mut Session, outlook: &Outlook, start_ms: u64) -> Flow<()> {
    let ceiling = match outlook {
        Outlook { funds_usd: Some(funds), .. } if *funds <= 0.0 => "cost",
        Outlook { until: Some(until), .. } if *until <= start_ms => "time",
        _ => return Ok(()),
    };
    session.news.note(format!("The ceiling on {ceiling} keeps the next step from starting."));
    Err(Halt::Ceiling)
}

/// The first provider that is not known to be spent, else the one whose limit lifts first.
pub fn best(session: &Session, gate: Gate, role: Role) -> Result<Rc<Provider>> {
    let settings = session.settings.gate(gate);
    let free_at = |provider: &&Rc<Provider>| known_limit(session, provider).map(|it| it.reset_at.unwrap_or(u64::MAX));
    settings.candidates(role).into_iter().min_by_key(free_at).cloned().map_or_else(|| settings.primary(role), Ok)
}

/// How a run of this provider would fail, as of the last `look_ahead`.
pub fn known_limit(session: &Session, provider: &Provider) -> Option<Failure> {
    let is_standing = |limit: &&ProviderLimit| limit.until > session.now().unix_ms && limit.key == provider.limit_key();
    let limit = session.limits.iter().find(is_standing)?;
    let reason = format!("it was not started, since an earlier run was told: {}", limit.reason);
    Some(Failure {
        reset_at: limit.is_stated.then_some(limit.until),
        ..Failure::new(Cause::Quota, reason, session.now())
    })
}

/// Whoever resumes a hold or opens a successor may just have added credit.
pub fn person_insists(session: &Session, gate: Gate) -> bool {
    let is_resumed = session.history.gate(gate).open.as_ref().is_some_and(|dispatch| dispatch.attempt.generation > 0);
    is_resumed || (session.call.renews_plan && !session.settings.is_disposable())
}

fn note_detour(session: &mut Session, gate: Gate, role: Role, chosen: &Provider) -> Result<()> {
    let first = session.settings.gate(gate).primary(role)?;
    if first.name != chosen.name {
        session.news.note(format!("The {role} {} is out of quota, so {} took its place.", first.name, chosen.name));
    }
    Ok(())
}

/// Has the host remember a limit that a run met, or forget one that it got past.
pub async fn learn(session: &mut Session, launch: &Launch, failure: Option<&Failure>) -> Result<()> {
    let provider = session.settings.providers.named(&launch.route.provider)?;
    let (reason, until, is_stated) = match failure {
        Some(Failure { cause, reason, reset_at: Some(reset_at), .. }) if cause.is_limit() => {
            (reason.clone(), *reset_at, true)
        }
        Some(Failure { cause: Cause::Quota, reason, at, .. }) => {
            (reason.clone(), at.saturating_add(UNSTATED_LIMIT_MS), false)
        }
        None if known_limit(session, &provider).is_some() => (String::new(), 0, false),
        _ => return Ok(()),
    };
    if session.settings.workspace.is_some() {
        // If it cannot be kept, the next plan only pays for one launch.
        session.ask(Action::NoteLimit(ProviderLimit { key: provider.limit_key(), reason, until, is_stated })).await;
    }
    Ok(())
}
