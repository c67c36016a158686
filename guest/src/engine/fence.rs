//! What an agent may change: the write fence, and the way back from a sandbox.

use std::collections::BTreeSet;

use super::compare;
use super::hearing::Heard;
use super::host::failed;
use super::losses::{self, Loss};
use super::session::Session;
use crate::change::{Filter, Version};
use crate::error::{Result, refuse};
use crate::failure::{Cause, Failure};
use crate::history::detail::Launch;
use crate::history::for_a_row;
use crate::reply::Report;
use crate::text::some_of;
use crate::wit::{Action, Caller, Reply, Span};

impl Session {
    /// The digests of the guarded files. Fails if the project is no longer the authority.
    pub async fn audit(&mut self) -> Result<Vec<(String, String)>> {
        if self.settings.workspace.is_none() {
            return Ok(Vec::new());
        }
        match self.ask(Action::Audit).await {
            Reply::Audited(audit) if audit.project_unchanged => Ok(audit.guarded),
            Reply::Audited(_) => refuse!(
                ProjectChanged,
                "the registry no longer binds this project to the root that the dispatch began in"
            ),
            other => Err(failed(other)),
        }
    }

    /// The guarded files that are no longer as the plan's last attempt found them.
    pub async fn reconfigured(&mut self) -> Result<Vec<String>> {
        let guarded = self.audit().await?;
        Ok(self.history.guarded().iter().filter(|file| !guarded.contains(file)).map(|(path, _)| path.clone()).collect())
    }

    /// The fence does not cover the turns of the person's own agent, which could choose its reviewer.
    pub async fn require_known_configuration(&mut self) -> Result<()> {
        if self.caller != Caller::Person && !self.reconfigured().await?.is_empty() {
            refuse!(
                CallerRefused,
                "the configuration changed since this plan's last attempt, so only a person can start the next review"
            );
        }
        Ok(())
    }

    /// Overrules a review that changed what it must not.
    pub async fn fence_review(&mut self, launch: &Launch, heard: Heard<Report>) -> Result<Heard<Report>> {
        let created = match self.guard(launch, heard.as_ref().err()).await? {
            Ok(created) => created,
            Err(failure) => return Ok(Err(failure)),
        };
        Ok(heard.map(|mut report| {
            // A reviewer cannot hide a file of the change by calling it its report.
            report.byproduct.take_if(|path| !created.contains(path) && launch.artifact.as_ref() != Some(path));
            self.present.take_if(|_| report.byproduct.is_some());
            report
        }))
    }

    /// Brings a corrector's or a worker's edits back, unless it failed or changed what it must not.
    pub async fn fence_edits(&mut self, launch: &Launch, failure: Option<Failure>) -> Result<Heard<()>> {
        let failure = if failure.is_none() { self.bring_back(launch).await? } else { failure };
        Ok(self.guard(launch, failure.as_ref()).await?.map(drop))
    }

    /// The files that appeared during a run, if it neither failed nor breached the fence.
    async fn guard(&mut self, launch: &Launch, failure: Option<&Failure>) -> Result<Heard<Vec<String>>> {
        let guarded = self.audit().await?;
        if launch.read_only {
            return Ok(failure.cloned().map_or(Ok(Vec::new()), Err));
        }
        // A path that the first audit lacked is state that was found damaged, unless it is absent.
        let is_known = |path: &String| launch.guarded.iter().any(|(known, _)| known == path);
        let is_breach =
            |entry: &(String, String)| !launch.guarded.contains(entry) && (is_known(&entry.0) || !entry.1.is_empty());
        let breached: Vec<_> = guarded.into_iter().filter(is_breach).map(|(path, _)| path).collect();

        let (mut edited, mut created, mut loss) = (Vec::new(), Vec::new(), None);
        if let Some(subject) = launch.subject.as_ref().filter(|_| !launch.isolated)
            && let Some(now) = self.present().await?
        {
            if launch.role.edits() {
                loss = losses::wiped_change(self, &subject.base_commit, &subject.tree, &now.tree).await?;
            } else if let Some(since) = compare::listing(self, &subject.tree, &now.tree).await? {
                let names = |is_added: bool| {
                    let files = since.by_path().filter(|file| file.is_added() == is_added);
                    for_a_row(
                        files.map(|file| file.path().name()).filter(|name| Some(name) != launch.artifact.as_ref()),
                    )
                };
                (edited, created) = (names(false), names(true));
            }
            loss = Loss::and(loss, losses::deleted_withheld(self, &subject.tree, &launch.left_out).await?);
        }
        if let Some(Loss { reason, paths }) = loss {
            let mut named = BTreeSet::new();
            let paths =
                [paths, breached, edited].concat().into_iter().filter(|path| named.insert(path.clone())).collect();
            return Ok(Err(Failure { created, ..Loss { reason, paths }.into_failure(self.now()) }));
        }
        Ok(match failure {
            _ if !breached.is_empty() => {
                let reason = format!("it changed review-budget's configuration or state: {}", some_of(&breached));
                edited.retain(|path| !breached.contains(path));
                Err(Failure { fenced: [breached, edited].concat(), ..Failure::new(Cause::Fence, reason, self.now()) })
            }
            None if !edited.is_empty() => {
                let reason = format!("files changed while it reviewed them: {}", some_of(&edited));
                Err(Failure { fenced: edited, created, ..Failure::new(Cause::Fence, reason, self.now()) })
            }
            Some(failure) => {
                Err(Failure { fenced: [failure.fenced.clone(), edited].concat(), created, ..failure.clone() })
            }
            None => Ok(created),
        })
    }

    async fn sandbox_span(&mut self, launch: &Launch) -> Result<Option<Span>> {
        let Some(subject) = launch.subject.as_ref().filter(|_| launch.isolated) else { return Ok(None) };
        let after = self.snapshot(Some(&launch.token), Vec::new()).await?;
        let withheld: Vec<_> =
            Filter::new(&self.scope()).explain(after.withheld)?.into_iter().map(|file| file.path).collect();
        if !withheld.is_empty() && launch.role.edits() {
            self.note(format!("Secret or excluded files are not brought back from a sandbox: {}.", some_of(&withheld)));
        }
        Ok(Some(Span { before: subject.tree.clone(), after: after.tree }))
    }

    /// Checks a corrector's edits in its sandbox, and applies them to the tree under review.
    async fn bring_back(&mut self, launch: &Launch) -> Result<Option<Failure>> {
        let Some(span) = self.sandbox_span(launch).await? else { return Ok(None) };
        let Some(edits) = compare::change(self, &span.before, &span.after).await?.filter(|edits| !edits.is_empty())
        else {
            return Ok(None);
        };
        self.audit().await?;
        let is_guarded =
            |version: &Version| launch.guarded.iter().any(|(path, _)| path.as_bytes() == version.path.bytes());
        let refused = edits.files().iter().filter(|file| file.escapes() || file.difference.versions().any(is_guarded));
        let refused = for_a_row(refused.map(|file| file.difference.path().name()));
        if !refused.is_empty() {
            let reason = format!(
                "its patch changes review-budget's configuration or links out of the tree, and was not applied: {}",
                some_of(&refused)
            );
            return Ok(Some(Failure { fenced: refused, ..Failure::new(Cause::Fence, reason, self.now()) }));
        }
        if let Some(subject) = &launch.subject
            && let Some(loss) = losses::wiped_change(self, &subject.base_commit, &subject.tree, &span.after).await?
        {
            let reason = format!("its patch was not applied, since {}", loss.reason);
            return Ok(Some(Loss { reason, ..loss }.into_failure(self.now())));
        }
        Ok(match self.ask(Action::Apply(span)).await {
            Reply::Failed(reason) => {
                Some(Failure::new(Cause::Conflict, format!("its patch does not apply: {reason}"), self.now()))
            }
            _ => None,
        })
    }

    /// A sandbox outlives its run if it holds edits that did not come back, or a review timed out.
    pub async fn keep_sandbox_if_useful(&mut self, launch: &Launch, failure: &Failure) -> Result<bool> {
        let Some(mut span) = self.sandbox_span(launch).await? else { return Ok(false) };
        if launch.role.edits() && span.before == span.after || !launch.role.edits() && !failure.cause.is_timeout() {
            return Ok(false);
        }
        // What is worth keeping of a review's sandbox is the change that it was to review.
        if let Some(subject) = launch.subject.as_ref().filter(|_| !launch.role.edits()) {
            span = Span { before: subject.base_commit.clone(), after: subject.tree.clone() };
        }
        match self.ask(Action::Keep((launch.token.clone(), span))).await {
            Reply::Located(place) => self.note(format!("The {}'s worktree and diff are kept at {place}.", launch.role)),
            other => return Err(failed(other)),
        }
        Ok(true)
    }

    pub async fn discard_sandbox(&mut self, launch: &Launch) -> Result<()> {
        if launch.isolated {
            self.perform(Action::Discard(launch.token.clone())).await?;
        }
        Ok(())
    }
}
