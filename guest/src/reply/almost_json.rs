//! Turns what a model meant as JSON into JSON.
//!
//! `jsonc-parser` has the grammar: comments, unquoted keys, and commas too many or too few. It
//! takes only a whole document, refuses a line break in a string and drops the backslash of `\d`.
//! So one pass first finds where the value ends, and respells its strings and punctuation.
//!
//! Nothing is ever closed or skipped, since a value that was cut short may have had more to say.

use jsonc_parser::ast::Value;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::punctuation::{any_of, narrow};
use crate::text::json::Json;
use crate::text::one_line;

/// The parser recurses, and the component's stack is small. Findings nest three or four deep.
const DEPTH_MAX: usize = 32;
/// Bounds the parser's tree. It leaves room for 5,000 findings of 20 fields.
const TOKENS_MAX: usize = 500_000;
/// A value that never ends is read to the end of the text, so only so many of those are tried.
const PASSES_MAX: usize = 8;
const EXCERPT_CHARS: usize = 40;
const CUT_SHORT: &str = "it ends before every string and bracket is closed";

const GRAMMAR: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: true,
    allow_trailing_commas: true,
    allow_missing_commas: true,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Reads values out of one text, in time that is linear in its length.
pub struct Reader {
    bytes_left: usize,
}

impl Reader {
    pub fn for_text(text: &str) -> Self {
        Self { bytes_left: text.len().saturating_mul(PASSES_MAX) }
    }

    /// The value at the start of `text` as strict JSON, and what follows it; or what is wrong with it.
    pub fn leading<'a>(&mut self, text: &'a str) -> Result<(String, &'a str), String> {
        if let Ok((json, after)) = Json::leading(text) {
            return Ok((json.raw().to_owned(), after));
        }
        if self.bytes_left == 0 {
            return Err("it is one of many that are not valid JSON".to_owned());
        }
        let mut respelling = Respelling { rest: text, written: String::new() };
        let ended = respelling.value();
        self.bytes_left = self.bytes_left.saturating_sub(text.len() - respelling.rest.len());
        ended?;
        Ok((parse(&respelling.written)?, respelling.rest))
    }
}

fn parse(text: &str) -> Result<String, String> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), &GRAMMAR).map_err(|error| {
        let excerpt = one_line(text.get(error.range().start..).unwrap_or_default(), EXCERPT_CHARS);
        format!("{} at `{excerpt}`", error.kind().to_string().to_lowercase())
    })?;
    Ok(strict(&parsed.value.ok_or(CUT_SHORT)?))
}

/// Keeps the order of an object's members, and those whose key is repeated.
fn strict(value: &Value) -> String {
    match value {
        Value::StringLit(string) => quoted(&string.value),
        Value::NumberLit(number) => number.value.to_owned(),
        Value::BooleanLit(boolean) => boolean.value.to_string(),
        Value::NullKeyword(_) => "null".to_owned(),
        Value::Array(array) => format!("[{}]", array.elements.iter().map(strict).collect::<Vec<_>>().join(",")),
        Value::Object(object) => {
            let members =
                object.properties.iter().map(|it| format!("{}:{}", quoted(it.name.as_str()), strict(&it.value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
    }
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

struct Respelling<'a> {
    rest: &'a str,
    written: String,
}

impl<'a> Respelling<'a> {
    /// Goes as far as the bracket that closes the first one.
    fn value(&mut self) -> Result<(), &'static str> {
        let mut depth = 0;
        for _ in 0..TOKENS_MAX {
            self.take(self.rest.len() - self.rest.trim_start().len());
            let first = self.rest.chars().next().ok_or(CUT_SHORT)?;
            match narrow(first) {
                '/' if self.rest.starts_with("//") => self.comment("\n")?,
                '/' if self.rest.starts_with("/*") => self.comment("*/")?,
                '{' | '[' if depth == DEPTH_MAX => return Err("it is nested too deeply"),
                '{' | '[' => {
                    depth += 1;
                    self.mark(first);
                }
                _ if depth == 0 => return Err("it does not start with `{`"),
                '}' | ']' => {
                    depth -= 1;
                    self.mark(first);
                    if depth == 0 {
                        return Ok(());
                    }
                }
                ',' | ':' => self.mark(first),
                '`' | '~' if self.rest.starts_with("```") || self.rest.starts_with("~~~") => return Err(CUT_SHORT),
                _ if let Some(quotes) = Quotes::opened_by(first) => self.string(first, quotes)?,
                _ => self.word(),
            }
        }
        Err("it is too long")
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn mark(&mut self, mark: char) {
        self.take(mark.len_utf8());
        self.written.push(narrow(mark));
    }

    /// Takes the text before `at`. With no `at`, the search for it has used up all the text.
    fn take_until(&mut self, at: Option<usize>) -> Result<&'a str, &'static str> {
        let taken = self.take(at.unwrap_or(self.rest.len()));
        if at.is_some() { Ok(taken) } else { Err(CUT_SHORT) }
    }

    fn comment(&mut self, end: &str) -> Result<(), &'static str> {
        let comment = self.take_until(self.rest[2..].find(end).map(|at| 2 + at + end.len()))?;
        self.written.push_str(comment);
        Ok(())
    }

    fn string(&mut self, opener: char, quotes: Quotes) -> Result<(), &'static str> {
        self.take(opener.len_utf8());
        let inside = self.take_until(quotes.end_in(self.rest))?;
        self.take(self.rest.ceil_char_boundary(1));
        self.written.push('"');
        inside.split_inclusive(' ').for_each(|word| push_escaped(&mut self.written, word));
        self.written.push('"');
        Ok(())
    }

    /// An unquoted key, or a value such as `12`, `12-15`, `High` or Python's `None`.
    fn word(&mut self) {
        let is_end = |(at, c): &(usize, char)| {
            c.is_whitespace() || any_of("{}[],:")(*c) || (*at > 0 && starts_comment(&self.rest[*at..]))
        };
        let word = self.take(self.rest.char_indices().find(is_end).map_or(self.rest.len(), |(at, _)| at));
        let is_value = self.written.ends_with(':');
        let is_literal = Json::leading(word).is_ok_and(|(_, after)| after.is_empty());
        match word {
            "True" => self.written.push_str("true"),
            "False" => self.written.push_str("false"),
            "None" => self.written.push_str("null"),
            _ if is_value && !is_literal => self.written.push_str(&quoted(word)),
            // The parser would see a string start in it, and brackets that were not counted here.
            _ if word.contains(['"', '\'']) => self.written.push('?'),
            _ => self.written.push_str(word),
        }
        self.written.push(' ');
    }
}

fn starts_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*")
}

#[derive(Clone, Copy)]
struct Quotes {
    left: char,
    right: char,
}

impl Quotes {
    fn opened_by(opener: char) -> Option<Self> {
        let pairs = [('"', '"'), ('\'', '\''), ('＂', '＂'), ('“', '”'), ('‘', '’'), ('「', '」')];
        let (left, right) = pairs.into_iter().find(|&(left, right)| opener == left || opener == right)?;
        Some(Self { left, right })
    }

    /// Where the string closes. A quote in the middle of a sentence is part of it.
    fn end_in(self, text: &str) -> Option<usize> {
        let (mut nested, mut has_brace) = (0, false);
        let mut chars = text.char_indices();
        while let Some((at, c)) = chars.next() {
            has_brace |= narrow(c) == '{';
            if c == '\\' {
                chars.next();
            } else if c == self.right && nested > 0 {
                nested -= 1;
            } else if c == self.left || c == self.right {
                if nested == 0 && may_follow_string(&text[at + c.len_utf8()..]) {
                    return Some(at);
                }
                // The brace may have opened the next finding, which the string must not swallow.
                if c == self.right && has_brace {
                    return Some(at);
                }
                nested += usize::from(c != self.right);
            }
        }
        None
    }
}

/// Whether JSON goes on here, and not quoted code such as `map["key"] = 1` or `f("a", 1)`.
fn may_follow_string(text: &str) -> bool {
    let is_quote = |c| Quotes::opened_by(c).is_some();
    let next = text.trim_start_matches(|c: char| c.is_whitespace() || any_of(",}]")(c));
    let skipped = &text[..text.len() - next.len()];
    let has_comma = skipped.contains(any_of(","));
    let word = next.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
    match next.chars().next() {
        None => true,
        _ if starts_comment(next) => true,
        Some(c) if is_quote(c) => has_comma || skipped.ends_with(char::is_whitespace),
        Some(c) if narrow(c) == ':' => skipped.trim().is_empty(),
        // The end of the block, or the next finding.
        _ if skipped.contains(any_of("}")) || (skipped.contains(any_of("]")) && skipped.contains('\n')) => true,
        _ => has_comma && (next.starts_with(any_of("{[")) || word.trim_start().starts_with(any_of(":]"))),
    }
}

/// One backslash that escapes nothing shows the word to be a path or a pattern, whose `\t` is no tab.
fn push_escaped(written: &mut String, word: &str) {
    let is_verbatim = has_stray_backslash(word);
    let mut chars = word.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if let Some(escaped) = chars.next_if(|next| matches!(next, '"' | '\\')) => {
                written.extend([c, escaped])
            }
            '\\' if chars.peek() == Some(&'\'') => {}
            '\\' if is_verbatim => written.push_str(r"\\"),
            '"' => written.push_str(r#"\""#),
            '\0'..' ' => written.push_str(&format!(r"\u{:04x}", u32::from(c))),
            _ => written.push(c),
        }
    }
}

fn has_stray_backslash(word: &str) -> bool {
    let mut rest = word;
    while let Some((_, escape)) = rest.split_once('\\') {
        rest = match escape.as_bytes() {
            [b'"' | b'\'' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => &escape[1..],
            [b'u', a, b, c, d, ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => &escape[5..],
            _ => return true,
        };
    }
    false
}
