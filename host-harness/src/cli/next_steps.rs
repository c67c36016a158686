//! What to do next, as commands that lead back to this project and plan.

use review_budget::wit::{Caller, Entry, Finding, FindingState, Hold, HoldKind, Outcome, PlanKind, Status};
use review_budget::{Harness, Word};

use crate::global::Global;
use crate::terminal::quoted;

pub struct NextSteps<'a> {
    pub global: &'a Global,
    pub harness: &'a Harness,
    /// `None` if commands find the plan by themselves.
    pub plan: Option<&'a str>,
    pub outcome: &'a Outcome,
    /// The plan's open ledger entries.
    pub owed: &'a [&'a Entry],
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
            let owed = self.to_give_owed_review().filter(|_| self.outcome.hold.is_none());
            steps.extend(owed.map(|command| format!("`{command}` gives the review that is owed.")));
            steps.extend(self.to_overrule().into_iter().chain(self.for_edits()));
        }
        steps
    }

    /// The one command that matters most, for a table. `may_show_hold` is false where others may read it.
    pub fn command(&self, may_show_hold: bool) -> Option<String> {
        let Self { outcome, .. } = self;
        match (outcome.status, &outcome.hold) {
            _ if self.harness.caller() != Caller::Person => None,
            _ if self.is_running => Some(self.line_on_plan("log --follow")),
            (_, Some(hold))
                if may_show_hold && matches!(hold.kind, HoldKind::PrimaryReviewUnavailable | HoldKind::Deferred) =>
            {
                Some(self.to_resume(hold, ""))
            }
            (Status::Held | Status::Deferred | Status::Error, _) => Some(self.line_on_plan("status")),
            _ if !outcome.unsaved.is_empty() => Some(self.line_on_plan("status")),
            _ if !self.owed.is_empty() => self.to_give_owed_review(),
            (Status::Open | Status::Aborted | Status::TbrWriteBlocked, _) if !self.is_staged() => Some(self.to_run("")),
            (Status::Stale, _) if !self.is_staged() => Some(self.to_run(" --new-plan")),
            (Status::Superseded, _) => None,
            _ => self.has_archived().then(|| self.line_on_plan("findings")),
        }
    }

    fn for_status(&self) -> Vec<String> {
        let Self { outcome, .. } = self;
        let is_person = self.harness.caller() == Caller::Person;
        let (findings, new_plan) = (self.global.command("findings"), format!("`{}`", self.to_run(" --new-plan")));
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
            _ if outcome.is_cleared() && self.has_archived() => {
                format!("{findings} lists what was left open.")
            }
            (Status::ClosedWithTbr, _) if outcome.is_cleared() => return Vec::new(),
            (Status::Approved | Status::Error | Status::Held | Status::Deferred, _) => return Vec::new(),
            (Status::Superseded, _) => {
                let successor = quoted(outcome.about.successor.as_deref().unwrap_or_default());
                format!("{} shows its successor.", self.global.command(&format!("status --plan {successor}")))
            }
            (Status::Salvaged, _) if is_person && !self.has_archived() => return Vec::new(),
            (Status::ClosedWithTbr, _) if is_person && outcome.about.kind == PlanKind::Owed => {
                format!("{findings} lists what it found, and {} has one corrected.", self.global.command("fix ID"))
            }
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
            (Status::Open, _) if outcome.pipeline_id.is_none() => format!("`{}` starts the review.", self.to_run("")),
            (Status::Open, _) => format!("`{}` goes on from here.", self.to_run("")),
        };
        vec![step]
    }

    fn has_archived(&self) -> bool {
        self.outcome.findings.iter().any(|finding| finding.state == FindingState::Archived)
    }

    fn is_staged(&self) -> bool {
        self.outcome.about.kind == PlanKind::Staged
    }

    fn ways_out(&self, hold: &Hold) -> Vec<String> {
        let resume = self.to_resume(hold, "");
        // A known limit holds before any launch.
        let look = hold
            .gate
            .filter(|_| hold.spent_provider.is_none())
            .map(|_| format!("{} shows what the agent printed.", self.on_plan("log --attempt last")));
        match hold.kind {
            HoldKind::WriteFence if hold.gate.is_some() => vec![
                format!("{} puts those files back; skip it to keep them.", self.on_plan("restore")),
                format!("`{resume}` then repeats the step."),
            ],
            HoldKind::UserDecisionRequired => {
                vec![format!("`{}` repeats the step with your answer.", self.to_resume(hold, " --answer '…'"))]
            }
            _ => look.into_iter().chain([format!("`{resume}` tries again.")]).chain(self.other_agents(hold)).collect(),
        }
    }

    /// For a hold that a quota caused.
    fn other_agents(&self, hold: &Hold) -> Option<String> {
        let spent = hold.spent_provider.as_ref()?;
        let mut others = self.harness.installation().installed_agents().ok()?;
        others.retain(|agent| agent != spent);
        let (first, installed) = (others.first()?, others.join(", "));
        let Some(step) = hold.step else { return Some(format!("Also installed: {installed}.")) };
        let role = if step.is_correction() { "corrector" } else { "reviewer" };
        let command = self.on_its_branch(self.line_on_plan(&format!("run --new-plan --{role} {first}")));
        Some(format!(
            "Also installed: {installed}. `{command}` moves the work to one, with a new budget; a list as `{role}` does so by itself."
        ))
    }

    /// The plan's branch, if it is not the one that is checked out.
    fn branch_elsewhere(&self) -> Option<&str> {
        self.outcome.about.branch.as_deref().filter(|branch| self.harness.branch() != Some(branch))
    }

    fn on_its_branch(&self, command: String) -> String {
        self.branch_elsewhere()
            .map_or_else(|| command.clone(), |branch| format!("git switch {} && {command}", quoted(branch)))
    }

    fn to_run(&self, options: &str) -> String {
        match self.branch_elsewhere().filter(|_| self.outcome.about.kind == PlanKind::Branch) {
            Some(branch) => self.global.command_line(&format!("queue{options} {}", quoted(branch))),
            None => self.on_its_branch(self.line_on_plan(&format!("run{options}"))),
        }
    }

    fn to_resume(&self, hold: &Hold, options: &str) -> String {
        let command =
            self.global.command_line(&format!("resume --hold {}{options}", hold.id.as_deref().unwrap_or_default()));
        if hold.is_portable { command } else { self.on_its_branch(command) }
    }

    fn to_give_owed_review(&self) -> Option<String> {
        Some(self.global.command_line(&format!("run --owed {}", quoted(&self.owed.first()?.id))))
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
        // A queue's worktree is found from anywhere, and git would not switch to its branch.
        let where_files_are = |words| match self.line_on_plan(words) {
            command if self.outcome.unsaved.is_empty() => format!("`{}`", self.on_its_branch(command)),
            command => format!("`{command}`"),
        };
        if edits.iter().any(|edits| edits.undone) {
            Some(format!("{} brings the corrector's edits back.", where_files_are("undo --redo")))
        } else {
            let (diff, undo) = (self.on_plan("diff"), where_files_are("undo"));
            (!edits.is_empty()).then(|| format!("{diff} shows the corrector's edits, and {undo} takes them back."))
        }
    }

    fn on_plan(&self, words: &str) -> String {
        format!("`{}`", self.line_on_plan(words))
    }

    fn line_on_plan(&self, words: &str) -> String {
        let plan = self.plan.map(|plan| format!(" --plan {}", quoted(plan))).unwrap_or_default();
        self.global.command_line(&format!("{words}{plan}"))
    }
}
