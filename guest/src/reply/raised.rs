//! One entry of a findings block, in whatever words the model chose.

use crate::text::json::{Json, Object};

use super::routing::essence;
use super::{Answer, Finding, PidexFields};
use crate::text::{one_line, printable};
use crate::wit::{Gate, Severity};

const PATH_CHARS_MAX: usize = 500;
const ID_KEYS: &[&str] = &["id", "findingid"];

#[derive(Clone, Copy)]
pub enum Mark {
    None,
    Active,
    Deferred,
    Resolved,
}

/// One finding as its keys and values, since no two models choose the same keys.
pub struct Raised(Vec<(String, String)>);

impl Raised {
    pub fn read(json: Json) -> Option<Self> {
        if let Some(text) = json.text() {
            return Some(Self(vec![("title".to_owned(), text.into_owned())]));
        }
        // Models put numbers in quotes and the other way round, so every value is taken as text.
        let fields: Object = json.object()?;
        let given = fields
            .members()
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.as_written(), value.as_written()));
        Some(Self(given.filter(|(_, value)| !value.trim().is_empty()).collect()))
    }

    fn position(&self, keys: &[&str]) -> Option<usize> {
        keys.iter().find_map(|wanted| self.0.iter().position(|(key, _)| essence(key) == *wanted))
    }

    fn get(&self, keys: &[&str]) -> &str {
        self.position(keys).map_or("", |at| &self.0[at].1)
    }

    fn take(&mut self, keys: &[&str]) -> Option<String> {
        self.position(keys).map(|at| self.0.remove(at).1)
    }

    /// The description, then whatever else was said, so that nothing is dropped for its key.
    fn rest(&mut self) -> String {
        let main =
            self.take(&["detail", "details", "description", "shortdescription", "note", "message", "body", "reason"]);
        let others = self.0.iter().map(|(key, value)| format!("{key}: {value}"));
        main.into_iter().chain(others).collect::<Vec<_>>().join("\n")
    }

    pub fn id(&self) -> &str {
        self.get(ID_KEYS).trim()
    }

    pub fn title(&self) -> &str {
        self.get(&["title", "summary", "id", "findingid"])
    }

    pub fn mark(&self) -> Mark {
        let is_settled =
            |keys| matches!(essence(self.get(keys)).as_str(), "fixed" | "resolved" | "withdrawn" | "addressed");
        match essence(self.get(&["disposition"])).as_str() {
            "active" => Mark::Active,
            _ if is_settled(&["disposition"]) || is_settled(&["status"]) => Mark::Resolved,
            "tbrimmediate" | "tbr" | "defer" | "deferred" => Mark::Deferred,
            _ if self.get(&["tbrimmediate"]) == "true" => Mark::Deferred,
            _ => Mark::None,
        }
    }

    /// `None` if it names no finding.
    pub fn into_answer(mut self) -> Option<Answer> {
        let action =
            essence(&self.take(&["action", "status", "answer", "resolution", "disposition"]).unwrap_or_default());
        Some(Answer {
            id: self.take(ID_KEYS)?,
            disputed: ["disput", "wontfix", "reject", "notfixed", "disagree"]
                .iter()
                .any(|word| action.starts_with(word)),
            note: printable(&self.rest()),
        })
    }

    /// What it leaves out is taken from the assigned finding that has its id.
    pub fn into_finding(mut self, gate: Gate, source: &str, assigned: Option<&Finding>) -> Finding {
        let stated = self.take(&["severity", "priority", "level"]).map(|words| severity(&words));
        let severity = stated.or(assigned.map(|old| old.severity)).unwrap_or(Severity::Medium);
        let affected = self.take(&["affectedidentifiers"]).map(|list| {
            Json::leading(&list).ok().and_then(|(json, _)| json.read()).unwrap_or_else(|| vec![list.clone()])
        });
        let pidex = PidexFields {
            class: self.take(&["class"]),
            reproduction: self.take(&["reproductionstate"]),
            epic: self.take(&["originepic"]),
            artifact: self.take(&["reviewartifact"]),
            affected: affected.unwrap_or_default(),
            deferred_reason: self.take(&["deferredreason"]),
            next_test: self.take(&["nextanalysisordisconfirmingtest"]),
        };
        for known in ["disposition", "tbrimmediate", "relation", "causedbycorrection"] {
            self.take(&[known]);
        }
        let id = self.take(ID_KEYS).unwrap_or_default().trim().to_owned();
        let place = self.take(&["file", "path", "filepath", "location"]).or_else(|| pidex.affected.first().cloned());
        let place = place.map(|place| one_line(place.trim_start_matches("./"), PATH_CHARS_MAX));
        let (file, line_in_place) = match place.as_deref().and_then(|place| place.split_once(':')) {
            Some((file, line)) if first_number(line).is_some() => (Some(file.to_owned()), first_number(line)),
            _ => (place, None),
        };
        let line = self
            .take(&["line", "startline", "lines"])
            .and_then(|line| first_number(line.trim_start_matches(['[', 'L'])))
            .or(line_in_place);
        let title = self.take(&["title", "summary"]);
        let detail = self.rest();
        if let Some(old) = assigned.filter(|_| title.is_none()) {
            let detail = format!("{}\n{}", old.detail, printable(&detail)).trim().to_owned();
            return Finding { severity, detail, ..old.clone() };
        }
        let title = title.unwrap_or_else(|| if detail.is_empty() { id.clone() } else { String::new() });
        let pidex = (pidex != PidexFields::default()).then(|| Box::new(pidex));
        Finding { id, file, line, pidex, ..Finding::new(gate, source, severity, &title, &detail) }
    }
}

fn first_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().filter(|line| *line > 0)
}

/// The worst that the words name. A word that nobody knows is not assumed to be harmless.
pub fn severity(words: &str) -> Severity {
    const NAMES: [(Severity, &str); 6] = [
        (Severity::Critical, " critical blocker blocking fatal p0 "),
        (Severity::Security, " security "),
        (Severity::High, " high major error severe important p1 "),
        (Severity::Medium, " medium moderate warning normal p2 "),
        (Severity::Low, " low minor nit nitpick trivial suggestion style p3 "),
        (Severity::Info, " info informational note none "),
    ];
    let words = words.to_ascii_lowercase().replace("non-", "non");
    let is_named = |names: &str| {
        words.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| names.contains(&format!(" {word} ")))
    };
    NAMES.into_iter().find(|(_, names)| is_named(names)).map_or(Severity::High, |(severity, _)| severity)
}
