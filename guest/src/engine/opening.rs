//! Opens a plan, or takes one over from PIDEX.

use super::base;
use super::session::{Flow, Halt, Session};
use crate::error::{Result, refuse};
use crate::history::detail::{Detail, Opening};
use crate::history::row::Kind;
use crate::names::{branch_plan, detached_plan, plan_id};
use crate::wit::{Action, Caller, Gate, Source};

impl Session {
    pub async fn open(&mut self, pipeline_id: Option<String>) -> Result<()> {
        if self.history.pipeline_id.is_some() {
            if self.history.ended {
                self.take_over().await?;
            }
            return self.require_open();
        }
        let name = plan_id(&self.history.id)?;
        if name.place.is_some() {
            refuse!(SuccessorRefused, "{} would be a successor, and only its predecessor can open it", self.history.id);
        }
        if self.caller != Caller::Person && self.own_branch().is_none() && !self.is_detached_plan() {
            refuse!(CallerRefused, "an agent's shell can open only the plan of its branch");
        }
        self.require_persons_base()?;
        let opening = self.opening().await?;
        self.record_opening(pipeline_id, opening).await
    }

    /// Our opening row is PIDEX's second, so PIDEX refuses the plan from then on.
    pub async fn take_over(&mut self) -> Result<()> {
        if self.history.opening.is_some() {
            return Ok(());
        }
        let opening = Opening { gates: Vec::new(), ..self.opening().await? };
        self.record_opening(self.history.pipeline_id.clone(), opening).await
    }

    /// The branch that this plan belongs to, if another is checked out.
    pub fn branch_elsewhere(&self) -> Option<&String> {
        self.history.opening.as_ref()?.branch.as_ref().filter(|branch| self.branch.as_ref() != Some(branch))
    }

    /// What the caller asks for, if the plan has recorded something else.
    pub async fn unrecorded_choice(&mut self) -> Result<Option<String>> {
        let Some(opening) = &self.history.opening else { return Ok(None) };
        if let Some((asked, recorded)) = self.settings.spec.as_ref().zip(opening.spec.as_ref())
            && asked != recorded
        {
            return Ok(Some(format!("the spec {recorded}, so {asked} cannot take effect")));
        }
        if let Some(asked) = self.settings.base.clone()
            && let Some(now) = self.present().await?
        {
            let base = base::chosen(self, &now.commit).await?;
            if base.commit != now.base.commit && base.revisions != now.base.revisions {
                return Ok(Some(format!("the base {}, so {asked} cannot take effect", now.base.name())));
            }
        }
        Ok(None)
    }

    pub async fn require_recorded_choices(&mut self) -> Result<()> {
        match self.unrecorded_choice().await? {
            Some(conflict) => refuse!(AlreadyRecorded, "{} was opened with {conflict}", self.history.id),
            None => Ok(()),
        }
    }

    /// A base decides which commits are reviewed at all.
    pub fn require_persons_base(&self) -> Result<()> {
        if self.caller != Caller::Person && self.settings.base.is_some() {
            refuse!(CallerRefused, "only a person can choose a plan's base, and this is an agent's shell");
        }
        Ok(())
    }

    fn own_branch(&self) -> Option<String> {
        let first = plan_id(&self.history.id).ok()?.first;
        self.branch.clone().filter(|branch| branch_plan(branch) == first)
    }

    fn is_detached_plan(&self) -> bool {
        let root = self.settings.workspace.as_ref().map(|workspace| &workspace.root);
        self.branch.is_none() && root.is_some_and(|root| detached_plan(root) == self.history.id)
    }

    pub async fn opening(&mut self) -> Result<Opening> {
        let spec =
            self.settings.spec.clone().or_else(|| self.spec_path()).filter(|_| self.settings.workspace.is_some());
        if let Some(path) = &spec
            && self.read_text(path, Source::Disk).await?.is_none()
        {
            refuse!(ConfigurationInvalid, "the spec {path} does not exist");
        }
        let base = self.present().await?.map(|now| now.base);
        let is_base_lowered = base.as_ref().is_some_and(|base| base.is_lowered);
        let (base, base_commit) = base.map(|base| (base.revisions, base.commit)).unzip();
        let gates = if self.intent.gates.is_empty() {
            self.settings.gates.clone()
        } else {
            self.settings.required_gates().to_vec()
        };
        Ok(Opening {
            base: base.unwrap_or_default(),
            base_commit,
            is_base_lowered,
            spec,
            gates,
            branch: self.own_branch(),
            ..Opening::default()
        })
    }

    pub async fn record_opening(&mut self, pipeline_id: Option<String>, opening: Opening) -> Result<()> {
        let random = self.unguessable();
        let own_id = || format!("{:.60}-{:.12}", self.history.id.replace('+', "-"), random);
        self.history.pipeline_id = Some(pipeline_id.unwrap_or_else(own_id));
        self.record_plan_row(Kind::Opened, Detail::Opening(opening))?;
        // Stored by itself, so that a history which lacks its head has spent nothing.
        self.perform(Action::Proceed).await
    }

    /// The critic reviews the spec, and needs no change.
    pub async fn present_is_worth_reviewing(&mut self, gate: Gate) -> Result<bool> {
        Ok(gate == Gate::Critic || self.present_listing().await?.is_none_or(|listing| !listing.included.is_empty()))
    }

    pub async fn require_change(&mut self, gate: Gate) -> Flow<()> {
        if self.present_is_worth_reviewing(gate).await? {
            return Ok(());
        }
        if let Some(now) = self.present().await? {
            self.note(format!("Nothing differs from the base, {}.", now.base.name()));
        }
        Err(Halt::NothingToReview)
    }
}
