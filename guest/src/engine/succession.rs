//! Follows a plan that has ended with a successor, which has a budget of its own.

use super::session::{Flow, Halt, Session};
use super::trust::require_trusted_configuration;
use super::{approval, base};
use crate::error::Result;
use crate::history::detail::{Detail, Opening, Subject};
use crate::history::gate::GateEnding;
use crate::history::row::Kind;
use crate::history::{History, for_a_row, json_length};
use crate::names::{plan_id, successor_id};
use crate::reply::Finding;
use crate::text::clip;
use crate::wit::{Action, Caller, ErrorCode, FindingState, Gate, Status, Succession};

/// A successor must start with room for reviews of its own.
const CARRIED_BYTES_MAX: usize = 12 << 20;
/// What is left of a finding's detail and answer when not all fit.
const CARRIED_TEXT_CHARS_MAX: usize = 200;
/// Each gate rejects three times at most.
const REJECTED_TREES_MAX: usize = 12;

impl Session {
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
            if approval::is_same_change(self, gate, &subject).await? {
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
        let asks_for_other = self.unrecorded_choice().await?.is_some();
        if self.is_wholly_approved(&outcome) && !asks_for_other {
            self.note(format!("Nothing has changed since {id} was approved."));
            return Err(Halt::NothingToReview);
        }
        // A gate that has not begun has no budget to reset.
        let begun = outcome.gates.iter().filter(|gate| self.history.gate(gate.gate).is_touched());
        let is_unfinished = match begun.map(|gate| gate.status).max() {
            Some(status) => matches!(status, Status::Open | Status::TbrWriteBlocked),
            None => !asks_for_other,
        };
        if is_unfinished {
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

    /// The rejections whose correction was not committed when this plan ended, and still is not.
    async fn rejections_to_carry(&mut self) -> Result<Vec<String>> {
        let Some(now) = self.present().await? else { return Ok(Vec::new()) };
        let mut rejected = approval::uncorrected_in_commits(self, &now.tree).await?;
        if self.summary().status == Status::Approved
            && let Some(approved) = self.history.last_launch.as_ref().and_then(|launch| launch.subject.clone())
        {
            let at_approval = approval::uncorrected_in_commits(self, &approved.tree).await?;
            rejected.retain(|tree| at_approval.contains(tree));
        }
        Ok(rejected.split_off(rejected.len().saturating_sub(REJECTED_TREES_MAX)))
    }

    async fn succeed(&mut self) -> Flow<()> {
        let rejected = self.rejections_to_carry().await?;
        if let Some(now) = self.present().await? {
            now.require_no_merge()?;
            // With no branch of its own, each prompt's work is a change of its own.
            let starts_afresh = self.occasion.is_some() && (self.branch.is_none() || base::is_base_branch(self));
            if self.settings.base.is_some() || self.settings.base_branch.is_some() || starts_afresh {
                self.require_persons_base()?;
                self.base = Some((now.commit.clone(), base::chosen(self, &now.commit).await?));
                self.present = None;
                require_trusted_configuration(self).await?;
            }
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
        let carried = fitted(carried);
        let opening = Opening {
            predecessor: Some(self.history.id.clone()),
            carried,
            approved,
            reviewed: self.history.gates().filter_map(|(gate, log)| Some((gate, log.subject.clone()?))).collect(),
            rejected,
            ..self.opening().await?
        };

        if is_sound && self.history.successor.is_none() {
            self.take_over().await?;
            self.record_plan_row(Kind::Succeeded, Detail::Text(successor.clone()))?;
            self.perform(Action::Proceed).await?;
        }
        let byproducts = for_a_row(std::mem::take(&mut self.history.byproducts));
        self.history = History::new(self.history.project.clone(), successor);
        self.history.sealed = true;
        (self.present, self.notes) = (None, Vec::new());
        Ok(self.record_opening(None, Opening { byproducts, ..opening }).await?)
    }
}

/// Shortens the findings if they are too long for an opening, and then drops the least severe.
/// The predecessor's history keeps them whole.
fn fitted(mut findings: Vec<Finding>) -> Vec<Finding> {
    if json_length(&findings) <= CARRIED_BYTES_MAX {
        return findings;
    }
    for finding in &mut findings {
        finding.detail = clip(&finding.detail, CARRIED_TEXT_CHARS_MAX);
        finding.answer = finding.answer.as_ref().map(|answer| clip(answer, CARRIED_TEXT_CHARS_MAX));
    }
    findings.sort_by_key(|finding| (finding.state != FindingState::Active, finding.severity as u8));
    let mut bytes = 0;
    findings.retain(|finding| {
        bytes += json_length(finding);
        bytes <= CARRIED_BYTES_MAX
    });
    findings
}
