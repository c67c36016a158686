//! Which gates a plan must pass, runs, and reports.

use strum::VariantArray;

use super::selection;
use super::session::Session;
use crate::history::detail::{Extent, Work};
use crate::wit::Gate;

/// The gates that must approve. For a fix, those whose findings it is about.
pub fn required(session: &Session) -> Vec<Gate> {
    match (selection::work(session), &session.history.opening) {
        (Work::Backlog, Some(opening)) => opening.gates.clone(),
        (Work::Backlog, None) => {
            let findings = selection::backlog(session);
            Gate::VARIANTS.iter().copied().filter(|gate| findings.iter().any(|finding| finding.gate == *gate)).collect()
        }
        (Work::Owed(owed), _) => vec![owed.gate],
        _ => session.settings.required_gates().to_vec(),
    }
}

/// The gates that a run drives.
pub fn to_run(session: &Session) -> Vec<Gate> {
    if let Extent::Run(gates) = &session.call.intent.extent {
        return gates.clone();
    }
    // Asking without the plan's configuration must not drop its gates.
    let recorded = if session.settings.gates.is_empty() { opened_with(session) } else { &[] };
    let (required, begun) = (required(session), begun(session));
    let is_planned = |gate: &Gate| [&required[..], recorded, &begun].iter().any(|gates| gates.contains(gate));
    Gate::VARIANTS.iter().copied().filter(is_planned).collect()
}

/// The gates that a report must list.
pub fn to_report(session: &Session) -> Vec<Gate> {
    // An orchestrator asks for one dispatch at a time, and may never have said which gates it wants.
    let is_unplanned =
        !session.call.intent.extent.is_run() && session.settings.gates.is_empty() && opened_with(session).is_empty();
    match begun(session) {
        // PIDEX takes every plan through all four.
        _ if is_unplanned && session.history.is_from_pidex() => Gate::VARIANTS.to_vec(),
        begun if is_unplanned && !begun.is_empty() => begun,
        _ => to_run(session),
    }
}

fn opened_with(session: &Session) -> &[Gate] {
    session.history.opening.as_ref().map_or(&[], |opening| &opening.gates)
}

fn begun(session: &Session) -> Vec<Gate> {
    let begun = session.history.gates().filter(|(_, log)| log.is_touched() || log.tracker.open().next().is_some());
    begun.map(|(gate, _)| gate).collect()
}
