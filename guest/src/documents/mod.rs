//! Files that people read and edit by hand.

pub mod archive;
pub mod ledger;
pub mod spec;

use crate::error::Result;
use crate::wit::ErrorCode;

pub(crate) fn decode<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    std::str::from_utf8(bytes)
        .map_err(|_| ErrorCode::DocumentInvalid.because(format!("{name} is not UTF-8 text; save it as UTF-8")))
}

/// Each line with its byte offset, without its ending or a byte order mark.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let body = crate::text::without_bom(text);
    body.split_inclusive('\n').scan(text.len() - body.len(), |next, line| {
        let offset = std::mem::replace(next, *next + line.len());
        Some((offset, line.trim_end_matches(['\r', '\n'])))
    })
}

/// A `key: value` line as people type it. The value's range leaves out quotes and a comment.
struct Field<'a> {
    key: String,
    value: &'a str,
    value_offset: usize,
}

impl<'a> Field<'a> {
    fn parse((offset, line): (usize, &'a str)) -> Option<Self> {
        let (key, rest) = line.split_once(':')?;
        let key = key.trim_matches([' ', '\t', '-', '*', '"', '\'']).to_ascii_lowercase().replace(['-', ' '], "_");
        let rest = rest.strip_prefix("**").unwrap_or(rest).trim_start();
        let quoted = ['"', '\''].into_iter().find_map(|quote| rest.strip_prefix(quote)?.split_once(quote));
        let (value, start) = match quoted {
            Some((value, after)) if after.trim().is_empty() || after.trim_start().starts_with('#') => (value, 1),
            _ => (rest.trim_end(), 0),
        };
        Some(Self { key, value, value_offset: offset + line.len() - rest.len() + start })
    }

    /// For values that are a word, after which `#` starts a comment.
    fn word(&self) -> &'a str {
        self.value.split(" #").next().unwrap_or_default().split("\t#").next().unwrap_or_default().trim_end()
    }

    /// The whole text, with `new` in place of `old`, which is the start of this value.
    fn replace(&self, text: &str, old: &str, new: &str) -> String {
        [&text[..self.value_offset], new, &text[self.value_offset + old.len()..]].concat()
    }
}

/// Keeps one line of text from turning into markup in a Markdown file.
fn inert(line: &str) -> String {
    line.replace('<', "&lt;").replace("](", "]\\(").replace('|', "¦")
}
