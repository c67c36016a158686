//! Opens a plan, takes one over from PIDEX, or follows one with a successor.

use super::session::{Flow, Halt, Session};
use crate::error::{Result, refuse};
use crate::history::History;
use crate::history::detail::{Detail, Opening, Subject};
use crate::history::gate::GateEnding;
use crate::history::row::Kind;
use crate::names::{branch_plan, plan_id, successor_id};
use crate::text::some_of;
use crate::wit::{Action, Caller, ErrorCode, Gate, Snapshot, Source, Status, Succession};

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
        if self.caller != Caller::Person && self.own_branch().is_none() {
            refuse!(CallerRefused, "an agent's shell can open only the plan of its branch");
        }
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

    /// The tree as measured from the caller's base, if that is not where the plan's change starts.
    async fn on_other_base(&mut self) -> Result<Option<Snapshot>> {
        let (Some(base), Some(present)) = (self.settings.base.clone(), self.present().await?) else { return Ok(None) };
        Ok(Some(self.snapshot_from(base).await?).filter(|other| other.base_commit != present.base_commit))
    }

    pub async fn note_ignored_base(&mut self) -> Result<()> {
        if self.settings.base.is_some()
            && self.history.gates().any(|(_, log)| log.is_touched())
            && self.on_other_base().await?.is_some()
        {
            self.note("The base was recorded when this plan opened. Another base counts only for a successor.");
        }
        Ok(())
    }

    fn own_branch(&self) -> Option<String> {
        let first = plan_id(&self.history.id).ok()?.first;
        self.branch.clone().filter(|branch| branch_plan(branch) == first)
    }

    async fn opening(&mut self) -> Result<Opening> {
        let spec =
            self.settings.spec.clone().or_else(|| self.spec_path()).filter(|_| self.settings.workspace.is_some());
        if let Some(path) = &spec
            && self.read_text(path, Source::Disk).await?.is_none()
        {
            refuse!(ConfigurationInvalid, "the spec {path} does not exist");
        }
        let (base, base_commit) = self.present().await?.map(|snapshot| (snapshot.base, snapshot.base_commit)).unzip();
        let gates = if self.intent.gates.is_empty() { self.settings.gates.clone() } else { self.intent.gates.clone() };
        Ok(Opening {
            base: base.unwrap_or_default(),
            base_commit,
            spec,
            gates,
            branch: self.own_branch(),
            ..Opening::default()
        })
    }

    async fn record_opening(&mut self, pipeline_id: Option<String>, opening: Opening) -> Result<()> {
        let random = self.unguessable();
        let own_id = || format!("{:.60}-{:.12}", self.history.id.replace('+', "-"), random);
        self.history.pipeline_id = Some(pipeline_id.unwrap_or_else(own_id));
        self.record_plan_row(Kind::Opened, Detail::Opening(opening))?;
        // Stored by itself, so that a history which lacks its head has spent nothing.
        self.perform(Action::Proceed).await
    }

    /// The critic reviews the spec, and needs no change.
    pub async fn present_is_worth_reviewing(&mut self, gate: Gate) -> Result<bool> {
        Ok(gate == Gate::Critic || self.present_change().await?.is_none_or(|change| !change.is_empty()))
    }

    pub async fn require_change(&mut self, gate: Gate) -> Flow<()> {
        if self.present_is_worth_reviewing(gate).await? {
            return Ok(());
        }
        if let Some(snapshot) = self.present().await? {
            self.note(format!(
                "Nothing differs from the base, {}.",
                snapshot
                    .base
                    .first()
                    .and_then(|base| base.splitn(3, '/').nth(2))
                    .unwrap_or(snapshot.base_commit.get(..12).unwrap_or_default())
            ));
            if !snapshot.withheld.is_empty() {
                self.note(format!("Left out as secret or excluded: {}.", some_of(&snapshot.withheld)));
            }
        }
        Err(Halt::NothingToReview)
    }

    pub async fn succeed_if_due(&mut self, succession: Succession) -> Flow<()> {
        let is_damaged = self.history.damage.is_some();
        let is_due = match succession {
            // A crash came between closing the plan and opening the next.
            _ if self.history.successor.is_some() && !is_damaged => true,
            Succession::Now if self.history.pipeline_id.is_some() || is_damaged => {
                self.check_succession().await?;
                true
            }
            Succession::OnNewOccasion if !is_damaged => {
                let is_new = self.occasion.as_ref().is_some_and(|occasion| !self.history.occasions.contains(occasion));
                is_new && self.report().await?.status == Status::Stale
            }
            _ => false,
        };
        if is_due { self.succeed().await } else { Ok(self.history.intact()?) }
    }

    async fn check_succession(&mut self) -> Flow<()> {
        let id = self.history.id.clone();
        if self.caller != Caller::Person {
            return Err(ErrorCode::CallerRefused
                .because("only a person can give a change a new budget, and this is an agent's shell")
                .into());
        }
        if let Some(branch) = self.branch_elsewhere() {
            return Err(ErrorCode::SuccessorRefused
                .because(format!("{id} belongs to the branch `{branch}`, which is not checked out here"))
                .into());
        }
        for (gate, subject) in self.subjects(GateEnding::Closed) {
            if self.is_present(gate, &subject).await? {
                let message = format!(
                    "{id} spent its {gate} budget on this very change, so it gets no successor until the change differs"
                );
                return Err(ErrorCode::SuccessorRefused.because(message).into());
            }
        }
        if self.history.damage.is_some() {
            return Ok(());
        }
        let outcome = self.report().await?;
        if outcome.mergeable && self.on_other_base().await?.is_none() {
            self.note(format!("Nothing has changed since {id} was approved."));
            return Err(Halt::NothingToReview);
        }
        // A gate that has not begun has no budget to reset.
        let begun = outcome.gates.iter().filter(|gate| self.history.gate(gate.gate).is_touched());
        if matches!(begun.map(|gate| gate.status).max(), None | Some(Status::Open | Status::TbrWriteBlocked)) {
            return Err(ErrorCode::SuccessorRefused
                .because(format!("{id} is not finished, and a new plan would reset its budget"))
                .into());
        }
        Ok(())
    }

    fn subjects(&self, ending: GateEnding) -> Vec<(Gate, Subject)> {
        let ended_so = self.history.gates().filter(|(_, log)| log.ending == Some(ending));
        ended_so.filter_map(|(gate, log)| Some((gate, log.subject.clone()?))).collect()
    }

    async fn succeed(&mut self) -> Flow<()> {
        if let Some(base) = self.settings.base.clone().filter(|_| self.settings.is_versioned()) {
            self.present = Some(self.snapshot_from(base).await?);
        }
        self.require_change(self.intent.gates[0]).await?;
        self.require_known_configuration().await?;
        let name = plan_id(&self.history.id)?;
        let successor = successor_id(&name.first, name.place.unwrap_or(1).saturating_add(1));

        // What a damaged history says was approved cannot be trusted. Its findings can do no harm.
        let is_sound = self.history.damage.is_none();
        let mut approved = self.subjects(GateEnding::Approved);
        let earlier = self.history.opening.iter().flat_map(|opening| opening.approved.clone());
        approved.extend(earlier.filter(|(gate, _)| self.history.gate(*gate).ending != Some(GateEnding::Approved)));
        approved.retain(|(gate, _)| is_sound && self.history.gate(*gate).damage.is_none());
        let carried = self.history.gates().flat_map(|(_, log)| log.left_open()).collect();
        let opening =
            Opening { predecessor: Some(self.history.id.clone()), carried, approved, ..self.opening().await? };

        if is_sound && self.history.successor.is_none() {
            self.take_over().await?;
            self.record_plan_row(Kind::Succeeded, Detail::Text(successor.clone()))?;
            self.perform(Action::Proceed).await?;
        }
        let byproducts = std::mem::take(&mut self.history.byproducts);
        self.history = History::new(self.history.project.clone(), successor);
        self.history.sealed = true;
        (self.present, self.notes) = (None, Vec::new());
        Ok(self.record_opening(None, Opening { byproducts, ..opening }).await?)
    }
}
