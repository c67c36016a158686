//! What correctors have changed in a plan, and what a person has taken back.

use super::detail::{CorrectorEdits, Undo};
use crate::model::Token;
use crate::reply::Finding;

#[derive(Default)]
pub struct Corrections {
    /// Oldest first.
    pub edits: Vec<CorrectorEdits>,
    /// Those that stand, each with the findings that it reopened as they were before.
    undos: Vec<(Undo, Vec<Finding>)>,
}

impl Corrections {
    /// Those that nobody has taken back.
    pub fn standing(&self) -> impl Iterator<Item = &CorrectorEdits> {
        self.edits.iter().filter(|edits| !self.is_undone(&edits.token))
    }

    pub fn is_undone(&self, token: &Token) -> bool {
        self.undos.iter().any(|(undo, _)| undo.tokens.contains(token))
    }

    pub fn last_undo(&self) -> Option<&Undo> {
        self.undos.last().map(|(undo, _)| undo)
    }

    pub(super) fn undo(&mut self, undo: Undo, settled: Vec<Finding>) {
        self.undos.push((undo, settled));
    }

    /// Returns the findings that are settled again.
    pub(super) fn redo(&mut self) -> Option<Vec<Finding>> {
        self.undos.pop().map(|(_, settled)| settled)
    }

    /// A newer review has the last word on every finding, so a redo leaves them alone.
    pub(super) fn note_review(&mut self) {
        self.undos.iter_mut().for_each(|(_, settled)| settled.clear());
    }
}
