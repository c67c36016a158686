//! Weighs an agent's verdict against its findings.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::echoes::essence;
use super::payload::Payload;
use super::raised::{Mark, Raised};
use super::routing::Routing;
use super::severity::known_severity;
use super::{Finding, Hearing, Report, Unusable, WORD_CHARS_MAX};
use crate::change::Change;
use crate::text::one_line;
use crate::wit::{FindingState, Gate, Severity, Step};

/// Each is searched for in the whole change.
const STRAY_LINES_MAX: usize = 100;

pub fn report(hearing: &Hearing, artifact: Option<&str>) -> Result<Report, Unusable> {
    let reply = &hearing.ending.reply;
    let echoes = hearing.echoes();
    let routing = hearing.routing(&echoes)?;
    let word = routing.verdict();
    if word == "BLOCKED" {
        let reason = routing.field("reason").unwrap_or_default();
        return Err(Unusable::Decision(format!("it could not review. {reason} {}", hearing.prose())));
    }
    let says_yes = approves(hearing.gate, &word)
        .ok_or_else(|| hearing.wrong_verdict(&routing, "`APPROVED`, `REJECTED` or `BLOCKED`"))?;
    let payload = Payload::find(&[reply, artifact.unwrap_or_default()], &echoes)?.unwrap_or_default();
    if let Some(expansion) = payload.expansion() {
        let titles = payload.findings.iter().map(Raised::title).collect::<Vec<_>>().join("; ");
        let prose = hearing.prose();
        return Err(Unusable::Decision(format!("it asks for a wider scope ({expansion}). {titles} {prose}")));
    }
    let says_yes = says_yes && payload.verdict().is_none_or(|word| approves(hearing.gate, &word) != Some(false));
    let followup = payload.followup
        || routing.field("followup_review_recommended").is_some_and(|yes| yes.eq_ignore_ascii_case("true"));

    if says_yes && payload.findings.is_empty() && has_stray_finding(reply, hearing) {
        return Err(Unusable::Malformed(
            "it approves, and has a severe finding outside the findings block. Every finding must be in that \
             block, whose fence starts a line"
                .to_owned(),
        ));
    }

    let mut report = Report { followup, ..weigh(hearing, payload.findings, says_yes)? };
    // The reply is the finding if there is no other, or none for the corrector to work on.
    let is_assigned = hearing.assigned.iter().any(|finding| finding.state == FindingState::Active);
    if report.vague && (report.findings.is_empty() || !(is_assigned || hearing.step == Step::Review2)) {
        report.findings.push(reply_as_finding(hearing, &routing));
    }
    Ok(report)
}

pub fn doubtful_paths(hearing: &Hearing, artifact: Option<&str>) -> BTreeSet<String> {
    let payload = Payload::find(&[&hearing.ending.reply, artifact.unwrap_or_default()], &hearing.echoes());
    let findings = payload.ok().flatten().unwrap_or_default().findings;
    let paths = findings.iter().map(|raised| hearing.files.tidy(raised.file()));
    paths.filter(|path| hearing.files.is_doubtful(path)).collect()
}

/// Whether JSON that no block holds names a severity that would block. A line of the prompt is an echo.
fn has_stray_finding(reply: &str, hearing: &Hearing) -> bool {
    let blocks = |after_key: &str| {
        let value = after_key.trim_start_matches([':', ' ', '"']).split('"').next().unwrap_or_default();
        matches!(known_severity(value), Some(Severity::Critical | Severity::Security | Severity::High))
    };
    let lines = reply.lines().filter(|line| !line.trim_start().starts_with('>'));
    let mut severe = lines.filter(|line| line.split("\"severity\"").skip(1).any(blocks)).take(STRAY_LINES_MAX);
    let shown = LazyCell::new(|| essence(hearing.prompt) + &essence(hearing.change.map_or("", Change::patch)));
    severe.any(|line| !shown.contains(&essence(line)))
}

fn approves(gate: Gate, word: &str) -> Option<bool> {
    match word {
        "APPROVED" | "APPROVE" => Some(true),
        "REJECTED" | "REJECT" | "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Some(false),
        _ => gate.approves(word),
    }
}

fn weigh(hearing: &Hearing, findings: Vec<Raised>, says_yes: bool) -> Result<Report, Unusable> {
    let by_id: BTreeMap<_, _> = hearing.assigned.iter().map(|finding| (finding.id.as_str(), finding)).collect();
    let mut report = Report::default();
    let (mut surely_rejects, mut deciding_word) = (!says_yes, None);
    for raised in findings {
        let mark = raised.mark();
        let unknown_word = raised.unknown_severity().map(|word| one_line(&hearing.files.mask(word), WORD_CHARS_MAX));
        let assigned = by_id.get(raised.id()).copied();
        let mut finding = raised.into_finding(hearing, assigned);
        let blocks = match (mark, finding.severity) {
            (Mark::Resolved, _) if assigned.is_some() => {
                report.resolved.push(finding.id);
                continue;
            }
            (_, Severity::Critical | Severity::Security) | (Mark::Active, _) | (Mark::None, Severity::High) => true,
            (Mark::None, _) => !says_yes,
            (Mark::Deferred | Mark::Resolved, _) => false,
        };
        match (mark, unknown_word) {
            (Mark::None, Some(word)) => deciding_word = Some(word),
            _ => surely_rejects |= blocks,
        }
        finding.state = if blocks { FindingState::Active } else { FindingState::Archived };
        report.findings.push(finding);
    }
    if !surely_rejects && let Some(word) = deciding_word {
        return Err(Unusable::Malformed(format!(
            "it approves with a finding of the unknown severity `{word}`. \
             A severity must be `Critical`, `Security`, `High`, `Medium`, `Low` or `Info`"
        )));
    }
    report.approves = !surely_rejects;
    report.vague = !report.approves && !report.has_active();
    Ok(report)
}

fn reply_as_finding(hearing: &Hearing, routing: &Routing) -> Finding {
    let text = Some(hearing.prose())
        .filter(|prose| !prose.is_empty())
        .or_else(|| Some(hearing.files.mask(&routing.field("reason")?)));
    let text = text.as_deref().unwrap_or("The reviewer rejected the change and gave no reason.");
    Finding::new(hearing.gate, hearing.provider, Severity::Medium, "", text)
}
