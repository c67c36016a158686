//! Ordinary work: one attempt, and then a retry or the fallback, never both.

use super::config_trust::require_trusted_configuration;
use super::goals::{halted, require_confirmation};
use super::replies::AttemptResult;
use super::session::{Flow, Halt, Session};
use super::{fence, host, job, obeyed_files, sandbox, status, tree};
use crate::error::{Result, refuse};
use crate::failure::{Cause, Failure};
use crate::history::detail::Launch;
use crate::prompt::Prompt;
use crate::providers::{self, JobSpec};
use crate::wit::{Caller, Ending, Errand, Hold, Moment, Outcome, Role, Status, Usage};

pub async fn run(session: &mut Session, mut request: Errand) -> Result<Outcome> {
    request.fallback.iter_mut().chain([&mut request.provider]).for_each(|name| name.make_ascii_lowercase());
    for name in request.fallback.iter().chain([&request.provider]) {
        session.settings.provider(name)?;
    }
    request.limits.check("the task")?;
    request.resume.as_ref().map_or(Ok(()), require_confirmation)?;
    if request.task.trim().is_empty() {
        refuse!(ConfigurationInvalid, "the task is empty");
    }
    require_trusted_configuration(session).await?;
    let mut outcome = Outcome { gates: Vec::new(), ..status::summary(session) };
    let result = work(session, &request, &mut outcome).await;
    halted(Outcome { launched: session.launched, notes: session.notes.clone(), ..outcome }, result)
}

async fn work(session: &mut Session, request: &Errand, outcome: &mut Outcome) -> Flow<()> {
    let mut provider = &request.provider;
    let mut result = work_once(session, request, provider, 0, &mut outcome.usage).await?;
    if let Err(failure) = &result {
        let retry_at = failure.retry_at(session.now(), session.settings.wait_ms_max());
        // Another provider has limits of its own. Any other fault needs mending, not hiding.
        let is_limit = matches!(failure.cause, Cause::Quota | Cause::RateLimit) && failure.fenced.is_empty();
        let second_attempt = match (&request.fallback, retry_at) {
            (Some(fallback), _) if retry_at.is_some() || is_limit => Some((fallback, session.now().unix_ms)),
            (_, Some(at)) => Some((provider, at)),
            (_, None) => None,
        };
        if let Some((next, at)) = second_attempt {
            session.note(failure.explain(Role::Worker, provider));
            host::sleep_until(session, at).await?;
            provider = next;
            result = work_once(session, request, provider, 1, &mut outcome.usage).await?;
        }
    }
    match result {
        Ok(reply) => outcome.reply = Some(reply),
        Err(failure) => {
            outcome.status = Status::Held;
            let hold = Hold {
                id: Some(format!("hold-{}", session.unguessable())).filter(|_| session.caller == Caller::Person),
                kind: failure.hold_kind(Role::Worker),
                gate: None,
                step: None,
                reason: failure.explain(Role::Worker, provider),
                reset_at: failure.reset_at,
                paths: failure.fenced,
            };
            let now = session.now();
            session.history.journal.note_exec_hold(&hold, outcome.usage, now);
            outcome.hold = Some(hold);
        }
    }
    Ok(())
}

async fn work_once(
    session: &mut Session,
    request: &Errand,
    provider: &str,
    ordinal: u8,
    usage: &mut Usage,
) -> Flow<AttemptResult<String>> {
    let isolated = session.settings.is_isolated();
    let launch = Launch {
        token: session.unguessable(),
        role: Role::Worker,
        route: session.settings.route(provider)?,
        subject: if isolated { tree::subject(session).await? } else { None },
        left_out: Vec::new(),
        verification: None,
        guarded: fence::audit(session).await?,
        artifact: None,
        read_only: false,
        isolated,
        occasion: None,
        obeyed: Vec::new(),
        slip: None,
    };
    let answer = request.resume.as_ref().and_then(|resume| resume.answer.as_ref());
    let text = answer.map_or_else(|| request.task.clone(), |answer| format!("{}\n\n{answer}", request.task));
    let order = JobSpec {
        token: launch.token.clone(),
        role: launch.role,
        route: &launch.route,
        place: None,
        ordinal,
        limits: request.limits,
        prompt: Prompt { text, attachment: None },
        base_settings: obeyed_files::base_settings(session, &launch).await?,
        tree: launch.subject.as_ref().map(|subject| subject.tree.as_str()),
    };
    let job = providers::job(&session.settings, &session.settings.provider(provider)?, order);
    let reply = job::run(session, job, None).await?.and_then(|ending| {
        *usage = usage.plus(ending.usage);
        reply_in(ending, session.now())
    });
    let reply = fence::around_edits(session, &launch, reply.as_ref().err().cloned()).await?.and(reply);
    match &reply {
        Err(failure) if sandbox::keep_if_useful(session, &launch, failure).await? => {}
        _ => sandbox::discard(session, &launch).await?,
    }
    match reply {
        Err(failure) if failure.cause == Cause::Aborted => Err(Halt::Aborted),
        reply => Ok(reply),
    }
}

fn reply_in(ending: Ending, now: Moment) -> AttemptResult<String> {
    match (Failure::of(&ending, now), ending.exit_code.filter(|_| ending.stop.is_none())) {
        (Some(failure), _) => Err(failure),
        (None, Some(code @ 1..)) => Err(Failure::new(Cause::Crash, format!("it exited with code {code}"), now)),
        (None, _) => Ok(ending.reply),
    }
}
