//! The model's case against findings, which the next review weighs.

use review_budget::wit::Outcome;

use super::tools::{Dispute, mistake};
use crate::problem::Problem;

/// The author's answer. It uses up a correction even with no edit, so a mistaken one is refused here.
pub fn answer(disputes: &[Dispute], standing: &Outcome) -> Result<String, Problem> {
    let due = standing.correction_due();
    let awaiting = standing.findings.iter().filter(|finding| Some(finding.gate) == due && finding.awaits_answer());
    let ids: Vec<_> = awaiting.map(|finding| finding.id.as_str()).collect();
    let line = |Dispute { id, evidence }: &Dispute| {
        // The component reads an answer line by line.
        let evidence = evidence.split_whitespace().collect::<Vec<_>>().join(" ");
        if ids.is_empty() {
            Err(mistake(format!("{id} cannot be disputed; no finding awaits an answer")))
        } else if !ids.contains(&id.as_str()) {
            Err(mistake(format!("{id} cannot be disputed; these await an answer: {}", ids.join(", "))))
        } else if evidence.is_empty() {
            Err(mistake(format!("the dispute of {id} needs evidence")))
        } else {
            Ok(format!("{id}: disputed. {evidence}\n"))
        }
    };
    disputes.iter().map(line).collect()
}
