//! What a corrector or an author says about the findings that it was given.

use super::echoes::Echoes;
use super::payload::Payload;
use super::punctuation::narrowed;
use super::raw_finding::RawFinding;
use super::routing;

#[derive(Default)]
pub struct Answers {
    /// Of two answers to one finding, the later counts.
    pub by_id: Vec<Answer>,
    /// The reply's prose, which stands for every finding that has no note of its own.
    pub general: String,
}

pub struct Answer {
    pub id: String,
    pub disputed: bool,
    pub note: String,
}

impl Answers {
    /// An author's answer, which needs no verdict.
    pub fn of_author(text: &str) -> Self {
        Self::in_texts(&[text], &Echoes::new("", ""))
    }

    pub(super) fn in_texts(texts: &[&str], echoes: &Echoes) -> Self {
        // The edits are made already, so an unreadable block is no reason to correct again.
        let payload = Payload::find(texts, echoes).ok().flatten().unwrap_or_default();
        let general = routing::prose(texts[0]);
        let in_block = payload.findings.into_iter().filter_map(RawFinding::into_answer);
        Self { by_id: disputes_in(&general).into_iter().chain(in_block).collect(), general }
    }
}

/// The answers that have a line or a sentence to themselves, outside code blocks and quotations.
fn disputes_in(prose: &str) -> Vec<Answer> {
    let plain = narrowed(prose).to_lowercase();
    let lines = plain.split("```").step_by(2).flat_map(str::lines).filter(|line| !line.trim_start().starts_with('>'));
    let mut answers = Vec::new();
    for line in lines {
        let line = line.replace(['*', '`'], "");
        let sentences = line.split(". ").map(|sentence| sentence.trim_start_matches([' ', '\t', '-', '#']));
        let ids = sentences.flat_map(disputed_ids);
        answers.extend(ids.map(|id| Answer { id: id.to_owned(), disputed: true, note: String::new() }));
    }
    answers
}

/// Reads `F-1: disputed` and `I dispute F-1 and F-2`. Words that name no finding are ignored later.
fn disputed_ids(sentence: &str) -> Vec<&str> {
    if let Some(list) = ["i dispute ", "disputed: "].into_iter().find_map(|start| sentence.strip_prefix(start)) {
        let list = list.split([':', ';', '(']).next().unwrap_or_default();
        let is_id = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
        let words = list.split([' ', ',']).filter(|word| !matches!(*word, "" | "and" | "finding" | "findings"));
        return words.map(|word| word.trim_end_matches('.')).take_while(is_id).collect();
    }
    let Some((id, rest)) = sentence.split_once([':', ' ']) else { return Vec::new() };
    let rest = rest.trim_start_matches([' ', ':', '-', '–', '—']);
    // In "F-1: disputed charges are now refunded", the word is about the code.
    let is_answer = rest.strip_prefix("disputed").is_some_and(|after| {
        let after = after.trim_start();
        after.is_empty() || after.starts_with(['.', ',', ':', ';', '(', '-', '–', '—']) || after.starts_with("because")
    });
    if is_answer { vec![id] } else { Vec::new() }
}
