//! The fenced JSON block that holds a reviewer's findings or a corrector's answers.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::text::json::Json;

use super::raised::Raised;
use super::routing::{Echoes, essence, is_quotation, lead, verdict_word};
use super::{FINDINGS_MAX, Unusable};
use crate::prompt::is_example;

const TAG: &str = "pidex-review-outcome-v1";
/// The end of a block's fence and the start of its tag.
pub const BLOCK_MARK: &str = "`pidex-review";
/// In JSON that is nested or cannot be read, a `findings` key is looked for only this far.
const KEY_SEARCH_BYTES: usize = 300;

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
            let label = after_fence.trim_start();
            let after_language = label.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).trim_start();
            let tagged = [label, after_language].into_iter().find_map(|label| {
                label.split_at_checked(TAG.len()).filter(|(tag, _)| tag.eq_ignore_ascii_case(TAG)).map(|(_, rest)| rest)
            });
            // Models forget the tag, and their findings must not go unseen for that.
            let Some(rest) = tagged.or_else(|| Some(after_language).filter(|json| has_findings(json))) else {
                continue;
            };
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

fn has_findings(text: &str) -> bool {
    let is_near = || text[..text.floor_char_boundary(KEY_SEARCH_BYTES)].to_ascii_lowercase().contains("\"findings\"");
    let is_key = |json: Json| {
        json.object().unwrap_or_default().members().iter().any(|(key, _)| essence(key.raw()) == "findings")
    };
    text.starts_with('{') && (is_near() || Json::leading(text).is_ok_and(|(json, _)| is_key(json)))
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
        let mut seen = BTreeSet::new();
        let meant = texts.iter().flat_map(|text| blocks(text)).filter(|block| !block.quoted && !is_example(block.body));
        let meant: Vec<_> = meant.filter(|block| seen.insert(block.body.trim())).collect();
        let read = |tagged: bool, is_echo: bool| {
            let mut found = None;
            for block in
                meant.iter().filter(|block| block.tagged == tagged && echoes.has_payload(block.body) == is_echo)
            {
                let unreadable = |why: String| Unusable::Malformed(format!("its findings block cannot be read: {why}"));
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
}
