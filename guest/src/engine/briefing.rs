//! Gathers what the agents of a dispatch are told, and makes a job of it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::session::Session;
use super::{approval, compare, confinement};
use crate::change::{Change, ChangedFile, Content};
use crate::error::Result;
use crate::history::detail::Launch;
use crate::history::row::Identity;
use crate::prompt::{Brief, Prompt, Since};
use crate::providers::{self, Order};
use crate::wit::{Gate, Job, Step};

impl Session {
    /// The change and the findings come from the launch and the rows, so an adopting session gets the same.
    pub async fn brief(&mut self, identity: &Identity, launch: &Launch) -> Result<Brief> {
        let Identity { gate, step, .. } = *identity;
        let log = self.history.gate(gate);
        let verification = self.history.verification(launch.verification.as_ref());
        let verify_failures = verification.filter(|_| gate != Gate::Critic).map(|run| run.failures.clone());
        let mut brief = Brief {
            gate,
            step,
            change: None,
            unapproved: None,
            correction: Since::NotApplicable,
            is_new_work: false,
            findings: log.book.open().cloned().collect(),
            verify_failures: verify_failures.unwrap_or_default(),
            reported: Vec::new(),
            task: self.intent.task.clone(),
            words: self.intent.words.clone(),
            answer: log.open.as_ref().and_then(|dispatch| dispatch.answer.clone()),
            artifact: launch.artifact.clone(),
            spec: None,
        };
        let reviewed = log.subject.clone();
        let approved = self
            .history
            .opening
            .iter()
            .flat_map(|opening| &opening.approved)
            .find(|(approver, _)| *approver == gate)
            .cloned();
        brief.spec = self.spec().await?;
        let Some(subject) = &launch.subject else { return Ok(brief) };

        brief.change = compare::change(self, &subject.base_commit, &subject.tree).await?;
        let replaces = |earlier: &Change| brief.change.as_ref().is_some_and(|change| change.replaces(earlier));
        // On another base, the difference would hold upstream's work as well.
        if let Some((_, approved)) = approved.filter(|(_, approved)| approved.base_commit == subject.base_commit)
            && let Some(earlier) = approval::reviewed_change(self, &approved).await?.filter(|it| !replaces(it))
        {
            // An edit of a file that nobody has read does not show what the file holds.
            let unread: BTreeSet<_> = earlier.omitted().map(|file| file.path).collect();
            let is_readable = |change: &Rc<Change>| {
                let is_hidden = |file: &ChangedFile| matches!(file.content, Content::Binary);
                change.files().iter().all(|file| is_hidden(file) || !unread.contains(&file.difference.origin().name()))
            };
            let since = compare::change(self, &approved.tree, &subject.tree).await?;
            brief.unapproved = since.filter(|change| !change.is_empty() && is_readable(change));
        }
        if step.is_review() && step != Step::Initial {
            (brief.correction, brief.is_new_work) = (Since::Unknown, true);
            if let Some(reviewed) = reviewed.filter(|reviewed| reviewed.base_commit == subject.base_commit)
                && let Some(earlier) = approval::reviewed_change(self, &reviewed).await?
            {
                brief.is_new_work = replaces(&earlier);
                let is_spec_alone = reviewed.spec_digest != subject.spec_digest && reviewed.tree == subject.tree;
                if !is_spec_alone {
                    let correction = compare::change(self, &reviewed.tree, &subject.tree).await?;
                    brief.correction = correction.map_or(Since::Unknown, Since::Changed);
                }
            }
        }
        Ok(brief)
    }

    pub fn prompt(&self, launch: &Launch, brief: &Brief) -> Prompt {
        let exchange = self.settings.workspace.as_ref().map_or("", |workspace| &workspace.exchange);
        brief.prompt(launch, exchange)
    }

    pub async fn job(&mut self, launch: &Launch, brief: &Brief, ordinal: u8) -> Result<Job> {
        let order = Order {
            token: launch.token.clone(),
            role: launch.role,
            route: &launch.route,
            place: Some((brief.gate, brief.step)),
            ordinal,
            limits: self.settings.gate(brief.gate).limits,
            prompt: self.prompt(launch, brief),
            base_settings: confinement::base_settings(self, launch).await?,
            tree: launch.subject.as_ref().map(|subject| subject.tree.as_str()),
        };
        Ok(providers::job(&self.settings, &self.settings.provider(&launch.route.provider)?, order))
    }
}
