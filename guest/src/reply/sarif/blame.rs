//! Decides whether a problem came with the change. In doubt it did, so that no error is dropped.
//!
//! There is one scan, of the changed tree, so a problem on an untouched line is tied to the change
//! only by what the report says about it.

use std::collections::BTreeMap;

use super::edits::Edits;
use super::locations::Place;
use super::notebook::Notebook;
use super::problem::{Problem, identifiers};
use crate::change::Change;
use crate::reply::Files;

pub enum Blame<'p> {
    Change {
        file: Option<String>,
        line: Option<u32>,
    },
    /// It was there before.
    Base,
    /// Its path leads to no file.
    Unknown(&'p Place),
}

pub struct Blamer<'a> {
    /// With no change to compare with, every problem counts.
    edits: Option<Edits<'a>>,
    files: &'a Files<'a>,
    notebooks: BTreeMap<&'a str, Notebook<'a>>,
}

impl<'a> Blamer<'a> {
    pub fn new(change: Option<&'a Change>, files: &'a Files<'a>) -> Self {
        let notebooks = files.texts().filter(|(path, _)| is_notebook(path));
        let notebooks = notebooks.filter_map(|(path, text)| Some((path, Notebook::parse(text)?))).collect();
        Self { edits: change.map(Edits::of), files, notebooks }
    }

    pub fn blame<'p>(&self, problem: &'p Problem) -> Blame<'p> {
        let Some(first) = problem.places.first() else { return Blame::Change { file: None, line: None } };
        let at_first_place = || {
            let file = self.suspects(first).into_iter().next().unwrap_or_else(|| first.path.clone());
            Blame::Change { file: Some(file), line: first.line() }
        };
        let Some(edits) = &self.edits else { return at_first_place() };
        let evidence = Evidence {
            edits,
            notebooks: &self.notebooks,
            names: problem.names(),
            is_syntax_error: problem.is_syntax_error(),
            cited_line: cited_line(&problem.message),
        };
        for place in &problem.places {
            if let Some(file) = self.suspects(place).into_iter().find(|file| evidence.points_to(file, place)) {
                return Blame::Change { file: Some(file), line: place.line() };
            }
        }
        if let Some(place) = problem.places.iter().find(|place| self.suspects(place).is_empty()) {
            return Blame::Unknown(place);
        }
        let is_touched = |place: &Place| {
            place.lines.as_ref().is_some_and(|lines| self.suspects(place).iter().any(|file| edits.touches(file, lines)))
        };
        let lost_its_definition =
            problem.is_about_missing_name() && evidence.names.iter().any(|name| edits.removes_definition(name));
        if problem.is_new || lost_its_definition || problem.related.iter().any(is_touched) {
            at_first_place()
        } else {
            Blame::Base
        }
    }

    /// The files that a place may be in. A scanner that runs in a subfolder does not say so.
    fn suspects(&self, place: &Place) -> Vec<String> {
        let found = self.files.find(&place.path);
        let quoted = place.snippet.lines().map(str::trim).find(|line| !line.is_empty());
        let is_in_found =
            |code: &str| found.as_ref().and_then(|file| self.files.text(file)).is_some_and(|text| text.contains(code));
        // Scanners redact what they quote, so a snippet clears one file only by being in the other.
        let is_cleared = |file: &str| match (quoted, &self.edits) {
            (Some(code), Some(edits)) => is_in_found(code) && !edits.shows(file, code),
            _ => false,
        };
        let namesakes = self.files.changed_below(&place.path).filter(|file| Some(*file) != found.as_ref());
        found.iter().chain(namesakes.filter(|file| !is_cleared(file))).cloned().collect()
    }
}

/// What one problem says that could tie it to the edits of a file.
struct Evidence<'a> {
    edits: &'a Edits<'a>,
    notebooks: &'a BTreeMap<&'a str, Notebook<'a>>,
    names: Vec<&'a str>,
    is_syntax_error: bool,
    cited_line: Option<u32>,
}

impl Evidence<'_> {
    fn points_to(&self, file: &str, place: &Place) -> bool {
        if !self.edits.is_edited(file) {
            return false;
        }
        let Some(lines) = &place.lines else { return true };
        // A parser stumbles far from the fault, and then the edited lines go unscanned.
        if self.is_syntax_error {
            return true;
        }
        // Deleting an import, or its last use, causes an error on another line.
        if self.names.iter().any(|name| self.edits.removes_name(file, name)) {
            return true;
        }
        if is_notebook(file) {
            return lines.clone().any(|number| self.touches_code_line(file, number));
        }
        self.edits.touches(file, lines) || self.cited_line.is_some_and(|line| self.edits.touches(file, &(line..=line)))
    }

    /// True for a number past the last line, which also ends a search through a long range.
    fn touches_code_line(&self, file: &str, number: u32) -> bool {
        let Some(notebook) = self.notebooks.get(file) else { return true };
        let (naming, others): (Vec<_>, Vec<_>) = notebook
            .lines_numbered(number)
            .partition(|line| identifiers(line.text).any(|word| self.names.contains(&word)));
        let meant = if naming.is_empty() { others } else { naming };
        meant.is_empty() || meant.iter().any(|line| self.edits.touches(file, &(line.line_in_file..=line.line_in_file)))
    }
}

fn is_notebook(path: &str) -> bool {
    path.ends_with(".ipynb")
}

/// The 3 of "Redefinition of `f` from line 3".
fn cited_line(message: &str) -> Option<u32> {
    let (_, after) = message.split_once(" line ")?;
    after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
