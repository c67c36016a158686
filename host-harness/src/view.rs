//! The JSON that outside programs read. `docs/json.md` documents it.

use serde_json::{Value, json};

use crate::store::Stored;
use crate::wit::{
    CorrectorEdits, Dismissal, Ending, Entry, Event, Finding, Forecast, GateForecast, GateReport, Hold, LeftOut,
    Outcome, Severity, Status, Usage, Word,
};

/// Raised only when a field of an event goes away or changes its meaning.
pub const JOURNAL_VERSION: u32 = 1;

pub fn time(unix_ms: u64) -> String {
    let time = i64::try_from(unix_ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    format!("{:.0}", time.unwrap_or(jiff::Timestamp::MAX))
}

/// `error` gives the JSON of an error at one gate.
pub fn outcome(outcome: &Outcome, error: impl Fn(&crate::error::Error) -> Value) -> Value {
    let gate = |gate: &GateReport| {
        let degraded = gate
            .degraded
            .iter()
            .map(|lane| json!({"provider": lane.provider, "status": "DEGRADED_FAILED", "reason": lane.reason}));
        let mut json = json!({
            "gate": gate.gate.word(),
            "status": gate.status.shout(),
            "reviews": gate.reviews,
            "corrections": gate.corrections,
            "next": gate.next.map(Word::word),
            "outdated": gate.outdated,
            "overruled": gate.overruled,
            "followup": gate.followup,
            "degraded": degraded.collect::<Value>(),
        });
        if let Some(problem) = &gate.error {
            merge(&mut json, error(&problem.clone().into()));
        }
        json
    };
    let mut json = json!({
        "status": outcome.status.shout(),
        "plan": Some(&outcome.plan).filter(|plan| !plan.is_empty()),
        "title": outcome.title,
        "pipeline_id": outcome.pipeline_id,
        "branch": outcome.about.branch,
        "successor": outcome.about.successor,
        "updated_at": outcome.about.updated_at,
        "working_ms": outcome.about.working_ms,
        "passes": outcome.passes,
        "mergeable": outcome.mergeable,
        "overruled": outcome.overruled,
        "gates": outcome.gates.iter().map(gate).collect::<Value>(),
        "hold": outcome.hold.as_ref().map(hold),
        "findings": outcome.findings.iter().map(finding).collect::<Value>(),
        "edits": outcome.edits.iter().map(edits).collect::<Value>(),
        "left_out": left_out(&outcome.left_out),
        "usage": usage(outcome.usage),
        "launched": outcome.launched,
        "notes": outcome.notes,
    });
    if let Some(reply) = &outcome.reply {
        json["reply"] = reply.as_str().into();
    }
    if outcome.status == Status::Error
        && let Some(problem) = outcome.gates.iter().find_map(|gate| gate.error.clone())
    {
        merge(&mut json, error(&problem.into()));
    }
    json
}

pub fn forecast(forecast: &Forecast) -> Value {
    let gate = |gate: &GateForecast| {
        json!({
            "gate": gate.gate.word(),
            "reviewer": gate.reviewer,
            "corrector": gate.corrector,
            "others": gate.others,
            "parts": gate.parts,
            "bytes": gate.diff_bytes,
        })
    };
    json!({
        "status": "OK",
        "plan": forecast.plan,
        "title": forecast.title,
        "base": forecast.base,
        "files": forecast.paths,
        "lines_added": forecast.lines_added,
        "lines_removed": forecast.lines_removed,
        "left_out": left_out(&forecast.left_out),
        "gates": forecast.gates.iter().map(gate).collect::<Value>(),
        "most_agent_runs": forecast.most_agent_runs,
        "unmetered": forecast.unmetered,
        "launched": 0,
    })
}

fn left_out(files: &[LeftOut]) -> Value {
    files.iter().map(|file| json!({"path": file.path, "reason": file.reason.word()})).collect()
}

fn merge(into: &mut Value, from: Value) {
    if let (Value::Object(into), Value::Object(from)) = (into, from) {
        into.extend(from);
    }
}

fn hold(hold: &Hold) -> Value {
    json!({
        "id": hold.id,
        "kind": hold.kind.shout(),
        "gate": hold.gate.map(Word::word),
        "step": hold.step.map(Word::word),
        "reason": hold.reason,
        "reset_at": hold.reset_at.map(time),
        "paths": hold.paths,
    })
}

pub fn finding(finding: &Finding) -> Value {
    json!({
        "id": finding.id,
        "gate": finding.gate.word(),
        "severity": severity(finding.severity),
        "title": finding.title,
        "detail": finding.detail,
        "file": finding.file,
        "line": finding.line,
        "state": finding.state.word(),
        "source": finding.source,
        "answer": finding.answer,
        "disputed": finding.disputed,
        "archive_id": finding.archive_id,
        "dismissal": finding.dismissal.as_ref().map(|it| json!({"id": it.id, "reason": it.reason})),
    })
}

pub fn edits(edits: &CorrectorEdits) -> Value {
    json!({
        "gate": edits.gate.word(),
        "step": edits.step.word(),
        "files": edits.files,
        "uncommitted": edits.uncommitted,
        "undone": edits.undone,
    })
}

pub fn dismissal(dismissal: &Dismissal) -> Value {
    json!({
        "id": dismissal.id,
        "plan": dismissal.plan,
        "time": dismissal.time,
        "reason": dismissal.finding.dismissal.as_ref().map(|it| &it.reason),
        "finding": finding(&dismissal.finding),
    })
}

/// Capitalised, as a reviewer writes it.
pub fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "Critical",
        Severity::Security => "Security",
        Severity::High => "High",
        Severity::Medium => "Medium",
        Severity::Low => "Low",
        Severity::Info => "Info",
    }
}

fn usage(usage: Usage) -> Value {
    json!({
        "turns": usage.turns,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cost_usd": usage.cost_usd,
    })
}

pub fn event(plan: &str, event: &Event) -> Value {
    json!({
        "version": JOURNAL_VERSION,
        "plan": Some(plan).filter(|plan| !plan.is_empty()),
        "sequence": event.sequence,
        "time": event.time,
        "event": event.kind.word(),
        "gate": event.gate.map(Word::word),
        "step": event.step.map(Word::word),
        "attempt": event.attempt,
        "provider": event.provider,
        "code": event.code,
        "summary": event.summary,
        "usage": event.usage.map(usage),
        "elapsed_ms": event.elapsed_ms,
        "findings": event.findings.iter().map(finding).collect::<Value>(),
    })
}

/// `repeats` are the other items that say the same.
pub fn entry(kind: &str, entry: &Entry, repeats: &[Entry]) -> Value {
    json!({
        "kind": kind,
        "repeats": repeats.iter().map(|repeat| repeat.id.as_str()).collect::<Value>(),
        "status": if entry.open { "open" } else { "resolved" },
        "id": entry.id,
        "open": entry.open,
        "title": entry.title,
        "detail": entry.detail,
        "severity": entry.severity.map(severity),
        "location": entry.location,
        "plan": entry.plan,
        "gate": entry.gate,
        "origin": entry.origin,
        "answer": entry.answer,
    })
}

pub fn ending(ending: &Ending) -> Value {
    json!({
        "class": ending.class.word(),
        "retry": ending.retry,
        "reason": ending.reason,
        "reset_at": ending.reset_at.map(time),
        "wait_ms": ending.reset_at.map(|at| at.saturating_sub(crate::sys::clock::utc_now().unix_ms)),
        "usage": usage(ending.usage),
        "skipped_lines": ending.skipped_lines,
        "text": ending.reply,
    })
}

pub fn stored(project: &std::path::Path, plan: &str, Stored { rows, provenance }: &Stored) -> Value {
    json!({
        "status": "OK",
        "project": project.to_string_lossy(),
        "plan": plan,
        "rows": String::from_utf8_lossy(rows),
        "pipeline_id": provenance.pipeline_id,
        "head": provenance.head.as_ref().map(|head| json!({"rows": head.rows, "hash": head.hash})),
        "split": provenance.split.iter().map(|split| json!([split.gate.word(), split.location])).collect::<Value>(),
        "fault": provenance.fault,
    })
}
