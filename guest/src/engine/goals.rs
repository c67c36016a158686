//! What each goal does, and who may ask for it.

use super::approval;
use super::session::{Flow, Halt, Session};
use super::trust::require_trusted_configuration;
use crate::change::{Omitted, stays_inside};
use crate::error::{Result, refuse};
use crate::history::detail::{Detail, Intent};
use crate::history::row::{Identity, Kind};
use crate::names::is_pipeline_id;
use crate::text::printable;
use crate::wit::{
    self, Admission, Caller, Context, Correction, ErrorCode, Gate, Goal, Outcome, Resume, Role, Run, Status,
};
use crate::words::Word;

/// Tasks and answers are stored in rows.
const TEXT_BYTES_MAX: usize = 1 << 20;

impl Session {
    pub async fn pursue(&mut self, goal: Goal, context: Context, branch: Option<String>) -> Result<Outcome> {
        self.branch = branch;
        if matches!(goal, Goal::Errand(_)) != self.history.id.is_empty() {
            refuse!(OutOfOrder, "an errand, and only an errand, runs on a plan with an empty id");
        }
        self.check_caller(&goal)?;
        let pipeline_id = self.check_context(context)?;
        if !matches!(goal, Goal::Run(_)) {
            self.history.intact()?;
        }
        if matches!(goal, Goal::Open | Goal::Run(_) | Goal::Dispatch(_) | Goal::Resume(_) | Goal::Errand(_)) {
            self.settings.check()?;
        }
        if !matches!(goal, Goal::Status | Goal::Check | Goal::Open | Goal::Run(_) | Goal::Errand(_)) {
            self.require_open()?;
        }
        match goal {
            Goal::Status | Goal::Check => {
                self.require_history()?;
                let outcome = self.report().await?;
                let is_unproved = goal == Goal::Check && outcome.status == Status::Approved && !outcome.mergeable;
                return Ok(Outcome { status: if is_unproved { Status::Stale } else { outcome.status }, ..outcome });
            }
            Goal::Open => {
                require_trusted_configuration(self).await?;
                self.require_recorded_choices().await?;
                self.open(pipeline_id).await?;
            }
            Goal::Run(run) => {
                let result = self.run(run, pipeline_id).await;
                return self.report_run(result).await;
            }
            Goal::Dispatch(dispatch) => {
                let identity = self.admit(dispatch)?;
                require_trusted_configuration(self).await?;
                return self.dispatch_once(&identity).await;
            }
            Goal::Resume(resume) => return self.resume(resume).await,
            Goal::Errand(errand) => return self.errand(errand).await,
            Goal::Recover(apply) => self.recover(apply).await?,
            Goal::Restore(apply) => self.restore(apply).await?,
            Goal::Note(note) => self.record_note(&note).await?,
        }
        Ok(self.summary())
    }

    fn check_caller(&self, goal: &Goal) -> Result<()> {
        match (self.caller, goal) {
            (_, Goal::Errand(errand)) if errand.resume.is_none() => Ok(()),
            (_, Goal::Status | Goal::Check) | (Caller::HostAgent, Goal::Open | Goal::Run(_) | Goal::Dispatch(_)) => {
                Ok(())
            }
            (Caller::Child, _) => {
                refuse!(CallerRefused, "an agent that a review started cannot start, resume or change a review")
            }
            (caller, _) => require_person(caller),
        }
    }

    /// Returns the pipeline id that the caller is bound to, if any.
    fn check_context(&self, Context { argument, running_pi, pidex }: Context) -> Result<Option<String>> {
        let named = [argument, running_pi, pidex]
            .into_iter()
            .flatten()
            .map(|id| id.trim().to_owned())
            .find(|id| !id.is_empty());
        match (&named, &self.history.pipeline_id) {
            (Some(named), _) if !is_pipeline_id(named) => refuse!(
                IdentityInvalid,
                "`{named}` is not a pipeline id: use up to 160 letters, digits, `.`, `_` and `-`"
            ),
            (Some(named), Some(recorded)) if named != recorded => {
                refuse!(ContextMismatch, "{} belongs to the pipeline `{recorded}`, not to `{named}`", self.history.id)
            }
            _ => Ok(named),
        }
    }

    fn require_history(&self) -> Result<()> {
        if self.history.pipeline_id.is_none() {
            refuse!(AuthorityNotFound, "{} has not been opened in this project", self.history.id);
        }
        Ok(())
    }

    pub fn require_open(&self) -> Result<()> {
        self.require_history()?;
        match &self.history.successor {
            Some(successor) => {
                refuse!(HistoryInvalid, "{} was closed for {successor}, which has not been opened", self.history.id)
            }
            None if self.history.ended => refuse!(
                AuthorityNotFound,
                "PIDEX ended the pipeline of {}, and it has not been opened again",
                self.history.id
            ),
            None => Ok(()),
        }
    }

    async fn run(&mut self, run: Run, pipeline_id: Option<String>) -> Flow<()> {
        let Run { gates, correction, succession, occasion, words, own_commits, done } = run;
        let asked = if gates.is_empty() { self.planned_gates(false) } else { gates };
        let gates = Gate::ALL.iter().copied().filter(|gate| asked.contains(gate)).collect();
        let (author_corrects, words) = (correction != Correction::Agent, bounded(words, "prompt")?);
        self.intent = Intent { gates, author_corrects, done, words, ..Intent::default() };
        (self.correction, self.occasion, self.own_commits) = (correction, occasion, own_commits);

        if let Some(newer) = self.history.damage.clone().filter(|damage| damage.code == ErrorCode::HistoryTooNew) {
            return Err(newer.into());
        }
        require_trusted_configuration(self).await?;
        for gate in self.intent.gates.clone() {
            if gate == Gate::Critic
                && self.history.gate(gate).ending.is_none()
                && self.settings.workspace.is_some()
                && self.spec_path().is_none()
            {
                return Err(ErrorCode::ConfigurationInvalid
                    .because("the critic gate reviews a plan document, and no `spec` names one")
                    .into());
            }
            if !self.history.gate(gate).is_touched() && self.present_is_worth_reviewing(gate).await? {
                self.settings.primary_route(gate, Role::Reviewer)?;
            }
        }
        self.succeed_if_due(succession).await?;
        if let Some(new) =
            self.history.pipeline_id.clone().filter(|new| pipeline_id.as_ref().is_some_and(|named| named != new))
        {
            self.note(format!("The successor has a pipeline id of its own. From now on, name `{new}` or none."));
        }
        if self.history.pipeline_id.is_none() || self.history.ended {
            self.present().await?.map_or(Ok(()), |now| now.require_no_merge())?;
            self.require_change(self.intent.gates[0]).await?;
            self.open(pipeline_id).await?;
        }
        self.require_recorded_choices().await?;
        self.replenish_archive().await;
        self.run_gates().await
    }

    async fn run_gates(&mut self) -> Flow<()> {
        for gate in self.intent.gates.clone() {
            loop {
                let log = self.history.gate(gate);
                log.damage.clone().map_or(Ok(()), Err)?;
                if log.hold().is_some() {
                    return Ok(());
                }
                let Some(step) = log.step() else { break };
                let under_way = log.open.as_ref().map(|dispatch| dispatch.identity.clone());
                let identity = under_way.map_or_else(|| self.identity(gate, step, None, None), Ok)?;
                self.drive(&identity).await?;
            }
        }
        Ok(())
    }

    fn identity(
        &self,
        gate: Gate,
        step: wit::Step,
        family: Option<&str>,
        attempt_id: Option<&str>,
    ) -> Result<Identity> {
        // A pipeline id may be longer than a family, and may start with a dash.
        let pipeline_id = self.history.pipeline_id.as_deref().unwrap_or_default().trim_start_matches(['.', '_', '-']);
        let default_family =
            if pipeline_id.is_empty() { "run" } else { &pipeline_id[..pipeline_id.floor_char_boundary(80)] };
        Identity::new(family.unwrap_or(default_family), gate, step, attempt_id).ok_or_else(|| {
            ErrorCode::IdentityInvalid.because("a run family or attempt id starts with a letter or digit, and has up to 80 letters, digits, `.`, `_` and `-`")
        })
    }

    /// The identity of a dispatch that may be run, continued or repeated.
    fn admit(&mut self, dispatch: wit::Dispatch) -> Result<Identity> {
        let wit::Dispatch { gate, step, run_family, attempt_id, task, artifact, done } = dispatch;
        let artifact = artifact.map(|path| path.trim_start_matches("./").to_owned());
        if artifact.as_deref().is_some_and(|path| !stays_inside(path) || self.settings.workspace.is_none()) {
            refuse!(ConfigurationInvalid, "the artifact must be a relative path inside the project");
        }
        self.intent = Intent { done, task: bounded(task, "task")?, artifact, ..Intent::default() };

        let log = self.history.gate(gate);
        log.damage.clone().map_or(Ok(()), Err)?;
        let mut dispatches =
            log.finished.iter().map(|finished| &finished.dispatch).chain(&log.open).map(|dispatch| &dispatch.identity);
        let recorded = dispatches.find(|identity| identity.step == step);
        let asked = self.identity(gate, step, run_family.as_deref(), attempt_id.as_deref())?;
        let identity = match recorded {
            Some(recorded) if run_family.is_none() && attempt_id.is_none() => recorded.clone(),
            _ => asked,
        };
        let is_repeat = recorded == Some(&identity);
        match (log.admit(&identity), log.step()) {
            (Admission::Approved | Admission::Closed | Admission::Salvaged, _) => Ok(identity),
            (Admission::Held, _) if !is_repeat => Ok(self.dispatch(gate)?.identity.clone()),
            (Admission::Allowed, _) => Ok(identity),
            _ if is_repeat => Ok(identity),
            _ if recorded.is_some() => {
                refuse!(DispatchDenied, "{step} of the {gate} gate belongs to another run family or attempt id")
            }
            (_, due) => refuse!(DispatchDenied, "{step} is not due at the {gate} gate; {} is", due.unwrap_or(step)),
        }
    }

    async fn dispatch_once(&mut self, identity: &Identity) -> Result<Outcome> {
        let result = self.drive(identity).await;
        let mut outcome = self.summary_of_dispatch(identity);
        let may_be_stale = outcome.status == Status::Approved
            && self.settings.is_versioned()
            && !self.predates_correction(identity.gate);
        let subject = self.history.gate(identity.gate).subject.clone().filter(|_| may_be_stale);
        if let Some(subject) = subject
            && !approval::is_same_change(self, identity.gate, &subject).await?
        {
            outcome.status = Status::Stale;
        }
        halted(outcome, result)
    }

    async fn report_run(&mut self, result: Flow<()>) -> Result<Outcome> {
        let outcome = match result {
            Ok(()) => self.report().await?,
            Err(Halt::NothingToReview) => {
                Outcome { left_out: self.left_out().await?.iter().map(Omitted::view).collect(), ..self.summary() }
            }
            Err(_) => self.summary(),
        };
        halted(outcome, result)
    }

    async fn resume(&mut self, resume: Resume) -> Result<Outcome> {
        let held = self
            .history
            .gates()
            .find_map(|(gate, log)| Some((gate, log.hold().filter(|hold| hold.id == resume.hold_id)?.clone())));
        let Some((gate, hold)) = held else {
            refuse!(ResumeInvalid, "{} has no hold with that id; each id works once", self.history.id);
        };
        if let Some(branch) = self.branch_elsewhere() {
            refuse!(ResumeInvalid, "that hold belongs to the branch `{branch}`, which is not checked out here");
        }
        require_confirmation(&resume)?;
        let answer = bounded(resume.answer, "answer")?;
        let dispatch = self.dispatch(gate)?;
        // A refusal must leave the hold standing.
        if let Some(route) = dispatch.route.as_ref().filter(|_| !hold.detail.frees_route) {
            self.settings.provider(&route.provider)?;
        }
        let identity = dispatch.identity.clone();
        require_trusted_configuration(self).await?;

        self.take_over().await?;
        self.record_with(&identity, Kind::ResumeAuthorized, answer.map(Detail::Text), &|row| {
            row.hold_id = Some(hold.id.clone())
        })?;
        self.intent = hold.detail.intent;
        if self.intent.gates.is_empty() {
            return self.dispatch_once(&identity).await;
        }
        self.correction = if self.intent.author_corrects { Correction::Author } else { Correction::Agent };
        let result = self.run_gates().await;
        self.report_run(result).await
    }
}

pub fn require_person(caller: Caller) -> Result<()> {
    if caller != Caller::Person {
        refuse!(CallerRefused, "only a person can ask for that, and this is an agent's shell");
    }
    Ok(())
}

pub fn require_confirmation(resume: &Resume) -> Result<()> {
    if !resume.confirmed {
        refuse!(ResumeInvalid, "a hold is resumed only after a person has said yes");
    }
    Ok(())
}

pub fn halted(outcome: Outcome, result: Flow<()>) -> Result<Outcome> {
    let status = match result {
        Ok(()) => outcome.status,
        Err(Halt::Error(error)) => return Err(error),
        Err(Halt::Aborted) => Status::Aborted,
        Err(Halt::NothingToReview) => Status::NothingToReview,
        Err(Halt::AwaitingAuthor) => Status::ChangesRequested,
        Err(Halt::ArchiveBlocked) => Status::TbrWriteBlocked,
    };
    Ok(Outcome { status, ..outcome })
}

fn bounded(text: Option<String>, name: &str) -> Result<Option<String>> {
    if text.as_ref().is_some_and(|text| text.len() > TEXT_BYTES_MAX) {
        refuse!(TooLarge, "the {name} is longer than 1 MiB");
    }
    Ok(text.map(|text| printable(text.trim())).filter(|text| !text.is_empty()))
}
