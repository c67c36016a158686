//! Ordinary work: one attempt, and then a retry or the fallback, never both.

use super::config_trust::require_trusted_commit;
use super::replies::AttemptResult;
use super::session::{Flow, Halt, Session, halted};
use super::{fence, host, job, obeyed_files, sandbox, status, tree};
use crate::error::{Result, refuse};
use crate::failure::{Cause, Failure};
use crate::history::detail::Launch;
use crate::jobs::{self, JobSpec};
use crate::prompt::Prompt;
use crate::settings::Provider;
use crate::wit::{Caller, Ending, ExecOrder, Hold, Moment, Outcome, Resume, Role, Status, Usage};

pub async fn run(session: &mut Session, order: ExecOrder) -> Result<Outcome> {
    if order.resume.is_some() {
        session.call.caller.require_person()?;
    }
    let fallback = order.fallback.as_ref().map(|name| session.settings.providers.named(name)).transpose()?;
    let provider = session.settings.providers.named(&order.provider)?;
    order.limits.check("the task")?;
    order.resume.as_ref().map_or(Ok(()), Resume::require_confirmation)?;
    if order.task.trim().is_empty() {
        refuse!(ConfigurationInvalid, "the task is empty");
    }
    require_trusted_commit(session).await?;
    let mut outcome = Outcome { gates: Vec::new(), ..status::summary(session) };
    let result = work(session, &order, &provider, fallback.as_deref(), &mut outcome).await;
    halted(Outcome { launched: session.news.launched, notes: session.news.notes(), ..outcome }, result)
}

async fn work(
    session: &mut Session,
    order: &ExecOrder,
    first: &Provider,
    fallback: Option<&Provider>,
    outcome: &mut Outcome,
) -> Flow<()> {
    let mut provider = first;
    let mut result = work_once(session, order, provider, 0, &mut outcome.usage).await?;
    if let Err(failure) = &result {
        let retry_at = failure.retry_at(session.now(), session.settings.wait_ms_max);
        // Another provider has limits of its own. Any other fault needs mending, not hiding.
        let is_limit = failure.cause.is_limit() && failure.fenced.is_empty();
        let second_attempt = match (fallback, retry_at) {
            (Some(fallback), _) if retry_at.is_some() || is_limit => Some((fallback, session.now().unix_ms)),
            (_, Some(at)) => Some((provider, at)),
            (_, None) => None,
        };
        if let Some((next, at)) = second_attempt {
            session.news.note(failure.explain(Role::Worker, &provider.name));
            host::sleep_until(session, at).await?;
            provider = next;
            result = work_once(session, order, provider, 1, &mut outcome.usage).await?;
        }
    }
    match result {
        Ok(reply) => outcome.reply = Some(reply),
        Err(failure) => {
            outcome.status = Status::Held;
            let hold = Hold {
                id: (session.call.caller == Caller::Person).then(|| session.new_hold_id().into()),
                kind: failure.hold_kind(Role::Worker),
                gate: None,
                step: None,
                reason: failure.explain(Role::Worker, &provider.name),
                reset_at: failure.reset_at,
                spent_provider: failure.cause.is_limit().then(|| provider.name.clone()),
                paths: failure.fenced,
                is_portable: false,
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
    order: &ExecOrder,
    provider: &Provider,
    ordinal: u8,
    usage: &mut Usage,
) -> Flow<AttemptResult<String>> {
    let isolated = session.settings.is_isolated();
    let launch = Launch {
        token: session.new_token(),
        role: Role::Worker,
        route: provider.route(),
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
        purpose: None,
        branch: None,
        parts: None,
        part: None,
    };
    let answer = order.resume.as_ref().and_then(|resume| resume.answer.as_ref());
    let text = answer.map_or_else(|| order.task.clone(), |answer| format!("{}\n\n{answer}", order.task));
    let spec = JobSpec {
        token: launch.token.clone(),
        role: launch.role,
        model: provider.model.as_deref(),
        place: None,
        ordinal,
        limits: order.limits,
        prompt: Prompt { text, attachment: None },
        base_settings: obeyed_files::base_settings(session, &launch).await?,
        sandbox: launch.sandbox(),
    };
    let job = jobs::job(&session.settings, provider, spec);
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
    match (Failure::of(&ending, now), ending.exit_code, ending.stop) {
        (Some(failure), ..) => Err(failure),
        (None, Some(code @ 1..), None) => {
            Err(Failure::new(Cause::Transient, format!("it exited with code {code}"), now))
        }
        (None, ..) => Ok(ending.reply),
    }
}
