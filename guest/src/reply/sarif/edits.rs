//! What a change did to each file, as far as it bears on a scanner's results.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::problem::identifiers;
use crate::change::Change;

/// The words that come before the name of something that other files can use.
const DEFINERS: [&str; 11] =
    ["def", "class", "function", "fn", "func", "struct", "enum", "trait", "type", "interface", "const"];

pub struct Edits<'a> {
    touched: BTreeMap<String, Vec<u32>>,
    sections: BTreeMap<&'a str, Section<'a>>,
    lost_definitions: BTreeSet<&'a str>,
}

/// One file's part of the patch.
struct Section<'a> {
    text: &'a str,
    /// Git names the old and the new content only if they differ.
    has_new_content: bool,
    lost_names: BTreeSet<&'a str>,
}

impl<'a> Edits<'a> {
    pub fn of(change: &'a Change) -> Self {
        let touched = change.touched_lines();
        let texts = || change.patch().split("\ndiff --git ");
        let section = |text: &'a str| {
            let header = text.lines().next()?;
            let mut endings = header.match_indices(" b/").map(|(at, mark)| &header[at + mark.len()..]);
            let path = endings.find(|path| touched.contains_key(*path))?;
            let names = |sign| code_lines(text, sign).flat_map(identifiers);
            let lost_names = lost(names('-'), names('+'));
            Some((path, Section { text, has_new_content: text.contains("\nindex "), lost_names }))
        };
        let definitions = |sign| texts().flat_map(move |text| code_lines(text, sign)).filter_map(defined_name);
        Self {
            sections: texts().filter_map(section).collect(),
            lost_definitions: lost(definitions('-'), definitions('+')),
            touched,
        }
    }

    /// False for a file that only moved or changed its mode.
    pub fn is_edited(&self, path: &str) -> bool {
        self.touched.get(path).is_some_and(|touched| {
            !touched.is_empty() || self.sections.get(path).is_none_or(|section| section.has_new_content)
        })
    }

    pub fn touches(&self, path: &str, lines: &RangeInclusive<u32>) -> bool {
        let touched = self.touched.get(path).map_or(&[][..], Vec::as_slice);
        touched.get(touched.partition_point(|line| line < lines.start())).is_some_and(|line| line <= lines.end())
    }

    /// Whether the file's part of the patch may hold this code.
    pub fn shows(&self, path: &str, code: &str) -> bool {
        self.sections.get(path).is_none_or(|section| section.text.contains(code))
    }

    pub fn removes_name(&self, path: &str, name: &str) -> bool {
        self.sections.get(path).is_some_and(|section| section.lost_names.contains(name))
    }

    pub fn removes_definition(&self, name: &str) -> bool {
        self.lost_definitions.contains(name)
    }
}

/// The names that were removed more often than they were added.
fn lost<'a>(removed: impl Iterator<Item = &'a str>, added: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut surplus = BTreeMap::<_, usize>::new();
    removed.for_each(|name| *surplus.entry(name).or_default() += 1);
    for name in added {
        if let Some(count) = surplus.get_mut(name) {
            *count = count.saturating_sub(1);
        }
    }
    surplus.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name).collect()
}

/// The lines that a section adds or removes, by their sign.
fn code_lines(section: &str, sign: char) -> impl Iterator<Item = &str> {
    let hunks = section.lines().skip_while(|line| !line.starts_with("@@"));
    hunks.filter_map(move |line| line.strip_prefix(sign)).map(without_comment)
}

fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with("# ") || line.trim_start().starts_with("//") {
        return "";
    }
    let end = [" # ", " // "].into_iter().filter_map(|mark| line.find(mark)).min();
    &line[..end.unwrap_or(line.len())]
}

/// An indented definition is local, or a member whose name many types share.
fn defined_name(line: &str) -> Option<&str> {
    if line.starts_with(char::is_whitespace) {
        return None;
    }
    identifiers(line).skip_while(|word| !DEFINERS.contains(word)).find(|word| !DEFINERS.contains(word))
}
