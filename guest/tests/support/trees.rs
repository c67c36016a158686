//! Version control in memory. A commit is known by its tree.

use std::collections::BTreeMap;
use std::sync::Arc;

use review_budget_guest::wit::*;
use review_budget_guest::withhold;

pub type Files = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Trees {
    /// A tree's id is its place in here.
    all: Vec<Arc<Files>>,
    pub base: String,
    pub head: String,
}

impl Trees {
    pub fn new(base: Files) -> Self {
        Self { all: vec![base.into()], base: "0".to_owned(), head: "0".to_owned() }
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Files>> {
        self.all.get(id.parse::<usize>().ok()?)
    }

    pub fn id_of(&mut self, files: &Arc<Files>) -> String {
        let known = self.all.iter().position(|tree| tree == files);
        self.all.extend(known.is_none().then(|| files.clone()));
        known.unwrap_or(self.all.len() - 1).to_string()
    }

    /// The base `HEAD` is the last commit, and any other is the base branch.
    pub fn snapshot(&mut self, files: &Arc<Files>, request: &SnapshotRequest) -> Snapshot {
        let head = self.get(&self.head).expect("the last commit exists");
        let (mut files, mut withheld) = (files.clone(), Vec::new());
        let touched = touched(head, &files);
        for (file, withholding) in touched.iter().zip(withhold(&request.scope, &touched)) {
            withheld.extend((withholding == Withholding::Named).then(|| file.path.clone()));
            if withholding != Withholding::Included {
                Arc::make_mut(&mut files).remove(&file.path);
                Arc::make_mut(&mut files).extend(head.get(&file.path).map(|old| (file.path.clone(), old.clone())));
            }
        }
        let base = if request.base.is_empty() { vec!["refs/heads/main".to_owned()] } else { request.base.clone() };
        let base_commit = if base == ["HEAD"] { &self.head } else { &self.base }.clone();
        Snapshot { tree: self.id_of(&files), commit: self.head.clone(), base, base_commit, withheld }
    }

    pub fn compare(&self, span: &Span) -> Option<Diff> {
        let after = self.get(&span.after)?;
        let files = touched(self.get(&span.before)?, after);
        let section = |TouchedFile { path, .. }: &TouchedFile| {
            format!("diff --git a/{path} b/{path}\n@@ -1 +1 @@\n+{}\n", after[path].replace('\n', "\n+"))
        };
        Some(Diff { patch: files.iter().map(section).collect(), files, withheld: Vec::new() })
    }
}

fn touched(before: &Files, after: &Files) -> Vec<TouchedFile> {
    let differing = after.iter().filter(|(path, text)| before.get(*path) != Some(text));
    differing.map(|(path, _)| TouchedFile { path: path.clone(), added: !before.contains_key(path) }).collect()
}
