//! What a result and a notification have in common, once their references are resolved.

use super::locations::Place;
use super::rules::Level;
use crate::text::contains_any;

pub struct Problem {
    pub rule: String,
    pub message: String,
    pub level: Level,
    pub places: Vec<Place>,
    /// Other places that have a part in it, such as the source of tainted data.
    pub related: Vec<Place>,
    /// The tool compared it with a baseline, and did not find it there.
    pub is_new: bool,
}

impl Problem {
    pub fn title(&self) -> String {
        match (self.rule.as_str(), self.message.as_str()) {
            (rule, message) if message.starts_with(rule) => message.to_owned(),
            (rule, "") => rule.to_owned(),
            (rule, message) => format!("{rule}: {message}"),
        }
    }

    /// SARIF has no mark for one, so this goes by how scanners name them.
    pub fn is_syntax_error(&self) -> bool {
        const NAMES: &[&str] = &[
            "syntax error",
            "syntaxerror",
            "invalid syntax",
            "parse error",
            "parsing error",
            "lexical error",
            "partial parsing",
            "partialparsing",
            "failed to parse",
            "could not parse",
            "unexpected token",
        ];
        let heading = self.message.split([':', '\n']).next().unwrap_or_default();
        let heading = heading.split(" at line ").next().unwrap_or_default();
        let named = format!("{} {heading}", self.rule).to_lowercase().replace(['-', '_'], " ");
        // A rule or a configuration that cannot be parsed is a fault of the scan.
        let is_of_setup =
            named.split(' ').any(|word| matches!(word, "rule" | "rules" | "pattern" | "config" | "configuration"));
        contains_any(&named, NAMES) && !is_of_setup
    }

    /// The names that the message is about: those in quotes, or any word of a message such as `undefined: os`.
    pub fn names(&self) -> Vec<&str> {
        let quoted: Vec<_> = self.message.split(['`', '\'', '"', '‘', '’']).skip(1).step_by(2).collect();
        let phrases = if quoted.is_empty() && self.is_about_missing_name() { vec![&*self.message] } else { quoted };
        phrases.into_iter().flat_map(identifiers).collect()
    }

    pub fn is_about_missing_name(&self) -> bool {
        const PHRASES: &[&str] = &[
            "undefined",
            "not defined",
            "undeclared",
            "unresolved",
            "cannot find",
            "not found",
            "has no",
            "no name",
            "unknown",
        ];
        contains_any(&self.message.to_lowercase(), PHRASES)
    }
}

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}
