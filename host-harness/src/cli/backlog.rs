//! `findings` and `fix`: what reviews have left open.

use std::path::Path;

use console::style;
use review_budget::wit::{Entry, Finding, Severity};
use review_budget::{Error, Harness, Item, ItemKind, Options, Selected, Word, Work, view};
use serde_json::{Value, json};

use crate::args::{Agents, Findings};
use crate::global::Global;
use crate::problem::Problem;
use crate::summary::Summary;
use crate::terminal::{self, counted, escape, escape_lines, out};
use crate::{Done, export, interruptible, plans};

pub fn findings(global: &Global, wanted: &Findings) -> Done {
    let (harness, plan) = (global.harness()?, wanted.plan.as_deref());
    let (backlog, filter) = (harness.backlog(), Filter::new(&harness, wanted)?);
    if let Some(format) = wanted.format {
        let mut outcome = harness.status(plan)?;
        outcome.findings.retain(|finding| filter.admits(&as_entry(finding)));
        out(export::render(format, &outcome));
    } else if !wanted.resolve.is_empty() {
        backlog.resolve(&backlog.named(plan, &wanted.resolve)?)?;
        print(global, &backlog.named(plan, &wanted.resolve)?, &[], false);
    } else if !wanted.ids.is_empty() {
        let mut own = backlog.findings(plan);
        own.retain(|finding| finding.archive_id.is_none() && wanted.ids.iter().any(|id| finding.is_named(id)));
        let mut others = wanted.ids.clone();
        others.retain(|id| !own.iter().any(|finding| finding.is_named(id)));
        print(global, &backlog.named(plan, &others)?, &own, true);
    } else {
        list(global, &harness, wanted, &filter)?;
    }
    Ok(0)
}

struct Filter {
    least: Option<Severity>,
    paths: Vec<String>,
}

impl Filter {
    fn new(harness: &Harness, wanted: &Findings) -> Result<Self, Error> {
        let paths = wanted.paths.iter().map(|path| harness.path_in_tree(path)).collect::<Result<_, _>>()?;
        Ok(Self { least: wanted.severity, paths })
    }

    fn admits(&self, entry: &Entry) -> bool {
        let is_in = |folder: &String| file_of(entry).is_some_and(|file| Path::new(file).starts_with(folder));
        self.least.is_none_or(|least| rank(entry.severity) <= rank(Some(least)))
            && (self.paths.is_empty() || self.paths.iter().any(is_in))
    }
}

/// The gravest comes first.
pub fn rank(severity: Option<Severity>) -> u8 {
    severity.map_or(u8::MAX, |severity| severity as u8)
}

fn file_of(entry: &Entry) -> Option<&str> {
    let location = entry.location.as_deref()?;
    Some(location.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()).map_or(location, |(file, _)| file))
}

fn list(global: &Global, harness: &Harness, wanted: &Findings, filter: &Filter) -> Result<(), Problem> {
    let first_of = |plan: &str| Ok::<_, Error>(harness.policy().plan_id(plan)??.first);
    let first = wanted.plan.as_deref().map(|plan| harness.first_plan(plan)).transpose()?;
    let is_of_plan = |entry: &Entry| entry.plan.as_deref().and_then(|plan| first_of(plan).ok()) == first;
    let mut items: Vec<_> = harness.backlog().all()?.into_iter().map(|item| item.led_by(is_of_plan)).collect();
    items.retain(|item| {
        (item.entry.open || wanted.all) && filter.admits(&item.entry) && (first.is_none() || is_of_plan(&item.entry))
    });
    items.sort_by_key(|item| (!item.entry.open, rank(item.entry.severity)));
    // A mistyped plan must not look like one with nothing open.
    if let (Some(first), []) = (&first, &items[..]) {
        harness.summary(first)?;
    }

    if global.json || !items.is_empty() {
        print(global, &items, &[], false);
    }
    if !global.json {
        let is_filtered = filter.least.is_some() || !filter.paths.is_empty();
        out(match items.len() {
            0 if is_filtered => "Nothing that is open fits that.".to_owned(),
            0 => "Nothing is open in the archive or the ledger.".to_owned(),
            _ => what_to_do(&items),
        });
    }
    Ok(())
}

fn what_to_do(items: &[Item]) -> String {
    let sentence = |(kind, noun, advice)| {
        let count = items.iter().filter(|item| item.kind == kind).count();
        (count > 0).then(|| format!("\n{}. {advice}.", counted(count, noun)))
    };
    let for_findings = "`review-budget findings ID` shows one in full, `fix ID` has it corrected, and \
                        `findings --resolve ID` or `dismiss ID --reason '…'` closes it";
    let for_reviews = "`review-budget run --owed ID` gives one, and `findings --resolve ID` closes it without";
    [(ItemKind::Archive, "finding", for_findings), (ItemKind::Ledger, "owed review", for_reviews)]
        .into_iter()
        .filter_map(sentence)
        .collect()
}

/// `findings` are a plan's own, which the archive does not have.
fn print(global: &Global, items: &[Item], findings: &[Finding], in_full: bool) {
    let own: Vec<_> = findings.iter().map(as_entry).collect();
    let items = items.iter().map(|item| (item.kind.into(), &item.entry, &item.repeats[..]));
    let all = own.iter().map(|entry| ("finding", entry, &[][..])).chain(items);
    if global.json {
        let all: Value = all.map(|(kind, entry, repeats)| view::entry(kind, entry, repeats)).collect();
        terminal::json(&json!({"status": "OK", "findings": all}));
    } else {
        let gap = if in_full { "\n\n" } else { "\n" };
        out(all.map(|(_, entry, repeats)| describe(entry, repeats, in_full)).collect::<Vec<_>>().join(gap));
    }
}

fn as_entry(finding: &Finding) -> Entry {
    Entry {
        id: finding.id.clone(),
        open: finding.is_open(),
        title: finding.title.clone(),
        detail: finding.detail.clone(),
        severity: Some(finding.severity),
        location: terminal::place(finding.file.as_ref(), finding.line),
        plan: None,
        gate: Some(finding.gate.word()),
        origin: finding.id.clone(),
        answer: finding.answer.clone(),
    }
}

fn describe(entry: &Entry, repeats: &[Entry], in_full: bool) -> String {
    let place = entry.location.as_ref().map(|place| format!("{} ", style(escape(place)).cyan())).unwrap_or_default();
    let origin = [&entry.plan, &entry.gate].into_iter().flatten().map(String::as_str);
    let origin: Vec<_> = origin.chain((!entry.open).then_some("closed")).collect();
    let origin = if origin.is_empty() { String::new() } else { format!(" ({})", escape(origin.join(", "))) };
    let severity = entry.severity.map(Word::word).unwrap_or_default();
    let id = style(escape(&entry.id)).bold();
    let mut text = format!("{id:<16} {severity:<8} {place}{}{}", escape(&entry.title), style(origin).dim());
    for repeat in repeats.iter().filter(|repeat| in_full || repeat.location != entry.location) {
        let [place, plan] = [&repeat.location, &repeat.plan].map(|text| text.as_deref().unwrap_or_default());
        text += &format!("\n  {}", style(escape(format!("also as {} {place} ({plan})", repeat.id))).dim());
    }
    if in_full {
        let answer =
            entry.answer.as_ref().map(|answer| format!("\n\nThe corrector's answer: {answer}")).unwrap_or_default();
        text += &format!("\n\n{}", escape_lines(&format!("{}{answer}", entry.detail), "  "));
    }
    text
}

pub fn fix(global: &Global, plan: Option<&str>, ids: &[String], agents: Agents) -> Done {
    let items = global.harness()?.backlog().named(plan, ids)?;
    for Item { kind, entry: Entry { id, open, .. }, .. } in &items {
        if *kind == ItemKind::Ledger {
            let message = format!("{id} is a review that is owed, and no finding");
            return Err(Problem::usage(
                message,
                &format!("{} gives that review", global.command(&format!("run --owed {id}"))),
            ));
        } else if !open {
            return Err(Problem::usage(
                format!("{id} is closed already"),
                "`review-budget findings` lists what is open",
            ));
        }
    }
    let work = Work::Backlog(items.iter().flat_map(Item::entries).cloned().collect());
    let harness = interruptible(Options { selected: Some(Selected { work, paths: Vec::new() }), ..global.options() })?;
    let summary = Summary { global, harness: &harness, plan: None };
    Ok(summary.print(&plans::run_or_renew(&summary, plans::request_for(agents))?))
}
