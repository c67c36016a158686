//! A review in parts. It is one dispatch, and each of its attempts is one pass over the parts that
//! have no result yet. So a part has one try and one retry, and is never run again once it finished.

use super::replies::AttemptResult;
use super::session::{Flow, Halt, Session};
use super::{host, lanes, tree};
use crate::error::Result;
use crate::failure::{Cause, Failure};
use crate::history::detail::{Launch, PartLabel};
use crate::history::dispatch::Seat;
use crate::history::row::Identity;
use crate::prompt::PromptContext;
use crate::reply::{Report, union};

/// Also returns whether the user asked to stop.
pub async fn review(
    session: &mut Session,
    identity: &Identity,
    launch: &Launch,
    context: &PromptContext,
) -> Flow<(AttemptResult<Report>, bool)> {
    let count = context.parts.len() as u32;
    let labels = context.parts.iter().zip(1..).map(|(part, number)| PartLabel {
        digest: part.digest().to_owned(),
        number,
        count,
    });
    // After a crash the files may be others than the diffs show. The next attempt splits them anew.
    let labels = if has_its_files(session, launch).await? { labels.collect() } else { Vec::new() };
    let is_aborted = lanes::run_parts(session, identity, launch, context, labels).await?;

    let dispatch = session.dispatch(identity.gate)?;
    let report_of = |digest| dispatch.lane(Seat::Part(digest))?.result.clone()?.ok();
    let reports: Option<Vec<_>> = context.parts.iter().map(|part| report_of(part.digest())).collect();
    // Nothing is spent if it is left open, for the next session to go on with.
    if is_aborted && (reports.is_some() || dispatch.started_parts().next().is_none()) {
        return Err(Halt::Aborted);
    }
    let Some(reports) = reports else { return Ok((Err(deciding_failure(session, identity, is_aborted)?), is_aborted)) };
    let mut report = union(reports, &context.findings);
    if let Some(path) = &launch.artifact {
        host::write(session, path, as_document(&report)).await?;
        report.byproduct = Some(path.clone());
    }
    Ok((Ok(report), is_aborted))
}

async fn has_its_files(session: &mut Session, launch: &Launch) -> Result<bool> {
    let shown = launch.subject.as_ref().map(|subject| &subject.tree);
    Ok(launch.isolated || tree::present(session).await?.map(|now| now.tree).as_ref() == shown)
}

/// Of the parts' failures, the one that allows the least: no retry, else the latest.
fn deciding_failure(session: &Session, identity: &Identity, is_aborted: bool) -> Result<Failure> {
    let (now, wait_ms_max) = (session.now(), session.settings.wait_ms_max);
    let failed = session
        .dispatch(identity.gate)?
        .started_parts()
        .filter_map(|lane| lane.launch.part.as_ref().zip(lane.failure()));
    let gravity =
        |failure: &Failure| (failure.retry_at(now, wait_ms_max).unwrap_or(u64::MAX), !failure.cause.is_timeout());
    Ok(match failed.max_by_key(|(_, failure)| gravity(failure)) {
        Some((part, failure)) => Failure {
            reason: format!("on part {} of {}, {}", part.number, part.count, failure.reason),
            ..failure.clone()
        },
        None if is_aborted => Failure::new(Cause::Aborted, "it was stopped between two parts", now),
        None => Failure::new(Cause::Died, "the files changed before every part had started", now),
    })
}

/// No one agent has seen it all, so the report that an orchestrator asks for is ours to write.
fn as_document(report: &Report) -> String {
    let verdict = if report.approves { "APPROVED" } else { "REJECTED" };
    let mut text = format!("# Review in parts: {verdict}\n");
    for finding in &report.findings {
        let place = finding.at_place();
        let lines =
            [&format!("[{}]{place}: {}", finding.severity, finding.title), &finding.detail].map(|it| it.to_owned());
        text.push('\n');
        text.extend(lines.iter().flat_map(|text| text.lines()).flat_map(|line| ["    ", line, "\n"]));
    }
    text
}
