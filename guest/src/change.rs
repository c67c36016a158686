//! What the policy needs to know about a patch.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::scope::{looks_secret, stays_inside};
use crate::text::hex;
use crate::wit::{Diff, TouchedFile};

const SECTION_START: &str = "diff --git ";

pub struct Change(Diff);

impl From<Diff> for Change {
    fn from(diff: Diff) -> Self {
        Self(diff)
    }
}

impl Change {
    pub fn none() -> Self {
        Self(Diff { files: Vec::new(), patch: String::new(), withheld: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.0.files.is_empty()
    }

    pub fn files(&self) -> &[TouchedFile] {
        &self.0.files
    }

    /// Files that differ and whose contents no agent is shown.
    pub fn unseen(&self) -> impl Iterator<Item = &String> {
        self.0.withheld.iter().chain(self.files().iter().map(|file| &file.path).filter(|path| looks_secret(path)))
    }

    pub fn patch(&self) -> &str {
        &self.0.patch
    }

    /// Each file with its part of the patch.
    fn sections(&self) -> impl Iterator<Item = (&TouchedFile, &str)> {
        let patch = self.patch();
        let header = |at: usize| patch[at..].lines().next();
        let mut starts: Vec<_> = patch
            .match_indices(SECTION_START)
            .map(|(at, _)| at)
            .filter(|&at| at == 0 || patch[..at].ends_with('\n'))
            .collect();
        // Git shows a file that became a link as two sections with one header.
        starts.dedup_by_key(|at| header(*at));
        starts.push(patch.len());
        self.0.files.iter().zip((1..starts.len()).map(move |next| &patch[starts[next - 1]..starts[next]]))
    }

    /// The patch for a prompt. A secret that was committed by mistake is named, and not shown.
    pub fn shown(&self) -> String {
        let mut shown = String::with_capacity(self.patch().len());
        for (file, section) in self.sections() {
            if looks_secret(&file.path) {
                shown.push_str(section.lines().next().unwrap_or_default());
                shown.push_str("\nThis file changed. It looks like a secret, so its contents are not shown.\n");
            } else {
                shown.push_str(section);
            }
        }
        shown
    }

    /// Lines added and lines removed.
    pub fn size(&self) -> (u32, u32) {
        let lines = self.sections().flat_map(|(_, section)| hunk_lines(section));
        lines.fold((0, 0), |(added, removed), line| {
            (added + u32::from(line.starts_with('+')), removed + u32::from(line.starts_with('-')))
        })
    }

    /// Equal for a change and for the same change after a clean rebase. It covers each edit and
    /// the one line on either side: git reports a conflict if upstream touched those.
    pub fn digest(&self) -> String {
        let mut digest = Sha256::new();
        for (_, section) in self.sections() {
            let is_binary = hunk_lines(section).next().is_none();
            let header = section.lines().take_while(|line| !line.starts_with("@@"));
            header.filter(|line| is_binary || !line.starts_with("index ")).for_each(|line| digest.update(line));

            let is_edit = |line: &str| line.starts_with(['+', '-', '\\']);
            let mut lines = hunk_lines(section).filter(|line| !line.starts_with("@@")).peekable();
            let mut follows_edit = false;
            while let Some(line) = lines.next() {
                if is_edit(line) || follows_edit || lines.peek().is_some_and(|next| is_edit(next)) {
                    digest.update(line);
                }
                follows_edit = is_edit(line);
            }
        }
        hex(&digest.finalize())
    }

    /// For each file, the lines, in rising order, that were added or follow a removal.
    pub fn touched_lines(&self) -> BTreeMap<String, Vec<u32>> {
        self.sections()
            .map(|(file, section)| {
                let mut touched = Vec::new();
                let mut number = 0u32;
                for line in hunk_lines(section) {
                    if let Some(header) = line.strip_prefix("@@") {
                        let start = header.split_once('+').and_then(|(_, new)| new.split([',', ' ']).next());
                        number = start.and_then(|start| start.parse().ok()).unwrap_or(0);
                    }
                    if line.starts_with(['+', '-']) && touched.last() != Some(&number) {
                        touched.push(number);
                    }
                    number = number.saturating_add(line.starts_with(['+', ' ']).into());
                }
                (file.path.clone(), touched)
            })
            .collect()
    }

    /// Files that became submodules, or links to somewhere outside the tree.
    pub fn escapes(&self) -> impl Iterator<Item = &str> {
        let escapes = |section: &str| {
            let has_mode = |mode| section.lines().any(|line| line.starts_with(['n', 'i']) && line.ends_with(mode));
            let mut targets = hunk_lines(section).filter_map(|line| line.strip_prefix('+'));
            has_mode(" 160000") || (has_mode(" 120000") && targets.any(|target| !stays_inside(target)))
        };
        self.sections().filter(move |(_, section)| escapes(section)).map(|(file, _)| file.path.as_str())
    }
}

fn hunk_lines(section: &str) -> impl Iterator<Item = &str> {
    section.split_inclusive('\n').skip_while(|line| !line.starts_with("@@"))
}
