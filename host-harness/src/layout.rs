//! Where the product's files are: in the project, and in the state folder.

use std::env;
use std::path::{Path, PathBuf};

use crate::archive::Archive;
use crate::config::Mode;
use crate::durable::{self, Access};
use crate::error::{Error, IoContext, Result};
use crate::harness::Harness;

/// Holds the default archive and ledger, and ignores itself in git.
pub(crate) const OWN_FOLDER: &str = ".review-budget";
const PIDEX_ARCHIVE: &str = "wiki/tbr";

impl Harness {
    /// Relative to the tree under review if it is inside, else absolute.
    pub(crate) fn relative(&self, path: &Path) -> String {
        path.strip_prefix(self.tree()).unwrap_or(path).components().collect::<PathBuf>().to_string_lossy().into_owned()
    }

    pub(crate) fn ledger_path(&self) -> PathBuf {
        self.config.ledger.as_ref().map_or_else(
            || self.tree().join(OWN_FOLDER).join("deferred-work.md"),
            |path| resolved(&self.tree().join(path)),
        )
    }

    /// In the main worktree, so that it outlives a linked one.
    pub(crate) fn archive(&self) -> Archive<'_> {
        let pidex = self.project.root.join(PIDEX_ARCHIVE);
        let folder = match &self.config.archive {
            Some(path) => resolved(&self.project.root.join(path)),
            None if pidex.is_dir() => pidex.clone(),
            None => self.project.root.join(OWN_FOLDER).join("tbr"),
        };
        Archive { harness: self, is_pidexs: folder == pidex, folder }
    }

    pub fn archive_folder(&self) -> PathBuf {
        self.archive().folder
    }

    /// Refuses a path that a branch could aim at any file of the user's, to read or to write.
    pub(crate) fn refuse_foreign_link(&self, path: &Path) -> Result<()> {
        let Some(repository) = &self.project.repository else { return Ok(()) };
        match links_in(path).into_iter().find(|link| repository.tracks(link)) {
            Some(link) if !repository.tracks(&resolved(path)) => Err(Error::ForeignLink(link)),
            _ => Ok(()),
        }
    }

    /// Where a report goes unless the user says otherwise.
    pub fn report_path(&self) -> PathBuf {
        self.state.join("reports").join(format!("{}.html", self.key))
    }

    /// Replaces a file atomically, and keeps its permissions.
    pub fn write_file(&self, path: &Path, text: &str) -> Result<()> {
        // A device or a pipe is written to, and never replaced.
        if path.metadata().is_ok_and(|file| !file.is_file()) {
            return std::fs::write(path, text).or_cannot("write", path);
        }
        let access = if path.starts_with(&self.state) { Access::Private } else { Access::Usual };
        durable::replace(path, text.as_bytes(), access)
    }

    /// For what agents must see. A wrapper hides the state folder, so it lies beside that.
    pub(crate) fn work_folder(&self) -> PathBuf {
        let mut beside = self.state.clone().into_os_string();
        beside.push("-work");
        if self.config.mode() == Mode::HardenedPipeline { beside.into() } else { self.state.join("work") }
    }

    /// One of the state's folders that has a part for each project.
    pub(crate) fn state_for(&self, purpose: &str) -> PathBuf {
        self.state.join(purpose).join(&self.key)
    }
}

pub(crate) fn state_folder(given: Option<&Path>) -> Result<PathBuf> {
    let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    let platform = env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(in_home)));
    let folder =
        given.map(Path::to_owned).or_else(|| Some(platform?.join("review-budget"))).ok_or(Error::NoStateFolder)?;
    Ok(resolved(&std::path::absolute(&folder).or_cannot("resolve", &folder)?))
}

/// Canonical as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let known =
        path.ancestors().find_map(|ancestor| Some((ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?)));
    known.map_or_else(|| path.to_owned(), |(start, rest)| start.components().chain(rest.components()).collect())
}

/// The symbolic links that are followed on the way to a path, each by the name that it really has.
pub(crate) fn links_in(path: &Path) -> Vec<PathBuf> {
    let (mut links, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop() {
        for (step, target) in path.ancestors().filter_map(|step| Some((step, step.read_link().ok()?))) {
            let folder = resolved(step.parent().unwrap_or(step));
            let link = folder.join(step.file_name().unwrap_or_default());
            if !links.contains(&link) {
                links.push(link);
                pending.push(folder.join(target));
            }
        }
    }
    links
}
