//! What a model gets to read: the JSON of the command line, less what it has no use for.

use review_budget::wit::{Finding, Outcome, Status};
use review_budget::{Error, Item, view};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde_json::{Map, Value, json};

use super::{hints, meta, size};
use crate::problem::Problem;
use crate::{backlog, summary, terminal};

/// Picked by name, so that a new field stays out until it is added here.
const OUTCOME_FIELDS: &[&str] = &[
    "status",
    "plan",
    "mergeable",
    "code",
    "message",
    "hint",
    "notes",
    "gates",
    "hold",
    "findings",
    "edits",
    "left_out",
];
const CUT_SHORT: &str = "Long lists and texts are cut, the least severe findings first. With REVIEW_BUDGET_ROLE=host-agent \
                         set, `review-budget --json status` and `review-budget --json findings` have the rest.";

pub struct Reply {
    fields: Value,
    is_error: bool,
    /// As the command line prints them for an agent: the `plan`, and any `backlog`.
    reports: Value,
}

impl Reply {
    pub fn of_outcome(mut outcome: Outcome, is_running: bool) -> Self {
        let mut plan = summary::json(&outcome);
        plan["running"] = is_running.into();
        let hint = hints::after_outcome(&outcome, is_running);
        outcome.findings.retain(Finding::is_open);
        outcome.findings.sort_by_key(summary::urgency);
        let mut all = view::outcome(&outcome, |error| hints::reworded(Problem::of(error)).details());
        if all["hint"].is_null() {
            all["hint"] = hint.into();
        }
        let is_telling = |(_, value): &(String, Value)| !value.is_null() && value != &json!([]);
        let fields = OUTCOME_FIELDS.iter().map(|&name| (name.to_owned(), all[name].take())).filter(is_telling);
        let fields = fields.collect::<Map<_, _>>().into();
        Self { fields, is_error: outcome.status == Status::Error, reports: json!({"plan": plan}) }
    }

    /// Each list is given even if the other cannot be, as on a detached HEAD.
    pub fn of_findings(branch: Result<Outcome, Error>, filed: Result<Vec<Item>, Error>) -> Self {
        let is_error = branch.is_err() && filed.is_err();
        let failure = |error: &Error| Problem::of(error).json();
        let plan = branch.as_ref().map_or_else(failure, summary::json);
        let branch = branch.map(|Outcome { mut findings, .. }| {
            findings.sort_by_key(summary::urgency);
            findings.iter().map(view::finding).collect()
        });
        let filed = filed.map(|mut items| {
            items.retain(|item| item.entry.open);
            items.sort_by_key(|item| backlog::rank(item.entry.severity));
            items.iter().map(|item| view::entry(item.kind.into(), &item.entry, &item.repeats)).collect()
        });
        let backlog = filed.as_ref().map_or_else(failure, |items| json!({"status": "OK", "findings": items}));
        let [branch, filed] =
            [branch, filed].map(|list| list.unwrap_or_else(|error| Self::from(Problem::from(error)).fields));
        Self {
            fields: json!({"branch": branch, "filed": filed}),
            is_error,
            reports: json!({"plan": plan, "backlog": backlog}),
        }
    }

    /// As text too, since a client passes on only one of the two. In JSON, a reviewer's words stay inside their strings.
    pub fn into_result(self, with_reports: bool) -> CallToolResult {
        let Self { mut fields, is_error, reports } = self;
        if size::cut_to_fit(&mut fields) {
            fields["cut_short"] = CUT_SHORT.into();
        }
        let text = vec![ContentBlock::text(terminal::json_text(&fields))];
        let mut result = if is_error { CallToolResult::error(text) } else { CallToolResult::success(text) };
        result.structured_content = Some(fields);
        result.meta = with_reports.then(|| MetaObject(Map::from_iter([(meta::REPORTS.to_owned(), reports)])));
        result
    }
}

impl From<Problem> for Reply {
    fn from(problem: Problem) -> Self {
        let reports = json!({"plan": problem.json()});
        Self { fields: hints::reworded(problem).json(), is_error: true, reports }
    }
}
