//! `diff` and `undo`: what the correctors did to the files.

use console::{Style, style};
use review_budget::wit::{CorrectorEdits, Goal, Outcome, Undo};
use review_budget::{Harness, Word, view};
use serde_json::{Value, json};

use crate::args::Corrections;
use crate::global::Global;
use crate::summary::Summary;
use crate::terminal::{self, escape};
use crate::{Done, interruptible, plans, wording};

pub fn diff(global: &Global, corrections: &Corrections) -> Done {
    let harness = Harness::new(global.options_for(&corrections.target)?)?;
    let outcome = harness.status(corrections.target.plan())?;
    let wanted = outcome.edits.iter().filter(|edits| corrections.wanted().covers(edits));
    let patches = wanted.map(|edits| Ok((edits, harness.patch(edits)?))).collect::<review_budget::Result<Vec<_>>>()?;
    if global.json {
        let with_patch = |(edits, patch): &(&CorrectorEdits, Option<String>)| {
            let mut json = view::edits(edits);
            json["patch"] = patch.as_deref().into();
            json
        };
        terminal::json(
            &json!({"status": "OK", "plan": outcome.plan, "edits": patches.iter().map(with_patch).collect::<Value>()}),
        );
        return Ok(0);
    }
    // Standard output has the patches alone, for `git apply`.
    if patches.is_empty() {
        terminal::err(format!(
            "No corrector has changed a file for {}. A selection's plan needs its --path, --range or --plan.",
            escape(&outcome.title)
        ));
    }
    for (edits, patch) in patches {
        let heading = format!("── {}, {} ──", edits.gate.word(), wording::step(edits.step));
        terminal::err(style(heading).for_stderr().bold());
        match patch {
            _ if edits.undone => terminal::err("It is undone."),
            Some(patch) => terminal::out(patch.split_terminator('\n').map(coloured).collect::<Vec<_>>().join("\n")),
            None => terminal::err(format!(
                "It changed {}. Its snapshots are on another machine, or are no longer kept.",
                escape(edits.files.join(", "))
            )),
        }
    }
    Ok(0)
}

fn coloured(line: &str) -> String {
    let style = match line.as_bytes().first() {
        Some(b'+') => Style::new().green(),
        Some(b'-') => Style::new().red(),
        Some(b'@') => Style::new().cyan(),
        Some(b' ') => Style::new(),
        _ => Style::new().bold(),
    };
    // A file's own line ending is part of the patch.
    let (text, ending) = line.strip_suffix('\r').map_or((line, ""), |text| (text, "\r"));
    format!("{}{ending}", style.apply_to(escape(text)))
}

pub fn undo(global: &Global, corrections: &Corrections, redo: bool) -> Done {
    let (harness, plan) = (interruptible(global.options_for(&corrections.target)?)?, corrections.target.plan());
    if !redo && !global.json && plans::may_ask(&harness) {
        let files = unexplained_files(&harness.status(plan)?, &corrections.wanted()).join(", ");
        let question = format!(
            "No finding names {}. What you saved while the corrector ran would be undone too. Go on?",
            escape(&files)
        );
        if !files.is_empty() && !plans::confirm(&harness, &question) {
            terminal::out("Nothing was undone.");
            return Ok(0);
        }
    }
    let outcome = plans::pursue(&harness, plan, if redo { Goal::Redo } else { Goal::Undo(corrections.wanted()) })?;
    Summary { global, harness: &harness, plan }.print(&outcome);
    Ok(0)
}

/// Nothing tells a corrector's edits from those that a person made at the same time.
fn unexplained_files(outcome: &Outcome, wanted: &Undo) -> Vec<String> {
    let files =
        outcome.edits.iter().filter(|edits| wanted.covers(edits) && !edits.undone).flat_map(|edits| &edits.files);
    let is_named = |file: &String| outcome.findings.iter().any(|finding| finding.file.as_ref() == Some(file));
    files.filter(|file| !is_named(file)).cloned().collect()
}
