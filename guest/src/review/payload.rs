//! The fenced JSON block that holds a reviewer's findings or a corrector's answers.

use std::ops::Range;

use super::routing::{Echoes, essence, is_quotation, lead, verdict_word};
use super::{Answer, FINDINGS_MAX, Finding, PidexFields, Unusable};
use crate::index::Index;
use crate::prompt::is_example;
use crate::text::{one_line, printable};
use crate::wit::{Gate, Severity};
use shallow_json::{Json, Object};

const TAG: &str = "pidex-review-outcome-v1";
const PATH_CHARS_MAX: usize = 500;

pub struct Block<'a> {
    pub span: Range<usize>,
    pub body: &'a str,
    /// Nothing but the fence follows the JSON.
    closed: bool,
    tagged: bool,
    quoted: bool,
}

pub fn blocks(text: &str) -> impl Iterator<Item = Block<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find(['`', '~'])?;
            let after_fence = text[start..].trim_start_matches(['`', '~']);
            from = text.len() - after_fence.len();
            if from - start < 3 {
                continue;
            }
            let label = after_fence.trim_start_matches(' ');
            let label = label.strip_prefix("json").unwrap_or(label).trim_start();
            let tagged = label
                .split_at_checked(TAG.len())
                .filter(|(tag, _)| tag.eq_ignore_ascii_case(TAG))
                .map(|(_, rest)| rest);
            // Models forget the tag, and their findings must not go unseen for that.
            let untagged = || {
                Some(label).filter(|json| {
                    json.starts_with('{') && json[..json.floor_char_boundary(300)].contains("\"findings\"")
                })
            };
            let Some(rest) = tagged.or_else(untagged) else { continue };
            // Findings quote code, so a fence closes the block only after the JSON has ended.
            let after = Json::leading(rest)
                .map_or_else(|_| &rest[rest.find("```").unwrap_or(rest.len())..], |(_, after)| after);
            let body = &rest[..rest.len() - after.len()];
            from = text.len() - after.trim_start().trim_start_matches(['`', '~']).len();
            return Some(Block {
                span: start..from,
                body,
                closed: after.trim().is_empty() || after.trim_start().starts_with(['`', '~', '<']),
                tagged: tagged.is_some(),
                quoted: is_quotation(lead(text, start)),
            });
        }
    })
}

#[derive(Default)]
pub struct Payload {
    verdict: Option<String>,
    contract: Option<String>,
    pub followup: bool,
    pub findings: Vec<Raised>,
}

impl Payload {
    /// All that the blocks in these texts say, or `None` if there is no block.
    pub fn find(texts: &[&str], echoes: &Echoes) -> Result<Option<Self>, Unusable> {
        let mut seen = Index::default();
        let meant = texts.iter().flat_map(|text| blocks(text)).filter(|block| !block.quoted && !is_example(block.body));
        // Findings can only hold a change back, so a doubtful block is read when there is no better.
        let doubt = |block: &Block| match (block.tagged, echoes.has_payload(block.body)) {
            (true, false) => Some(0),
            (false, false) => Some(1),
            (true, true) => Some(2),
            (false, true) => None,
        };
        let doubted: Vec<_> = meant
            .filter(|block| seen.add(block.body.trim()))
            .filter_map(|block| Some((doubt(&block)?, block)))
            .collect();
        let least = doubted.iter().map(|(doubt, _)| *doubt).min();
        let mut found = None;
        for (_, block) in doubted.into_iter().filter(|(doubt, _)| Some(*doubt) == least) {
            let unreadable = |why: String| Unusable::Malformed(format!("its findings block cannot be read: {why}"));
            found.get_or_insert_with(Self::default).add(&block).map_err(unreadable)?;
        }
        Ok(found)
    }

    fn add(&mut self, block: &Block) -> Result<(), String> {
        let (json, _) = Json::leading(block.body).map_err(|error| error.to_string())?;
        let fields = json.object().unwrap_or_default();
        let field = |name| {
            fields
                .members()
                .iter()
                .find(|(key, value)| essence(key.raw()) == name && !value.is_null())
                .map(|(_, value)| *value)
        };
        let (verdict, contract, followup) =
            (field("verdict"), field("contractdisposition"), field("followupreviewrecommended"));
        let says_something_else = (verdict.or(contract).or(followup).is_some() || json.raw() == "{}")
            && !fields.members().iter().any(|(_, value)| value.items().is_some_and(|mut items| items.next().is_some()));
        let list = field("findings").or(field("answers")).unwrap_or(json);
        let items = list.items().filter(|_| block.closed);
        if items.is_none() && !(block.closed && says_something_else && list.raw() == json.raw()) {
            return Err("it is not one object with a `findings` list".to_owned());
        }
        self.verdict = verdict.map(Json::as_written).or(self.verdict.take());
        self.contract = contract.map(Json::as_written).or(self.contract.take());
        self.followup |= followup.is_some_and(|yes| yes.as_written().eq_ignore_ascii_case("true"));
        for item in items.into_iter().flatten() {
            let raised = Raised::read(item).filter(|_| self.findings.len() < FINDINGS_MAX);
            self.findings.push(raised.ok_or("it has more than 5,000 findings, or one that is not an object")?);
        }
        Ok(())
    }

    pub fn verdict(&self) -> Option<String> {
        self.verdict.as_deref().map(verdict_word)
    }

    pub fn expansion(&self) -> Option<&str> {
        self.contract.as_deref().filter(|contract| essence(contract).ends_with("expansion"))
    }

    pub fn into_answers(self) -> Vec<Answer> {
        let answer = |mut raised: Raised| {
            let action =
                essence(&raised.take(&["action", "status", "answer", "resolution", "disposition"]).unwrap_or_default());
            Some(Answer {
                id: raised.take(ID_KEYS)?,
                disputed: ["disput", "wontfix", "reject", "notfixed", "disagree"]
                    .iter()
                    .any(|word| action.starts_with(word)),
                note: printable(&raised.rest()),
            })
        };
        self.findings.into_iter().filter_map(answer).collect()
    }
}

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
    fn read(json: Json) -> Option<Self> {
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
fn severity(words: &str) -> Severity {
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
