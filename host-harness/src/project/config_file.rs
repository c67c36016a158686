//! The file that the configuration was read from, and whether a person has agreed to its text.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::config::{self, Config};
use super::location::Location;
use super::options::Options;
use crate::error::{Error, Result};
use crate::git;
use crate::sys::durable;
use crate::sys::paths::{links_in, resolved};

pub struct ConfigFile {
    pub path: PathBuf,
    /// `None` if there is no such file.
    pub text: Option<Vec<u8>>,
    /// Every file and link that could make the text another.
    pub deciding_paths: Vec<PathBuf>,
    /// It is the main worktree's, and committed there.
    pub is_borrowed: bool,
}

impl ConfigFile {
    pub fn find(options: &Options, location: &Location) -> Result<Self> {
        let [own, shared] = [&location.tree, &location.root].map(|folder| folder.join(config::FILE_NAME));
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
        let deciding_paths = links_in(&named).into_iter().chain([resolved(&named)]).collect();
        let is_borrowed =
            options.config.is_none() && path != named && git::refs::is_committed_in(&location.root, config::FILE_NAME);
        Ok(Self { path, text, deciding_paths, is_borrowed })
    }

    pub fn parse(&self) -> Result<Config> {
        self.text.as_ref().map_or_else(|| Ok(Config::default()), |text| Config::parse(text, &self.path))
    }

    /// Empty if there is no such file.
    pub fn digest(&self) -> String {
        self.text.as_ref().map(|text| format!("{:x}", Sha256::digest(text))).unwrap_or_default()
    }

    /// Exists, in the project's folder of agreements, once a person has said yes to this text.
    pub fn agreement(&self, agreements: &Path) -> PathBuf {
        agreements.join(format!("configuration-{}", self.digest()))
    }
}
