//! The crate's only map. Each other key or value type would add 10 KB to the component.

use std::collections::BTreeMap;

/// Finds a position by a name.
#[derive(Clone, Default)]
pub struct Index(BTreeMap<String, usize>);

impl Index {
    /// Each name leads to the position where it stands last.
    pub fn of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Self {
        let mut index = Self::default();
        for (position, name) in names.into_iter().enumerate() {
            index.set(name.as_ref(), position);
        }
        index
    }

    pub fn set(&mut self, name: &str, position: usize) {
        self.0.insert(name.to_owned(), position);
    }

    /// For an index that serves as a set. Returns whether the name is new.
    pub fn add(&mut self, name: &str) -> bool {
        self.0.insert(name.to_owned(), 0).is_none()
    }

    pub fn get(&self, name: &str) -> Option<usize> {
        self.0.get(name).copied()
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }
}
