//! Turns what an agent or a tool said into a verdict and findings.

mod almost_json;
mod answers;
mod code;
mod echoes;
mod fenced;
mod files;
mod finding;
mod payload;
mod punctuation;
mod raw_finding;
mod review;
pub mod routing;
mod sarif;
mod severity;
mod tracker;
mod union;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::answers::{Answer, Answers};
pub use self::code::Code;
use self::echoes::Echoes;
pub use self::files::Files;
pub use self::finding::{Closure, Finding, PidexFields, at_place, complaint};
use self::payload::Payload;
use self::routing::Routing;
pub use self::severity::severity;
pub use self::tracker::{Edits, FindingTracker};
pub use self::union::union;
use crate::agents::Format;
use crate::change::Change;
use crate::text::{last_bytes, one_line, printable};
use crate::wit::{Ending, FindingState, Gate, Role, Severity, Step};

/// Far above any real review. Past them a report is refused whole, never cut.
const FINDINGS_MAX: usize = 5000;
const FINDINGS_BYTES_MAX: usize = 3 << 20;
/// The findings of all lanes and parts are stored in one row with the reviewer's.
const LANE_BYTES_MAX: usize = 512 << 10;
const TOOL_OUTPUT_BYTES_MAX: usize = 16 << 10;
/// With its preamble, a tool's complaint fits the reason of a hold.
const COMPLAINT_BYTES_MAX: usize = 800;
/// A word of an agent's that is quoted back to it.
const WORD_CHARS_MAX: usize = 60;

/// The source of the findings that verify commands raise.
pub const VERIFY: &str = "verify";

/// A review. Its findings are `Active`, `Advice` or `Archived`, and carry the reviewer's own ids.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Report {
    pub approves: bool,
    pub findings: Vec<Finding>,
    /// Ids that the reviewer says are settled.
    pub resolved: Vec<String>,
    /// It rejected without listing what is still wrong, so its silence settles nothing.
    pub vague: bool,
    pub followup: bool,
    /// The file that held the report, if the reviewer made it.
    pub byproduct: Option<String>,
}

/// Why a run that completed still gave no result.
pub enum Unusable {
    /// The reason says what was wrong and what is wanted, so that the next attempt can be told.
    Malformed(String),
    /// It asked for wider scope, or said that it could not do the job.
    Decision(String),
    Failed(String),
}

/// A completed run, with all that its words are checked against.
pub struct ReplyParser<'a> {
    pub gate: Gate,
    pub step: Step,
    pub role: Role,
    pub is_part: bool,
    pub block_at: Severity,
    pub provider: &'a str,
    pub format: Format,
    pub token: &'a str,
    pub prompt: &'a str,
    pub change: Option<&'a Change>,
    pub files: Files<'a>,
    pub assigned: &'a [Finding],
    pub ending: &'a Ending,
}

impl ReplyParser<'_> {
    /// The file that holds the findings, if the reply has none itself.
    pub fn context_file(&self) -> Option<String> {
        if !self.format.is_agent() {
            return None;
        }
        let echoes = self.echoes();
        let path = self.routing(&echoes).ok()?.field("context_file")?;
        let is_placeholder = matches!(path.to_ascii_lowercase().as_str(), "" | "none" | "n/a" | "null");
        (!is_placeholder && matches!(Payload::find(&[&self.ending.reply], &echoes), Ok(None))).then_some(path)
    }

    /// The paths that a review names and whose meaning depends on which files exist.
    pub fn doubtful_paths(&self, artifact: Option<&str>) -> BTreeSet<String> {
        match self.format {
            _ if self.role.edits() => BTreeSet::new(),
            Format::Sarif => sarif::paths(self),
            Format::ExitCode => BTreeSet::new(),
            _ => review::doubtful_paths(self, artifact),
        }
    }

    pub fn review(&self, artifact: Option<&str>) -> Result<Report, Unusable> {
        let report = match self.format {
            Format::Sarif => sarif::report(self)?,
            Format::ExitCode => self.exit_code_report(),
            _ => review::report(self, artifact)?,
        };
        let bytes = serde_json::to_string(&report).map_or(usize::MAX, |json| json.len());
        let bytes_max = if self.role == Role::Secondary || self.is_part { LANE_BYTES_MAX } else { FINDINGS_BYTES_MAX };
        if report.findings.len() > FINDINGS_MAX || bytes > bytes_max {
            let kib = bytes_max >> 10;
            return Err(Unusable::Malformed(format!(
                "its review must be shorter, since its findings are past the limits of 5,000 and {kib} KiB"
            )));
        }
        Ok(report)
    }

    pub fn correction(&self, artifact: Option<&str>) -> Result<Answers, Unusable> {
        if !self.format.is_agent() {
            // Fixers exit 1, and list what is left, when they could not fix everything.
            return match self.ending.exit_code {
                Some(0) => Ok(Answers::default()),
                Some(1) if !self.ending.reply.trim().is_empty() => Ok(Answers::default()),
                _ => Err(self.bad_exit()),
            };
        }
        let echoes = self.echoes();
        let routing = self.routing(&echoes)?;
        match routing.verdict().as_str() {
            "COMPLETE" | "COMPLETED" => {
                let mut answers = Answers::in_texts(&[&self.ending.reply, artifact.unwrap_or_default()], &echoes);
                let notes = answers.by_id.iter_mut().map(|answer| &mut answer.note);
                notes.chain([&mut answers.general]).for_each(|text| *text = self.files.mask(text));
                Ok(answers)
            }
            "BLOCKED" => Err(Unusable::Decision(self.prose())),
            _ => Err(self.wrong_verdict(&routing, "`COMPLETE` or `BLOCKED`")),
        }
    }

    fn prose(&self) -> String {
        self.files.mask(&routing::prose(&self.ending.reply))
    }

    fn wrong_verdict(&self, routing: &Routing, allowed: &str) -> Unusable {
        let written = self.files.mask(&routing.field("verdict").unwrap_or_default());
        Unusable::Malformed(match one_line(&routing::verdict_word(&written), WORD_CHARS_MAX).as_str() {
            "" => format!("its ROUTING block has no `verdict:` line. The verdict must be {allowed}"),
            word => format!("`{word}` is not a verdict here. The verdict must be {allowed}"),
        })
    }

    fn echoes(&self) -> Echoes<'_> {
        Echoes::new(self.prompt, self.change.map_or("", Change::patch))
    }

    fn routing(&self, echoes: &Echoes) -> Result<Routing<'_>, Unusable> {
        Routing::deciding(&self.ending.reply, self.token, echoes).ok_or_else(|| {
            Unusable::Malformed(
                "its answer has no ROUTING block for this attempt. It must end with one such block, unquoted, \
                 that has a `verdict:` line and the `attempt:` line from the prompt"
                    .to_owned(),
            )
        })
    }

    fn exit_code_report(&self) -> Report {
        let title = format!("{} exited with code {}", self.provider, self.ending.exit_code.unwrap_or(-1));
        let approves = self.ending.exit_code == Some(0);
        let findings = (!approves)
            .then(|| Finding::new(self.gate, self.provider, Severity::High, &title, &tool_output(self.ending)));
        Report { approves, findings: findings.into_iter().collect(), ..Report::default() }
    }

    fn bad_exit(&self) -> Unusable {
        let said = last_words(&self.ending.diagnostics).unwrap_or_else(|| "it printed no report".to_owned());
        Unusable::Failed(format!("it exited with code {}: {said}", self.ending.exit_code.unwrap_or(-1)))
    }
}

/// The last words of a tool that failed, without the frames of a stack trace.
fn last_words(output: &str) -> Option<String> {
    let is_frame = |line: &str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ");
    let said = output.lines().filter(|line| !is_frame(line)).collect::<Vec<_>>().join("\n");
    Some(one_line(last_bytes(said.trim_end(), COMPLAINT_BYTES_MAX), COMPLAINT_BYTES_MAX))
        .filter(|said| !said.is_empty())
}

impl Report {
    fn has_active(&self) -> bool {
        self.findings.iter().any(|finding| finding.state == FindingState::Active)
    }

    /// Adds another voice. A rejection never becomes an approval.
    pub fn join(&mut self, other: Self) {
        self.approves &= other.approves;
        self.followup |= other.followup;
        let mut places = tracker::FindingMatcher::of(&self.findings);
        for finding in other.findings {
            match places.take(&finding) {
                Some(same) if finding.state == FindingState::Active => self.findings[same].state = FindingState::Active,
                Some(_) => {}
                None => self.findings.push(finding),
            }
        }
    }
}

/// The end of what a command printed, which is where failures are summed up.
pub fn tool_output(ending: &Ending) -> String {
    let parts = [&ending.reply, &ending.diagnostics].map(|text| last_bytes(text.trim_end(), TOOL_OUTPUT_BYTES_MAX));
    printable(parts.join("\n").trim())
}
