//! Gathers what the agents of a dispatch are told, and makes a job of it.

use std::rc::Rc;

use super::host::failed;
use super::session::Session;
use super::{conventions, diffs, dismissals, obeyed_files, selection, tree, verify};
use crate::error::Result;
use crate::history::detail::{Launch, Subject};
use crate::history::row::Identity;
use crate::jobs::{self, JobSpec, Place};
use crate::prompt::{self, Diffs, Prompt, PromptContext, Purpose};
use crate::text::clip;
use crate::wit::{Action, FindingState, Job, Part, Reply, Role, Span};

/// More than any prompt shows, so that a secret at that cut is still whole when it is masked.
const MESSAGE_CHARS_KEPT: usize = 50_000;

/// The change and the findings come from the launch and the rows, so an adopting session gets the same.
pub async fn gather(session: &mut Session, identity: &Identity, launch: &Launch) -> Result<PromptContext> {
    let Identity { gate, step, .. } = *identity;
    let (mut diffs, mut rules) = (Diffs::default(), Rc::default());
    if let Some(subject) = &launch.subject {
        diffs = diffs::gather(session, gate, step, subject).await?;
        rules = Rc::clone(&conventions::of(session, &subject.base_commit, &subject.tree).await?.rules);
    }
    let (purpose, spec) = (purpose(session, launch).await?, tree::spec(session).await?);
    let (log, settings) = (session.history.gate(gate), session.settings.gate(gate));
    let dismissed = dismissals::worth_telling(session, gate, diffs.change.as_deref());
    let findings: Vec<_> = log.tracker.open().cloned().collect();
    let is_agents_review =
        launch.role == Role::Reviewer && session.settings.providers.named(&launch.route.provider)?.format.is_agent();
    let reading = if is_agents_review { diffs.for_review(&findings) } else { Default::default() };
    Ok(PromptContext {
        gate,
        step,
        block_at: settings.block_at,
        rules,
        purpose,
        spec: spec.map(|(path, text)| (path, session.secrets.mask(&text))),
        parts: prompt::split(reading.passages, settings.part_bytes_max)?,
        rest: reading.rest,
        diffs,
        findings,
        dismissed,
        archived: log
            .tracker
            .all()
            .iter()
            .filter(|finding| finding.standing() == FindingState::Archived)
            .cloned()
            .collect(),
        checks: verify::checks(session, gate, launch),
        reported: Vec::new(),
        task: session.call.intent.instructions.clone(),
        answer: log.open.as_ref().and_then(|dispatch| dispatch.answer.clone()),
    })
}

async fn purpose(session: &mut Session, launch: &Launch) -> Result<Purpose> {
    let commit_messages = match &launch.subject {
        Some(subject) => commit_messages(session, subject).await?,
        None => Rc::default(),
    };
    let masked = |text: &String| session.secrets.mask(text);
    Ok(Purpose {
        branch: session.call.branch.as_ref().filter(|_| selection::owed(session).is_none()).map(masked),
        task: launch.purpose.clone(),
        request: session.call.intent.words.clone(),
        last_message: session.call.intent.last_message.clone(),
        commit_messages: commit_messages.iter().map(masked).collect(),
    })
}

async fn commit_messages(session: &mut Session, subject: &Subject) -> Result<Rc<Vec<String>>> {
    let span = Span { before: subject.base_commit.to_string(), after: subject.commit.to_string() };
    if span.before == span.after {
        return Ok(Rc::default());
    } else if let Some(known) = session.worktree.commit_messages.recall(&span) {
        return Ok(known);
    }
    match session.ask(Action::Log(span.clone())).await {
        Reply::Logged(messages) => {
            let kept = messages.iter().map(|message| clip(message, MESSAGE_CHARS_KEPT)).collect();
            Ok(session.worktree.commit_messages.remember(span, kept))
        }
        other => Err(failed(other)),
    }
}

pub fn prompt(session: &Session, launch: &Launch, context: &PromptContext) -> Result<Prompt> {
    let exchange = session.settings.workspace.as_ref().map_or("", |workspace| &workspace.exchange);
    Ok(context.prompt(launch, session.settings.providers.named(&launch.route.provider)?.format, exchange))
}

pub async fn job(session: &mut Session, launch: &Launch, context: &PromptContext, ordinal: u8) -> Result<Job> {
    let base_settings = obeyed_files::base_settings(session, launch).await?;
    let part = launch.part.as_ref().map(|part| Part { number: part.number, count: part.count });
    let spec = JobSpec {
        token: launch.token.clone(),
        role: launch.role,
        model: launch.route.model.as_deref(),
        place: Some(Place { plan: &session.history.id, gate: context.gate, step: context.step, part }),
        ordinal,
        limits: session.settings.gate(context.gate).limits,
        prompt: prompt(session, launch, context)?,
        base_settings,
        sandbox: launch.sandbox(),
    };
    Ok(jobs::job(&session.settings, &*session.settings.providers.named(&launch.route.provider)?, spec))
}
