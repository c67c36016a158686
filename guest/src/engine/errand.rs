//! Ordinary work: one attempt, and then a retry or the fallback, never both.

use super::confinement;
use super::goals::{halted, require_confirmation};
use super::hearing::Heard;
use super::session::{Flow, Halt, Session};
use super::trust::require_trusted_configuration;
use crate::error::{Result, refuse};
use crate::failure::{Cause, Failure};
use crate::history::detail::Launch;
use crate::prompt::Prompt;
use crate::providers::{self, Order};
use crate::wit::{Caller, Ending, Errand, Hold, Moment, Outcome, Role, Status, Usage};

impl Session {
    pub async fn errand(&mut self, mut request: Errand) -> Result<Outcome> {
        request.fallback.iter_mut().chain([&mut request.provider]).for_each(|name| name.make_ascii_lowercase());
        for name in request.fallback.iter().chain([&request.provider]) {
            self.settings.provider(name)?;
        }
        request.limits.check("the task")?;
        request.resume.as_ref().map_or(Ok(()), require_confirmation)?;
        if request.task.trim().is_empty() {
            refuse!(ConfigurationInvalid, "the task is empty");
        }
        require_trusted_configuration(self).await?;
        let mut outcome = Outcome { gates: Vec::new(), ..self.summary() };
        let result = self.work(&request, &mut outcome).await;
        halted(Outcome { launched: self.launched, notes: self.notes.clone(), ..outcome }, result)
    }

    async fn work(&mut self, request: &Errand, outcome: &mut Outcome) -> Flow<()> {
        let mut provider = &request.provider;
        let mut heard = self.work_once(request, provider, 0, &mut outcome.usage).await?;
        if let Err(failure) = &heard {
            let retry_at = failure.retry_at(self.now(), self.settings.wait_ms_max());
            // Another provider has limits of its own. Any other fault needs mending, not hiding.
            let is_limit = matches!(failure.cause, Cause::Quota | Cause::RateLimit) && failure.fenced.is_empty();
            let fallback = request.fallback.as_ref().filter(|_| retry_at.is_some() || is_limit);
            if let Some(at) = fallback.map(|_| 0).or(retry_at) {
                self.note(failure.explain(Role::Worker, provider));
                self.sleep_until(at).await?;
                provider = fallback.unwrap_or(provider);
                heard = self.work_once(request, provider, 1, &mut outcome.usage).await?;
            }
        }
        match heard {
            Ok(reply) => outcome.reply = Some(reply),
            Err(failure) => {
                outcome.status = Status::Held;
                let hold = Hold {
                    id: Some(format!("hold-{}", self.unguessable())).filter(|_| self.caller == Caller::Person),
                    kind: failure.hold_kind(Role::Worker),
                    gate: None,
                    step: None,
                    reason: failure.explain(Role::Worker, provider),
                    reset_at: failure.reset_at,
                    paths: failure.fenced,
                };
                let now = self.now();
                self.history.journal.note_errand_hold(&hold, outcome.usage, now);
                outcome.hold = Some(hold);
            }
        }
        Ok(())
    }

    async fn work_once(
        &mut self,
        request: &Errand,
        provider: &str,
        ordinal: u8,
        usage: &mut Usage,
    ) -> Flow<Heard<String>> {
        let isolated = self.settings.is_isolated();
        let launch = Launch {
            token: self.unguessable(),
            role: Role::Worker,
            route: self.settings.route(provider)?,
            subject: if isolated { self.subject().await? } else { None },
            left_out: Vec::new(),
            verification: None,
            guarded: self.audit().await?,
            artifact: None,
            read_only: false,
            isolated,
            occasion: None,
            obeyed: Vec::new(),
            slip: None,
        };
        let answer = request.resume.as_ref().and_then(|resume| resume.answer.as_ref());
        let text = answer.map_or_else(|| request.task.clone(), |answer| format!("{}\n\n{answer}", request.task));
        let order = Order {
            token: launch.token.clone(),
            role: launch.role,
            route: &launch.route,
            place: None,
            ordinal,
            limits: request.limits,
            prompt: Prompt { text, attachment: None },
            base_settings: confinement::base_settings(self, &launch).await?,
            tree: launch.subject.as_ref().map(|subject| subject.tree.as_str()),
        };
        self.prepare(providers::job(&self.settings, &self.settings.provider(provider)?, order)).await?;
        let reply = match self.start(&launch.token, launch.role, None).await {
            Ok(()) => {
                let ending = self.ending_of(&launch.token).await?;
                *usage = usage.plus(ending.usage);
                reply_in(ending, self.now())
            }
            Err(failure) => Err(failure),
        };
        let reply = self.fence_edits(&launch, reply.as_ref().err().cloned()).await?.and(reply);
        match &reply {
            Err(failure) if self.keep_sandbox_if_useful(&launch, failure).await? => {}
            _ => self.discard_sandbox(&launch).await?,
        }
        match reply {
            Err(failure) if failure.cause == Cause::Aborted => Err(Halt::Aborted),
            reply => Ok(reply),
        }
    }
}

fn reply_in(ending: Ending, now: Moment) -> Heard<String> {
    match (Failure::of(&ending, now), ending.exit_code.filter(|_| ending.stop.is_none())) {
        (Some(failure), _) => Err(failure),
        (None, Some(code @ 1..)) => Err(Failure::new(Cause::Crash, format!("it exited with code {code}"), now)),
        (None, _) => Ok(ending.reply),
    }
}
