//! One HTML page with no script and nothing to fetch. `maud` escapes all that is put into it.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use review_budget::Word;
use review_budget::wit::{Event, EventKind, FindingState, GateReport, Outcome, Status, Step};

use super::Plan;
use super::code::Code;
use super::corrections::correction;
use super::findings::{finding, stories};
use super::timeline::timeline;
use crate::overview::{HEADINGS, Table};
use crate::terminal::{self, duration, escape};
use crate::wording::{self, headline, unseen};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn page(project: &str, table: &Table, plans: &[Plan]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "Reviews of " (escape(project)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header { p.brand { "review-budget" } h1 { (escape(project)) } }
                @if plans.is_empty() { p { "This project has no plan yet." } }
                @if plans.len() > 1 { (overview(table, plans)) }
                @for one in plans { (plan(one)) }
                footer {
                    span.good { "passed" } span.bad { "rejected" } span.plain { "other work" } span.warn { "failed or held" }
                    "Bars show working time; waiting is left out."
                }
            }
        }
    }
}

fn badge(status: Status) -> Markup {
    html! { span class={ "badge " (status.word()) } { (status.shout()) } }
}

fn overruled_badge() -> Markup {
    html! { span.badge.overruled { "OVERRULED" } }
}

fn plan_badge(plan: &Plan) -> Markup {
    if plan.outcome.as_ref().is_ok_and(|outcome| outcome.overruled) { overruled_badge() } else { badge(plan.status) }
}

/// A branch may have several plans, so the id goes with its name.
fn name(Plan { journal, outcome, .. }: &Plan) -> Markup {
    match outcome {
        Ok(Outcome { title, .. }) if *title != journal.plan => html! { (escape(title)) " " small { (journal.plan) } },
        _ => html! { (journal.plan) },
    }
}

fn overview(table: &Table, plans: &[Plan]) -> Markup {
    html! {
        table.overview {
            tr { @for heading in HEADINGS { th { (heading) } } }
            @for (row, plan) in table.rows.iter().zip(plans) {
                @let [name, _, open, time, cost, next] = row.cells().map(escape);
                tr {
                    td { a href={ "#" (plan.journal.plan) } { (name) } }
                    td { (plan_badge(plan)) }
                    td { (open) } td { (time) } td { (cost) }
                    td { @if !next.is_empty() { code { (next) } } }
                }
            }
        }
        p.meaning { (table.totals()) }
    }
}

fn plan(plan @ Plan { journal, outcome, code, .. }: &Plan) -> Markup {
    let events = &journal.events;
    let count = |kinds: &[EventKind]| events.iter().filter(|event| kinds.contains(&event.kind)).count();
    html! {
        section.plan id=(journal.plan) {
            h2 { (name(plan)) " " (plan_badge(plan)) }
            @match outcome {
                Err(error) => p.notice { (escape(error)) },
                Ok(outcome) => {
                    p.meaning { (headline(outcome)) }
                    @if let Some(unseen) = unseen(outcome) { p.notice { (escape(unseen)) } }
                    dl.totals {
                        div { dt { "Agent runs" } dd { (count(&[EventKind::AttemptStarted, EventKind::LaneStarted])) } }
                        div { dt { "Failed, at no cost in rounds" } dd { (count(&[EventKind::AttemptFailed, EventKind::LaneFailed])) } }
                        div { dt { "Working time" } dd { (duration(outcome.about.working_ms)) } }
                        div { dt { "Tokens and cost" } dd { (terminal::usage(outcome.usage).unwrap_or("not reported".to_owned())) } }
                    }
                    @if let Some(omission) = code.omission(outcome) {
                        p.omitted {
                            "To stay small, this page leaves out " (omission) "."
                            @if code.could_show_more() { " " code { "review-budget report --plan " (journal.plan) } " shows more." }
                        }
                    }
                    @for report in &outcome.gates { (gate(report, events, outcome, code)) }
                }
            }
            ul.log {
                @for event in events.iter().filter(|event| event.gate.is_none()) { li { (clock(event)) ": " (event.summary) } }
            }
        }
    }
}

pub fn clock(event: &Event) -> String {
    format!("{:.19} UTC", event.time.replace('T', " "))
}

fn gate(report: &GateReport, events: &[Event], outcome: &Outcome, code: &Code) -> Markup {
    let stories = stories(events, report.gate);
    let events: Vec<_> = events.iter().filter(|event| event.gate == Some(report.gate)).collect();
    let findings: Vec<_> = outcome.findings.iter().filter(|finding| finding.gate == report.gate).collect();
    // Whether that overrules the gate depends on the tree, which may be gone.
    let is_cleared = findings.iter().any(|finding| finding.state == FindingState::Dismissed)
        && !findings.iter().any(|finding| matches!(finding.state, FindingState::Active | FindingState::Archived));
    html! {
        section.gate {
            h3 {
                (report.gate.word()) " " @if report.overruled { (overruled_badge()) } @else { (badge(report.status)) }
                small {
                    (report.reviews) " of " (report.reviews_max) " reviews, "
                    (report.corrections) " of " (report.corrections_max) " corrections"
                    @if report.outdated { ", on an earlier change" }
                    (budget(report))
                }
            }
            @if let Some(error) = &report.error { p.notice { (escape(&error.message)) } }
            @if !outcome.overruled && (report.overruled || (is_cleared && report.status != Status::Approved)) {
                p.meaning { "A person has dismissed all that blocked this gate." }
            }
            @if !events.is_empty() { (timeline(&events)) }
            @for one in findings { (finding(one, stories.get(one.id.as_str()).map_or(&[][..], Vec::as_slice), code)) }
            @for edits in outcome.edits.iter().filter(|edits| edits.gate == report.gate) { (correction(edits, code)) }
        }
    }
}

/// One mark for each of the five steps, filled once it is spent.
fn budget(report: &GateReport) -> Markup {
    let spent = usize::from(report.reviews + report.corrections);
    html! {
        span.budget {
            @for (index, step) in Step::CHOICES.iter().enumerate() { i.spent[index < spent] title=(wording::step(*step)) {} }
        }
    }
}
