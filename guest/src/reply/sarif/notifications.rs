//! What a tool says beside its results: of code that it could not parse, or of its own failure.

use super::blame::{Blame, Blamer};
use super::locations::Place;
use super::problem::Problem;
use super::rules::Level;
use crate::reply::Files;
use crate::text::contains_any;

/// ESLint's id for a message that belongs to no rule, such as an unused `eslint-disable`.
const ESLINT_MESSAGE: &str = "ESL0999";
/// A file is named at the start of a message, before any excerpt of code.
const WORDS_SEARCHED: usize = 20;

pub struct Notification {
    pub problem: Problem,
}

impl Notification {
    pub fn new(mut problem: Problem, files: &Files) -> Self {
        if problem.places.is_empty() {
            problem.places.extend(place_in_message(&problem.message, files));
        }
        Self { problem }
    }

    pub fn is_about_code(&self) -> bool {
        let problem = &self.problem;
        let is_lint = |place: &Place| problem.rule == ESLINT_MESSAGE && place.lines.is_some();
        problem.level != Level::Note && problem.places.iter().any(|place| problem.is_syntax_error() || is_lint(place))
    }

    /// In a file that the change left alone, it may be the scanner's own configuration that is broken.
    pub fn explains_failure(&self, blamer: &Blamer) -> bool {
        let problem = &self.problem;
        problem.level == Level::Error
            && (problem.rule == ESLINT_MESSAGE || !matches!(blamer.blame(problem), Blame::Base))
    }

    /// Semgrep only warns when it gives up on a file, which matters if the file is in the change.
    pub fn spoils_scan(&self, blamer: &Blamer) -> bool {
        const GAVE_UP: &[&str] = &[
            "timeout",
            "timed out",
            "out of memory",
            "stack overflow",
            "fatal error",
            "could not",
            "failed to",
            "skipped",
            "too large",
        ];
        let problem = &self.problem;
        match problem.level {
            Level::Error => true,
            Level::Warning => {
                contains_any(&problem.title().to_lowercase(), GAVE_UP)
                    && matches!(blamer.blame(problem), Blame::Change { file: Some(_), .. })
            }
            Level::Note => false,
        }
    }

    /// Code that does not parse was not scanned, however mildly the tool puts it.
    pub fn into_problem(self) -> Problem {
        let level = if self.problem.is_syntax_error() { Level::Error } else { self.problem.level };
        Problem { level, ..self.problem }
    }
}

/// Semgrep gives no location, but writes `Syntax error at line a.py:4:` or `Timeout when running x on a.py:`.
fn place_in_message(message: &str, files: &Files) -> Option<Place> {
    let first_line = message.lines().next()?;
    if let Some((_, place)) = first_line.split_once(" at line ")
        && let Some((path, rest)) = place.split_once(':')
        && let Some(Ok(line)) = rest.split(':').next().map(str::parse)
    {
        return Some(Place { lines: Some(line..=line), ..Place::whole_file(files.tidy(path)) });
    }
    let words = first_line.split(' ').take(WORDS_SEARCHED);
    let mut paths = words.map(|word| files.tidy(word.trim_end_matches([':', ',', '.']).trim_matches(['\'', '"'])));
    let is_changed =
        |path: &String| files.is_changed(path.trim_start_matches("./")) || files.changed_below(path).next().is_some();
    paths.find(is_changed).map(Place::whole_file)
}
