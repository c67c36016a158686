//! What to do next, as commands that lead back to this project and plan.

use review_budget::wit::{Caller, Finding, FindingState, Hold, HoldKind, Outcome, Status};
use review_budget::{Harness, Word};

use crate::global::Global;
use crate::terminal::quoted;

pub struct NextSteps<'a> {
    pub global: &'a Global,
    pub harness: &'a Harness,
    /// `None` if commands find the plan by themselves.
    pub plan: Option<&'a str>,
    pub outcome: &'a Outcome,
    pub is_running: bool,
}

/// The shortest name that tells it from the plan's other findings. Each gate counts from F-1.
pub fn name_of(finding: &Finding, all: &[Finding]) -> String {
    let spans_gates = all.first().zip(all.last()).is_some_and(|(first, last)| first.gate != last.gate);
    if spans_gates { format!("{}/{}", finding.gate.word(), finding.id) } else { finding.id.clone() }
}

impl NextSteps<'_> {
    pub fn list(&self) -> Vec<String> {
        if self.is_running {
            return vec![format!("It is running now; {} shows its progress.", self.on_plan("log --follow"))];
        }
        let mut steps = self.for_status();
        if self.harness.caller() == Caller::Person {
            steps.extend(self.to_overrule().into_iter().chain(self.for_edits()));
        }
        steps
    }

    fn for_status(&self) -> Vec<String> {
        let Self { outcome, .. } = self;
        let is_person = self.harness.caller() == Caller::Person;
        let has_archived = outcome.findings.iter().any(|finding| finding.state == FindingState::Archived);
        let (findings, new_plan) = (self.global.command("findings"), self.on_plan("run --new-plan"));
        let step = match (outcome.status, &outcome.hold) {
            (Status::Held | Status::Deferred | Status::Stale, _) if !is_person => {
                "Stop here and tell the person.".to_owned()
            }
            (Status::Held | Status::Deferred, Some(hold)) => return self.ways_out(hold),
            (Status::Stale, _) if outcome.gates.iter().all(|gate| !gate.outdated) => {
                "Deal with what is noted above, then check again.".to_owned()
            }
            (Status::Approved, _) if outcome.gates.iter().any(|gate| gate.outdated) && is_person => {
                format!("{new_plan} has those gates review what changed since.")
            }
            _ if outcome.is_cleared() && has_archived => {
                format!("{findings} lists what was left open.")
            }
            (Status::ClosedWithTbr, _) if outcome.is_cleared() => return Vec::new(),
            (Status::Approved | Status::Error | Status::Held | Status::Deferred, _) => return Vec::new(),
            (Status::ClosedWithTbr, _) if is_person => {
                format!("{findings} lists what is left. After you fix it, {new_plan} reviews the new change.")
            }
            (Status::ClosedWithTbr | Status::Salvaged, _) => format!("{findings} lists what is still owed."),
            (Status::Stale, _) if self.is_staged() => {
                format!(
                    "Stage your change; {} then reviews it, with a budget of its own.",
                    self.global.command("run --staged --new-plan")
                )
            }
            (Status::Stale, _) => format!("{new_plan} reviews what has changed, with a budget of its own."),
            (Status::NothingToReview, _) if self.is_staged() => return Vec::new(),
            (Status::NothingToReview, _) if self.harness.has_selection() => {
                "Check the spelling of the paths or the range: the change has nothing there.".to_owned()
            }
            (Status::NothingToReview, _) => {
                format!("Make a change, or name where yours starts with {}.", self.on_plan("run --base REF"))
            }
            // A step that is asked for again gets its old answer, whatever has happened since.
            (Status::ChangesRequested, _) if outcome.correction_due().is_none() => {
                format!("That review is past; {} shows where the plan stands now.", self.on_plan("status"))
            }
            (Status::ChangesRequested, _) if self.is_staged() => {
                "Correct the change, stage it, and try again.".to_owned()
            }
            (Status::ChangesRequested, _) => {
                format!("Correct the change; {} then reviews it.", self.on_plan("run --review-only"))
            }
            (Status::TbrWriteBlocked, _) => format!(
                "Make {} writable and run the same command again. It needs no new review.",
                self.harness.archive_folder().display()
            ),
            (Status::Aborted, _) => "Run the same command again to go on.".to_owned(),
            (Status::Open, _) if outcome.pipeline_id.is_none() => format!("{} starts the review.", self.on_plan("run")),
            (Status::Open, _) => format!("{} goes on from here.", self.on_plan("run")),
        };
        vec![step]
    }

    fn is_staged(&self) -> bool {
        self.outcome.plan.starts_with("staged-")
    }

    fn ways_out(&self, hold: &Hold) -> Vec<String> {
        let resume = format!("resume --hold {}", hold.id.as_deref().unwrap_or_default());
        let look = hold.gate.map(|_| format!("{} shows what the agent printed.", self.on_plan("log --attempt last")));
        match hold.kind {
            HoldKind::WriteFence if hold.gate.is_some() => vec![
                format!("{} puts those files back; skip it to keep them.", self.on_plan("restore")),
                format!("{} then repeats the step.", self.global.command(&resume)),
            ],
            HoldKind::UserDecisionRequired => {
                let answer = self.global.command(&format!("{resume} --answer '…'"));
                vec![format!("{answer} repeats the step with your answer.")]
            }
            _ => look.into_iter().chain([format!("{} tries again.", self.global.command(&resume))]).collect(),
        }
    }

    fn to_overrule(&self) -> Option<String> {
        let Outcome { findings, status, .. } = self.outcome;
        let is_in_the_way = |finding: &&Finding| match finding.state {
            FindingState::Active => true,
            FindingState::Archived => *status == Status::ClosedWithTbr && !self.outcome.is_cleared(),
            _ => false,
        };
        let name = name_of(findings.iter().find(is_in_the_way)?, findings);
        let dismiss = self.on_plan(&format!("dismiss {} --reason '…'", quoted(name)));
        Some(format!("If a finding is wrong, {dismiss} overrules it."))
    }

    fn for_edits(&self) -> Option<String> {
        let edits = &self.outcome.edits;
        if edits.iter().any(|edits| edits.undone) {
            Some(format!("{} brings the corrector's edits back.", self.on_plan("undo --redo")))
        } else {
            let (diff, undo) = (self.on_plan("diff"), self.on_plan("undo"));
            (!edits.is_empty()).then(|| format!("{diff} shows the corrector's edits, and {undo} takes them back."))
        }
    }

    fn on_plan(&self, words: &str) -> String {
        let plan = self.plan.map(|plan| format!(" --plan {}", quoted(plan))).unwrap_or_default();
        self.global.command(&format!("{words}{plan}"))
    }
}
