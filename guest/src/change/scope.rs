//! Which files are no part of a change, and why.

use std::collections::BTreeSet;

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};
use serde::{Deserialize, Serialize};

use super::{Difference, FilePath};
use crate::error::{Result, refuse};
use crate::wit::{Edit, EditKind, LeftOut, Omission, Scope};

/// It says what is excluded, so it cannot exclude itself.
const CONFIGURATION: &[u8] = b".review-budget.toml";

/// Matching backtracks once for each wildcard.
pub(super) const WILDCARDS_MAX: usize = 12;

/// A file whose contents no reviewer is shown.
#[derive(Clone, Deserialize, Serialize)]
pub struct Omitted {
    pub path: String,
    pub reason: Omission,
    /// Set if it is on disk only, and in no snapshot.
    pub edit: Option<EditKind>,
    /// For a secret or a byproduct: enough of a digest to notice that it was overwritten, and too little to guess it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
}

impl Omitted {
    pub fn committed(path: &FilePath, reason: Omission) -> Self {
        Self { path: path.name(), reason, edit: None, stamp: None }
    }

    /// Whether it holds work of the user's that nothing could bring back.
    pub fn is_only_copy(&self) -> bool {
        let is_users = !matches!(self.reason, Omission::Reserved | Omission::Report);
        is_users && self.edit.is_some_and(|kind| kind != EditKind::Removed)
    }

    pub fn view(&self) -> LeftOut {
        LeftOut { path: self.path.clone(), reason: self.reason }
    }
}

pub fn withhold(scope: &Scope, edits: &[Edit]) -> Vec<bool> {
    let filter = Filter::new(scope);
    edits.iter().map(|edit| filter.edit_omission(&edit.path.clone().into(), edit.kind).is_some()).collect()
}

/// A scope, ready to judge many files.
pub struct Filter<'a> {
    exclusions: Exclusions,
    reserved: BTreeSet<&'a [u8]>,
    archive: BTreeSet<&'a [u8]>,
    byproducts: BTreeSet<&'a [u8]>,
}

impl<'a> Filter<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        let paths = |names: &'a [String]| names.iter().map(String::as_bytes).collect();
        Self {
            // Patterns that are refused exclude nothing.
            exclusions: Exclusions::parse(&scope.exclude).unwrap_or_default(),
            reserved: paths(&scope.reserved),
            archive: paths(&scope.archive),
            byproducts: paths(&scope.byproducts),
        }
    }

    /// Why a path is no part of the change, whether or not it is committed.
    pub fn omission(&self, path: &FilePath) -> Option<Omission> {
        if path.with_parents().any(|path| self.reserved.contains(path) || self.archive.contains(path)) {
            Some(Omission::Reserved)
        } else if path.file_name() != CONFIGURATION && self.exclusions.cover(path) {
            Some(Omission::Excluded)
        } else {
            None
        }
    }

    fn edit_omission(&self, path: &FilePath, kind: EditKind) -> Option<Omission> {
        self.omission(path).or_else(|| match kind {
            EditKind::Nested => Some(Omission::Submodule),
            EditKind::Overlooked => Some(Omission::Overlooked),
            EditKind::Added | EditKind::Modified if path.looks_secret() => Some(Omission::Secret),
            EditKind::Added if path.with_parents().any(|path| self.byproducts.contains(path)) => Some(Omission::Report),
            EditKind::Added | EditKind::Modified | EditKind::Removed => None,
        })
    }

    /// Names the edits that a snapshot lacks, but for the host's own new files.
    pub fn explain(&self, withheld: Vec<Edit>) -> Result<Vec<Omitted>> {
        let mut omitted = Vec::new();
        for Edit { path, kind } in withheld {
            let path = FilePath::from(path);
            match self.edit_omission(&path, kind) {
                None => refuse!(OutOfOrder, "the host withheld {} for no reason", path.name()),
                Some(Omission::Reserved) if kind == EditKind::Added && self.is_hosts_own(&path) => {}
                Some(reason) => omitted.push(Omitted { path: path.name(), reason, edit: Some(kind), stamp: None }),
            }
        }
        Ok(omitted)
    }

    /// Whether the host wrote it. Anything else in the archive's folder is somebody's code.
    fn is_hosts_own(&self, path: &FilePath) -> bool {
        let name = path.name();
        path.with_parents().any(|path| self.reserved.contains(path)) || name.ends_with(".md") || name.ends_with(".json")
    }

    /// Sorts differences into those of the change and those that are left out.
    pub fn partition(&self, differences: &[Difference]) -> (Vec<Difference>, Vec<Omitted>) {
        let is_hidden = |path: &FilePath| self.omission(path).is_some() || path.looks_secret();
        let (mut included, mut omitted) = (Vec::new(), Vec::new());
        for difference in differences {
            // A rename must neither hide the side that is code, nor show the side that is not.
            let is_split = difference.is_rename() && difference.versions().any(|side| is_hidden(&side.path));
            for part in if is_split { difference.by_path() } else { vec![difference.clone()] } {
                match self.omission(part.path()) {
                    Some(reason) => omitted.push(Omitted::committed(part.path(), reason)),
                    None => included.push(part),
                }
            }
        }
        (included, omitted)
    }
}

/// The lines of a `.gitignore`.
#[derive(Default)]
pub struct Exclusions(Vec<Pattern>);

impl Exclusions {
    pub fn parse(lines: &[impl AsRef<str>]) -> Result<Self> {
        let mut patterns = Vec::new();
        for line in lines.iter().map(AsRef::as_ref) {
            if line.matches('*').count() > WILDCARDS_MAX {
                refuse!(ConfigurationInvalid, "the exclude pattern `{line}` has more than {WILDCARDS_MAX} wildcards");
            }
            if line.rsplit(']').next().is_some_and(|rest| rest.replace("\\[", "").contains('[')) {
                refuse!(ConfigurationInvalid, "the exclude pattern `{line}` has a `[` that is not closed");
            }
            // Git matches nothing with a leading `./`, which nobody means.
            let line = line.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(line);
            patterns.extend(gix_ignore::parse(line.as_bytes(), false).map(|(pattern, _, _)| pattern));
        }
        Ok(Self(patterns))
    }

    /// As in git, the last pattern that matches decides, and nothing in an excluded folder comes back.
    pub fn cover(&self, file: &FilePath) -> bool {
        file.with_parents().any(|path| {
            let is_folder = path.len() < file.bytes().len();
            let last_match = || self.0.iter().rfind(|pattern| matches(pattern, path, is_folder));
            !path.starts_with(b"/") && last_match().is_some_and(|pattern| !pattern.is_negative())
        })
    }
}

pub(super) fn matches(pattern: &Pattern, path: &[u8], is_folder: bool) -> bool {
    let name_start = memchr::memrchr(b'/', path).map(|slash| slash + 1);
    let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
    pattern.matches_repo_relative_path(path.into(), name_start, Some(is_folder), Case::Sensitive, mode)
}
