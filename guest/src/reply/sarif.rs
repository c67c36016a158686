//! Reads a linter's or scanner's SARIF report as a review of the lines that the change touched.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::{FINDINGS_MAX, Finding, Hearing, Report, Unusable};
use crate::change::Change;
use crate::text::json::Object;
use crate::text::one_line;
use crate::text::secrets::MASK;
use crate::wit::{FindingState, Severity};

pub fn report(hearing: &Hearing) -> Result<Report, Unusable> {
    let unreadable = || match hearing.ending.exit_code {
        Some(0) => Unusable::Malformed("its output is not a SARIF report with results".to_owned()),
        _ => hearing.bad_exit(),
    };
    let log = Object::parse(&hearing.ending.reply).ok_or_else(unreadable)?;
    let touched = hearing.change.map(Touched::by);
    let (mut findings, mut has_scanned) = (Vec::new(), false);
    for run in log.get("runs").items().ok_or_else(unreadable)? {
        // A nonzero exit means findings or a crash, so it needs a result to be believed.
        has_scanned |= hearing.ending.exit_code == Some(0);
        let run = run.object().ok_or_else(unreadable)?;
        if run.objects("invocations").any(|invocation| invocation.get("executionSuccessful").read() == Some(false)) {
            return Err(Unusable::Failed("its report says that the scan did not succeed".to_owned()));
        }
        // SARIF leaves the results out when the tool could not scan.
        for result in run.get("results").items().ok_or_else(unreadable)? {
            has_scanned = true;
            let result = result.object().ok_or_else(unreadable)?;
            findings.extend(finding(hearing, &result, touched.as_ref()).filter(|_| findings.len() <= FINDINGS_MAX));
        }
    }
    if !has_scanned {
        return Err(unreadable());
    }
    let mut report = Report { findings, ..Report::default() };
    report.approves = !report.has_active();
    Ok(report)
}

struct Touched(BTreeMap<String, Vec<u32>>);

impl Touched {
    fn by(change: &Change) -> Self {
        Self(change.touched_lines())
    }

    fn covers(&self, file: &str, lines: Option<(u32, u32)>) -> bool {
        // Part of the name looked like a secret, so nothing shows that the file is untouched.
        if file.contains(MASK) {
            return true;
        }
        // A path that is still absolute is another name for the root, such as a container's.
        let tails = file.match_indices('/').filter(|_| file.starts_with('/')).map(|(at, _)| &file[at + 1..]);
        let touched = [file].into_iter().chain(tails).find_map(|path| self.0.get(path));
        touched.is_some_and(|touched| {
            lines.is_none_or(|(first, last)| {
                touched.get(touched.partition_point(|line| *line < first)).is_some_and(|line| *line <= last)
            })
        })
    }
}

fn finding(hearing: &Hearing, result: &Object, touched: Option<&Touched>) -> Option<Finding> {
    let is_suppressed = result.objects("suppressions").any(|suppression| suppression.text("status") != "rejected");
    if is_suppressed || matches!(&*result.text("kind"), "pass" | "notApplicable") {
        return None;
    }
    let location = result.objects("locations").next().unwrap_or_default().at("physicalLocation");
    let file = location.at("artifactLocation").get("uri").text().map(|uri| relative_path(hearing, &uri));
    let region = location.at("region");
    let line = region.get("startLine").read();
    let lines = line.map(|first| (first, region.get("endLine").read().unwrap_or(first)));
    if touched.zip(file.as_ref()).is_some_and(|(touched, file)| !touched.covers(file, lines)) {
        return None;
    }
    let (severity, state) = match &*result.text("level") {
        "error" => (Severity::High, FindingState::Active),
        "note" | "none" => (Severity::Low, FindingState::Archived),
        _ => (Severity::Medium, FindingState::Active),
    };
    let (rule, message) = (result.text("ruleId"), result.at("message").text("text"));
    let title = if rule.is_empty() { message.into_owned() } else { format!("{rule}: {message}") };
    Some(Finding { file, line, state, ..Finding::new(hearing.gate, hearing.provider, severity, &title, "") })
}

fn relative_path(hearing: &Hearing, uri: &str) -> String {
    let path = percent_decode_str(uri.strip_prefix("file://").or(uri.strip_prefix("file:")).unwrap_or(uri))
        .decode_utf8_lossy();
    // A sandbox is a folder named after its job.
    let in_sandbox = path.split_once(&format!("/{}/", hearing.token)).map(|(_, inside)| inside);
    let in_root = || path.strip_prefix(hearing.root?)?.strip_prefix('/');
    one_line(in_sandbox.or_else(in_root).unwrap_or(&path).trim_start_matches("./"), 500)
}
