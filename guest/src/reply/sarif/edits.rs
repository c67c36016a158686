//! What a change did to each file, as far as it bears on a scanner's results.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::problem::identifiers;
use crate::change::{Change, ChangedFile};

/// The words that come before the name of something that other files can use.
const DEFINERS: [&str; 11] =
    ["def", "class", "function", "fn", "func", "struct", "enum", "trait", "type", "interface", "const"];

pub struct Edits<'a> {
    files: BTreeMap<String, File<'a>>,
    lost_definitions: BTreeSet<&'a str>,
}

struct File<'a> {
    changed: &'a ChangedFile,
    touched: Vec<u32>,
    lost_names: BTreeSet<&'a str>,
}

impl<'a> Edits<'a> {
    pub fn of(change: &'a Change) -> Self {
        let file = |changed: &'a ChangedFile| {
            let names = |sign| code_lines(changed, sign).flat_map(identifiers);
            let (touched, lost_names) = (changed.content.touched_lines(), lost(names('-'), names('+')));
            (changed.difference.path().name(), File { changed, touched, lost_names })
        };
        let definitions =
            |sign| change.files().iter().flat_map(move |file| code_lines(file, sign)).filter_map(defined_name);
        Self {
            files: change.files().iter().map(file).collect(),
            lost_definitions: lost(definitions('-'), definitions('+')),
        }
    }

    /// False for a file that only moved or changed its mode.
    pub fn is_edited(&self, path: &str) -> bool {
        self.files
            .get(path)
            .is_some_and(|file| file.changed.difference.is_added() || file.changed.difference.contents().is_some())
    }

    pub fn touches(&self, path: &str, lines: &RangeInclusive<u32>) -> bool {
        let touched = self.files.get(path).map_or(&[][..], |file| &file.touched);
        touched.get(touched.partition_point(|line| line < lines.start())).is_some_and(|line| line <= lines.end())
    }

    /// Whether the file's hunks may hold this code.
    pub fn shows(&self, path: &str, code: &str) -> bool {
        self.files.get(path).is_none_or(|file| file.changed.content.contains(code))
    }

    pub fn removes_name(&self, path: &str, name: &str) -> bool {
        self.files.get(path).is_some_and(|file| file.lost_names.contains(name))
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

/// The lines that the change adds to a file or removes from it, by their sign.
fn code_lines(file: &ChangedFile, sign: char) -> impl Iterator<Item = &str> {
    file.content.edits().filter_map(move |line| line.strip_prefix(sign)).map(without_comment)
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
