//! Turns what an agent or a tool said into a verdict and findings.

mod book;
mod finding;
mod payload;
mod raised;
pub mod routing;
mod sarif;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::book::Book;
pub use self::finding::{Finding, PidexFields, location};
pub use self::payload::BLOCK_MARK;
use self::payload::Payload;
pub use self::raised::severity;
use self::raised::{Mark, Raised};
use self::routing::{Echoes, Routing};
use crate::change::Change;
use crate::text::{last_bytes, printable};
use crate::wit::{Ending, FindingState, Format, Gate, Role, Severity, Step};

/// Far above any real review. Past them a report is refused whole, never cut.
const FINDINGS_MAX: usize = 5000;
const FINDINGS_BYTES_MAX: usize = 3 << 20;
/// The findings of all lanes are stored in one row with the reviewer's.
const LANE_BYTES_MAX: usize = 512 << 10;
const TOOL_OUTPUT_BYTES_MAX: usize = 16 << 10;

/// The source of the findings that verify commands raise.
pub const VERIFY: &str = "verify";

/// A review. Its findings are `Active` or `Archived`, and carry the reviewer's own ids.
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

/// A correction.
#[derive(Default)]
pub struct Answers {
    pub by_id: Vec<Answer>,
    /// The reply's prose, which stands for every finding that has no answer of its own.
    pub general: String,
}

pub struct Answer {
    pub id: String,
    pub disputed: bool,
    pub note: String,
}

/// Why a run that completed still gave no result.
pub enum Unusable {
    Malformed(String),
    /// It asked for wider scope, or said that it could not do the job.
    Decision(String),
    Failed(String),
}

/// A completed run, with all that its words are checked against.
pub struct Hearing<'a> {
    pub gate: Gate,
    pub step: Step,
    pub role: Role,
    pub provider: &'a str,
    pub format: Format,
    pub token: &'a str,
    pub prompt: &'a str,
    pub change: Option<&'a Change>,
    pub root: Option<&'a str>,
    pub assigned: &'a [Finding],
    pub ending: &'a Ending,
}

impl Hearing<'_> {
    /// The file that holds the findings, if the reply has none itself.
    pub fn context_file(&self) -> Option<String> {
        let echoes = self.echoes();
        let routing = self.routing(&echoes).ok().filter(|_| self.format.is_agent())?;
        routing
            .field("context_file")
            .filter(|path| !matches!(path.to_ascii_lowercase().as_str(), "" | "none" | "n/a" | "null"))
            .filter(|_| matches!(Payload::find(&[&self.ending.reply], &echoes), Ok(None)))
    }

    pub fn review(&self, artifact: Option<&str>) -> Result<Report, Unusable> {
        let report = match self.format {
            Format::Sarif => sarif::report(self)?,
            Format::ExitCode => self.exit_code_report(),
            _ => self.agent_report(artifact)?,
        };
        let bytes = serde_json::to_string(&report).map_or(usize::MAX, |json| json.len());
        let bytes_max = if self.role == Role::Secondary { LANE_BYTES_MAX } else { FINDINGS_BYTES_MAX };
        if report.findings.len() > FINDINGS_MAX || bytes > bytes_max {
            let kib = bytes_max >> 10;
            return Err(Unusable::Malformed(format!("its findings are past the limits of 5,000 and {kib} KiB")));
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
        match self.routing(&echoes)?.verdict().as_str() {
            "COMPLETE" | "COMPLETED" => {
                Ok(Answers::in_texts(&[&self.ending.reply, artifact.unwrap_or_default()], &echoes))
            }
            "BLOCKED" => Err(Unusable::Decision(routing::prose(&self.ending.reply))),
            word => Err(Unusable::Malformed(format!("`{word}` is not a corrector's verdict"))),
        }
    }

    fn echoes(&self) -> Echoes<'_> {
        Echoes::new(self.prompt, self.change.map_or("", Change::patch))
    }

    fn routing(&self, echoes: &Echoes) -> Result<Routing<'_>, Unusable> {
        let missing = || Unusable::Malformed("its answer has no ROUTING block for this attempt".to_owned());
        Routing::deciding(&self.ending.reply, self.token, echoes).ok_or_else(missing)
    }

    fn agent_report(&self, artifact: Option<&str>) -> Result<Report, Unusable> {
        let echoes = self.echoes();
        let routing = self.routing(&echoes)?;
        let prose = || routing::prose(&self.ending.reply);
        let word = routing.verdict();
        if word == "BLOCKED" {
            return Err(Unusable::Decision(format!(
                "it could not review. {} {}",
                routing.field("reason").unwrap_or_default(),
                prose()
            )));
        }
        let says_yes = self
            .approves(&word)
            .ok_or_else(|| Unusable::Malformed(format!("`{word}` is not a verdict of the {} gate", self.gate)))?;
        let payload = Payload::find(&[&self.ending.reply, artifact.unwrap_or_default()], &echoes)?.unwrap_or_default();
        if let Some(expansion) = payload.expansion() {
            let titles: Vec<_> = payload.findings.iter().map(|raised| raised.title()).collect();
            return Err(Unusable::Decision(format!(
                "it asks for a wider scope ({expansion}). {} {}",
                titles.join("; "),
                prose()
            )));
        }
        let says_yes = says_yes && payload.verdict().is_none_or(|word| self.approves(&word) != Some(false));

        let followup = payload.followup
            || routing.field("followup_review_recommended").is_some_and(|yes| yes.eq_ignore_ascii_case("true"));
        let mut report = Report { followup, ..Report::default() };
        let by_id: BTreeMap<_, _> = self.assigned.iter().map(|finding| (finding.id.as_str(), finding)).collect();
        for raised in payload.findings {
            let mark = raised.mark();
            let assigned = by_id.get(raised.id()).copied();
            let mut finding = raised.into_finding(self.gate, self.provider, assigned);
            let blocks = match (mark, finding.severity) {
                (Mark::Resolved, _) if assigned.is_some() => {
                    report.resolved.push(finding.id);
                    continue;
                }
                (_, Severity::Critical | Severity::Security) | (Mark::Active, _) | (Mark::None, Severity::High) => true,
                (Mark::None, _) => !says_yes,
                (Mark::Deferred | Mark::Resolved, _) => false,
            };
            finding.state = if blocks { FindingState::Active } else { FindingState::Archived };
            report.findings.push(finding);
        }
        report.approves = says_yes && !report.has_active();
        report.vague = !report.approves && !report.has_active();
        // The reply is the finding if there is no other, or none for the corrector to work on.
        let is_assigned = self.assigned.iter().any(|finding| finding.state == FindingState::Active);
        if report.vague && (report.findings.is_empty() || !(is_assigned || self.step == Step::Review2)) {
            let text = Some(prose()).filter(|prose| !prose.is_empty()).or(routing.field("reason"));
            let text = text.unwrap_or_else(|| "The reviewer rejected the change and gave no reason.".to_owned());
            report.findings.push(Finding::new(self.gate, self.provider, Severity::Medium, "", &text));
        }
        Ok(report)
    }

    fn approves(&self, word: &str) -> Option<bool> {
        match word {
            "APPROVED" => Some(true),
            "REJECTED" | "CHANGES_REQUESTED" => Some(false),
            _ => self.gate.approves(word),
        }
    }

    fn exit_code_report(&self) -> Report {
        let title = format!("{} exited with code {}", self.provider, self.ending.exit_code.unwrap_or(-1));
        let approves = self.ending.exit_code == Some(0);
        let findings = (!approves)
            .then(|| Finding::new(self.gate, self.provider, Severity::High, &title, &tool_output(self.ending)));
        Report { approves, findings: findings.into_iter().collect(), ..Report::default() }
    }

    fn bad_exit(&self) -> Unusable {
        let said = self.ending.diagnostics.trim().lines().next_back().unwrap_or("it printed no report");
        Unusable::Failed(format!("it exited with code {}: {said}", self.ending.exit_code.unwrap_or(-1)))
    }
}

impl Report {
    fn has_active(&self) -> bool {
        self.findings.iter().any(|finding| finding.state == FindingState::Active)
    }

    /// Adds another voice. A rejection never becomes an approval.
    pub fn join(&mut self, other: Self) {
        self.approves &= other.approves;
        self.followup |= other.followup;
        let mut places = book::Places::of(&self.findings);
        for finding in other.findings {
            match places.take(&finding) {
                Some(same) if finding.state == FindingState::Active => self.findings[same].state = FindingState::Active,
                Some(_) => {}
                None => self.findings.push(finding),
            }
        }
    }
}

impl Answers {
    /// An author's answer, which needs no verdict.
    pub fn of_author(text: &str) -> Self {
        Self::in_texts(&[text], &Echoes::new("", ""))
    }

    fn in_texts(texts: &[&str], echoes: &Echoes) -> Self {
        // The edits are made already, so an unreadable block is no reason to correct again.
        let payload = Payload::find(texts, echoes).ok().flatten().unwrap_or_default();
        Self {
            by_id: payload.findings.into_iter().filter_map(Raised::into_answer).collect(),
            general: routing::prose(texts[0]),
        }
    }
}

/// The end of what a command printed, which is where failures are summed up.
pub fn tool_output(ending: &Ending) -> String {
    let parts = [&ending.reply, &ending.diagnostics].map(|text| last_bytes(text.trim_end(), TOOL_OUTPUT_BYTES_MAX));
    printable(parts.join("\n").trim())
}
