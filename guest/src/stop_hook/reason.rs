//! What an agent is told when it is sent back. Its CLI passes on only so much.

use crate::agents;
use crate::reply::at_place;
use crate::text::{counted, printable};
use crate::wit::{Finding, FindingState, Outcome};

/// For a CLI that is not known.
const REASON_BYTES_DEFAULT: usize = 10_000;
/// For the instructions, the pointer to the rest, and what a host adds.
const FRAME_BYTES: usize = 1000;
/// With many findings, each keeps this much of its detail, or an equal share if that is more.
const DETAIL_BYTES_MIN: usize = 300;

pub fn correction(outcome: &Outcome, agent: &str) -> String {
    let is_open = |finding: &&Finding| matches!(finding.state, FindingState::Active | FindingState::Advice);
    let mut open: Vec<_> = outcome.findings.iter().filter(is_open).collect();
    open.sort_by_key(|finding| (finding.state != FindingState::Active, finding.severity as u8));

    let limit = agents::named(agent).and_then(|agent| agent.stop_reason_bytes).unwrap_or(REASON_BYTES_DEFAULT);
    let room = limit - FRAME_BYTES;
    let whole: String = open.iter().map(|finding| heading(finding) + &quoted(&finding.detail)).collect();
    let (findings, pointer) =
        if whole.len() <= room { (whole, String::new()) } else { shortened(&open, room, &outcome.plan) };

    let due = outcome.gates.iter().find(|gate| gate.next.is_some());
    let reviews_left = due.map_or(0, |gate| gate.reviews_max.saturating_sub(gate.reviews));
    let reviews_left = counted(reviews_left.into(), "review");
    format!(include_str!("../../prompts/round/author.md"), findings = findings, reviews_left = reviews_left) + &pointer
}

/// As many of the first findings as fit, and a line that points to the rest.
fn shortened(open: &[&Finding], room: usize, plan: &str) -> (String, String) {
    let headings: usize = open.iter().map(|finding| heading(finding).len()).sum();
    let share = (room.saturating_sub(headings) / open.len()).max(DETAIL_BYTES_MIN);
    let (mut text, mut shown) = (String::new(), 0);
    for finding in open {
        let mut detail = quoted(&finding.detail);
        if detail.len() > share {
            detail.truncate(detail.floor_char_boundary(share - "…\n".len()));
            detail.push_str("…\n");
        }
        let entry = heading(finding) + &detail;
        if text.len() + entry.len() > room {
            break;
        }
        text.push_str(&entry);
        shown += 1;
    }
    let pointer = format!(
        "That is {shown} of {}, the worst first, and some are cut short. `review-budget status --plan {plan} --json` has them all.\n",
        counted(open.len(), "finding")
    );
    (text, pointer)
}

fn heading(finding: &Finding) -> String {
    let Finding { id, severity, title, file, line, .. } = finding;
    let place = at_place(file.as_ref(), *line);
    let advice = if finding.state == FindingState::Advice { " (advice; yours to take or leave)" } else { "" };
    printable(&format!("{id} [{severity}]{place}: {title}{advice}\n"))
}

fn quoted(detail: &str) -> String {
    printable(detail).lines().flat_map(|line| ["  > ", line, "\n"]).collect()
}
