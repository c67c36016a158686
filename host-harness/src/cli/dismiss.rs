//! `dismiss`: a person overrules findings, lists those rulings, or takes them back.

use console::style;
use review_budget::wit::Dismissal;
use review_budget::{Harness, view};
use serde_json::{Value, json};

use crate::Done;
use crate::args::Dismiss;
use crate::global::Global;
use crate::summary::Summary;
use crate::terminal::{self, escape, out};

pub fn perform(global: &Global, Dismiss { ids, reason, undo, target, .. }: &Dismiss) -> Done {
    let (harness, plan) = (Harness::new(global.options_for(target)?)?, target.plan());
    if let Some(reason) = reason {
        let outcome = harness.backlog().dismiss(plan, ids, reason)?;
        if !global.json {
            out(format!("Dismissed: {}.\n", escape(ids.join(", "))));
        }
        match outcome {
            Some(outcome) => drop(Summary { global, harness: &harness, plan }.print(&outcome)),
            None if global.json => terminal::json(&json!({"status": "OK"})),
            None => {}
        }
    } else if *undo {
        print(global, "These count again:", &harness.backlog().take_back(plan, ids)?);
    } else {
        let heading = format!("{} takes one back.", global.command("dismiss --undo ID"));
        print(global, &heading, &harness.backlog().dismissals()?);
    }
    Ok(0)
}

fn print(global: &Global, heading: &str, dismissals: &[Dismissal]) {
    if global.json {
        terminal::json(
            &json!({"status": "OK", "dismissals": dismissals.iter().map(view::dismissal).collect::<Value>()}),
        );
    } else if dismissals.is_empty() {
        out("Nothing is dismissed in this project.");
    } else {
        out(format!("{}\n\n{}", escape(heading), dismissals.iter().map(describe).collect::<Vec<_>>().join("\n")));
    }
}

fn describe(Dismissal { id, plan, finding, time }: &Dismissal) -> String {
    let place = terminal::place(finding.file.as_ref(), finding.line).map(|place| place + " ").unwrap_or_default();
    let reason = finding.dismissal.as_ref().map_or("", |dismissal| &dismissal.reason);
    format!(
        "{} {:<8} {}{}\n    {}",
        style(escape(id)).bold(),
        terminal::severity(finding.severity),
        style(escape(place)).cyan(),
        escape(&finding.title),
        style(escape(format!("{time:.10}, {plan}: {reason}"))).dim()
    )
}
