//! The file that the configuration was read from, and whether a person has agreed to its text.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::config::{self, Config};
use super::location::Location;
use super::options::Options;
use super::selection;
use crate::error::{Error, Result};
use crate::git;
use crate::sys::durable;
use crate::sys::paths::{links_in, resolved};

#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// The folder of the tree that it speaks for. Empty is the root.
    pub folder: PathBuf,
    /// `None` if there is no such file.
    pub text: Option<Vec<u8>>,
    /// Those of the files further out, from the root inwards. What they keep from agents stays so.
    pub outer: Vec<Exclusions>,
    /// Every file and link that could make the text another.
    pub deciding_paths: Vec<PathBuf>,
    /// It is the main worktree's, and committed there.
    pub is_borrowed: bool,
}

#[derive(Clone)]
pub struct Exclusions {
    pub folder: PathBuf,
    pub patterns: Vec<String>,
}

impl Exclusions {
    fn read(tree: &Path, file: &Path) -> Result<Self> {
        let path = tree.join(file);
        let patterns = Config::parse(&durable::read(&path)?.unwrap_or_default(), &path)?.exclude;
        Ok(Self { folder: file.parent().map(Path::to_owned).unwrap_or_default(), patterns })
    }
}

impl ConfigFile {
    pub fn find(options: &Options, location: &Location) -> Result<Self> {
        let candidates: Vec<_> =
            start(options, location)?.ancestors().map(|folder| folder.join(config::FILE_NAME)).collect();
        let mut existing = candidates.iter().filter(|path| location.tree.join(path).exists());
        let nearest = existing.next().cloned().unwrap_or_else(|| config::FILE_NAME.into());
        let (own, shared) = (location.tree.join(&nearest), location.root.join(config::FILE_NAME));
        let (named, path) = match &options.config {
            Some(given) => (resolved(&options.folder).join(given), resolved(&options.folder.join(given))),
            None if own.exists() || !shared.exists() => (own.clone(), own),
            None => (own, shared),
        };
        let text = durable::read(&path)?;
        if options.config.is_some() && text.is_none() {
            let (problem, suggestion) =
                ("there is no such file".to_owned(), "check the path after --config".to_owned());
            return Err(Error::Config { path, problem, suggestion: Some(suggestion) });
        }
        let mut deciding_paths: Vec<_> = links_in(&named).into_iter().chain([resolved(&named)]).collect();
        let (mut folder, mut outer) = (PathBuf::new(), Vec::new());
        if options.config.is_none() {
            // A branch that deletes a nearer file chooses this one, and one further out has its say in `exclude`.
            deciding_paths
                .extend(candidates.iter().filter(|path| **path != nearest).map(|path| location.tree.join(path)));
            folder.extend(nearest.parent());
            outer = existing.rev().map(|path| Exclusions::read(&location.tree, path)).collect::<Result<_>>()?;
        }
        let is_borrowed =
            options.config.is_none() && path != named && git::refs::is_committed_in(&location.root, config::FILE_NAME);
        Ok(Self { path, folder, text, outer, deciding_paths, is_borrowed })
    }

    /// The file that a checkout of this commit would have in our folder or at its root, else the one that we have.
    pub fn in_commit(&self, options: &Options, location: &Location, commit: &str) -> Self {
        let repository = location.repository.as_ref().filter(|_| options.config.is_none());
        let read = |folder: &Path| {
            git::tree::read_quickly(repository?, commit, &folder.join(config::FILE_NAME).to_string_lossy())
        };
        let is_nested = !self.folder.as_os_str().is_empty();
        if let Some(text) = is_nested.then(|| read(&self.folder)).flatten() {
            return Self { text: Some(text), ..self.clone() };
        }
        let Some(text) = read(Path::new("")) else { return self.clone() };
        let path = location.tree.join(config::FILE_NAME);
        let (folder, outer, deciding_paths) = (PathBuf::new(), Vec::new(), vec![path.clone()]);
        Self { path, folder, text: Some(text), outer, deciding_paths, is_borrowed: false }
    }

    pub fn parse(&self) -> Result<Config> {
        self.text.as_ref().map_or_else(|| Ok(Config::default()), |text| Config::parse(text, &self.path))
    }

    /// Empty if there is no such file.
    pub fn digest(&self) -> String {
        self.text_in_force().map(|text| format!("{:x}", Sha256::digest(text))).unwrap_or_default()
    }

    /// Its own text, and what it takes from further out.
    pub fn text_in_force(&self) -> Option<Vec<u8>> {
        let mut text = self.text.clone()?;
        for Exclusions { folder, patterns } in self.outer.iter().filter(|outer| !outer.patterns.is_empty()) {
            text.extend(format!("\n# From ./{}: exclude = {patterns:?}", folder.display()).bytes());
        }
        Some(text)
    }

    /// Exists, in the project's folder of agreements, once a person has said yes to this text.
    pub fn agreement(&self, agreements: &Path) -> PathBuf {
        agreements.join(format!("configuration-{}", self.digest()))
    }
}

/// Where the search starts, inside the tree: the folder that holds all selected paths, else the one that the caller stands in.
fn start(options: &Options, location: &Location) -> Result<PathBuf> {
    let paths = selection::paths(options, location)?;
    let Some(first) = paths.first() else {
        return Ok(resolved(&options.folder).strip_prefix(&location.tree).map(Path::to_owned).unwrap_or_default());
    };
    let holds_all = |folder: &&Path| paths.iter().all(|path| Path::new(path).starts_with(folder));
    Ok(Path::new(first).ancestors().find(holds_all).map(Path::to_owned).unwrap_or_default())
}
