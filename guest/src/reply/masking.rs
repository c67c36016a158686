//! A reply is parsed as it was written, and masked afterwards. This lists what there is to mask.

use super::{Answers, Finding, PidexFields, Report};

pub trait Texts {
    /// The files that it names.
    fn paths(&self) -> Vec<&String> {
        Vec::new()
    }

    /// All of the agent's words that it holds.
    fn texts(&mut self) -> Vec<&mut String>;
}

impl Texts for Report {
    fn paths(&self) -> Vec<&String> {
        self.findings.iter().flat_map(|finding| &finding.file).chain(&self.byproduct).collect()
    }

    fn texts(&mut self) -> Vec<&mut String> {
        let Self { findings, resolved, byproduct, approves: _, vague: _, followup: _ } = self;
        findings.iter_mut().flat_map(finding_texts).chain(resolved).chain(byproduct).collect()
    }
}

fn finding_texts(finding: &mut Finding) -> impl Iterator<Item = &mut String> {
    let Finding { id, title, detail, file, answer, pidex, .. } = finding;
    let in_full_form = pidex.iter_mut().flat_map(|fields| {
        let PidexFields { class, reproduction, epic, artifact, affected, deferred_reason, next_test } = &mut **fields;
        [class, reproduction, epic, artifact, deferred_reason, next_test].into_iter().flatten().chain(affected)
    });
    [id, title, detail].into_iter().chain(file).chain(answer).chain(in_full_form)
}

impl Texts for Answers {
    fn texts(&mut self) -> Vec<&mut String> {
        self.by_id.iter_mut().map(|answer| &mut answer.note).chain([&mut self.general]).collect()
    }
}
