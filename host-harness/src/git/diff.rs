//! Differences between trees: showing, applying and undoing them.

use std::fs;

use super::{Repository, ScratchIndex, as_path, nul_separated};
use crate::durable::READ_BYTES_MAX;
use crate::error::{IoContext, Result};
use crate::policy::Policy;
use crate::wit::{Diff, Scope, Span, TouchedFile, Withholding};

/// Room for the list of files as well as for a patch that is just too large.
const OUTPUT_BYTES_MAX: u64 = 2 * READ_BYTES_MAX;

/// Under SHA-1 and SHA-256.
const EMPTY_TREES: [&str; 2] =
    ["4b825dc642cb6eb9a060e54bf8d69288fbee4904", "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"];

/// One line of git's raw format.
struct Difference<'a> {
    path: &'a [u8],
    old_mode: &'a [u8],
    old_id: &'a [u8],
    status: &'a [u8],
}

impl Difference<'_> {
    fn old_entry(&self) -> Vec<u8> {
        [self.old_mode, b" ", self.old_id, b"\t", self.path].concat()
    }
}

/// Splits off the raw lines, and returns the patch that follows them.
fn differences(mut output: &[u8]) -> (Vec<Difference<'_>>, &[u8]) {
    let mut all = Vec::new();
    while let Some(line) = output.strip_prefix(b":") {
        let [header, path, rest] = line.splitn(3, |byte| *byte == 0).collect::<Vec<_>>()[..] else { break };
        if let [old_mode, _, old_id, _, status] = header.split(|byte| *byte == b' ').collect::<Vec<_>>()[..] {
            all.push(Difference { path, old_mode, old_id, status });
        }
        output = rest;
    }
    (all, output.strip_prefix(b"\0").unwrap_or(output))
}

impl Repository {
    fn diff_tree(&self, span: &Span, format: &[&str]) -> super::Git {
        let options = [
            "diff-tree",
            "-r",
            "--no-renames",
            "--full-index",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-submodules=none",
        ];
        // Attributes come with the change, and `-diff` would hide source code from its review.
        let empty_tree = EMPTY_TREES.into_iter().find(|id| id.len() == span.after.len()).unwrap_or(EMPTY_TREES[0]);
        self.git(&[&options, format, &["--end-of-options", &span.before, &span.after]].concat())
            .env("GIT_ATTR_SOURCE", empty_tree)
    }

    /// `None` if this clone lacks one of the trees.
    pub fn compare(&self, policy: &Policy, span: &Span, scope: &Scope) -> Result<Option<Diff>> {
        let output = match self.diff_tree(span, &["-z", "--raw", "-p"]).bytes_up_to(OUTPUT_BYTES_MAX) {
            Err(_)
                if [&span.before, &span.after]
                    .iter()
                    .any(|id| self.git(&["cat-file", "-e", "--end-of-options", id]).run().is_err()) =>
            {
                return Ok(None);
            }
            output => output?,
        };
        let (all, patch) = differences(&output);
        let file = |one: &Difference, added| TouchedFile { path: String::from_utf8_lossy(one.path).into(), added };
        let withholdings = policy.withhold(scope, &all.iter().map(|one| file(one, false)).collect::<Vec<_>>())?;
        let is_included = |withholding: &Withholding| *withholding == Withholding::Included;
        let (included, withheld): (Vec<_>, Vec<_>) =
            all.iter().zip(withholdings).partition(|(_, withholding)| is_included(withholding));

        let filtered;
        let patch = if withheld.is_empty() || included.is_empty() {
            if included.is_empty() { &[] } else { patch }
        } else {
            // Any number of paths can be put back in a tree, where a command line could not name them.
            let index = ScratchIndex::of(self, &self.worktree, &span.after)?;
            index.set(&withheld.iter().map(|(one, _)| one.old_entry()).collect::<Vec<_>>())?;
            filtered = self
                .diff_tree(&Span { before: span.before.clone(), after: index.tree()? }, &["-p"])
                .bytes_up_to(READ_BYTES_MAX)?;
            &filtered
        };
        let named = withheld.iter().filter(|(_, withholding)| *withholding == Withholding::Named);
        Ok(Some(Diff {
            withheld: named.map(|(one, _)| file(one, false).path).collect(),
            files: included.iter().map(|(one, _)| file(one, one.status == b"A")).collect(),
            patch: String::from_utf8_lossy(&patch[..patch.len().min(READ_BYTES_MAX as usize)]).into_owned(),
        }))
    }

    pub fn patch(&self, span: &Span) -> Result<Vec<u8>> {
        self.diff_tree(span, &["-p", "--binary"]).bytes()
    }

    pub(super) fn changed_paths(&self, span: &Span) -> Result<Vec<Vec<u8>>> {
        Ok(differences(&self.diff_tree(span, &["-z", "--raw"]).bytes()?)
            .0
            .iter()
            .map(|one| one.path.to_vec())
            .collect())
    }

    pub fn apply(&self, span: &Span) -> Result<()> {
        // A crashed session may have applied it already, and some patches would apply twice.
        let on_disk = ScratchIndex::of(self, &self.worktree, &span.before)?;
        if on_disk.take_from_disk(&self.changed_paths(span)?).is_ok() && on_disk.tree()? == span.after {
            return Ok(());
        }
        self.git(&["apply", "--whitespace=nowarn"]).input(self.patch(span)?).run()
    }

    /// Makes these paths on disk what they are in `span.before`. Returns those that neither tree
    /// knows to differ, such as an ignored file.
    pub fn restore(&self, span: &Span, paths: &[String]) -> Result<Vec<String>> {
        let output = self.diff_tree(span, &["-z", "--raw"]).bytes()?;
        let (mut all, _) = differences(&output);
        all.retain(|one| paths.iter().any(|path| *path == String::from_utf8_lossy(one.path)));
        let (added, kept): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.status == b"A");
        for one in added {
            let path = self.worktree.join(as_path(one.path));
            fs::remove_file(&path).if_exists("remove", &path)?;
        }
        let kept: Vec<_> = kept.iter().map(|one| one.path).collect();
        ScratchIndex::of(self, &self.worktree, &span.before)?
            .git(&["checkout-index", "--force", "-z", "--stdin"])
            .input(nul_separated(&kept))
            .run()?;
        Ok(paths
            .iter()
            .filter(|path| !all.iter().any(|one| String::from_utf8_lossy(one.path) == **path))
            .cloned()
            .collect())
    }

    /// `None` only if the tree has no such file.
    pub fn read(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let listed =
            self.git(&["ls-tree", "--format=%(objecttype) %(objectname)", "--end-of-options", tree, path]).line()?;
        listed
            .strip_prefix("blob ")
            .map(|id| self.git(&["cat-file", "blob", id]).bytes_up_to(READ_BYTES_MAX))
            .transpose()
    }
}
