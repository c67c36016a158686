//! Lays a prompt out, so that no text of an author's or an agent's can pass for an instruction.

use super::Prompt;
use super::reading::{Passage, Reading, Section};
use crate::reply::{Closure, Finding};
use crate::text::{one_line, sha256};

/// About 100,000 tokens, for an agent whose reading is not split. What is left goes to the attachment.
const INLINE_BYTES_MAX: usize = 400 << 10;
const REASON_CHARS_MAX: usize = 300;
const ITEMS_LISTED_MAX: usize = 300;

#[derive(Default)]
pub struct Page(pub Prompt);

impl Page {
    pub fn paragraph(&mut self, text: &str) {
        self.0.text.extend([text.trim_end(), "\n\n"]);
    }

    pub fn heading(&mut self, heading: &str) {
        self.paragraph(&format!("## {heading}"));
    }

    pub fn material(&mut self, text: &str) {
        self.enclosed("material", text);
    }

    /// No text can hold its own digest, so none can close its markers early. Equal text gets equal
    /// markers, which lets a provider's cache reuse it.
    pub fn enclosed(&mut self, kind: &str, text: &str) {
        let mark = &sha256(text)[..16];
        self.paragraph(&format!("<{kind}-{mark}>\n{}\n</{kind}-{mark}>", text.trim_end_matches('\n')));
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let mut items = items.into_iter();
        let mut lines: Vec<_> = items.by_ref().take(ITEMS_LISTED_MAX).collect();
        lines.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
        self.material(&lines.join("\n"));
    }

    pub fn findings<'a>(&mut self, heading: &str, findings: impl IntoIterator<Item = &'a Finding>) {
        let described: Vec<_> = findings.into_iter().map(describe).collect();
        if !described.is_empty() {
            self.heading(heading);
            self.material(&described.join("\n"));
        }
    }

    pub fn passages(&mut self, passages: &[Passage]) {
        for section in passages.chunk_by(|a, b| a.section == b.section) {
            self.heading(section[0].section.heading());
            self.material(&section.iter().map(|passage| passage.text.as_str()).collect::<String>());
        }
    }

    /// `attachment` is where the agent will find what is not in the prompt.
    pub fn reading(&mut self, Reading { passages, rest }: Reading, attachment: &str) {
        let mut room = INLINE_BYTES_MAX;
        let fits = |passage: &Passage| room.checked_sub(passage.text.len()).map(|left| room = left).is_some();
        let (inline, overflow): (Vec<_>, Vec<_>) = passages.into_iter().partition(fits);
        self.passages(&inline);
        self.attach(
            "Too large to show here",
            "Read all of their diff, in parts if need be, from",
            &overflow,
            attachment,
        );
        self.attach_rest(&rest, attachment);
    }

    pub fn attach_rest(&mut self, rest: &[Passage], attachment: &str) {
        let (cut, others): (Vec<_>, Vec<_>) = rest.iter().cloned().partition(|it| it.section == Section::Excerpt);
        self.attach("Files that are shown in part", "The rest of their diff is in", &cut, attachment);
        self.attach("The other files of the change", "If you need their diff, it is in", &others, attachment);
    }

    pub fn attach_messages(&mut self, messages: &str, attachment: &str) {
        self.0.attachment.get_or_insert_default().extend(["# The commit messages\n", messages, "\n"]);
        self.paragraph(&format!(include_str!("../../prompts/round/messages.md"), attachment = attachment));
    }

    fn attach(&mut self, heading: &str, pointer: &str, passages: &[Passage], attachment: &str) {
        if passages.is_empty() {
            return;
        }
        let texts = passages.iter().map(|passage| passage.text.as_str());
        self.0.attachment.get_or_insert_default().extend(["# ", heading, "\n"].into_iter().chain(texts));
        self.heading(heading);
        self.list(passages.iter().map(|passage| passage.path.in_patch("")));
        self.paragraph(&format!("{pointer} this file:\n{attachment}"));
    }
}

pub fn headline(finding: &Finding) -> String {
    let Finding { id, severity, title, source, .. } = finding;
    let place = finding.at_place();
    format!("{} [{severity}]{place}: {title} (from {source})", if id.is_empty() { "-" } else { id })
}

/// It has no id, since that may be another plan's.
pub fn with_dismissal(finding: &Finding) -> String {
    let reason = if let Some(Closure::Dismissed { reason, .. }) = &finding.closure { reason.as_str() } else { "" };
    format!(
        "{}\n  > {}",
        headline(&Finding { id: String::new(), ..finding.clone() }),
        one_line(reason, REASON_CHARS_MAX)
    )
}

fn describe(finding: &Finding) -> String {
    let mut text = headline(finding) + "\n";
    let position = if finding.disputed { "The corrector disputes this" } else { "The corrector's answer" };
    let answer = finding.answer.as_ref().map(|answer| format!("{position}: {answer}"));
    let answer = answer.or_else(|| finding.disputed.then(|| format!("{position}.")));
    for line in finding.detail.lines().chain(answer.iter().flat_map(|answer| answer.lines())) {
        text.extend(["  > ", line, "\n"]);
    }
    text
}
