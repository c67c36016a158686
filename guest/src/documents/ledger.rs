//! The ledger of deferred work, in bmad-loop's entry format. People edit it, so it is only ever
//! appended to, or changed in single values.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Field, decode, inert, lines};
use crate::error::{Result, refuse};
use crate::reply::severity;
use crate::text::json::Json;
use crate::text::one_line;
use crate::wit::{Entry, Gate, Moment};

const NAME: &str = "the ledger of deferred work";
const VALUE_CHARS_MAX: usize = 1500;

pub(crate) const SALVAGE: &str = "review-timeout-salvage";
pub(crate) const DEFERRAL: &str = "review-timeout-defer";
pub(crate) const FOLLOWUP: &str = "review-budget-followup";

/// A review that is still owed. The log of rulings stores it.
#[derive(Clone, Deserialize, Serialize)]
pub struct OwedReview {
    pub origin: String,
    pub plan: String,
    pub gate: Gate,
    pub spec: Option<String>,
    pub reason: String,
    /// Edits that were left in the tree, which no later salvage may commit.
    #[serde(skip)]
    pub uncommitted: Vec<String>,
    /// The token of the attempt that left it.
    #[serde(skip)]
    pub attempt: String,
    /// As `git diff` takes it.
    #[serde(skip)]
    pub change: String,
}

pub fn id(number: u64) -> String {
    format!("DW-{number}")
}

impl OwedReview {
    /// Equal for the same review, however often it is filed.
    pub fn key(&self) -> String {
        format!("{} {} {}", self.origin, self.plan, self.gate)
    }

    /// As the ledger would list it.
    pub fn entry(&self, number: u64) -> Entry {
        Entry {
            id: id(number),
            open: true,
            title: self.title(),
            detail: value(&self.reason),
            severity: Some(severity(self.severity())),
            location: None,
            plan: Some(self.plan.clone()),
            gate: Some(self.gate.to_string()),
            origin: self.origin.clone(),
            answer: None,
        }
    }

    fn title(&self) -> String {
        let review = if self.origin == FOLLOWUP { "A follow-up review" } else { "The review" };
        format!("{review} of {} at the {} gate is still owed", self.plan, self.gate)
    }

    fn severity(&self) -> &'static str {
        if self.origin == FOLLOWUP { "low" } else { "medium" }
    }

    fn source(&self) -> String {
        value(self.spec.as_ref().unwrap_or(&self.plan))
    }

    fn paths(&self) -> String {
        serde_json::to_string(&self.uncommitted).unwrap_or_default().replace('<', "\\u003c").replace("](", "]\\u0028")
    }
}

fn value(text: &str) -> String {
    inert(&one_line(text, VALUE_CHARS_MAX))
}

struct Section<'a> {
    number: u64,
    title: &'a str,
    /// Where the last line that is not blank ends.
    end: usize,
    fields: Vec<Field<'a>>,
}

impl<'a> Section<'a> {
    fn field(&self, key: &str) -> Option<&Field<'a>> {
        self.fields.iter().find(|field| field.key == key)
    }

    fn value(&self, key: &str) -> Option<String> {
        self.field(key).map(|field| field.value.to_owned()).filter(|value| !value.is_empty() && value != "n/a")
    }

    fn is_open(&self) -> bool {
        let status = self.field("status").map(|field| field.word().to_ascii_lowercase()).unwrap_or_default();
        !["done", "resolved", "closed"].iter().any(|word| status.starts_with(word))
    }

    /// An entry that names no plan or gate, as bmad-loop's do, stands for any while it is open.
    fn records(&self, owed: &OwedReview) -> bool {
        let says = |key, expected: &str| {
            self.field(key)
                .map(|field| [field.value, field.word()].iter().any(|said| said.eq_ignore_ascii_case(expected)))
        };
        says("origin", &owed.origin) == Some(true)
            && says("source_spec", &owed.source()) == Some(true)
            && says("plan", &owed.plan).unwrap_or(self.is_open())
            && says("gate", &owed.gate.to_string()).unwrap_or(true)
    }
}

/// A ledger has a few fields an entry. The caps only bound memory.
const SECTIONS_MAX: usize = 100_000;
const FIELDS_MAX: usize = 24;

pub(crate) struct Ledger<'a> {
    text: &'a str,
    sections: Vec<Section<'a>>,
}

impl<'a> Ledger<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let text = decode(bytes, NAME)?;
        let mut sections: Vec<Section> = Vec::new();
        let mut in_entry = false;
        for (offset, line) in lines(text).filter(|(_, line)| !line.trim().is_empty()) {
            let end = offset + line.len();
            if let Some((number, title)) = heading(line) {
                if sections.len() == SECTIONS_MAX {
                    refuse!(TooLarge, "{NAME} has more than 100,000 entries");
                }
                sections.push(Section { number, title, end, fields: Vec::new() });
                in_entry = true;
            } else if line.starts_with("##") {
                in_entry = false;
            } else if in_entry && let Some(section) = sections.last_mut() {
                section.end = end;
                let has_room = section.fields.len() < FIELDS_MAX;
                section.fields.extend(Field::parse((offset, line)).filter(|field| has_room || field.key == "status"));
                section.fields.truncate(FIELDS_MAX + 1);
            }
        }
        Ok(Self { text, sections })
    }

    /// The number of the entry for this review.
    pub fn find(&self, owed: &OwedReview) -> Option<u64> {
        self.sections.iter().find(|section| section.records(owed)).map(|section| section.number)
    }

    pub fn next_number(&self) -> u64 {
        let numbers = || self.sections.iter().map(|section| section.number);
        // Only a number that was typed to be absurd has no successor.
        let mut free = numbers().filter_map(|number| number.checked_add(1)).max().unwrap_or(1);
        if numbers().any(|number| number == free) {
            let used: BTreeSet<_> = numbers().collect();
            free = (1..).find(|number| !used.contains(number)).unwrap_or_default();
        }
        free
    }

    /// The text with an entry for the review; `None` if it has one already.
    pub fn with(&self, owed: &OwedReview, number: u64) -> Option<String> {
        if self.find(owed).is_some() {
            return None;
        }
        let OwedReview { origin, plan, gate, attempt, change, .. } = owed;
        let uncommitted =
            if owed.uncommitted.is_empty() { String::new() } else { format!("uncommitted: {}\n", owed.paths()) };
        // When git keeps both sides of a merge, it keeps a common last line only once, and so any
        // four common lines in a row. The plan, the attempt and the change are placed to leave none.
        let entry = format!(
            "### {}: {}\n\norigin: {origin}\nlocation: n/a\nplan: {plan}\nsource_spec: {}\ngate: {gate}\nseverity: {}\n\
             attempt: {attempt}\nreason: {}\n{uncommitted}status: open\nchange: {change}\n",
            id(number),
            owed.title(),
            owed.source(),
            owed.severity(),
            value(&owed.reason),
        );
        let lead = match self.text {
            text if lines(text).next().is_none() => "# Deferred work\n\n",
            text if text.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        Some(format!("{}{}", self.text, format!("{lead}{entry}").replace('\n', self.newline())))
    }

    /// The first open entry, other than this review's, that left one of these paths uncommitted.
    pub fn claim_on(&self, paths: &[String], owed: &OwedReview) -> Option<(u64, String)> {
        let paths: BTreeSet<_> = paths.iter().collect();
        let is_own_deferral = |section: &Section| {
            section.value("plan").as_deref() == Some(&owed.plan) && section.value("origin").as_deref() == Some(DEFERRAL)
        };
        let mut others = self
            .sections
            .iter()
            .filter(|section| section.is_open() && !section.records(owed) && !is_own_deferral(section));
        others.find_map(|section| {
            let left: Vec<String> = Json::leading(section.field("uncommitted")?.value).ok()?.0.read()?;
            Some((section.number, left.into_iter().find(|path| paths.contains(path))?))
        })
    }

    /// The text with this entry done. Two clones may each have given out its number, so an open one goes first.
    pub fn resolved(&self, id: &str, plan: Option<&str>, now: Moment) -> Option<String> {
        let (number, _) = id_number(id.trim()).filter(|(_, rest)| rest.is_empty())?;
        let is_meant = |section: &&Section| {
            section.number == number
                && plan.zip(section.field("plan")).is_none_or(|(plan, own)| own.word().eq_ignore_ascii_case(plan))
        };
        let section = self.sections.iter().filter(is_meant).min_by_key(|section| !section.is_open())?;
        Some(if section.is_open() {
            self.set(section, "status", &format!("done {}", now.local().date()))
        } else {
            self.text.to_owned()
        })
    }

    /// The text with the review's entry open, and listing what is uncommitted now.
    pub fn renewed(&self, owed: &OwedReview) -> Option<String> {
        let at = self.sections.iter().position(|section| section.records(owed))?;
        let text = self.set(&self.sections[at], "uncommitted", &owed.paths());
        let ledger = Ledger::parse(text.as_bytes()).ok()?;
        let section = ledger.sections.get(at)?;
        Some(if section.is_open() { text.clone() } else { ledger.set(section, "status", "open") })
    }

    fn set(&self, section: &Section, key: &str, value: &str) -> String {
        match section.field(key) {
            // A path may hold what would start a comment after a word.
            Some(field) if key == "uncommitted" => field.replace(self.text, field.value, value),
            Some(field) => field.replace(self.text, field.word(), value),
            None => [&self.text[..section.end], self.newline(), key, ": ", value, &self.text[section.end..]].concat(),
        }
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }
}

fn heading(line: &str) -> Option<(u64, &str)> {
    let text = line.trim_start().strip_prefix('#')?.trim_start_matches(['#', ' ', '*']);
    let (number, rest) = id_number(text)?;
    Some((number, rest.trim_start_matches([':', ' ', '*']).trim_end()))
}

fn id_number(text: &str) -> Option<(u64, &str)> {
    let (_, digits) = text.split_at_checked(3).filter(|(prefix, _)| prefix.eq_ignore_ascii_case("DW-"))?;
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((digits[..digits.len() - rest.len()].parse().ok()?, rest))
}

pub fn read(bytes: &[u8]) -> Result<Vec<Entry>> {
    let entry = |section: &Section| {
        let word = |key| section.field(key).map(|field| field.word().to_ascii_lowercase());
        Entry {
            id: id(section.number),
            open: section.is_open(),
            title: section.title.to_owned(),
            detail: section.value("reason").unwrap_or_default(),
            severity: section.field("severity").map(|field| severity(field.word())),
            location: section.value("location"),
            plan: word("plan"),
            gate: word("gate"),
            origin: word("origin").unwrap_or_default(),
            answer: None,
        }
    };
    Ok(Ledger::parse(bytes)?.sections.iter().map(entry).collect())
}

/// `None` if this ledger does not have the entry.
pub fn resolve(bytes: &[u8], entry: &Entry, now: Moment) -> Result<Option<String>> {
    Ok(Ledger::parse(bytes)?.resolved(&entry.id, entry.plan.as_deref(), now))
}
