//! Says where a plan stands.

use super::attempt::uncertainty;
use super::session::Session;
use super::{approval, trust};
use crate::change::Omitted;
use crate::error::Result;
use crate::history::dispatch::Stage;
use crate::history::gate::{GateEnding, GateLog};
use crate::history::row::{Conclusion, Identity};
use crate::reply::Finding;
use crate::text::some_of;
use crate::wit::{Caller, Gate, GateReport, Hold, HoldKind, Outcome, Role, Status, Step};
use crate::words::Word;

impl Session {
    /// The gates that a run drives, or with `for_status` those that a report must list.
    pub fn planned_gates(&self, for_status: bool) -> Vec<Gate> {
        if !self.intent.gates.is_empty() {
            return self.intent.gates.clone();
        }
        let begun = self.history.gates().filter(|(_, log)| log.is_touched() || log.book.open().next().is_some());
        let begun: Vec<_> = begun.map(|(gate, _)| gate).collect();
        // An orchestrator asks for one dispatch at a time, and may never have said which gates it wants.
        let opened_with = self.history.opening.as_ref().map_or(&[][..], |opening| &opening.gates);
        let is_unplanned = self.settings.gates.is_empty() && opened_with.is_empty();
        if for_status && is_unplanned && self.history.is_from_pidex() {
            // PIDEX takes every plan through all four.
            Gate::ALL.to_vec()
        } else if for_status && is_unplanned && !begun.is_empty() {
            begun
        } else {
            // Asking without the plan's configuration must not drop its gates.
            let recorded = if self.settings.gates.is_empty() { opened_with } else { &[] };
            let is_planned = |gate: &Gate| {
                [self.settings.required_gates(), recorded, &begun].iter().any(|gates| gates.contains(gate))
            };
            Gate::ALL.iter().copied().filter(is_planned).collect()
        }
    }

    /// A gate that must approve, and that a run of chosen gates or an orchestrator has left out.
    pub fn lacks_gate(&self) -> Option<Gate> {
        self.settings.required_gates().iter().copied().find(|gate| self.history.gate(*gate).ending.is_none())
    }

    /// Whether each gate that ended has recorded what it saw.
    pub fn has_subjects(&self) -> bool {
        self.settings.is_versioned()
            && self.history.gates().all(|(_, log)| log.ending.is_none() || log.subject.is_some())
    }

    /// From the rows alone, without a look at the tree.
    pub fn summary(&self) -> Outcome {
        let planned = self.planned_gates(true);
        let listed: Vec<_> = self
            .history
            .gates()
            .filter(|(gate, log)| planned.contains(gate) || log.is_touched() || log.book.open().next().is_some())
            .collect();
        let gates: Vec<_> = listed.iter().map(|(gate, log)| self.gate_report(*gate, log)).collect();
        let worst = gates.iter().rev().max_by_key(|gate| gate.status);
        Outcome {
            plan: self.history.id.clone(),
            pipeline_id: self.history.pipeline_id.clone(),
            status: worst.map_or(Status::Open, |gate| gate.status),
            mergeable: false,
            hold: worst.into_iter().chain(&gates).find_map(|gate| self.hold_at(gate.gate)),
            findings: listed.iter().flat_map(|(_, log)| log.book.all()).map(Finding::view).collect(),
            left_out: self.history.last_launch.iter().flat_map(|launch| &launch.left_out).map(Omitted::view).collect(),
            gates,
            usage: self.history.journal.usage(),
            launched: self.launched,
            reviewed: self.reviewed,
            reply: None,
            notes: self.notes.clone(),
        }
    }

    pub fn summary_of_dispatch(&self, identity: &Identity) -> Outcome {
        let log = self.history.gate(identity.gate);
        let finished = log.finished.iter().find(|finished| finished.dispatch.identity == *identity);
        let status = match finished.map(|finished| finished.conclusion) {
            Some(Conclusion::ChangesRequested) => Status::ChangesRequested,
            Some(Conclusion::Corrected) => Status::Open,
            _ => self.gate_report(identity.gate, log).status,
        };
        Outcome { status, hold: self.hold_at(identity.gate).filter(|_| finished.is_none()), ..self.summary() }
    }

    /// The summary, and for a plan that has ended, whether it still speaks for the tree.
    pub async fn report(&mut self) -> Result<Outcome> {
        if let Some(successor) = self.history.successor.clone() {
            self.note(format!("This plan is closed, and {successor} follows it."));
        }
        let mut outcome = self.summary();
        if let Some(hold) = outcome.hold.as_mut().filter(|_| self.settings.workspace.is_some()) {
            // Whoever confirms a resume also accepts the reviewer that the configuration now names.
            let is_news = |path: &String| !hold.paths.contains(path);
            if self.reconfigured().await.is_ok_and(|paths| paths.iter().any(is_news)) {
                hold.reason
                    .push_str(" The configuration has changed since the last attempt; check it before you resume.");
            }
        }
        if outcome.status > Status::ClosedWithTbr {
            return Ok(outcome);
        }
        if let Some(gate) = self.lacks_gate() {
            self.note(format!("The {gate} gate was no part of this run, and has not passed yet."));
        }
        for report in &mut outcome.gates {
            let subject = self.history.gate(report.gate).subject.clone();
            let (Some(subject), true) = (subject, self.settings.is_versioned()) else { continue };
            report.outdated = !approval::is_same_change(self, report.gate, &subject).await?;
            if report.outdated && self.predates_correction(report.gate) {
                self.note(format!("The {} gate ended before a later gate changed the files.", report.gate));
            } else if report.outdated {
                outcome.status = Status::Stale;
            }
        }
        outcome.mergeable = self.is_wholly_approved(&outcome) && self.may_merge().await?;
        if self.has_subjects() {
            outcome.left_out = self.left_out().await?.iter().map(Omitted::view).collect();
        }
        Ok(Outcome { notes: self.notes.clone(), ..outcome })
    }

    /// Whether every gate has approved the very change that is here.
    pub fn is_wholly_approved(&self, outcome: &Outcome) -> bool {
        let is_current = outcome.status == Status::Approved && outcome.gates.iter().all(|gate| !gate.outdated);
        is_current && self.lacks_gate().is_none() && self.has_subjects()
    }

    /// What can stand against an approval of the very change that is here.
    async fn may_merge(&mut self) -> Result<bool> {
        let Some(now) = self.present().await? else { return Ok(false) };
        let obstacle = if let Some(path) = trust::untrusted_configuration(self).await? {
            format!("The check fails until a person agrees to {path}, which this branch's commits add or alter.")
        } else if !approval::uncorrected_in_commits(self, &now.tree).await?.is_empty() {
            "The correction is not committed, so the check fails: a push would ship the commits without it.".to_owned()
        } else if let unseen @ [_, ..] = &approval::unseen_in_commits(self).await?[..] {
            format!(
                "The check fails until you commit {}: the last commit has a version that no review saw.",
                some_of(unseen)
            )
        } else {
            return Ok(true);
        };
        self.note(obstacle);
        Ok(false)
    }

    pub fn predates_correction(&self, gate: Gate) -> bool {
        self.history.gates().any(|(_, log)| log.edited_at > self.history.gate(gate).reviewed_at)
    }

    fn gate_report(&self, gate: Gate, log: &GateLog) -> GateReport {
        // Only PIDEX starts an attempt without a token that evidence could be bound to.
        let foreign = log.open.as_ref().filter(|open| {
            open.launch.is_none() && matches!(open.stage, Stage::Entered | Stage::Accepted | Stage::Returned)
        });
        let uncertain = foreign.filter(|open| !matches!(open.stage, Stage::Accepted));
        let error = log.damage.clone().or_else(|| uncertain.map(|open| uncertainty(&open.identity, &open.stage)));
        let status = match (log.ending, log.stage()) {
            _ if error.is_some() => Status::Error,
            (Some(GateEnding::Approved), _) => Status::Approved,
            (Some(GateEnding::Closed), _) => Status::ClosedWithTbr,
            (Some(GateEnding::Salvaged), _) => Status::Salvaged,
            (None, Some(Stage::Held(hold))) if hold.kind == HoldKind::Deferred => Status::Deferred,
            (None, Some(Stage::Held(_))) => Status::Held,
            (None, Some(Stage::Prepared(receipt)))
                if !receipt.archive_ids.is_empty() && !receipt.settlement.findings.is_empty() =>
            {
                Status::TbrWriteBlocked
            }
            (None, _) => Status::Open,
        };
        let dispatches = || log.finished.iter().map(|finished| &finished.dispatch);
        let reviews = dispatches().filter(|dispatch| dispatch.identity.step.is_review()).count();
        let last_review = dispatches().chain(&log.open).rfind(|dispatch| dispatch.identity.step.is_review());
        let secondary =
            last_review.iter().flat_map(|dispatch| &dispatch.lanes).filter(|lane| lane.launch.role == Role::Secondary);
        let degraded = secondary.filter_map(|lane| {
            Some((lane.launch.route.provider.clone(), lane.result.as_ref()?.as_ref().err()?.reason.clone()))
        });
        let reviews_max = Step::ALL.iter().filter(|step| step.is_review()).count();
        GateReport {
            gate,
            status,
            reviews: reviews as u8,
            corrections: (log.finished.len() - reviews) as u8,
            reviews_max: reviews_max as u8,
            corrections_max: (Step::ALL.len() - reviews_max) as u8,
            next: log.step().filter(|_| foreign.is_none()),
            outdated: false,
            degraded: degraded.collect(),
            error,
        }
    }

    fn hold_at(&self, gate: Gate) -> Option<Hold> {
        let log = self.history.gate(gate);
        log.hold().map(|hold| Hold {
            id: Some(hold.id.clone()).filter(|_| self.caller == Caller::Person),
            kind: hold.kind,
            gate: Some(gate),
            step: log.step(),
            reason: hold.detail.reason.clone(),
            reset_at: hold.detail.reset_at,
            paths: hold.detail.paths.clone(),
        })
    }
}
