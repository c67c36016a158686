//! What the fenced blocks of a reply say: a reviewer's findings or a corrector's answers.

use std::collections::BTreeSet;

use super::echoes::{Echoes, alphanumeric_key};
use super::fenced::{Block, blocks};
use super::raw_finding::RawFinding;
use super::routing::verdict_word;
use super::{FINDINGS_MAX, Unusable};
use crate::text::json::Json;

#[derive(Default)]
pub struct Payload {
    verdict: Option<String>,
    contract: Option<String>,
    pub followup: bool,
    pub findings: Vec<RawFinding>,
}

impl Payload {
    /// All that the blocks in these texts say, or `None` if there is no block.
    pub fn find(texts: &[&str], echoes: &Echoes) -> Result<Option<Self>, Unusable> {
        let mut seen = BTreeSet::new();
        let meant = texts.iter().flat_map(|text| blocks(text)).filter(|block| !block.quoted && !is_example(block.body));
        let meant: Vec<_> = meant.filter(|block| seen.insert(block.body.trim())).collect();
        let read = |tagged: bool, is_echo: bool| {
            let mut found = None;
            for block in
                meant.iter().filter(|block| block.tagged == tagged && echoes.has_payload(block.body) == is_echo)
            {
                found.get_or_insert_with(Self::default).add(block).map_err(unreadable)?;
            }
            Ok(found)
        };
        // Findings can only hold a change back, so a doubtful block is read when there is no better.
        match (read(true, false)?, read(false, false)) {
            (Some(own), Ok(Some(untagged))) if own.findings.is_empty() => {
                Ok(Some(Self { findings: untagged.findings, ..own }))
            }
            (Some(own), _) => Ok(Some(own)),
            (None, Ok(None)) => read(true, true),
            (None, untagged) => untagged,
        }
    }

    fn add(&mut self, block: &Block) -> Result<(), String> {
        let (json, _) = Json::leading(block.json.as_ref()?).map_err(|error| error.to_string())?;
        let fields = json.object().unwrap_or_default();
        let named = |name| {
            let members = fields.members().iter();
            members
                .filter(move |(key, value)| alphanumeric_key(key.raw()) == name && !value.is_null())
                .map(|(_, value)| *value)
        };
        let [verdict, contract, followup] =
            ["verdict", "contractdisposition", "followupreviewrecommended"].map(|name| named(name).next());
        let says_something_else = (verdict.or(contract).or(followup).is_some() || json.raw() == "{}")
            && !fields.members().iter().any(|(_, value)| value.items().is_some_and(|mut items| items.next().is_some()));
        let mut lists: Vec<_> = named("findings").collect();
        if lists.is_empty() {
            lists.extend(named("answers"));
        }
        if lists.is_empty() && !says_something_else {
            lists.push(json);
        }
        self.verdict = verdict.map(Json::as_written).or(self.verdict.take());
        self.contract = contract.map(Json::as_written).or(self.contract.take());
        self.followup |= followup.is_some_and(|yes| yes.as_written().eq_ignore_ascii_case("true"));
        for list in lists {
            for item in list.items().ok_or("it has no `findings` list")? {
                if self.findings.len() == FINDINGS_MAX {
                    return Err("it has more than 5,000 findings".to_owned());
                }
                self.findings.push(RawFinding::read(item)?);
            }
        }
        Ok(())
    }

    pub fn verdict(&self) -> Option<String> {
        self.verdict.as_deref().map(verdict_word)
    }

    pub fn expansion(&self) -> Option<&str> {
        self.contract.as_deref().filter(|contract| alphanumeric_key(contract).ends_with("expansion"))
    }
}

/// Whether a findings block is one of the examples in `prompts/answer`.
pub fn is_example(block: &str) -> bool {
    block.len() < 1000
        && ["onelinethatnamesthedefect", "whatyouchangedorwhy"]
            .iter()
            .any(|mark| alphanumeric_key(block).contains(mark))
}

fn unreadable(why: String) -> Unusable {
    Unusable::Malformed(format!(
        "its findings block cannot be read: {why}. The block must hold one whole JSON object, \
         `{{\"findings\": [...]}}`, with an object for each finding"
    ))
}
