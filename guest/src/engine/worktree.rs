//! What a session has learned about the tree under review, so that it asks the host only once.

use std::rc::Rc;

use crate::change::{Change, Difference, Filter, MachineWritten, Omitted};
use crate::error::{Result, refuse};
use crate::model::{CommitId, TreeId};
use crate::prompt::RuleFile;
use crate::wit::{Scope, Snapshot, Span};

#[derive(Default)]
pub struct Worktree {
    present: Option<Present>,
    /// The plan's base, and the last commit that it was worked out for.
    base: Option<(CommitId, Base)>,
    /// For a disposable tree, until the rows have them: what verify commands have created, and which of
    /// such files a corrector has made its own.
    pub generated: Vec<String>,
    pub adopted: Vec<String>,
    pub listings: Recent<Listing, 8>,
    /// A review needs the whole change, the one before it and the correction between them.
    pub changes: Recent<Change, 3>,
    pub selected_changes: Recent<Change, 2>,
    pub conventions: Recent<Conventions, 2>,
    pub commit_messages: Recent<Vec<String>, 1>,
}

impl Worktree {
    /// The tree as last seen, unless time has passed or files were written since.
    pub fn present(&self) -> Option<&Present> {
        self.present.as_ref()
    }

    pub fn saw(&mut self, present: Present) {
        self.present = Some(present);
    }

    pub fn may_have_changed(&mut self) {
        self.present = None;
    }

    pub fn base_of(&self, head: &CommitId) -> Option<&Base> {
        self.base.as_ref().filter(|(known, _)| known == head).map(|(_, base)| base)
    }

    /// A snapshot that was measured from another base no longer holds.
    pub fn measure_from(&mut self, head: CommitId, base: Base) {
        (self.base, self.present) = (Some((head, base)), None);
    }
}

/// The latest answers about two trees. A tree never changes, so none goes out of date.
pub struct Recent<T, const COUNT_MAX: usize>(Vec<(Span, Rc<T>)>);

impl<T, const COUNT_MAX: usize> Default for Recent<T, COUNT_MAX> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, const COUNT_MAX: usize> Recent<T, COUNT_MAX> {
    pub fn recall(&self, span: &Span) -> Option<Rc<T>> {
        self.0.iter().find(|(known, _)| known == span).map(|(_, answer)| Rc::clone(answer))
    }

    pub fn remember(&mut self, span: Span, answer: T) -> Rc<T> {
        let answer = Rc::new(answer);
        self.0.insert(0, (span, Rc::clone(&answer)));
        self.0.truncate(COUNT_MAX);
        answer
    }
}

/// A snapshot, and the base that it is measured from.
#[derive(Clone)]
pub struct Present {
    pub tree: TreeId,
    pub commit: CommitId,
    pub base: Base,
    /// The uncommitted edits that the tree lacks.
    pub withheld: Rc<[Omitted]>,
    pub is_merging: bool,
}

impl Present {
    pub fn of(Snapshot { tree, commit, withheld, merging }: Snapshot, scope: &Scope, base: Base) -> Result<Self> {
        let withheld = Filter::new(scope).explain(withheld)?.into();
        Ok(Self { tree: tree.into(), commit: commit.into(), base, withheld, is_merging: merging })
    }

    /// Until a merge is committed, the other side's work looks like the branch's own.
    pub fn require_no_merge(&self) -> Result<()> {
        if self.is_merging {
            refuse!(
                MergeUnfinished,
                "a merge is under way or files have conflicts, so there is no change to review yet"
            );
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Base {
    /// Refs, which follow a rebase, or one commit.
    pub revisions: Vec<String>,
    /// The last commit's merge base with them.
    pub commit: CommitId,
    /// The commit is an earlier one than the merge base, which has the author's own work.
    pub is_lowered: bool,
}

impl Base {
    pub fn at(commit: &CommitId) -> Self {
        Self { revisions: vec![commit.to_string()], commit: commit.clone(), is_lowered: false }
    }

    pub fn name(&self) -> &str {
        let short_ref = self.revisions.first().and_then(|revision| revision.splitn(3, '/').nth(2));
        short_ref.or(self.commit.get(..12)).unwrap_or(&self.commit)
    }
}

/// What the base says about the folders that a change touches.
#[derive(Default)]
pub struct Conventions {
    pub rules: Rc<[RuleFile]>,
    pub machine_written: Rc<MachineWritten>,
}

/// The files in which two trees differ.
#[derive(Default)]
pub struct Listing {
    pub all: Vec<Difference>,
    /// Those that are part of a change.
    pub included: Vec<Difference>,
    pub omitted: Vec<Omitted>,
}

impl Listing {
    /// The included files, with a rename as a removal and an addition.
    pub fn by_path(&self) -> impl Iterator<Item = Difference> {
        self.included.iter().flat_map(Difference::by_path)
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.by_path().map(|difference| difference.path().name())
    }
}
