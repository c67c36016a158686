//! Finds the ROUTING block that is an attempt's verdict, among echoes and quotations.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::payload;

/// A real block is a few lines. The cap keeps a stray `<!--` from swallowing the reply.
const BLOCK_BYTES_MAX: usize = 4096;

pub struct Routing<'a> {
    span: Range<usize>,
    body: &'a str,
    quoted: bool,
}

/// The blocks that an agent could have copied and not meant.
pub struct Echoes<'a> {
    pub prompt: &'a str,
    patch: &'a str,
    routings: OnceCell<BTreeSet<String>>,
    payloads: OnceCell<BTreeSet<String>>,
}

impl<'a> Echoes<'a> {
    pub fn new(prompt: &'a str, patch: &'a str) -> Self {
        Self { prompt, patch, routings: OnceCell::new(), payloads: OnceCell::new() }
    }

    fn has_routing(&self, block: &Routing) -> bool {
        let all = || [self.prompt, self.patch].into_iter().flat_map(blocks).map(|block| essence(block.body)).collect();
        self.routings.get_or_init(all).contains(&essence(block.body))
    }

    pub fn has_payload(&self, body: &str) -> bool {
        let all = || {
            [self.prompt, self.patch].into_iter().flat_map(payload::blocks).map(|block| essence(block.body)).collect()
        };
        self.payloads.get_or_init(all).contains(&essence(body))
    }
}

/// What is left of text when the layout, letter case and a diff's marks are taken away.
pub fn essence(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether what stands before a block on its line makes it a quotation or a line of a diff.
pub fn is_quotation(lead: &str) -> bool {
    let lead = lead.trim_start();
    let is_inline = lead.trim_end().ends_with(['`', '"', '\'', '“']) && lead.contains(char::is_alphanumeric);
    lead.starts_with(['>', '+', '-']) || is_inline
}

/// The start of the line that holds `at`, looked for only a short way back.
pub fn lead(text: &str, at: usize) -> &str {
    let before = crate::text::last_bytes(&text[..at], 500);
    before.rsplit('\n').next().unwrap_or(before)
}

fn blocks(text: &str) -> impl Iterator<Item = Routing<'_>> {
    // No block holds another opener, so each piece between two is looked at once.
    text.split("<!--").skip(1).filter_map(|inside| {
        let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
        let named =
            inside[..inside.floor_char_boundary(BLOCK_BYTES_MAX)].trim_start_matches([' ', '\t', '\r', '\n', '*']);
        let (_, rest) =
            named.split_at_checked("routing".len()).filter(|(word, _)| word.eq_ignore_ascii_case("routing"))?;
        let (body, after) = rest.split_once("-->")?;
        let start = offset(inside) - "<!--".len();
        Some(Routing { span: start..offset(after), body, quoted: is_quotation(lead(text, start)) })
    })
}

impl<'a> Routing<'a> {
    /// The last block with this attempt's token; failing that, the last with no token.
    pub fn deciding(reply: &'a str, token: &str, echoes: &Echoes) -> Option<Self> {
        let meant = || blocks(reply).filter(|block| !block.quoted);
        let with_token =
            meant().filter(|block| block.field("attempt").is_some_and(|named| named.eq_ignore_ascii_case(token)));
        // The prompt's own example has the token and no single verdict.
        with_token.filter(|block| !block.is_example()).last().or_else(|| {
            // Text in the middle of a sentence is an aside, unless the token binds it.
            let stands_alone = |block: &Self| {
                !lead(reply, block.span.start).contains(char::is_alphanumeric)
                    || reply[block.span.end..].trim().is_empty()
            };
            meant()
                .filter(|block| block.field("attempt").is_none() && stands_alone(block) && !echoes.has_routing(block))
                .last()
        })
    }

    /// The value of the first `name: value` with this name.
    pub fn field(&self, name: &str) -> Option<String> {
        let decoration = [' ', '\t', '\r', '*', '`', '"', '\''];
        let is_one_line = !self.body.trim().contains('\n');
        let lower = self.body.to_ascii_lowercase();
        lower.match_indices(name).find_map(|(at, _)| {
            let lead = lead(&lower, at);
            let starts_field =
                !lead.contains(char::is_alphanumeric) || (is_one_line && lead.ends_with([' ', ',', ';']));
            let value = self.body[at + name.len()..]
                .trim_start_matches(decoration)
                .strip_prefix(':')
                .filter(|_| starts_field)?;
            let value = value.lines().next().unwrap_or_default().trim_start_matches(decoration);
            // On one line, a value ends before the next field's name.
            let before_next = value.split_once(':').and_then(|(before, _)| before.rsplit_once([' ', ',', ';']));
            let value =
                before_next.filter(|_| is_one_line).map_or(value, |(value, _)| value.trim_end_matches([' ', ',', ';']));
            Some(value.trim_end_matches(decoration).to_owned())
        })
    }

    pub fn verdict(&self) -> String {
        verdict_word(&self.field("verdict").unwrap_or_default())
    }

    fn is_example(&self) -> bool {
        self.field("verdict").is_some_and(|verdict| verdict.starts_with('<'))
    }
}

pub fn verdict_word(text: &str) -> String {
    // A remark in parentheses is none of the verdict.
    let remark = text.trim().strip_suffix(')').and_then(|text| text.split_once('('));
    remark.map_or(text, |(word, _)| word).trim().trim_end_matches('.').to_ascii_uppercase().replace([' ', '-'], "_")
}

pub fn has_verdict(reply: &str) -> bool {
    blocks(reply).any(|block| !block.quoted && !block.is_example() && !block.verdict().is_empty())
}

/// The reply without its blocks.
pub fn prose(reply: &str) -> String {
    let prose = without(reply, &mut payload::blocks(reply).map(|block| block.span));
    let prose = without(&prose, &mut blocks(&prose).map(|block| block.span));
    let prose = prose.trim();
    if prose.contains(char::is_alphanumeric) { prose.to_owned() } else { String::new() }
}

fn without(text: &str, spans: &mut dyn Iterator<Item = Range<usize>>) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for span in spans {
        kept.push_str(text.get(from..span.start).unwrap_or_default());
        from = span.end;
    }
    kept + &text[from..]
}
